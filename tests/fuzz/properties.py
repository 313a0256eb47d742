"""What must hold of our own parsers for any bytes. atheris and Hypothesis both drive these."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from ambit_core._base.errors import ConfigError
from ambit_core.context import globs, rule_text
from ambit_core.context.paths import normalised
from ambit_core.context.share import formats
from ambit_core.context.share.formats import UnreadableError
from ambit_core.ledger.calls import make_classifier, save_events
from ambit_core.policy.shell.walker import shell_effects
from ambit_core.runtimes.editing.edited_file import replaced, same
from ambit_core.runtimes.editing.model import Edit, Patch
from ambit_core.runtimes.editing.patches import apply_edit, undo_edit, value_at
from ambit_core.runtimes.logs import LogChunk, LogFile, ResponseReader, log_formats
from ambit_core.runtimes.machine import Machine
from ambit_core.runtimes.rule_files import FORMATS
from ambit_core.workspace.state import Workspace
from tests.fuzz import samples
from tests.support import site_at

SERVER = {"command": "é \"'#//", "args": ["-y", "a\nb"], "env": {"on": "no"}}
LOGS = [
    ("claude-code", "lines"),
    ("codex", "lines"),
    ("gemini-cli", "lines"),
    ("gemini-cli", "document"),
    ("amp", "document"),
    ("opencode", "document"),
]


def a_splice_is_exact_and_undone(file_format, data):
    """Or it is refused, with our error."""
    patch = Patch("config", file_format, ())
    try:
        document = value_at(data, patch, ())
    except ConfigError:
        return
    edits = list(edits_of(document))
    edit, intended = edits[len(data) % len(edits)]
    try:
        changed, undo = apply_edit(data, patch, edit)
    except ConfigError:
        return
    assert same(value_at(changed, patch, ()), replaced(document, edit.keys, intended))
    assert undo_edit(changed, patch, json.loads(json.dumps(undo))) == data


def edits_of(value, keys=()):
    """Each with what it should leave at its keys."""
    if isinstance(value, bool):
        yield Edit(keys, "set", not value), not value
    elif isinstance(value, list):
        yield Edit(keys, "append", SERVER), [*value, SERVER]
        if value and isinstance(value[0], str):
            yield Edit(keys, "discard", value[0]), [item for item in value if item != value[0]]
    elif isinstance(value, dict | None):
        yield Edit((*keys, "our server"), "set", SERVER), SERVER
        for key, child in (value or {}).items():
            if isinstance(key, str) and len(keys) < 3:
                yield from edits_of(child, (*keys, key))


def a_glob_keeps_its_prefix_and_escapes(data):
    pattern, _, path = text_of(data).partition("\n")
    path = normalised(path)
    if globs.matches(pattern, path) | globs.matches_with_dots(pattern, path):
        assert path.startswith(globs.literal_prefix(pattern)) or path == pattern
    if path.strip("./"):
        assert globs.matches(globs.escape(path), path)
        assert not globs.matches(globs.escape(path), f"{path}x")


def front_matter_round_trips(data):
    text = text_of(data)
    fields = {"title": text, "more": [text, {"key": text}]}
    assert formats.split_document(formats.join_document(fields, "Body")) == (fields, "Body")
    try:
        read = formats.split_document(text)
    except UnreadableError:
        return
    if read[0]:  # A document has at least its id.
        assert formats.split_document(formats.join_document(*read)) == read


def a_rule_keeps_its_body_and_gives_patterns(data):
    text = text_of(data)
    with suppress(ValueError):
        front, body = rule_text.split_front_matter(text)
        assert text.endswith(body)
        for form in FORMATS:
            for glob in rule_text.written_globs(form, front) or ():
                assert rule_text.as_pattern(glob, is_folder=False)


def any_log_can_be_counted_and_stored(data):
    """The first byte says whose log it is."""
    runtime, shape = LOGS[sum(data[:1]) % len(LOGS)]
    log = LogFile(log_formats()[runtime], "/nowhere/a/chats/log.json", shape, len(data), 0, "")
    for _, _, *numbers in ResponseReader("/nowhere").read(LogChunk(log, BytesIO(data[1:]), None)):
        assert all(0 <= number < 2**63 for number in numbers)
    workspace, classifier = ledger()
    rows = list(classifier.read(chunk := LogChunk(log, BytesIO(data[1:]), None)))
    json.dumps(chunk.state, allow_nan=False)
    with workspace.database.appending() as connection:
        save_events(connection, workspace.host, rows, None)


@cache
def ledger():
    nowhere = Path("/nowhere")
    workspace = Workspace(
        Machine(nowhere, "linux", nowhere, (nowhere,)), ":memory:", is_sample=True
    )
    return workspace, make_classifier(workspace)


def a_shell_line_hides_nothing_before_it(data):
    """The line is only read, and never run."""
    site = site_at("/nowhere/project", "/nowhere", "/nowhere/project")
    effects = shell_effects(f"git push -f\n{text_of(data)}", site)
    actions = {effect.action for effect in effects}
    assert "git.force-push" in actions or actions == {"opaque"}


def text_of(data):
    return data.decode(errors="replace")


class Target(NamedTuple):
    holds: Callable[[bytes], None]
    samples: Callable[[], list[bytes]]
    words: list[bytes]
    """Worth inserting anywhere."""

    def check(self, data, seconds=1):
        started = time.process_time()
        self.holds(data)
        assert time.process_time() - started < seconds


def splices(file_format, *suffixes):
    holds = partial(a_splice_is_exact_and_undone, file_format)
    return Target(holds, partial(samples.configs, *suffixes), samples.CONFIG_WORDS)


TARGETS = {
    "jsonc": splices("JSON", ".json", ".jsonc"),
    "toml": splices("TOML", ".toml"),
    "yaml": splices("YAML", ".yaml"),
    "globs": Target(a_glob_keeps_its_prefix_and_escapes, samples.globs, samples.GLOB_WORDS),
    "front-matter": Target(front_matter_round_trips, samples.documents, samples.CONFIG_WORDS),
    "rules": Target(a_rule_keeps_its_body_and_gives_patterns, samples.rules, samples.CONFIG_WORDS),
    "logs": Target(
        any_log_can_be_counted_and_stored, partial(samples.logs, LOGS), samples.LOG_WORDS
    ),
    "shell": Target(a_shell_line_hides_nothing_before_it, samples.commands, samples.SHELL_WORDS),
}
