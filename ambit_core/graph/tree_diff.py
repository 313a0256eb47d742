"""Compare two trees: what was edited, and what that does to needs and to default modes."""

from collections.abc import Iterator
from typing import Any, get_args

import attrs

from ambit_core._base.modes import Mode
from ambit_core.graph.model import walk
from ambit_core.graph.tree import Capability, Tree
from ambit_core.graph.tree_file import tree_policy

# The order of any other list changes no answer.
_ORDERED = ("check",)


@attrs.frozen
class TreeChange:
    """One key whose value differs between two trees."""

    capability: str | None
    """The id of the capability that has the key, or None for the tree's own `eras`."""
    key: str
    """The key as a tree file has it, such as `requires` or `actions.db.drop`."""
    before: Any
    """The old value, or None for an action that is new."""
    after: Any
    """The new value, or None for an action that is gone."""


@attrs.frozen
class NeedChange:
    """A capability that requires other things than it did, directly or through others."""

    id: str
    dropped: tuple[str, ...]
    """The ids of the capabilities that it no longer requires."""
    gained: tuple[str, ...]
    """The ids of the capabilities that it now requires."""


@attrs.frozen
class TreeDiff:
    """How one tree differs from another, as `diff_trees` reports it."""

    same: bool
    """Whether nothing was added, removed or changed."""
    added: tuple[str, ...]
    """The ids of the capabilities that only the new tree has."""
    removed: tuple[str, ...]
    """The ids of the capabilities that only the old tree has."""
    changed: tuple[TreeChange, ...]
    needs: tuple[NeedChange, ...]
    """The capabilities in both trees whose requirements differ, counting indirect ones."""
    loosened: tuple[str, ...]
    """The actions whose default mode is less strict than it was. One that no tree names asks."""


def diff_trees(old: Tree, new: Tree) -> TreeDiff:
    """Return what was added, removed and changed between two trees, and what follows from it.

    The order of capabilities, and of the items in a list other than `check`, does not count.

    Args:
        old: The tree as it was.
        new: The tree as it is now.
    """
    before, after = old.capabilities, new.capabilities
    kept = [each for each in after if each in before]
    added = tuple(each for each in after if each not in before)
    removed = tuple(each for each in before if each not in after)
    changed = [change for each in kept for change in _changes(before[each], after[each])]
    if old.eras != new.eras:
        changed.insert(0, TreeChange(None, "eras", old.eras, new.eras))
    needs = (_need_change(old, new, each) for each in kept)
    return TreeDiff(
        same=not (added or removed or changed),
        added=added,
        removed=removed,
        changed=tuple(changed),
        needs=tuple(each for each in needs if each.dropped or each.gained),
        loosened=tuple(_loosened(old, new)),
    )


def with_requirements(tree: Tree, capability: str) -> list[str]:
    """List a capability and all that it requires, directly or through others, the nearest first."""
    return walk([capability], lambda each: tree.capabilities[each].requires)


def _changes(old: Capability, new: Capability) -> Iterator[TreeChange]:
    for key in attrs.fields_dict(Capability):
        before, after = getattr(old, key), getattr(new, key)
        if key == "actions":
            for action in {**before, **after}:
                modes = before.get(action), after.get(action)
                if modes[0] != modes[1]:
                    yield TreeChange(new.id, f"actions.{action}", *modes)
        elif before != after and (key in _ORDERED or _unordered(before) != _unordered(after)):
            yield TreeChange(new.id, key, before, after)


def _unordered(value: object) -> object:
    return frozenset(map(_unordered, value)) if isinstance(value, tuple) else value


def _need_change(old: Tree, new: Tree, capability: str) -> NeedChange:
    before, after = (dict.fromkeys(with_requirements(tree, capability)) for tree in (old, new))
    dropped = tuple(each for each in before if each not in after)
    return NeedChange(capability, dropped, tuple(each for each in after if each not in before))


def _loosened(old: Tree, new: Tree) -> Iterator[str]:
    strictness = get_args(Mode).index
    before, after = tree_policy(old).defaults, tree_policy(new).defaults
    for action in {**after, **before}:
        if strictness(after.get(action, "confirm")) < strictness(before.get(action, "confirm")):
            yield action
