"""Draft removing a server that runtimes have, or switching it or its tools off and on."""

from collections.abc import Sequence

import attrs

from ambit_core._base.errors import AmbitError, UnknownIdError
from ambit_core._base.findings import name_list
from ambit_core._base.inventory import Declaration
from ambit_core._base.redaction import safe_text
from ambit_core.control.drafts import Step, draft_steps
from ambit_core.control.proposals import ProposalView
from ambit_core.runtimes.editing.switches import remove_server, switch_server, switch_tools
from ambit_core.runtimes.records import ServerConfig
from ambit_core.workspace.state import Workspace, WorkspaceState
from ambit_core.workspace.views.entries import runtime_id, runtime_name
from ambit_core.workspace.views.view import View


def remove(workspace: Workspace, name: str, runtimes: Sequence[str], by: str) -> ProposalView:
    """Draft removing a server from the chosen runtimes, or else from all that have it."""
    state = workspace.load()
    found, notes = _chosen(workspace.view(None, state), name, runtimes)
    steps = [
        Step(
            each.runtime or "",
            f"Remove the server {each.name}.{_with_its_tools(state.view, each)}",
            remove_server(state.files, server_config(state, each)),
            takes_away=[each.id],
        )
        for each in found
    ]
    others = [each for each in find_declarations(state.view, name) if each not in found]
    if others:
        notes.append(f"It stays in {_runtime_names(others)}.")
    title = f"Remove {found[0].name} from {_runtime_names(found)}"
    topic = _entry_id(state.view, found[0])
    return draft_steps(workspace, title, steps, by, topic=topic, minutes=0, notes=notes)


def toggle(
    workspace: Workspace,
    name: str,
    on: bool,
    runtimes: Sequence[str],
    by: str,
    tools: Sequence[str] = (),
) -> ProposalView:
    """Draft switching a server, or only these `tools` of it, in the chosen runtimes or in all."""
    state, word = workspace.load(), "on" if on else "off"
    found, notes = _chosen(workspace.view(None, state), name, runtimes)
    entry_id = _entry_id(state.view, found[0])
    if tools:
        tools = list(dict.fromkeys(tools))
        steps = [_tools_step(state, each, tools, on) for each in found]
        steps = [each for each in steps if each.change.patches or each.change.by_hand]
        subject = f"{name_list(tools)} of {found[0].name}"
        already = f"{subject} {'are' if tools[1:] else 'is'}"
        notes += _unlisted_tools(state.view, found, tools)
    else:
        steps = [switch_step(state, each, on) for each in found if each.enabled != on]
        subject, already = found[0].name, f"{entry_id} is"
    if not steps:
        raise AmbitError(f"{already} {word} already.")
    title = f"Switch {word} {subject}"
    return draft_steps(workspace, title, steps, by, topic=entry_id, notes=notes)


def switch_step(state: WorkspaceState, declaration: Declaration, on: bool) -> Step:
    """Return the step that switches one runtime's server on or off."""
    touched = [declaration.id]
    step = Step(
        declaration.runtime or "",
        f"Switch {'on' if on else 'off'} {state.view.graph[declaration.id].name}.",
        switch_server(state.files, server_config(state, declaration), on),
    )
    if on:
        return attrs.evolve(step, checks=touched, brings=touched)
    return attrs.evolve(step, takes_away=touched)


def _tools_step(
    state: WorkspaceState, declaration: Declaration, tools: Sequence[str], on: bool
) -> Step:
    if not all(tool.strip() and safe_text(tool) == tool for tool in tools):
        raise AmbitError("Give each tool's name as the server lists it.")
    server, offered = state.view.graph[declaration.id].name, _listed_tools(state.view, declaration)
    return Step(
        declaration.runtime or "",
        f"Switch {'on' if on else 'off'} {name_list(tools)} of {server}.",
        switch_tools(state.files, server_config(state, declaration), tools, on, offered),
        expects=[declaration.id],
        brings=[_entry_id(state.view, declaration)] if on else [],
    )


def _listed_tools(view: View, declaration: Declaration) -> Sequence[str]:
    return view.context.records.tool_names.get(declaration.identity, ())


def _with_its_tools(view: View, declaration: Declaration) -> str:
    tools = _listed_tools(view, declaration)
    return f" With it go its tools: {name_list(tools)}." if tools else ""


def _unlisted_tools(view: View, found: Sequence[Declaration], tools: Sequence[str]) -> list[str]:
    """Return a note on any of `tools` that the server did not list at its last check."""
    listed = sorted({tool for each in found for tool in _listed_tools(view, each)})
    unknown = [tool for tool in tools if tool not in listed and "*" not in tool]
    if not (listed and unknown):
        return []
    missing = name_list(unknown, joined_by="or")
    return [f"At its last check it had no tool called {missing}. It had {name_list(listed)}."]


# Finding the server that a person means


def find_declarations(view: View, name: str) -> list[Declaration]:
    """Return each runtime's server of this name, or else its declaration of the same server.

    Raises `UnknownIdError` if no runtime in the view has it.
    """
    servers = [each for each in view.declarations.values() if each.kind == "mcp"]
    alike = [each for each in servers if each.name.casefold() == name.casefold()]
    named = [each for each in alike if each.name == name] or alike
    entry_id = _entry_id(view, named[0]) if named else _server_id(view, name)
    covered = {each.runtime for each in named}
    return named + [d for d in view.entries[entry_id].declarations if d.runtime not in covered]


def server_config(state: WorkspaceState, declaration: Declaration) -> ServerConfig:
    """Return a declaration's server as its config has it now."""
    if server := state.scan.servers.get(declaration.id):
        return server
    raise AmbitError(f"{declaration.source} cannot be read, so {declaration.name} is out of reach.")


def runtime_ids(names: Sequence[str]) -> list[str]:
    """Return the id of each named runtime, once."""
    return list(dict.fromkeys(map(runtime_id, names)))


def _chosen(view: View, name: str, names: Sequence[str]) -> tuple[list[Declaration], list[str]]:
    """Return a server's declarations in the named runtimes, and a note on any that lacks it."""
    every, runtimes = find_declarations(view, name), runtime_ids(names)
    found = [each for each in every if not runtimes or each.runtime in runtimes]
    lacking = [runtime_name(each) for each in runtimes if all(d.runtime != each for d in found)]
    if not lacking:
        return found, []
    note = f"{name_list(lacking)} {'do' if lacking[1:] else 'does'} not have {every[0].name}."
    if not found:
        raise UnknownIdError(f"{note} It is in {_runtime_names(every)}.")
    return found, [note]


def _server_id(view: View, name: str) -> str:
    matches = view.names.matches(f"mcp:{name}") or view.names.matches(name)
    servers = [each for each in matches if each.startswith("mcp:") and each in view.entries]
    if len(servers) == 1:
        return servers[0]
    if servers:
        raise UnknownIdError(f"{name!r} names more than one server.", tuple(servers))
    whose = f"{runtime_name(view.runtime)} has" if view.runtime else "There is"
    known = sorted({each.name for each in view.declarations.values() if each.kind == "mcp"})
    raise UnknownIdError.among(f"{whose} no server called {safe_text(name)!r}.", name, known)


def _entry_id(view: View, declaration: Declaration) -> str:
    return view.inventory.ids[declaration.identity]


def _runtime_names(declarations: Sequence[Declaration]) -> str:
    return name_list(dict.fromkeys(runtime_name(each.runtime) for each in declarations))
