"""Write changed inventories to the store, with the capability changes that they cause.

The old and the new inventory are both judged by today's tree and declarations, so editing the tree
is never recorded as a gain. Nor is changing folder: user scope has its own history, and the first
scan of a project is only a baseline.
"""

import os
from collections.abc import Container, Iterable, Iterator
from datetime import datetime

import attrs

from ambit_core._base.evidence import CapabilityChange, ChangeKind
from ambit_core._base.inventory import Declaration, Inventory, Scope, StoredInventories
from ambit_core.graph.model import id_tuple, is_combination
from ambit_core.store.checks import load_moves, save_moves
from ambit_core.store.database import Connection
from ambit_core.store.inventories import (
    assign_ids,
    changed_at,
    known_ids,
    load_earlier,
    save_inventory,
)
from ambit_core.store.tables import ViewKey
from ambit_core.workspace.scan import wanted_ids
from ambit_core.workspace.server_history import record_server_changes
from ambit_core.workspace.views.view import View, ViewBuilder


def record_inventories(
    connection: Connection,
    view: ViewKey,
    builder: ViewBuilder,
    user_scope: Inventory,
    found: Inventory,
) -> Inventory:
    """Store what a scan found in user scope and in the project, and assign ids to new entries.

    Returns the project's inventory with its ids. An unchanged inventory is not written again.
    """
    known = known_ids(connection)
    seen_before = frozenset(known)

    def record(key: ViewKey, before: Inventory | None, inventory: Inventory) -> Inventory:
        ids = assign_ids(connection, known, wanted_ids(inventory.declarations))
        inventory = attrs.evolve(inventory, ids=ids)
        if inventory != before:
            since = changed_at(connection, key)
            save_inventory(connection, key, inventory, builder.context.now)
            inventories = before or Inventory(), inventory
            record_server_changes(connection, key, inventories, seen_before, builder.context.now)
            if before and since:
                before = _ignoring_path_changes(before, inventory, since, seen_before)
                record_changes(connection, key, (builder, before), (builder, inventory), since)
        return inventory

    earlier = load_earlier(connection, view)
    user_scope = user_scope.keeping_unreadable(attrs.evolve(earlier, project=None))
    user_scope = record(view.user_scope, earlier.user_scope, user_scope)
    found = found.keeping_unreadable(attrs.evolve(earlier, user_scope=user_scope))
    return record(view, earlier.project, found)


def replaced_literals(earlier: StoredInventories, now: Inventory) -> dict[str, str]:
    """Return the id of the secret that now stands where another was written, by the other's id."""
    before = earlier.in_the_project() or Inventory()
    old, new = (
        {
            (each.id, each.identity, each.source, use.label): inventory.ids[use.identity]
            for each in inventory.declarations
            for use in each.credentials
            if not use.is_reference
        }
        for inventory in (before, now)
    )
    return {was: new[place] for place, was in old.items() if new.get(place, was) != was}


def record_changes(
    connection: Connection,
    view: ViewKey,
    before: tuple[ViewBuilder, Inventory],
    after: tuple[ViewBuilder, Inventory],
    since: datetime,
) -> None:
    """Store which capabilities were gained, lost, broken or restored from `before` to `after`.

    A project's history omits the changes that user scope or the project's root has already recorded
    since `since`.
    """
    old, new = (
        builder.lenient(include_project=bool(view.project)).build(each)
        for builder, each in (before, after)
    )
    context = after[0].context
    wider = load_moves(connection, view.host, {context.project} - {view.project}, since)
    recorded = {
        (move.id, move.kind)
        for move in wider
        if view.project and (move.at > since or move.at == context.now)
    }
    scope: Scope = "project" if view.project else "user"
    changes = (
        CapabilityChange(context.now, capability, kind, because, scope)
        for capability, kind, because in _capability_changes(old, new)
        if (capability, kind) not in recorded
    )
    save_moves(connection, view, changes)


def _ignoring_path_changes(
    before: Inventory, after: Inventory, since: datetime, seen_before: Container[str]
) -> Inventory:
    """Adjust `before` so that a CLI tool does not count as lost or new when only the shell changed.

    PATH differs from one shell to the next, and so do the variables that show a tool to be usable.
    """
    had, has = ({each.id for each in side.declarations} for side in (before, after))

    def left_path(each: Declaration) -> bool:
        return each.kind == "tool" and each.id not in has and os.path.exists(each.source)

    def rejoined_path(each: Declaration) -> bool:
        is_new_here = each.kind == "tool" and each.id not in had
        return is_new_here and each.identity in seen_before and _made_before(each.source, since)

    tools = {each.id: each for each in after.declarations if each.kind == "tool"}
    kept = [tools.get(each.id, each) for each in before.declarations if not left_path(each)]
    declarations = (*kept, *filter(rejoined_path, after.declarations))
    return attrs.evolve(before, declarations=declarations, ids={**after.ids, **before.ids})


def _made_before(path: str, moment: datetime) -> bool:
    try:
        return os.stat(path).st_ctime < moment.timestamp()
    except OSError:
        return False


def _capability_changes(
    before: View, after: View
) -> Iterator[tuple[str, ChangeKind, tuple[str, ...]]]:
    """Yield the id, the kind of change and the causes for each capability that changed."""
    gone, failing = before.reached - after.reached, after.reached - after.usable
    for capability in after.tree.capabilities:
        was, now = before.state(capability), after.state(capability)
        had, has = capability in before.reached, capability in after.reached
        if has and not had:
            node = after.graph[capability]
            up = [each for each in node.suppliers if each in after.reached]
            new = tuple(s for s in up if not (is_combination(s) or _is_set_up(before, s)))
            needs = _in_parts(after, [*node.requires, *filter(is_combination, up)])
            met = tuple(need for need in needs if need not in before.reached)
            yield (capability, "gained", new) if new else (capability, "emergent", met)
        elif had and not has:
            yield capability, "lost", _causes_of_loss(capability, before, gone)
        if now == "failing" and was != "failing":
            yield capability, "broken", _causes_of_loss(capability, after, failing)
        elif was == "failing" and now == "reached":
            yield capability, "restored", ()


def _is_set_up(view: View, supplier: str) -> bool:
    """Return whether a supplier was present and switched on, even if it was not up."""
    if entry := view.entries.get(supplier):
        return any(declaration.enabled for declaration in entry.declarations)
    return supplier in view.reached


def _causes_of_loss(capability: str, view: View, down: frozenset[str]) -> tuple[str, ...]:
    """Return a capability's requirements that are down, or else its suppliers that are down."""
    node = view.graph[capability]
    requirements = tuple(each for each in node.requires if each in down)
    suppliers = _in_parts(view, filter(down.__contains__, node.suppliers))
    return requirements or tuple(each for each in suppliers if each in down)


def _in_parts(view: View, ids: Iterable[str]) -> tuple[str, ...]:
    """Return the ids, with each combination replaced by its parts."""
    groups = (view.graph[each].requires if is_combination(each) else [each] for each in ids)
    return id_tuple(each for group in groups for each in group)
