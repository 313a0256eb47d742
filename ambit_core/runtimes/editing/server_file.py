"""Read and write the portable file of servers, which has the shape of a `.mcp.json`."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import attrs

from ambit_core._base.documents import decode_config, parse_document, read_config, read_text
from ambit_core._base.errors import AmbitError, ConfigError
from ambit_core._base.redaction import safe_text
from ambit_core._base.secret_names import word_set
from ambit_core.runtimes.editing.files import create_shared, write_config
from ambit_core.runtimes.editing.model import PortableServer
from ambit_core.runtimes.entries import common_launch, tool_filter, typed_transport
from ambit_core.runtimes.records import ServerConfig
from ambit_core.runtimes.sessions import seconds_in
from ambit_core.runtimes.values import Fields, text

VERSION = 1
MAX_SERVERS = 500

_READ_AS = "claude-code"
"""The runtime by whose rules the file's references are read."""
_SERVERS = "mcpServers"
_TYPES = word_set("stdio local http streamable-http streamableHttp streamable_http sse ws")


def _is_scalar(value: object) -> bool:
    return text(value) is not None


_Check = tuple[Callable[[Any], object], str]
_TEXT: _Check = (lambda value: isinstance(value, str), "text")
_LIST: _Check = (
    lambda value: isinstance(value, list) and all(map(_is_scalar, value)),
    "a list of texts",
)
_MAP: _Check = (
    lambda value: isinstance(value, dict) and all(map(_is_scalar, value.values())),
    "a map of texts",
)
_FLAG: _Check = (lambda value: isinstance(value, bool), "true or false")
_SECONDS: _Check = (seconds_in, "a number of seconds above 0")
_LAUNCH_CHECKS: dict[str, _Check] = {
    "type": (lambda value: isinstance(value, str) and value in _TYPES, "stdio, http or sse"),
    **dict.fromkeys(("command", "cwd", "url"), _TEXT),
    **dict.fromkeys(("env", "headers"), _MAP),
    "args": _LIST,
}
_SETTING_CHECKS: dict[str, _Check] = {
    **dict.fromkeys(("disabled", "enabled"), _FLAG),
    **dict.fromkeys(("includeTools", "excludeTools"), _LIST),
    **dict.fromkeys(("startupTimeoutSec", "toolTimeoutSec"), _SECONDS),
}


def read_server_file(path: Path) -> list[tuple[ServerConfig, PortableServer]]:
    """Return each server in the file, and a bare `PortableServer` that holds its settings.

    Raises `ConfigError` with the cause if any part of the file cannot be understood.
    """
    document = parse_document(read_text(path), "JSON", str(path))
    version = document.get("version", VERSION)
    if isinstance(version, bool) or version not in (VERSION, str(VERSION)):
        is_newer = isinstance(version, int) and version > VERSION
        advice = "upgrade Ambit to read it" if is_newer else f"it must be {VERSION}"
        raise ConfigError(str(path), f"its 'version' is not one that Ambit knows; {advice}")
    servers = document.get(_SERVERS)
    if not isinstance(servers, dict):
        raise ConfigError(str(path), f"it has no map of servers under {_SERVERS!r}")
    if len(servers) > MAX_SERVERS:
        raise ConfigError(str(path), f"it has more than {MAX_SERVERS} servers")
    return [_server(path, name, fields) for name, fields in servers.items()]


def _server(path: Path, name: str, fields: object) -> tuple[ServerConfig, PortableServer]:
    def fault(what: str) -> ConfigError:
        return ConfigError(str(path), f"the server {safe_text(name)!r} {what}")

    if not isinstance(fields, dict):
        raise fault("is not a map")
    for key, (is_valid, expected) in (_LAUNCH_CHECKS | _SETTING_CHECKS).items():
        if fields.get(key) is not None and not is_valid(fields[key]):
            raise fault(f"has a value for {key!r} that is not {expected}")
    launch = common_launch(fields)
    if bool(launch.command) == bool(launch.url):
        raise fault("needs either a 'command' or a 'url'")
    if unknown := [key for key in fields if key not in _LAUNCH_CHECKS | _SETTING_CHECKS]:
        # A misspelt switch or filter would otherwise offer what was meant to be off.
        known = ", ".join(_LAUNCH_CHECKS | _SETTING_CHECKS)
        raise fault(f"has the unknown key {safe_text(unknown[0])!r}; the keys are {known}")
    tools = tool_filter(fields.get("includeTools"), fields.get("excludeTools"))
    settings = PortableServer(
        enabled=fields.get("disabled") is not True and fields.get("enabled") is not False,
        only_tools=None if "*" in (tools.only or ()) else tools.only,
        without_tools=tools.without,
        start_seconds=seconds_in(fields.get("startupTimeoutSec")),
        call_seconds=seconds_in(fields.get("toolTimeoutSec")),
    )
    transport = "stdio" if launch.command else typed_transport(fields)
    return ServerConfig(_READ_AS, name, str(path), "user", launch, transport), settings


def with_settings_of(server: PortableServer, other: PortableServer) -> PortableServer:
    """Return `server` with the switch, tool filter and time-outs of `other`."""
    names = "enabled", "only_tools", "without_tools", "start_seconds", "call_seconds"
    return attrs.evolve(server, **{name: getattr(other, name) for name in names})


def write_server_file(path: Path, servers: Mapping[str, PortableServer]) -> bool:
    """Write servers, which hold no secret, in a fixed order. Return whether the file changed.

    A file is replaced only if it is blank or holds saved servers, and if it says something else.
    """
    document = {"version": VERSION, _SERVERS: {n: _entry(servers[n]) for n in sorted(servers)}}
    data = f"{json.dumps(document, indent=2, ensure_ascii=False)}\n".encode()
    old = read_config(path)
    if old is None:
        create_shared(path, data)
        return True
    earlier = parse_document(decode_config(old, str(path)), "JSON", str(path))
    if earlier == document:  # Its comments and line ends are kept.
        return False
    if earlier and (earlier.keys() != document.keys() or earlier["version"] != VERSION):
        raise AmbitError(f"{path} holds something other than saved servers. Name another file.")
    write_config(path, data, expected=old, back_up=False)
    return True


def _entry(server: PortableServer) -> Fields:
    def number(seconds: float | None) -> float | None:
        return int(seconds) if seconds and seconds == int(seconds) else seconds

    fields = {
        "type": server.transport if server.url else None,
        "command": server.command,
        "args": list(server.args) or None,
        "env": dict(sorted(server.env.items())) or None,
        "cwd": server.cwd,
        "url": server.url,
        "headers": dict(sorted(server.headers.items())) or None,
        "disabled": None if server.enabled else True,
        "includeTools": None if server.only_tools is None else sorted(server.only_tools),
        "excludeTools": sorted(server.without_tools) or None,
        "startupTimeoutSec": number(server.start_seconds),
        "toolTimeoutSec": number(server.call_seconds),
    }
    return {key: value for key, value in fields.items() if value is not None}
