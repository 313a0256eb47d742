"""Decide which capabilities of the curated tree an entry supplies, and say why.

The catalogue decides first. For what it does not list, a guess is made from words. Weak evidence
gives no guess, and the entry stays unplaced.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Literal

import attrs

from ambit_core.graph import catalogue
from ambit_core.graph.names import (
    PhraseMatch,
    PhraseTable,
    Vocabulary,
    declared_name,
    software_name,
)
from ambit_core.graph.tree import capability_id
from ambit_core.policy.calls import ConfiguredServer

_Basis = Literal["declared", "catalogue", "tools", "inferred", "kind"]

_DOCS = ("docs-lookup",)
_PART_BY_KIND = {
    "host": "host",
    "script": "path",
    "bin": "program",
    "image": "image",
    "module": "module",
}

_LETTERS_OR_DIGITS = re.compile(r"[a-z]+|[0-9]+")
# Only `1m` and `2m` are context sizes. A larger one, as in `gemma3:270m`, counts parameters.
_LONG_WINDOW = re.compile(r" ([1-9][0-9]{2,3} k|[12] m) ")


@attrs.frozen
class Placement:
    """One capability that an entry supplies, with the evidence for it."""

    capability: str
    basis: _Basis
    why: str
    """The evidence as a clause, such as "the catalogue lists the program git"."""


def server_by_software(software: str, name: str, entry: str) -> ConfiguredServer:
    """Return what the classifier needs of a server that no config declares, by its software."""
    provides = tuple(capability_id(each.capability) for each in place_server(software, [name]))
    return ConfiguredServer("", name, entry, catalogue.short_name(software), provides)


def place_server(
    software: str, names: Sequence[str], *, schemes: Sequence[str] = (), tools: Sequence[str] = ()
) -> tuple[Placement, ...]:
    """Place an MCP server by the catalogue, or else by its tools, or else by words.

    Args:
        software: The key of what is launched, such as `npm:@playwright/mcp`.
        names: The names that the server is declared under.
        schemes: The schemes of the connection strings among its arguments.
        tools: The names of the tools that a probe listed.
    """
    if key := catalogue.catalogue_key(software):
        why = f"the catalogue lists {key}" if key == software else f"it is the catalogue's {key}"
        return _placed(catalogue.server_by_key()[key].capabilities, "catalogue", why)
    if placements := tuple(_place_by_tools(tools)):
        return placements
    capabilities, why = _guess_server(software, names, schemes)
    return _placed(capabilities, "inferred", why)


def place_tool(program: str) -> tuple[Placement, ...]:
    """Place a program that was found on PATH."""
    capabilities = catalogue.tool_capabilities().get(program, ())
    return _placed(capabilities, "catalogue", f"the catalogue lists the program {program}")


def place_marker(name: str) -> tuple[Placement, ...]:
    """Place a tool that a project's files show, given the name of its marker."""
    capabilities = catalogue.marker_capabilities().get(name, ())
    return _placed(capabilities, "catalogue", f"the project is set up for {name}")


def place_prompt(name: str) -> tuple[Placement, ...]:
    """Place a skill, agent or command by its name. These supply practices, never services."""
    match = _prompt_words().read(name.rpartition(":")[2])  # A plugin's name may come first.
    return _placed(match.capabilities, "inferred", _reason("name", match)) if match else ()


def place_model(name: str, *, local: bool) -> tuple[Placement, ...]:
    """Place a model by its family. Inference itself is supplied by the model's provider."""
    model = _spaced(name.rpartition("/")[2])
    local = local and " cloud " not in model  # Ollama lists hosted models beside local ones.
    if " rerank" in model:  # Rerankers share their families' names with embedding models.
        return ()
    if family := _first_match("embedding", model):
        capabilities = ("embeddings", "local-embeddings") if local else ("embeddings",)
        return _placed(capabilities, "catalogue", f'"{family}" names an embedding model')
    if _first_match("not-chat", model):
        return ()
    placements = []
    if local and (family := _first_match("tool-calling", model)):
        why = f"it is local and the {family} family calls tools"
        placements.append(Placement("local-tool-calling", "catalogue", why))
    # Local runners default to a short window, whatever the family could hold.
    if not local and (family := _first_match("long-context", model)):
        why = f"the {family} family has a long context"
        placements.append(Placement("extended-context", "catalogue", why))
    elif window := _LONG_WINDOW.search(model):
        why = f"its name gives a context of {window[1].replace(' ', '')} tokens"
        placements.append(Placement("extended-context", "inferred", why))
    return tuple(placements)


def place_provider(name: str, *, loopback: bool) -> tuple[Placement, ...]:
    """Place a model provider. `loopback` says that its URL points at this machine."""
    if is_local_provider(name, loopback=loopback):
        if loopback:
            return (Placement("local-runtime", "inferred", "its address is on this machine"),)
        return (Placement("local-runtime", "catalogue", f"{name} runs models locally"),)
    placements = [Placement("hosted-inference", "catalogue", f"{name} is not a local runner")]
    if router := _first_match("routers", _spaced(name)):
        placements.append(Placement("model-routing", "catalogue", f'"{router}" names a router'))
    if _spaced(name) in _model_group("long-context-providers"):
        why = f"the models of {name} have a long context"
        placements.append(Placement("extended-context", "catalogue", why))
    return tuple(placements)


def is_local_provider(name: str, *, loopback: bool) -> bool:
    """Return whether a provider runs models on this machine, which a local router does not."""
    provider = _spaced(name)
    if _first_match("routers", provider) or " cloud " in provider:
        return False
    return loopback or _first_match("local-providers", provider) is not None


def _placed(capabilities: Iterable[str], basis: _Basis, why: str) -> tuple[Placement, ...]:
    return tuple(Placement(capability, basis, why) for capability in capabilities)


def _place_by_tools(tools: Sequence[str]) -> Iterator[Placement]:
    """Yield the capabilities that at least a third of a server's tools suggest.

    One tool is too few, unless it is the server's only tool.
    """
    voters: dict[str, list[str]] = {}
    for tool in dict.fromkeys(tools):
        if match := _tool_words().read(tool):
            for capability in match.capabilities:
                voters.setdefault(capability, []).append(tool)
    for capability, names in sorted(voters.items(), key=lambda item: -len(item[1])):
        if len(names) * 3 >= len(tools) and len(names) >= min(2, len(tools)):
            yield Placement(capability, "tools", f"its tools include {' and '.join(names[:2])}")


def _guess_server(
    software: str, names: Sequence[str], schemes: Sequence[str]
) -> tuple[tuple[str, ...], str]:
    """Guess a server's capabilities from words, and return them with the reason.

    The name of the launched software counts for more than the names that a person gave it.
    """
    read = _server_words().read
    named = [match for name in names if (match := read(declared_name(name)))]
    if launched := read(software_name(software)):
        # A script in `postgres-mcp/` that is declared as `postgres-docs` serves documentation.
        if not any(launched.phrase in name.lower() and _is_docs(read(name)) for name in names):
            part = _PART_BY_KIND.get(software.partition(":")[0], "package")
            return launched.capabilities, _reason(part, launched)
        # A published package's name counts as much as the declared one, so a conflict is no guess.
        if not software.startswith("script:") and not _is_docs(launched):
            return (), ""
    else:
        for scheme in schemes:
            if capabilities := _schemes().get(scheme.lower().partition("+")[0]):
                return capabilities, f"it is given a {scheme} connection string"
    if len({match.capabilities for match in named}) == 1:
        return named[0].capabilities, _reason("name", named[0])
    return (), ""


def _reason(part: str, match: PhraseMatch) -> str:
    return f'its {part} has the word{"s" if " " in match.phrase else ""} "{match.phrase}"'


def _is_docs(match: PhraseMatch | None) -> bool:
    return match is not None and match.capabilities == _DOCS


def _phrase_table(table: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    return catalogue.invert_table(
        {heading: phrases.replace("-", "") for heading, phrases in table.items()}
    )


@cache
def _server_words() -> Vocabulary:
    words = catalogue.load_data("words")
    ordinary = set(words["ordinary"].split())
    brands = {
        server.name.replace("-", ""): server.capabilities
        for server in catalogue.known_servers()
        if server.name not in ordinary
    }
    tables = words["servers"]
    return Vocabulary(
        anywhere=brands | _phrase_table(tables["anywhere"]),
        last=_phrase_table(tables["last"]),
        alone=_phrase_table(tables["alone"]),
        filler=frozenset(words["filler"].split()),
        overriding=_DOCS,
    )


@cache
def _tool_words() -> Vocabulary:
    own = _phrase_table(catalogue.load_data("words")["tools"]["anywhere"])
    return Vocabulary({**_server_words().anywhere, **own}, overriding=_DOCS)


@cache
def _prompt_words() -> Vocabulary:
    tables = catalogue.load_data("words")["prompts"]
    return Vocabulary(_phrase_table(tables["anywhere"]), alone=_phrase_table(tables["alone"]))


@cache
def _schemes() -> PhraseTable:
    return catalogue.invert_table(catalogue.load_data("words")["schemes"])


def _spaced(name: str) -> str:
    """Write `Llama3.1-8B` as ` llama 3 1 8 b `, so that a substring test matches whole words."""
    return f" {' '.join(_LETTERS_OR_DIGITS.findall(name.lower()))} "


def _first_match(group: str, spaced: str) -> str | None:
    """Return the first name in a group of models.toml that occurs in the `_spaced` text."""
    return next((name for words, name in _model_group(group).items() if words in spaced), None)


@cache
def _model_group(group: str) -> dict[str, str]:
    """Return the names in one group of models.toml, by their `_spaced` form."""
    return {_spaced(name): name for name in catalogue.load_data("models")[group].split()}
