"""The `ambit` MCP server. It speaks both the stateless protocol and the earlier one."""

import json
from collections.abc import Mapping
from typing import Any, Literal, get_args, get_origin, get_type_hints

import anyio.to_thread
from mcp import types
from mcp.server import Server

from ambit_core import Ambit, results, runtime_of_client, to_dict
from ambit_mcp.schemas import Schema
from ambit_mcp.serving import build_server, find_tool, text_result
from ambit_mcp.tools import AGENT_TOOLS, ALL_TOOLS, AmbitTool

_BRIEFING = types.Resource(
    uri="ambit://briefing",
    name="briefing",
    description=AGENT_TOOLS["ambit_briefing"].description,
    mime_type="text/plain",
)
_INSTRUCTIONS = (
    "Ambit knows what this setup can do and what you may do unasked. "
    f"{results.Briefing.INSTRUCTIONS}"
)
_JSON_TYPES: dict[object, str] = {str: "string", int: "integer", bool: "boolean", tuple: "array"}
_FIELDS_IN_OUTPUT_SCHEMA = 7
_LONGEST_RESULT = 20_000
_LONGEST_TEXT = 5000


def make_server(ambit: Ambit, *, profile: str = "full", runtime: str | None = None) -> Server[Any]:
    """Return a server that answers from `ambit`.

    Args:
        ambit: The setup to answer for.
        profile: "agent" lists fewer tools than "full", to use less context. All stay callable.
        runtime: The runtime to answer for. By default it is found from the client's name.
    """
    is_full = profile != "agent"
    tools = ALL_TOOLS if is_full else AGENT_TOOLS

    def runtime_of(ctx: Any) -> str | None:
        client = ctx.session.client_params
        return runtime or (client and runtime_of_client(client.client_info.name))

    async def call_tool(ctx: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        arguments = params.arguments or {}
        return await anyio.to_thread.run_sync(_call, ambit, runtime_of(ctx), params.name, arguments)

    return build_server(
        "ambit",
        instructions=_INSTRUCTIONS,
        tools=[_describe(name, tool, with_output_schema=is_full) for name, tool in tools.items()],
        call_tool=call_tool,
        resource=_BRIEFING,
        resource_text=lambda ctx: ambit.briefing(runtime=runtime_of(ctx)).text,
    )


def _describe(name: str, tool: AmbitTool, *, with_output_schema: bool) -> types.Tool:
    hints = types.ToolAnnotations(
        read_only_hint=not tool.writes, open_world_hint=tool.starts_servers
    )
    if tool.writes:
        hints.destructive_hint = False
    return types.Tool(
        name=name,
        description=tool.description,
        input_schema=tool.closed_schema,
        output_schema=_output_schema(tool.result) if with_output_schema else None,
        annotations=hints,
    )


def _output_schema(result: type | None) -> Schema:
    """Describe the first few fields of `result` that are never null.

    A full schema would cost tokens in every conversation.
    """
    hints = get_type_hints(result) if result else {}
    schemas = ((name, _field_schema(annotation)) for name, annotation in hints.items())
    described = [(name, schema) for name, schema in schemas if schema]
    return {"type": "object", "properties": dict(described[:_FIELDS_IN_OUTPUT_SCHEMA])}


def _field_schema(annotation: Any) -> Schema | None:
    """Return the schema of a plain value or a tuple, or None for any other annotation."""
    origin = get_origin(annotation) or annotation
    if origin is Literal:
        return {"type": "string", "enum": list(get_args(annotation))}
    if origin is tuple and (items := _field_schema(get_args(annotation)[0])):
        return {"type": "array", "items": items}
    return {"type": _JSON_TYPES[origin]} if origin in _JSON_TYPES else None


def _call(
    ambit: Ambit, runtime: str | None, name: str, arguments: Mapping[str, Any]
) -> types.CallToolResult:
    tool = find_tool(name, ALL_TOOLS)
    result = to_dict(tool.call(ambit, runtime=runtime, **tool.check(name, arguments)))
    text = json.dumps(result if tool.limits_own_size else _shorten(result), separators=(",", ":"))
    return text_result(text, structured_content=json.loads(text))


def _shorten(result: dict[str, Any]) -> dict[str, Any]:
    """Cut the lists and long texts of an oversized result until it fits, and add a note of that."""
    shortened, most = result, 256
    while most and len(json.dumps(shortened)) > _LONGEST_RESULT:
        most //= 2
        note = f"Too long, so each list stops at {most} items. Ask about one id, or use the CLI."
        shortened = _truncate(result, most) | {"truncated": note}
    return shortened


def _truncate(value: Any, most_items: int) -> Any:
    if isinstance(value, dict):
        return {key: _truncate(each, most_items) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_truncate(each, most_items) for each in value[:most_items]]
    return value[:_LONGEST_TEXT] if isinstance(value, str) else value
