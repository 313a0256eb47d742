"""Read a sentence as a capability to reach, or as a task for a command, or admit to neither."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, lru_cache

from ambit_core._base.errors import NotAGoalError, UnknownIdError
from ambit_core.graph.catalogue import known_servers, load_data, tool_capabilities
from ambit_core.graph.tree import Capability, Tree, capability_id

_Phrase = tuple[str, ...]

_LONGEST_SENTENCE = 400
_FILLER = frozenset({
    "a", "an", "at", "for", "i", "in", "into", "is", "it", "its", "me", "my", "of", "on", "our",
    "the", "to", "up", "when", "your",
})  # fmt: skip
# A doubled consonant is removed with a word's ending, so that "running" becomes "run".
_ENDING = re.compile(r"(?<=\w{3})(?:(?:(?<=([gmnpt]))\1)?(?:ing|ed)|es|e|(?<!s)s)$")


def read_goal(tree: Tree, sentence: str, servers: Iterable[str] = ()) -> tuple[str, ...]:
    """Return the ids of the capabilities that a sentence asks for, best first.

    `servers` are the names of the person's own servers. Raises `NotAGoalError` if the sentence is a
    task for another command, and `UnknownIdError` if no capability clearly fits it.
    """
    if len(sentence) > _LONGEST_SENTENCE:
        raise UnknownIdError(f"Describe the goal in at most {_LONGEST_SENTENCE} characters.")
    # What a poem or a question of fact is about is not something to set up.
    asked = re.sub(_topic_pattern(), "", " ".join(_words(sentence)))
    said = _stems(asked)
    matched = _matched_phrases(tree, said)
    # A phrase of the tree is a goal, even if it reads like a task.
    if not any(said in phrases for phrases in matched.values()):
        _refuse_task(asked, servers)
    found = tuple(matched)
    if found and _is_convincing(matched, said):
        return found
    listing = "`ambit graph` lists them all."
    if found:
        reason = f"No capability clearly matches {sentence!r}, as only one word fits; {listing}"
        raise UnknownIdError(reason, found[:3])
    reason = f"No capability matches {sentence!r}; {listing}"
    # What looks like a long sentence is no misspelling of an id.
    is_short = len(_words(sentence)) < 3
    raise UnknownIdError.among(reason, sentence, tree.capabilities if is_short else ())


def as_read(phrase: str) -> str:
    """Return a goal's phrase in the form that is matched, in which two phrases may be the same."""
    return " ".join(_stems(phrase))


def _refuse_task(sentence: str, servers: Iterable[str]) -> None:
    data, said = load_data("sentences"), " ".join(_words(sentence))
    names = {" ".join(_words(each)) for each in (*servers, *_products())}
    marked = f" {said} "
    for name in sorted(filter(None, names), key=len, reverse=True):
        marked = marked.replace(f" {name} ", " NAMED ")

    def occurs(part: str) -> bool:
        pattern = re.sub(r"\{([a-z]+)\}", lambda word: data["words"][word[1]].strip(), part)
        return any(re.search(rf"\b(?:{pattern})\b", text) for text in (said, marked.strip()))

    for task in data["tasks"]:
        if any(all(map(occurs, pattern.split(" & "))) for pattern in task["patterns"]):
            raise NotAGoalError(task["command"], task["does"])


def _matched_phrases(tree: Tree, said: _Phrase) -> dict[str, dict[_Phrase, int]]:
    """Return the weight of each phrase that occurs, by capability, with the best match first."""
    matched: dict[str, dict[_Phrase, int]] = {}
    for capability in tree.capabilities.values():
        weights = {each: _weight(each, said) for each in _phrases(capability)}
        if any(weights.values()):
            matched[capability.id] = {each: weight for each, weight in weights.items() if weight}
    for product, capability_ids in _products().items():
        phrase = _stems(product) if product[:3] in " ".join(said) else ()
        if phrase and _is_verbatim(phrase, said) and not any(phrase in p for p in matched.values()):
            for each in filter(tree.capabilities.__contains__, capability_ids):
                matched.setdefault(each, {})[phrase] = 2
    return dict(sorted(matched.items(), key=lambda item: -sum(item[1].values())))


def _is_convincing(matched: Mapping[str, Mapping[_Phrase, int]], said: _Phrase) -> bool:
    """Return whether the best match rests on more than one stray word.

    A single word is enough if few of the others are strange to Ambit. It may have fewer strange
    neighbours if it has an everyday meaning too, and more if a neighbour is about software.
    """
    best = {word for phrase in next(iter(matched.values())) for word in phrase} - _FILLER
    telling = best - _vocabulary("general")
    if len(telling) > 1:
        return True
    known = {word for phrases in matched.values() for phrase in phrases for word in phrase}
    if len(best) == 1 and not _vocabulary("doubtful").isdisjoint(set(said) - known):
        return False
    known.update(_stems(" ".join(each.name for each in known_servers() if "-" not in each.name)))
    strange = set(said) - known - _vocabulary("general") - _vocabulary("software")
    is_about_software = not _vocabulary("software").isdisjoint(set(said) - best)
    is_specific = not telling <= _vocabulary("everyday")
    return len(strange) <= is_specific + 2 * (is_about_software or len(best) > 1)


def _phrases(capability: Capability) -> Iterator[_Phrase]:
    return map(_stems, (capability.name, *capability.aliases, *capability.goals))


def _weight(phrase: _Phrase, said: _Phrase) -> int:
    """Score how well a goal's phrase matches a sentence's word stems. Longer phrases score more.

    A phrase with only one meaningful word must occur verbatim, as "is down" or "back up" would
    otherwise match too much.
    """
    content, verbatim = set(phrase) - _FILLER, _is_verbatim(phrase, said)
    if verbatim or (len(content) > 1 and content.issubset(said)):
        return len(content) ** 2 + (verbatim and len(phrase) > 1)
    return 0


def _is_verbatim(phrase: _Phrase, said: _Phrase) -> bool:
    return f" {' '.join(phrase)} " in f" {' '.join(said)} "


@cache
def _products() -> Mapping[str, tuple[str, ...]]:
    """Return the capabilities of each server and program whose name is no ordinary word."""
    data = load_data("sentences")
    ordinary = set(load_data("words")["ordinary"].split()).difference(data["products"].split())
    ordinary.update(data["no-products"].split())
    named = {**tool_capabilities(), **{each.name: each.capabilities for each in known_servers()}}
    return {
        name: tuple(map(capability_id, capabilities))
        for name, capabilities in named.items()
        if capabilities and name not in ordinary
    }


@cache
def _topic_pattern() -> str:
    return "|".join(load_data("sentences")["topics"])


@cache
def _vocabulary(name: str) -> frozenset[str]:
    return frozenset(_stems(load_data("sentences")[name]))


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub("['\u2019]", "", text.casefold()))


@lru_cache(maxsize=2048)
def _stems(text: str) -> _Phrase:
    return tuple(_ENDING.sub("", word) for word in _words(text))
