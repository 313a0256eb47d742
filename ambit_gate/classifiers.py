"""Classify a shell line or an MCP call on its own, without a policy, a home folder or a project."""

from collections.abc import Mapping

from ambit_core.policy.calls import CallSite, Effect
from ambit_core.policy.shell.walker import shell_effects
from ambit_core.runtimes.hooks import all_conventions

_NOWHERE = CallSite(conventions=all_conventions())


def classify_shell(command: str) -> tuple[Effect, ...]:
    """Return the actions that a shell line would take, without running it or reading the disk.

    Finding no effect does not prove that a line is safe. A line that cannot be read has the action
    `opaque`, and no text makes this function raise.

    Args:
        command: The line, in the syntax of bash. It may be a whole script.

    Returns:
        One effect for each distinct action and target.
    """
    return shell_effects(command, _NOWHERE)


def classify_mcp(
    tool: str, arguments: Mapping[str, object] | None = None, *, server: str = ""
) -> tuple[Effect, ...]:
    """Return the actions that a call of an MCP tool would take, without making it.

    A call that maps to no other action has `tool.call`, which does not prove that it is safe.

    Args:
        tool: The server's own name for the tool, such as `create_refund`.
        arguments: The call's arguments.
        server: The server's name, such as `stripe`. One that the catalogue has gives more exact
            actions.

    Returns:
        One effect for each distinct action and target.
    """
    # The catalogue is slow to load, and a shell line does not need it.
    from ambit_core.graph.catalogue import known_servers
    from ambit_core.graph.placement import server_by_software
    from ambit_core.policy.mcp_actions import mcp_effects
    from ambit_core.policy.mcp_names import McpTool

    keys = (each.software[0] for each in known_servers() if each.name == server.lower())
    known = server_by_software(next(keys, ""), server, "") if server else None
    found = McpTool(known, server, tool)
    return tuple(dict.fromkeys(mcp_effects(found, dict(arguments or {}), _NOWHERE)))
