"""Find the things in a tree that are legal, but probably mistakes."""

import re
from collections.abc import Callable, Iterator
from itertools import chain, permutations

from ambit_core.graph.goals import as_read
from ambit_core.graph.model import CAPABILITY
from ambit_core.graph.names import words_of
from ambit_core.graph.tree import Capability, Tree
from ambit_core.graph.tree_file import load_tree, table_key, tree_policy

_SOFTWARE = re.compile(r"[a-z]+:@?[^@=]+")
_DESTRUCTIVE = frozenset({
    "del", "delete", "deletion", "destroy", "discard", "drop", "erase", "force", "nuke",
    "overwrite", "prune", "purge", "remove", "rm", "rmdir", "shred", "teardown", "terminate",
    "truncate", "uninstall", "unlink", "wipe",
})  # fmt: skip


def tree_warnings(tree: Tree) -> Iterator[str]:
    """Yield a message for each thing in the tree that is legal but probably a mistake."""
    for capability in tree.capabilities.values():
        key = table_key(capability.id)
        yield from (f"{key}: {each}" for each in _supply_faults(capability))
        yield from (f"{key}.{each}" for each in _key_faults(tree, capability))
    yield from _repeated(tree, "words", lambda word: "".join(words_of(word)))
    yield from _repeated(tree, "goals", as_read)
    yield from _repeated(tree, "aliases", str.casefold)


def _supply_faults(capability: Capability) -> Iterator[str]:
    """Yield what suggests that `capstone` was forgotten, or was set by mistake."""
    curated = load_tree().capabilities.get(capability.id)
    is_in_catalogue = curated is not None and not curated.capstone
    has_rule = capability.kinds or capability.software or capability.words
    if not capability.capstone:
        if not (has_rule or capability.combinations or is_in_catalogue):
            hint = "; if its requirements are enough, set capstone" if capability.requires else ""
            yield f"without kinds, software or words, only ambit.toml can supply it{hint}"
        return
    if not capability.requires:
        yield "a capstone that requires nothing is always reached"
    if has_rule:
        yield "a capstone has no supplier, so kinds, software and words do nothing"
    elif is_in_catalogue:
        yield "a capstone has no supplier, so the catalogue's placements on it do nothing"
    if capability.combinations:
        yield "a capstone has no supplier, so combinations do nothing"


def _key_faults(tree: Tree, capability: Capability) -> Iterator[str]:
    """Yield the faults in a capability's values, each starting with its key."""
    for parts, other in permutations(capability.combinations, 2):
        if set(other) <= set(parts):
            yield f"combinations: {_written(parts)} adds nothing to {_written(other)}"
    for software in capability.software:
        if not _SOFTWARE.fullmatch(software):
            yield f"software: {software!r} must be like npm:NAME, with no version"
    for alias in capability.aliases:
        if CAPABILITY + alias in tree.capabilities:
            yield f"aliases: {alias!r} is the id of a capability"
    earlier = {
        "requires": capability.requires,
        "follows": capability.follows,
        "combinations": dict.fromkeys(chain(*capability.combinations)),
    }
    for key, ids in earlier.items():
        later = (each for each in ids if tree.capabilities[each].era > capability.era)
        yield from (f"{key}: {each} belongs to a later era" for each in later)
    for action, mode in capability.actions.items():
        if mode == "autonomous" and _is_destructive(action):
            yield f"actions: {action!r} looks destructive, but runs with nobody asked"


def _is_destructive(action: str) -> bool:
    is_forbidden_by_ambit = tree_policy().defaults.get(action) == "forbidden"
    return is_forbidden_by_ambit or not _DESTRUCTIVE.isdisjoint(words_of(action))


def _written(parts: tuple[str, ...]) -> str:
    return " + ".join(each.removeprefix(CAPABILITY) for each in parts)


def _repeated(tree: Tree, key: str, read: Callable[[str], str]) -> Iterator[str]:
    """Yield a message for each phrase that is listed twice, or that reads as another's does."""
    owners: dict[str, str] = {}
    for capability in tree.capabilities.values():
        table, phrases = table_key(capability.id), getattr(capability, key)
        for index, phrase in enumerate(phrases):
            if (owner := owners.setdefault(read(phrase), table)) != table:
                yield f"{table}.{key}: {phrase!r} is also among the {key} of {owner}"
            elif phrase in phrases[:index]:
                yield f"{table}.{key}: {phrase!r} is listed twice"
