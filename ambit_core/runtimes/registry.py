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
