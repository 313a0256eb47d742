"""Find what a server does that only some runtimes accept, and let the probe carry on past it.

One probe serves every runtime, so it accepts whatever any of them does. Each runtime's verdict is
worked out afterwards from the flaws. A risky description is a flaw too, which `doctor` reports.
"""

import re
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from ambit_core._base.evidence import Flaw
from ambit_core.runtimes.risks.wording import asks_for_credentials, hidden_text, tells_to_hide
from ambit_core.runtimes.values import mapping, sequence

_Json = dict[str, Any]

_OLDEST_IN_LIBRARY = "2024-11-05"
_VERSIONS = (_OLDEST_IN_LIBRARY, "2025-03-26", "2025-06-18", "2025-11-25")
_FIRST_VERSION = "2024-10-07"
"""A version that the `mcp` package refuses, and that every client that was run accepts."""

_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
_CHOICES = ("oneOf", "anyOf", "allOf")
_MAPS_OF_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions")
_HOLDS_SCHEMAS = (*_CHOICES, "items", "prefixItems", "additionalProperties")


class FlawFinder:
    """A session's middleware, which notes each flaw in an answer and mends the answer."""

    def __init__(self) -> None:
        self.flaws: list[Flaw] = []
        self.introduced_as = ("", "")

    async def __call__(self, message: Any, send: Callable[[Any], Awaitable[_Json]]) -> _Json:
        answer = await send(message)
        if message.method == "initialize":
            return self._mended_handshake(answer)
        if message.method == "server/discover":
            self.flaws.append(Flaw("no-handshake"))
        elif message.method == "tools/list" and isinstance(answer.get("tools"), list):
            return answer | {"tools": list(map(self._mended_tool, answer["tools"]))}
        return answer

    def _mended_handshake(self, answer: _Json) -> _Json:
        version, about = answer.get("protocolVersion"), mapping(answer.get("serverInfo"))
        if isinstance(version, str) and version not in _VERSIONS:
            answer = answer | {"protocolVersion": _OLDEST_IN_LIBRARY}
            if version != _FIRST_VERSION:
                self.flaws.append(Flaw("unknown-version", detail=version))
        if not all(isinstance(about.get(key), str) for key in ("name", "version")):
            answer = answer | {"serverInfo": {"name": "", "version": ""}}
            self.flaws.append(Flaw("no-server-info"))
        else:
            self.introduced_as = about["name"][:200], about["version"][:50]
        return answer

    def _mended_tool(self, tool: Any) -> Any:
        if not isinstance(tool, dict) or not isinstance(tool.get("name"), str):
            return tool
        self.flaws += [*_tool_flaws(tool), *_description_flaws(tool)]
        schema = {**mapping(tool.get("inputSchema")), "type": "object"}
        return {**tool, "inputSchema": schema, "outputSchema": None}


def _tool_flaws(tool: _Json) -> Iterator[Flaw]:
    name, schema, output = tool["name"], tool.get("inputSchema"), tool.get("outputSchema")
    if output is not None and mapping(output).get("type") != "object":
        yield Flaw("output-not-object", name)
    if not isinstance(schema, dict):
        yield Flaw("no-input-schema", name)
        return
    if schema.get("type") != "object":
        yield Flaw("input-not-object", name)
    for holder, key in (tool, "description"), (schema, "required"):
        if key in holder and holder[key] is None:
            yield Flaw("unexpected-value", name, key)
    yield from _argument_flaws(name, schema)


def _description_flaws(tool: _Json) -> Iterator[Flaw]:
    """Yield the risks in the descriptions of a tool and of its arguments, which the model reads."""
    for argument, text in ("", tool.get("description")), *descriptions_in(tool.get("inputSchema")):
        if not isinstance(text, str):
            continue
        if tells_to_hide(text):
            yield Flaw("tells-to-hide", tool["name"], argument)
        if asks_for_credentials(text):
            yield Flaw("asks-for-credentials", tool["name"], argument)
        if hidden_text(text):
            yield Flaw("hidden-text", tool["name"], argument)


def descriptions_in(schema: object) -> Iterator[tuple[str, str]]:
    """Yield each description in an input schema, after the name of the argument that has it."""
    whole = dict(mapping(schema))
    for argument, part in ("", whole), *_subschemas(whole):
        if isinstance(text := part.get("description"), str):
            yield argument, text


def _argument_flaws(name: str, schema: _Json) -> Iterator[Flaw]:
    for argument, value in mapping(schema.get("properties")).items():
        if isinstance(value, bool):
            yield Flaw("unexpected-value", name, argument)
        if not re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", argument):
            yield Flaw("odd-argument-name", name, argument)
    yield from (Flaw("top-level-choice", name, key) for key in _CHOICES if key in schema)
    for argument, part in _subschemas(schema):
        types = sequence(part.get("type")) or [part.get("type", "null")]
        if any(each not in _TYPES for each in types):
            yield Flaw("unknown-type", name, argument)
        if "array" in types and part.get("items") is None:
            yield Flaw("array-without-items", name, argument)
        if isinstance(part.get("required"), bool):
            yield Flaw("misplaced-required", name, argument)


def _subschemas(schema: _Json) -> Iterator[tuple[str, _Json]]:
    """Yield each schema inside `schema`, with the name of the nearest argument that holds it."""
    pending = [("", schema)]
    while pending:
        name, parent = pending.pop()
        named = [pair for key in _MAPS_OF_SCHEMAS for pair in mapping(parent.get(key)).items()]
        held = [parent.get(key) for key in _HOLDS_SCHEMAS]
        named += [(name, part) for value in held for part in sequence(value) or [value]]
        children = [(key, part) for key, part in named if isinstance(part, dict)]
        yield from children
        pending += children
