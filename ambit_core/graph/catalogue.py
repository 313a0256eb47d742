"""The bundled catalogue of MCP servers, CLI tools and project markers.

The facts are TOML files in the `data` folder. Each file is read once, on first use.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import attrs
import tomli

from ambit_core.graph.names import software_name


@attrs.frozen
class CatalogueServer:
    """A known MCP server, with the software key of each form that it is published in."""

    name: str
    software: tuple[str, ...]
    capabilities: tuple[str, ...]


@attrs.frozen
class ProjectMarker:
    """The files that show that a project uses some tool. Any one of the paths is enough."""

    name: str
    paths: tuple[str, ...]
    """Paths relative to the project. Only the last segment may hold a `*`."""
    contains: str | None = None
    """Text that the file must hold, or None if it only has to exist."""


@attrs.frozen
class ToolSigns:
    """What shows that a program on PATH is usable. `tool_signs.toml` says how signs are written."""

    shows: str
    """What the signs are evidence of, such as "a sign-in"."""
    signs: tuple[str, ...]


def short_name(software: str) -> str | None:
    """Return the catalogue's name for a server, or None if the software is not listed."""
    key = catalogue_key(software)
    return server_by_key()[key].name if key else None


def catalogue_key(software: str) -> str | None:
    """Return the key that the catalogue lists this software under, or None.

    A local checkout or an installed program matches the published package of the same name.
    """
    if software in server_by_key():
        return software
    kind = software.partition(":")[0]
    # In a registry, the same name under another owner is another program.
    if kind in ("npm", "pypi", "image", "host"):
        return None
    name = software_name(software).lower().replace("_", "-")
    key = _key_by_package().get(name)
    if key is None and kind in ("extension", "smithery"):
        # These registries list only MCP servers, so even a bare `github` names the known server.
        bare = "-".join(word for word in name.split("-") if word not in ("mcp", "server"))
        key = _key_by_short_name().get(bare)
    return key


def tool_names() -> tuple[str, ...]:
    """Return the names of the programs that a scan looks for on PATH."""
    return tuple(tool_capabilities())


@cache
def project_markers() -> tuple[ProjectMarker, ...]:
    """Return the markers that a scan looks for in a project. Several may share a name."""
    return tuple(
        ProjectMarker(marker["name"], tuple(marker["paths"].split()), marker.get("contains"))
        for markers in load_data("markers").values()
        for marker in markers
    )


@cache
def known_servers() -> tuple[CatalogueServer, ...]:
    """Return every MCP server in the catalogue."""
    groups = ((_capabilities(heading), group) for heading, group in load_data("servers").items())
    return tuple(
        CatalogueServer(name, tuple(keys.split()), capabilities)
        for capabilities, group in groups
        for name, keys in group.items()
    )


@cache
def server_by_key() -> Mapping[str, CatalogueServer]:
    """Return the catalogue's servers by each of their software keys."""
    return {key: server for server in known_servers() for key in server.software}


@cache
def tool_capabilities() -> Mapping[str, tuple[str, ...]]:
    """Return the capabilities that each CLI tool supplies, by program name."""
    return invert_table(load_data("tools"))


@cache
def tool_signs() -> Mapping[str, ToolSigns]:
    """Return the signs of each program that is not usable merely by being installed."""
    return {
        program: ToolSigns(shows, tuple(signs.split()))
        for shows, group in load_data("tool_signs")["signs"].items()
        for programs, signs in group.items()
        for program in programs.split()
    }


@cache
def marker_capabilities() -> Mapping[str, tuple[str, ...]]:
    """Return the capabilities that each project marker shows, by marker name."""
    return {
        marker["name"]: _capabilities(heading)
        for heading, markers in load_data("markers").items()
        for marker in markers
    }


@cache
def load_data(name: str) -> Mapping[str, Any]:
    """Return the parsed contents of the bundled file `data/<name>.toml`."""
    with Path(__file__).with_name("data").joinpath(f"{name}.toml").open("rb") as file:
        return tomli.load(file)


def invert_table(table: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    """Turn `{"a b": "gh glab"}` into `{"gh": ("a", "b"), "glab": ("a", "b")}`.

    The data files list names under the capabilities that they supply, and lookups go by name.
    """
    groups = ((_capabilities(heading), members) for heading, members in table.items())
    return {member: capabilities for capabilities, members in groups for member in members.split()}


def _capabilities(heading: str) -> tuple[str, ...]:
    return () if heading == "nothing" else tuple(heading.split())


@cache
def _key_by_package() -> Mapping[str, str]:
    """Index software keys by the name that a checkout or an installed program would have."""
    keys: dict[str, str] = {}
    for key in server_by_key():
        kind, _, path = key.partition(":")
        owner, _, name = path.rpartition("/")
        if owner == "@modelcontextprotocol":
            name = f"mcp-{name}"
        elif name in ("mcp", "mcp-server"):
            name = f"{owner.rpartition('/')[2].lstrip('@')}-{name}"
        if kind != "host" and "mcp" in name:
            keys.setdefault(name, key)
    return keys


@cache
def _key_by_short_name() -> Mapping[str, str]:
    return {server.name: server.software[0] for server in known_servers()}
