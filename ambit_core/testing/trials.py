"""Try laws on generated setups, and refuse to pass a law that tested nothing.

A law can pass in vain in three ways: it names an id that does not exist, an id that it names is
never up, or none of its `assert` statements ever runs. So each law of the caller's is watched.
"""

import ast
import inspect
import re
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import Any, TypeVar

import attrs
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.errors import UnsatisfiedAssumption

from ambit_core._base.errors import UnknownIdError
from ambit_core.graph.model import Graph
from ambit_core.graph.reach import reach
from ambit_core.graph.tree import Tree
from ambit_core.testing.laws import LAWS, Law
from ambit_core.testing.strategies import Scenario, described, least_setup, setups

__tracebackhide__ = True  # pytest then shows the caller's line, and the message.

_Value = TypeVar("_Value")

_TREE_ID = re.compile(r"(?:combo|act):\w(?:[\w.-]*\w)?")
# A law whose premise was not met gets this many times the examples before it fails.
_PATIENCE = 4
_MOST_SHRINKS = 2_000


def check_laws(
    tree: Tree | None = None, laws: Law | Iterable[Law] = LAWS, *, examples: int = 100
) -> None:
    """Try laws on generated setups. The setups are the same on every run.

    On a given tree, your own laws also get the smallest setup that reaches each capability.

    Args:
        tree: The tree to put the setups on. By default, trees are generated too.
        laws: Functions that take a `Scenario` and assert something about it, or one function.
            A law also fails by returning False.
        examples: How many setups to generate.

    Raises:
        AssertionError: A law does not hold, and the message shows a small setup that breaks it. Or
            a law tested nothing: it names an id that no setup has, or never met its premise.
    """
    trials = [_Trial(law) for law in ([laws] if callable(laws) else laws)]
    own = [trial for trial in trials if trial.law not in LAWS]
    seen = _Seen()

    def try_least_setups(on: Tree) -> None:
        for capability in on.capabilities:
            _try(own, least_setup(on, capability), seen)

    try:
        if tree is not None and own:
            _for_each(st.none(), lambda _: try_least_setups(tree), 1)
        _for_each(setups(tree), lambda setup: _try(trials, setup, seen), examples)
        if unmet := [trial for trial in own if not trial.has_asserted]:
            _for_each(setups(tree), lambda setup: _try(unmet, setup, seen), examples * _PATIENCE)
        faults = [fault for trial in own for fault in trial.faults(seen)]
    except _BrokenLawError as broken:
        faults = [str(broken)]
    if faults:
        raise AssertionError("\n".join(faults))


@attrs.define
class _Seen:
    """The ids that any setup so far had, and those that were up in any."""

    ids: set[str] = attrs.Factory(set)
    up: set[str] = attrs.Factory(set)


class _BrokenLawError(Exception):
    """A law does not hold. The message is the whole report."""


def _for_each(values: st.SearchStrategy[_Value], test: Callable[[_Value], None], most: int) -> None:
    """Run `test` on generated values, inside Hypothesis so that a law may call `assume`."""

    @given(values)
    @settings(
        max_examples=most,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],  # Shrinking a setup itself is quicker than shrinking its draws.
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    def laws_hold(value: _Value) -> None:
        test(value)

    laws_hold()


def _try(trials: Sequence["_Trial"], setup: Scenario, seen: _Seen) -> None:
    seen.ids.update(setup.graph)
    seen.up.update(reach(setup.graph, failed=setup.failed))
    for trial in trials:
        if (reason := trial.run(setup)) is not None:
            raise _BrokenLawError(_report(trial, setup, reason))


class _WatchedGraph(Graph):
    """A graph that notes each name that is looked for and is not found at once."""

    def __init__(self, graph: Graph, names: set[str]) -> None:
        super().__init__(graph)
        self._names = names

    def _matches(self, name: object) -> tuple[str, ...]:
        found = super()._matches(name)
        if isinstance(name, str) and found != (name,):
            self._names.update(found or [name])
        return found


class _Trial:
    """One law, with what it has been seen to do."""

    def __init__(self, law: Law) -> None:
        self.law = law
        self.name: str = getattr(law, "__name__", None) or repr(law)
        self.has_asserted = False
        self._is_own = law not in LAWS
        function = inspect.unwrap(getattr(law, "func", law))
        self._code: CodeType | None = getattr(function, "__code__", None)
        is_read = self._is_own and self._code is not None
        self._named = set(_tree_ids_in(function)) if is_read else set()
        self._assert_lines = _assert_lines(function) if is_read else set()

    def run(self, setup: Scenario) -> str | None:
        """Return why the law does not hold for a setup, or None if it does."""
        if self._is_own:
            graph, setup = _WatchedGraph(setup.graph, self._named), attrs.evolve(setup)
            vars(setup)["graph"] = graph
        try:
            with self._noting_asserts():
                outcome: object = self.law(setup)
        except UnsatisfiedAssumption:
            return None
        except AssertionError as error:
            return str(error).partition("\n")[0]
        self.has_asserted |= not self._assert_lines
        return "it returned False" if outcome is False else None

    @contextmanager
    def _noting_asserts(self) -> Iterator[None]:
        """Follow the law's lines, until one of its `assert` statements has run."""
        if self.has_asserted or not self._assert_lines:
            yield
            return

        def trace(frame: FrameType, event: str, _: object) -> Any:
            if self._code is None or frame.f_code.co_filename != self._code.co_filename:
                return None
            self.has_asserted |= event == "line" and frame.f_lineno in self._assert_lines
            return trace

        before = sys.gettrace()
        sys.settrace(trace)
        try:
            yield
        finally:
            sys.settrace(before)

    def faults(self, seen: _Seen) -> Iterator[str]:
        """Yield each reason why the law's passing showed nothing."""
        unknown = sorted(name for name in self._named if not _is_among(name, seen.ids))
        for name in unknown:
            reason = f"The law {self.name} names {name!r}, which no setup has."
            yield str(UnknownIdError.among(reason, name, sorted(seen.ids)))
        if unknown:
            return
        if never_up := sorted((self._named & seen.ids) - seen.up):
            ids = ", ".join(never_up)
            yield f"The law {self.name} never met its premise: no setup reached {ids}."
        elif not self.has_asserted:
            yield f"The law {self.name} never met its premise, so it asserted nothing."


def _is_among(name: str, ids: set[str]) -> bool:
    return name in ids or any(each.partition(":")[2] == name for each in ids)


def _tree_ids_in(function: Any) -> Iterator[str]:
    """Yield the ids of capabilities and actions that a function spells out or has as variables."""
    variables = inspect.getclosurevars(function)
    values = [function.__code__, *variables.nonlocals.values(), *variables.globals.values()]
    texts = []
    for value in values:
        if isinstance(value, str):
            texts.append(value)
        elif isinstance(value, tuple | frozenset):  # What can change may be a record of results.
            values += value
        elif isinstance(value, CodeType) and "startswith" not in value.co_names:
            values += value.co_consts
    return filter(_TREE_ID.fullmatch, texts)


def _assert_lines(function: Any) -> set[int]:
    """Return the lines of a function's `assert` statements, or none if it has no source."""
    try:
        lines, first = inspect.getsourcelines(function)
        source = ast.parse(textwrap.dedent("".join(lines)))
    except (OSError, SyntaxError):
        return set()
    # `assert False` is meant never to run.
    return {
        first - 1 + line
        for node in ast.walk(source)
        if isinstance(node, ast.Assert) and not isinstance(node.test, ast.Constant)
        for line in range(node.lineno, (node.end_lineno or node.lineno) + 1)
    }


def _report(trial: _Trial, setup: Scenario, reason: str) -> str:
    """Describe a failure in a few lines, with all that it can do without taken from its setup."""
    smaller = _smaller(setup)
    for _ in range(_MOST_SHRINKS):
        if (candidate := next(smaller, None)) is None:
            break
        if (still := trial.run(candidate)) is not None:
            setup, reason, smaller = candidate, still, _smaller(candidate)
    heading = f"The law {trial.name} does not hold: {reason}".removesuffix(": ")
    return "\n  ".join([heading, *described(setup), f"the focus is {setup.focus}"])


def _smaller(setup: Scenario) -> Iterator[Scenario]:
    """Yield the setups that lack some part of this one, those that lack the most first."""
    providers = setup.providers
    fewer = [providers[:index] + providers[index + 1 :] for index in range(len(providers))]
    for index, provider in enumerate(providers):
        edits = [attrs.evolve(provider, provides=each) for each in _shorter(provider.provides)]
        edits += [attrs.evolve(provider, requires=each) for each in _shorter(provider.requires)]
        fewer += [(*providers[:index], edit, *providers[index + 1 :]) for edit in edits]
    for node_id in sorted(setup.failed):
        yield attrs.evolve(setup, failed=setup.failed - {node_id})
    if setup.focus not in setup.tree.capabilities:
        yield attrs.evolve(setup, focus=next(iter(setup.tree.capabilities)))
    for each in fewer:
        candidate = attrs.evolve(setup, providers=each)
        if all(node_id in candidate.graph for node_id in (setup.focus, *setup.failed)):
            yield candidate


def _shorter(ids: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """Yield the ids without all of them, then without each half, and so on down to each one."""
    span = len(ids)
    while span:
        yield from (ids[:start] + ids[start + span :] for start in range(0, len(ids), span))
        span //= 2
