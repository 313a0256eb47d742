"""Ready-made servers for the capabilities that the catalogue's products supply."""

import os
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import attrs
import tomli

from ambit_core._base.errors import AmbitError
from ambit_core.graph.catalogue import known_servers
from ambit_core.graph.tree import capability_id
from ambit_core.runtimes.editing.model import PortableServer, rewrite
from ambit_core.runtimes.launch.secrets import secrets_in

_PLACEHOLDER = r"<([a-z_]+)>"


@attrs.frozen
class Recipe:
    """A ready-made server, with the questions that must be answered before it is added."""

    name: str
    """The catalogue's short name, which is also the server's name in a config."""
    summary: str
    provides: tuple[str, ...]
    """The ids of the capabilities that it supplies."""
    cost: str
    """What using it costs, in words."""
    leaves_machine: bool
    """Whether it sends data to an outside service."""
    asks: Mapping[str, str]
    """The question to ask for each value that `server` needs."""
    template: PortableServer
    """The server, with `<name>` where each value goes."""

    @property
    def step(self) -> str:
        """The sentences with which a plan and its draft both describe adding it."""
        return f"Add the server {self.name}. {self.summary}"

    def server(self, values: Mapping[str, str]) -> PortableServer:
        """Return the server with `values` filled in.

        Raises `AmbitError` if a value is missing or unknown, or holds a secret.
        """
        if problems := self._problems(values):
            raise AmbitError(" ".join(problems))
        if "path" in values:
            values = {**values, "path": _absolute(values["path"])}

        def fill(text: str) -> str:
            return re.sub(_PLACEHOLDER, lambda match: values[match[1]], text)

        return rewrite(self.template, fill)

    def _problems(self, values: Mapping[str, str]) -> list[str]:
        problems = [
            f"{self.name} takes no value called {name} (it takes {', '.join(self.asks) or 'none'})."
            for name in values
            if name not in self.asks
        ]
        for name, question in self.asks.items():
            value = values.get(name, "")
            if not value.strip():
                problems.append(f"{self.name} needs a value for {name}. {question}")
            elif not all(secret.is_reference for secret in secrets_in({name: value})):
                problems.append(
                    f"The value for {name} holds a secret. "
                    "Put it in an environment variable and write ${NAME} instead."
                )
        return problems


def recipes_for(capability: str) -> tuple[Recipe, ...]:
    """Return the recipes that supply a capability, with the best default first."""
    return _recipes_by_capability().get(capability, ())


def all_recipes() -> dict[str, Recipe]:
    """Return every recipe by name."""
    return {each.name: each for some in _recipes_by_capability().values() for each in some}


@cache
def _recipes_by_capability() -> Mapping[str, tuple[Recipe, ...]]:
    with Path(__file__).with_suffix(".toml").open("rb") as file:
        document = tomli.load(file)
    supplied = {product.name: product.capabilities for product in known_servers()}
    recipes = {
        name: _recipe(name, entry, supplied[name]) for name, entry in document["recipes"].items()
    }
    return {
        capability_id(capability): tuple(recipes[name] for name in names)
        for capability, names in document["choices"].items()
    }


def _recipe(name: str, entry: Mapping[str, Any], capabilities: tuple[str, ...]) -> Recipe:
    if "url" in entry:
        template = PortableServer(
            url=entry["url"], headers=entry.get("headers", {}), transport="http"
        )
    else:
        command, *args = entry["run"].split()
        template = PortableServer(command, tuple(args), entry.get("env", {}))
    return Recipe(
        name=name,
        summary=entry["summary"],
        provides=tuple(map(capability_id, capabilities)),
        cost=entry["cost"],
        leaves_machine=entry["leaves_machine"],
        asks=entry.get("asks", {}),
        template=template,
    )


def _absolute(path: str) -> str:
    # Only the runtime knows where a path that starts with a variable leads.
    return path if path.startswith("${") else os.path.abspath(os.path.expanduser(path))
