"""Group declarations into entries, place each entry on the tree, and look ids up by name."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import attrs

from ambit_core._base.errors import UnknownIdError
from ambit_core._base.inventory import Declaration, EntryKind, Inventory, slug
from ambit_core.graph import placement
from ambit_core.graph.model import is_capability, kind_of
from ambit_core.graph.names import find_phrases, software_name, words_of
from ambit_core.graph.placement import Placement
from ambit_core.graph.tree import Capability, Tree, capability_id
from ambit_core.runtimes.registry import RUNTIMES

_OTHER_PREFIXES = {"cred": "credential", "capability": "combo", "action": "act", "person": "human"}


@attrs.frozen
class SetupEntry:
    """One server, skill, model or tool, with every runtime's declaration of it."""

    id: str
    declarations: tuple[Declaration, ...]
    placements: tuple[Placement, ...] = ()

    @property
    def kind(self) -> EntryKind:
        return self.declarations[0].kind

    @property
    def name(self) -> str:
        first = self.declarations[0]
        return first.software if first.kind == "provider" else first.name

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each.name for each in self.declarations))

    @property
    def runtimes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each.runtime for each in self.declarations if each.runtime))

    @property
    def on_machine(self) -> bool:
        """Return whether the entry needs no runtime, like a CLI tool or a model on disk."""
        return any(each.runtime is None for each in self.declarations)

    @property
    def is_dropped(self) -> bool:
        """Return whether this is a skill on disk that every runtime refuses to load."""
        return self.kind == "skill" and not any(each.enabled for each in self.declarations)

    @property
    def lacks_sign(self) -> bool:
        """Return whether this is a program that nothing shows to be usable, nor any person says."""
        is_vouched_for = any(each.basis == "declared" for each in self.placements)
        return self.kind == "tool" and not (self.declarations[0].enabled or is_vouched_for)

    @property
    def provides(self) -> tuple[str, ...]:
        """Return the capabilities that it supplies, except those that all of its kind supply."""
        return tuple(each.capability for each in self.placements if each.basis != "kind")


def group_entries(inventory: Inventory) -> dict[str, SetupEntry]:
    """Group an inventory's declarations into unplaced entries, by entry id."""
    grouped: dict[str, list[Declaration]] = {}
    for declaration in inventory.declarations:
        grouped.setdefault(inventory.ids[declaration.identity], []).append(declaration)
    return {entry_id: SetupEntry(entry_id, tuple(found)) for entry_id, found in grouped.items()}


def place_entries(
    entries: Mapping[str, SetupEntry],
    tree: Tree,
    overrides: Mapping[str, tuple[Placement, ...]],
    tool_names: Mapping[str, Sequence[str]],
) -> dict[str, SetupEntry]:
    """Return the entries with their placements on `tree`.

    A person's override replaces the usual placements, which come from the tree's own rules and the
    catalogue. Capabilities that every entry of a kind supplies are added either way.
    """
    supplied = {each.id: each for each in tree.capabilities.values() if not each.capstone}
    ruled = [each for each in supplied.values() if each.software or each.words]
    by_kind: dict[str, list[Placement]] = {}
    for capability in supplied.values():
        for kind in capability.kinds:
            found = Placement(capability.id, "kind", f"every {kind}: entry counts")
            by_kind.setdefault(kind, []).append(found)

    def placements(entry: SetupEntry) -> tuple[Placement, ...]:
        if entry.is_dropped:
            return ()
        found = overrides.get(entry.id)
        if found is None:
            found = (*_by_tree(entry, ruled), *_by_catalogue(entry, tool_names))
        first: dict[str, Placement] = {}
        for each in (*found, *by_kind.get(entry.kind, ())):
            if each.capability in supplied:
                first.setdefault(each.capability, each)
        return tuple(first.values())

    return {i: SetupEntry(i, each.declarations, placements(each)) for i, each in entries.items()}


def _by_tree(entry: SetupEntry, capabilities: list[Capability]) -> Iterator[Placement]:
    software = entry.declarations[0].software
    for capability in capabilities:
        if software in capability.software or entry.id in capability.software:
            yield Placement(capability.id, "catalogue", f"the tree lists {software or entry.id}")
        elif word := _word_among(capability.words, (*entry.names, software_name(software))):
            yield Placement(capability.id, "inferred", f'its name has the word "{word}"')


def _word_among(words: tuple[str, ...], texts: tuple[str, ...]) -> str | None:
    phrases = {"".join(words_of(word)): (word,) for word in words}
    matches = (match for text in texts for match in find_phrases(words_of(text), phrases))
    return next((match.phrase for match in matches), None)


def _by_catalogue(
    entry: SetupEntry, tool_names: Mapping[str, Sequence[str]]
) -> Iterator[Placement]:
    first = entry.declarations[0]
    match first.kind:
        case "mcp":
            tools = tool_names.get(first.identity, ())
            found = placement.place_server(
                first.software, entry.names, schemes=first.schemes, tools=tools
            )
        case "tool":
            found = placement.place_tool(first.name)
        case "project":
            found = placement.place_marker(first.name)
        case "model":
            found = placement.place_model(first.name, local=first.local)
        case "provider":
            found = placement.place_provider(first.software, loopback=first.local)
        case _:
            found = placement.place_prompt(first.name)
    for each in found:
        yield attrs.evolve(each, capability=capability_id(each.capability))


class NameIndex:
    """An index that finds ids by full id, then by bare id, then by alias, ignoring case."""

    def __init__(self, ids: Iterable[str], aliases: Iterable[tuple[str, str]]) -> None:
        self._ids = dict.fromkeys(ids)
        self._tiers: tuple[dict[str, dict[str, None]], ...] = ({}, {})
        by_id, by_alias = self._tiers
        for node_id in self._ids:
            for name in (node_id, node_id.partition(":")[2]):
                by_id.setdefault(name.casefold(), {})[node_id] = None
        for alias, node_id in aliases:
            if node_id in self._ids:
                for name in (alias, f"{kind_of(node_id)}:{alias}"):
                    by_alias.setdefault(name.casefold(), {})[node_id] = None

    def matches(self, text: str) -> tuple[str, ...]:
        """Return the ids that `text` could name, preferring capabilities to anything else."""
        if text in self._ids:
            return (text,)
        prefix, colon, rest = text.strip().casefold().partition(":")
        key = _OTHER_PREFIXES.get(prefix, prefix) + colon + rest if colon else prefix
        found = next((tuple(tier[key]) for tier in self._tiers if key in tier), ())
        return tuple(filter(is_capability, found)) or found

    def resolve(self, text: str) -> str:
        """Return the one id that `text` names, or raise `UnknownIdError` with candidates."""
        found = self.matches(text)
        if len(found) == 1:
            return found[0]
        if found:
            raise UnknownIdError(f"{text!r} names more than one thing.", found)
        offered = (
            node_id for node_id in self._ids if kind_of(node_id) not in ("decl", "combination")
        )
        raise UnknownIdError.among(f"Nothing is called {text!r}.", text, offered)


def aliases_of(
    tree: Tree, entries: Mapping[str, SetupEntry], inventory: Inventory
) -> Iterator[tuple[str, str]]:
    """Yield an alias and an id for each name of a capability and each declared name of an entry."""
    for capability in tree.capabilities.values():
        yield from ((name, capability.id) for name in (capability.name, *capability.aliases))
    for entry in entries.values():
        for name in entry.names:
            yield from ((name, entry.id), (slug(name), entry.id))
    yield from former_ids(inventory)


def former_ids(inventory: Inventory) -> Iterator[tuple[str, str]]:
    """Yield each bare id by which people may know an entry or credential, with its present id."""
    yield from ((old.partition(":")[2], new) for old, new in inventory.aliases.items())
    # A rotated token gets a new id with a hash added, but people go on typing the old id.
    for identity, node_id in inventory.ids.items():
        stem, _, suffix = node_id.partition(":")[2].rpartition("-")
        if stem and identity.startswith(suffix):
            yield stem, node_id


def runtime_id(text: str) -> str:
    """Return a runtime's id, given `claude-code`, `runtime:claude-code` or its display name."""
    wanted = slug(text.removeprefix("runtime:"))
    for runtime in RUNTIMES.values():
        if wanted in (runtime.id, slug(runtime.name)):
            return runtime.id
    raise UnknownIdError.among(f"There is no runtime {text!r}.", text, RUNTIMES)


def runtime_name(runtime: str | None) -> str:
    """Return a runtime's display name, or "this machine" for an entry that no runtime declares."""
    if runtime is None:
        return "this machine"
    return RUNTIMES[runtime].name if runtime in RUNTIMES else runtime
