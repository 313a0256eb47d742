"""Load a tree from a file, lint it, and derive the default policy of its actions."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import attrs

from ambit_core._base.conversion import structure
from ambit_core._base.documents import read_document
from ambit_core._base.errors import ConfigError, CycleError, UnknownIdError
from ambit_core._base.modes import Mode
from ambit_core.graph.model import CAPABILITY, COMBINATION, is_combination
from ambit_core.graph.tree import Capability, Tree
from ambit_core.policy.model import ADMINISTER, Policy

CURATED_TREE = Path(__file__).parent / "data" / "tree.toml"

ID_PATTERN = re.compile(r"\w[\w.-]*")
ID_RULE = "an id may hold only letters, digits and . _ -"


@attrs.frozen
class TreeLint:
    """The size of a tree that loaded, and the likely mistakes in it."""

    path: str
    """The absolute path of the tree's file."""
    capabilities: int
    """The number of capabilities in the tree."""
    actions: int
    """The number of actions that its capabilities confer."""
    warnings: tuple[str, ...]
    """One message for each thing that is legal but probably a mistake."""


@attrs.frozen
class _TreeFile:
    capabilities: Mapping[str, Mapping[str, Any]]
    eras: tuple[str, ...] = ()


def load_tree(path: str | os.PathLike[str] | None = None) -> Tree:
    """Load a tree of capabilities from a file, or return the curated tree.

    Args:
        path: A TOML, JSON or YAML file. By default, the tree that ships with Ambit is returned.

    Raises:
        ConfigError: The file cannot be read or is not a valid tree. The message names the file and
            the key.
    """
    return _curated() if path is None else _read(Path(path).expanduser().absolute())


def lint_tree(path: str | os.PathLike[str] | None) -> TreeLint:
    """Load the tree at `path`, or the curated one, and report its size and its warnings."""
    from ambit_core.graph.tree_lint import tree_warnings  # Most commands never lint.

    tree = load_tree(path)
    actions = sum(len(capability.actions) for capability in tree.capabilities.values())
    source = os.path.abspath(os.path.expanduser(path or CURATED_TREE))
    return TreeLint(source, len(tree.capabilities), actions, tuple(tree_warnings(tree)))


def tree_policy(*trees: Tree) -> Policy:
    """Return a policy with the default mode and the owning capability of every action.

    The curated tree always comes first, so an action that a custom tree does not name keeps its
    curated default. No tree can lift the forbid on `ambit.administer`.
    """
    defaults: dict[str, Mode] = {}
    owners: dict[str, str] = {}
    for tree in (load_tree(), *trees):
        for capability in tree.capabilities.values():
            defaults |= capability.actions
            owners |= dict.fromkeys(capability.actions, capability.id)
    defaults[ADMINISTER] = "forbidden"
    return Policy(defaults=defaults, owners=owners)


@cache
def _curated() -> Tree:
    return _read(CURATED_TREE)


def _read(path: Path) -> Tree:
    source = str(path)
    file = structure(read_document(path), _TreeFile, source)
    capabilities = []
    for slug, table in file.capabilities.items():
        if not ID_PATTERN.fullmatch(slug):
            raise ConfigError(source, f"capabilities.{slug}: {ID_RULE}")
        if "id" in table:
            raise ConfigError(source, f"capabilities.{slug}.id: the table's name is its id")
        capabilities.append(
            structure({**table, "id": slug}, Capability, source, f"capabilities.{slug}")
        )
    if faults := list(_tree_errors(capabilities, file.eras)):
        raise ConfigError(source, "; ".join(faults))
    try:
        return Tree(capabilities, file.eras)
    except CycleError as error:
        raise ConfigError(source, _cycle_message(error)) from None


def _cycle_message(error: CycleError) -> str:
    """Describe a cycle by its capabilities, and blame a combination if it runs through one."""
    joined = next(filter(is_combination, error.cycle), None)
    if joined is None:
        return f"{table_key(error.cycle[0])}: {error}"
    ring = [each for each in error.cycle[1:] if not is_combination(each)]
    owner = joined.removeprefix(COMBINATION).partition("/")[0]
    return f"{table_key(owner)}.combinations: {CycleError((*ring, ring[0]))}"


def table_key(capability: str) -> str:
    """Return the key of a capability's table in a tree file, for use in messages."""
    return f"capabilities.{capability.removeprefix(CAPABILITY)}"


def _tree_errors(capabilities: list[Capability], eras: tuple[str, ...]) -> Iterator[str]:
    ids = {capability.id for capability in capabilities}
    owners: dict[str, str] = {}
    if not ids:
        yield "capabilities: the tree is empty"
    for capability in capabilities:
        key = table_key(capability.id)
        if capability.era < 1 or (eras and capability.era > len(eras)):
            yield f"{key}.era: must be from 1 to {len(eras) or 'the number of eras'}"
        if capability.minutes < 0:
            yield f"{key}.minutes: must not be negative"
        if any(len(parts) < 2 for parts in capability.combinations):
            yield f"{key}.combinations: each must list at least two different capabilities"
        edges = [("requires", capability.requires), ("follows", capability.follows)]
        edges += (("combinations", parts) for parts in capability.combinations)
        for field, needs in edges:
            for need in (need for need in needs if need not in ids):
                miss = UnknownIdError.among(f"there is no capability {need!r}.", need, ids)
                yield f"{key}.{field}: {miss}"
        for action in capability.actions:
            if (owner := owners.setdefault(action, key)) != key:
                yield f"{key}.actions: {action!r} already belongs to {owner}"
