"""Every runtime that Ambit knows, found by listing the `clients` package."""

import pkgutil
from importlib import import_module

from ambit_core.runtimes import clients
from ambit_core.runtimes.descriptor import Runtime


def _load_runtimes() -> dict[str, Runtime]:
    names = (
        f"{module.name}.descriptor" if module.ispkg else module.name
        for module in pkgutil.iter_modules(clients.__path__, f"{clients.__name__}.")
    )
    runtimes: list[Runtime] = [import_module(name).RUNTIME for name in names]
    runtimes.sort(key=lambda runtime: (runtime.position, runtime.id))
    return {runtime.id: runtime for runtime in runtimes}


RUNTIMES = _load_runtimes()
"""The runtimes by id, in the order in which they are read and listed."""


def runtime_of_client(name: str) -> str | None:
    """Return the id of the runtime that an MCP client's name stands for, or None.

    Runtimes are matched by whole words, and the longest match wins.

    Args:
        name: The name that the client gives an MCP server, such as `codex-mcp-client`.
    """
    words = f"-{'-'.join(name.lower().replace('_', ' ').split())}-"
    known = {
        each: key for key, runtime in RUNTIMES.items() for each in runtime.client_names or [key]
    }
    matches = [each for each in known if f"-{each}-" in words]
    return known[max(matches, key=len)] if matches else None
