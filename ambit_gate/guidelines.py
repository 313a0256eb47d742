"""`ambit gate context` as a runtime's hook, which hands an agent the guidelines for a file.

They are the approved documents, and the repository's rule files that the runtime does not load by
itself. It judges nothing and never allows, so whatever the gate says of the same call stands. If
anything fails here, nothing is printed and the call goes on.
"""

from __future__ import annotations

import os

from ambit_core._base.locations import PROJECT_MARKERS, find_guidelines, home_folder, locate
from ambit_core.context.delivery import SeenTexts, context_for, guidance_in, hold_for
from ambit_core.context.packing import Cap
from ambit_core.context.paths import normalised
from ambit_core.policy.hook_json import print_answer, read_payload
from ambit_core.runtimes.hooks import conventions_of, dialect_in, guess_dialect, rule_loader_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from ambit_core._base.knowledge import Document
    from ambit_core.context.rule_delivery import RulesForCall
    from ambit_core.policy.calls import Call
    from ambit_core.runtimes.hooks import HookDialect, Payload

_LONGEST_PATH = 4096


def deliver(arguments: Sequence[str]) -> None:
    """Answer the event on standard input with the guidelines that the model has not yet seen."""
    payload = read_payload()
    dialect = dialect_in(arguments) or guess_dialect(payload)
    if dialect.ends_turn(payload) or dialect.empties_context(payload):
        _follow_conversation(dialect, payload)
    elif dialect.guideline_event and (answer := _answer(dialect, payload)):
        print_answer(answer)


def _answer(dialect: HookDialect, payload: Payload) -> dict[str, Any] | None:
    event, call = dialect.event_of(payload), dialect.call_in(payload)
    use = _use_of(call, dialect)
    may_hold = use != "read" and event in dialect.before_events
    may_tell = event == dialect.guideline_event
    if not (use and (conversation := call.conversation) and (may_hold or may_tell)):
        return None
    call = call._replace(cwd=os.path.abspath(call.cwd or os.curdir))
    if not (paths := _absolute_paths(call, use, dialect)):
        return None
    rules = _rules_for(paths, call, dialect)
    files, documents = _documents_for(paths, call, rules)
    if not (documents or rules):
        return None
    cap = Cap(dialect.guideline_limit, dialect.size_of)
    with _seen_texts(conversation, payload) as seen:
        items, repeated = [guidance_in(each) for each in documents], []
        if rules:
            repeated = rules.repeated(seen, use)
            # A read with no argument but the path gives the model the whole file.
            rules.record_loaded(seen, use, opens_whole=use != "read" or len(call.arguments) == 1)
            files, items = rules.files, [*items, *rules.offered()]
        adds_text = dialect.adds_text_to_denial
        if may_hold and (hold := hold_for(files, items, seen, cap, adds_text=adds_text)):
            return dialect.holding_answer(hold.reason, hold.context)
        text = context_for(files, items, seen, cap) if may_tell else None
    return (dialect.guideline_answer(text) if text else {}) | dialect.omitting_answer(repeated)


def _follow_conversation(dialect: HookDialect, payload: Payload) -> None:
    """Update the record of which guidelines a model has seen, after a turn or a context reset."""
    seen = _seen_texts(dialect.conversation_of(payload), payload)
    if dialect.empties_context(payload):
        if seen.exists():
            with seen:
                seen.forget()
    elif seen.exists() or _is_project(_rules_root(payload.get("cwd") or os.curdir)):
        with seen:
            seen.end_turn()


def _use_of(call: Call, dialect: HookDialect) -> str | None:
    """Return whether a call is a `read`, an `edit` or a `shell` line, or None if it is none."""
    tool = call.tool.lower()
    if tool in dialect.editing_tools:
        return "edit"
    if tool in dialect.reading_tools:
        return "read"
    return "shell" if conventions_of(dialect).tools.get(tool) == "run" else None


def _absolute_paths(call: Call, use: str, dialect: HookDialect) -> list[str]:
    if use == "shell":
        from ambit_core.policy.shell_edits import files_written

        return files_written(call, conventions_of(dialect), home_folder())
    from ambit_core.policy.builtin_tools import files_in

    given = (path for path in files_in(call.arguments) if len(path) <= _LONGEST_PATH)
    return [os.path.join(call.cwd or "", os.path.expanduser(path)) for path in given]


def _rules_for(paths: Sequence[str], call: Call, dialect: HookDialect) -> RulesForCall | None:
    """Return the rule files of the repository that the agent works in, if any apply."""
    from ambit_core.context.rule_delivery import RulesForCall
    from ambit_core.context.rule_reader import RuleReader, holds_home

    cwd, home = os.path.realpath(call.cwd or ""), home_folder()
    root = _rules_root(cwd)
    if not _is_project(root) and _is_project(inner := _rules_root(_search_folder(paths, call))):
        root = inner
    if holds_home(root, home):
        return None
    reader, files = RuleReader(root, locate(home, os.environ).seen), _project_files(paths, root)
    if not (rules := reader.applying_to(files)):
        return None
    return RulesForCall(reader, rules, files, rule_loader_of(dialect), cwd)


def _documents_for(
    paths: Sequence[str], call: Call, rules: RulesForCall | None
) -> tuple[list[str], list[Document]]:
    """Return the call's files in the project that has approved documents, and those that apply."""
    root = find_guidelines(_search_folder(paths, call), home_folder())
    if not (root and (files := _project_files(paths, root))):
        return [], []
    from ambit_core.context.index import documents_for
    from ambit_core.context.rule_delivery import without_copies

    try:
        documents = documents_for(root, files)
    except Exception:  # A database that cannot be used must not cost the agent its rule files.
        return [], []
    return files, without_copies(documents, root, rules)


def _rules_root(folder: str) -> str:
    from ambit_core.context.rule_reader import rules_root

    return rules_root(folder, home_folder())


def _is_project(folder: str) -> bool:
    return any(os.path.exists(os.path.join(folder, marker)) for marker in PROJECT_MARKERS)


def _search_folder(paths: Sequence[str], call: Call) -> str:
    """Return the folder from which to look upwards for guidelines.

    It is the file's own folder, because an agent may be started above a project. For a file outside
    the working folder or inside a dependency it is the working folder, so that a stranger's
    guidelines are never delivered.
    """
    cwd, folder = call.cwd or "", os.path.dirname(os.path.normpath(paths[0]))
    is_own = folder.startswith(os.path.join(cwd, "")) and "node_modules" not in folder
    return folder if is_own else cwd


def _project_files(paths: Sequence[str], root: str) -> list[str]:
    """Return the paths inside the project, relative to it. A link also counts as its target."""
    files = (normalised(path, root) for path in [*paths, *map(os.path.realpath, paths)])
    return [file for file in dict.fromkeys(files) if not os.path.isabs(file)]


def _seen_texts(conversation: str, payload: Payload) -> SeenTexts:
    # A subagent shares its parent's session, but has seen nothing that the parent was given.
    folder = locate(home_folder(), os.environ).seen
    return SeenTexts(folder, conversation, str(payload.get("agent_id") or ""))
