"""Make an entry refer to variables in its runtime's own way, in place of secrets or other ways."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import attrs

from ambit_core._base.errors import AmbitError
from ambit_core._base.findings import name_list
from ambit_core._base.redaction import distinctive
from ambit_core._base.secret_names import is_ambient_name, words_of
from ambit_core.runtimes.descriptor import Runtime
from ambit_core.runtimes.editing.model import PortableServer, rewrite, texts_of
from ambit_core.runtimes.editing.porting import without_secrets
from ambit_core.runtimes.files import Files
from ambit_core.runtimes.launch.model import Launch
from ambit_core.runtimes.launch.secrets import literal_secrets
from ambit_core.runtimes.repairs.draft import is_in_project
from ambit_core.runtimes.repairs.launches import with_launch
from ambit_core.runtimes.repairs.model import Replace
from ambit_core.runtimes.risks.literals import secret_in
from ambit_core.runtimes.values import Fields, Keys, dig, flatten, mapping, merge, without
from ambit_core.runtimes.variables import (
    EDITOR_VARIABLES,
    VariableSyntax,
    foreign_references,
    reference,
    sole_variable,
    unexpanded_references,
    variables_in,
)

_PARTS = ("command", "args", "env", "cwd", "url", "headers")
_OPEN, _CLOSE = "\ue000", "\ue001"
"""The marks around the name of a variable that is still to be written in the runtime's syntax."""
_MARKED = f"{_OPEN}(\\w+){_CLOSE}"


@attrs.frozen(repr=False)
class Referring:
    """An entry that now refers to variables."""

    fields: Fields
    variables: Mapping[str, str]
    """The value that each variable stands for, which is empty unless it was in the entry."""


def without_literal_secrets(
    runtime: Runtime, name: str, fields: Fields, taken: Mapping[str, str]
) -> Referring | None:
    """Return an entry with a variable for each secret that can have one, or None if none can.

    `taken` holds the variables that have a value already. None of them gets another meaning.
    """
    launch = runtime.reader.launch(fields)
    secrets = literal_secrets(launch)
    old = rewrite(
        _portable(launch), lambda text: _without_defaults(text, [s.value for s in secrets])
    )
    try:
        scrubbed, values = without_secrets(old, name)
    except AmbitError:
        return None
    whole = {sole_variable(scrubbed.env[key]): old.env[key] for key in old.env}
    values = {variable: whole.get(variable, value) for variable, value in values.items()}
    names: dict[str, str] = {}
    for variable, value in values.items():
        others = {**taken, **{new: values[was] for was, new in names.items()}}
        names[variable] = _free_name(variable, name, value, others)

    def marked(text: str) -> str:
        if text in texts_of(old):
            return text
        return re.sub(VariableSyntax.BRACED.pattern, lambda m: _mark(names.get(m[1])) or m[0], text)

    wanted = rewrite(scrubbed, marked)
    values = {names[variable]: value for variable, value in values.items()}
    if _passes_whole_variables(runtime, launch):
        changed = [key for key in old.env if wanted.env[key] != old.env[key]]
        free = [key for key in changed if taken.get(key, old.env[key]) == old.env[key]]
        wanted = attrs.evolve(wanted, env={**old.env, **{key: _mark(key) for key in free}})
        values |= {key: old.env[key] for key in free}
    entry, used = _referring(runtime, fields, wanted)
    if entry is None or entry == fields:
        return None
    # A secret that is only hidden by the new reference would stay, and no finding would say so.
    left = {each.value for each in literal_secrets(runtime.reader.launch(entry))}
    gone = distinctive(each.value for each in secrets if each.value not in left)
    if any(secret in text for secret in gone for text in flatten(entry, "").values()):
        return None
    bare = set(variables_in(*texts_of(old))) if old != _portable(launch) else set()
    return Referring(entry, dict.fromkeys(sorted(bare), "") | {each: values[each] for each in used})


def with_own_references(
    files: Files, runtime: Runtime, fields: Fields, project: Path | None
) -> Referring | None:
    """Return an entry whose references the runtime understands, or None if none can be changed.

    `project` is the folder that `${workspaceFolder}` stands for, if the entry belongs to one.
    """
    launch, rules, machine = runtime.reader.launch(fields), runtime.launch_rules, files.machine
    on_windows = machine.platform == "windows"
    if not any(unexpanded_references(launch, rules, on_windows=on_windows)):
        return None
    has_syntax = not _passes_whole_variables(runtime, launch) and bool(rules.syntaxes)
    known = {} if machine.repository_only else {"home": str(machine.home)}
    if has_syntax and not (on_windows or runtime.writer.variables_file):
        known["home"] = _mark("HOME")
    if project:
        # Others have the project in another folder, and servers start at its root.
        is_at_root = machine.project_folders == (project,) and rules.folder != "home"
        is_relative = is_at_root and launch.cwd in (None, "${workspaceFolder}")
        known |= {"project": "." if is_relative else str(project), "project name": project.name}

    def replacement(name: str) -> str | None:
        kind = "home" if name == "HOME" else EDITOR_VARIABLES.get(name.replace("Root", "Folder"))
        return known.get(kind) if kind else _mark(name)

    changed = foreign_references(launch, rules, replacement, on_windows=on_windows)
    entry, used = _referring(runtime, fields, _portable(changed))
    if entry is None or entry == fields:
        return None
    return Referring(entry, {each: "" for each in used if not is_ambient_name(each)})


def with_variable(runtime: Runtime, fields: Fields, name: str) -> Fields | None:
    """Return an entry that has its runtime pass a variable on to the server, or None."""
    wanted = _portable(runtime.reader.launch(fields))
    entry, used = _referring(
        runtime, fields, attrs.evolve(wanted, env={**wanted.env, name: _mark(name)})
    )
    return entry if name in used else None


def secret_settings(
    runtime: Runtime, document: Fields, taken: Mapping[str, str]
) -> Iterator[tuple[Replace, str, str]]:
    """Yield the change that refers to a variable for a secret setting, with its name and value."""
    pending: list[Keys] = [(key,) for key in runtime.inputs.referring_keys]
    for keys in pending:  # The list grows as it is walked.
        text = dig(document, *keys)
        pending += ((*keys, key) for key in mapping(text) if isinstance(key, str))
        if not isinstance(text, str) or len(keys) < 3:
            continue
        secret = secret_in(f"{keys[-1]}={json.dumps(text)}", is_command=True)
        if secret and secret == text.removeprefix("Bearer "):
            usual = "_".join((*words_of(keys[1]), *words_of(keys[-1]))).upper()
            name = _free_name(usual, runtime.id, secret, taken)
            new = text.replace(secret, _spelled(_mark(name), runtime.launch_rules.syntaxes[0]))
            yield Replace(keys, text, new), name, secret


def notes_on_setting(files: Files, runtime: Runtime, path: Path, unset: list[str]) -> Iterator[str]:
    """Yield what a person must do so that the `unset` variables hold the secrets in a file."""
    if unset:
        if runtime.writer.variables_file:
            where, line = f"in {runtime.writer.variables_file(files)}", "{}=<value>"
        elif files.machine.platform == "windows":
            where, line = "for your account", "setx {} <value>"
        else:
            where, line = "in your shell's profile", "export {}=<value>"
        lines = name_list(f"`{line.format(name)}`" for name in unset)
        yield f"Copy each secret from {path} first, and set it {where}: {lines}."
        yield "Ambit prints no secret. If you have not copied one, a rollback brings it back."
        if not (runtime.in_terminal or runtime.writer.variables_file):
            yield f"Then start {runtime.name} again, from a shell that has its variables."
    if is_in_project(files.machine, path):
        yield f"If {path} was ever committed, replace each secret where it was issued."


def _portable(launch: Launch) -> PortableServer:
    return PortableServer(
        launch.command, launch.args, launch.env, launch.cwd, launch.url, launch.headers
    )


def _mark(name: str | None) -> str:
    return f"{_OPEN}{name}{_CLOSE}" if name else ""


def _without_defaults(text: str, secrets: list[str]) -> str:
    """Drop each default that is a secret, as in `${TOKEN:-secret}`."""

    def bare(match: re.Match[str]) -> str:
        name, _, default = match[1].partition(":-")
        return reference(name) if default in secrets else match[0]

    return re.sub(VariableSyntax.DEFAULTED.pattern, bare, text)


def _free_name(usual: str, server: str, value: str, taken: Mapping[str, str]) -> str:
    """Return a name for a secret's variable that does not stand for some other value already."""
    prefix = "".join(f"{word}_" for word in re.findall(r"[A-Z][A-Z\d]*", server.upper()))
    prefixed = prefix + usual.removeprefix(prefix)
    names = (usual, prefixed, *(f"{prefixed}_{number}" for number in range(2, len(taken) + 3)))
    return next(name for name in names if taken.get(name, value) == value)


def _passes_whole_variables(runtime: Runtime, launch: Launch) -> bool:
    """Return whether the runtime expands nothing for a local server."""
    rules = runtime.launch_rules
    return bool(launch.command) and (rules.expands_requests_only or not rules.syntaxes)


def _referring(
    runtime: Runtime, fields: Fields, wanted: PortableServer
) -> tuple[Fields | None, list[str]]:
    """Return the entry with each marked variable that the runtime can refer to, and their names.

    A text whose variable the runtime cannot refer to stays as it was.
    """
    launch, rules, writer = runtime.reader.launch(fields), runtime.launch_rules, runtime.writer
    named: dict[str, str] = {}
    if rules.syntaxes and not _passes_whole_variables(runtime, launch):
        used = [name for text in texts_of(wanted) for name in re.findall(_MARKED, text)]
        wanted = rewrite(wanted, lambda text: _spelled(text, rules.syntaxes[0]))
        forwarded = used if rules.expands_requests_only else []
    else:
        can_pass = bool(launch.command) and (rules.inherits or bool(writer.forwards))
        used = [key for key, text in wanted.env.items() if can_pass and text == _mark(key)]
        forwarded = list(used) if writer.forwards else []
        for header, text in wanted.headers.items():
            value = _spelled(text, VariableSyntax.BRACED)
            if value != text and writer.header_variable and writer.header_variable(header, value):
                named[header] = value
        wanted = _unmarked(_less(wanted, used, named), _less(_portable(launch), used, named))
        used += variables_in(*named.values())
    parts = {part: getattr(wanted, part) for part in _PARTS}
    listed = tuple(dict.fromkeys((*launch.forwarded, *forwarded)))
    entry = with_launch(runtime, fields, attrs.evolve(launch, forwarded=listed, **parts))
    if entry is not None and named:
        entry = merge([entry, writer.finish("", {"headers": named})])
    return entry, list(dict.fromkeys(used))


def _less(
    server: PortableServer, variables: Collection[str], headers: Collection[str]
) -> PortableServer:
    return attrs.evolve(
        server, env=without(server.env, *variables), headers=without(server.headers, *headers)
    )


def _unmarked(new: PortableServer, old: PortableServer) -> PortableServer:
    """Return `new`, with the text that `old` has in each place where a mark is left."""
    if new.env.keys() != old.env.keys():
        return old
    pairs = zip(texts_of(new), texts_of(old), strict=True)
    kept = (was if _OPEN in text else text for text, was in pairs)
    return rewrite(new, lambda _: next(kept))


def _spelled(text: str, syntax: VariableSyntax) -> str:
    return re.sub(_MARKED, lambda match: syntax.spelling.replace("NAME", match[1]), text)
