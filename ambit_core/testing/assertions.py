"""Exact assertions about a tree or a graph. None of them samples, so a pass is a proof."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from ambit_core._base.errors import UnknownIdError
from ambit_core.graph.impact import single_points
from ambit_core.graph.model import ACTION, Graph, id_tuple, is_combination, walk
from ambit_core.graph.reach import reach
from ambit_core.graph.tree import Tree
from ambit_core.graph.tree_file import tree_policy
from ambit_core.graph.tree_lint import tree_warnings
from ambit_core.testing.strategies import described, least_setup

__tracebackhide__ = True  # pytest then shows the caller's line, and the message.


def assert_needs(
    tree: Tree, capability: str | Iterable[str], requirement: str | Iterable[str]
) -> None:
    """Assert that every setup which reaches `capability` also reaches `requirement`.

    Args:
        tree: The tree to test.
        capability: The id of a capability or an action, or several ids.
        requirement: The id of a capability or an action, or several ids.

    Raises:
        AssertionError: A setup reaches one without the other. The message shows that setup.
        UnknownIdError: An id is not in the tree.
    """
    graph = tree.graph()
    needs, faults = graph.known(_some_ids(requirement)), []
    for goal in sorted(graph.known(_some_ids(capability))):
        owner = graph[goal].requires[0] if goal.startswith(ACTION) else goal
        if owner not in tree.capabilities:
            raise UnknownIdError(f"{goal} is neither a capability nor an action.")
        setup = least_setup(tree, owner)
        if lacking := ", ".join(sorted(needs - reach(setup.graph))):
            faults.append(f"{goal} is reached without {lacking} when {described(setup)[0]}.")
    _fail_with(faults)


def assert_no_single_point(
    graph: Graph, node: str | Iterable[str], *, allow: Iterable[str] = ()
) -> None:
    """Assert that `node` is up, and survives the loss of any one thing that it rests on.

    A capability that rests on other nodes is not itself a thing to lose, but those nodes are.

    Args:
        graph: The graph to test, such as `tree.graph(providers)`.
        node: The id of the node, or several ids.
        allow: The ids of single points that you accept.

    Raises:
        AssertionError: A node is down, or has a single point. The message names them all.
        UnknownIdError: An id is not in the graph.
    """
    points, accepted = single_points(graph), graph.known(allow) | _abstract(graph)
    faults = []
    for each in sorted(graph.known(_some_ids(node))):
        if each not in points:
            faults.append(f"{each} is down.")
        elif causes := sorted(points[each] - accepted):
            faults.append(f"{each} falls with any one of {', '.join(causes)}.")
    _fail_with(faults)


def _abstract(graph: Graph) -> set[str]:
    """Return the ids of the capabilities that rest on others, and of the nodes that a tree adds."""
    capabilities = [i for i in graph.capabilities if graph[i].requires or graph[i].suppliers]

    def added(node_id: str) -> list[str]:
        return [i for i in graph.dependants[node_id] if is_combination(i) or i.startswith(ACTION)]

    return set(walk(capabilities, added))


def assert_never_autonomous(tree: Tree, action: str | Iterable[str]) -> None:
    """Assert that, by the tree's defaults, an action asks or is forbidden.

    An action that the tree does not name has the curated tree's default. A person's grant can
    still lift a default.

    Args:
        tree: The tree to test.
        action: An action, a pattern such as `*.delete`, or several of these.

    Raises:
        AssertionError: An action is autonomous.
        UnknownIdError: No action has the name, or none matches the pattern.
    """
    defaults, faults = tree_policy(tree).defaults, []
    for pattern in _some_ids(action):
        matched = [name for name in defaults if fnmatchcase(name, pattern.removeprefix(ACTION))]
        if not matched:
            raise UnknownIdError.among(f"There is no action {pattern!r}.", pattern, defaults)
        faults += [f"{name} is autonomous." for name in matched if defaults[name] == "autonomous"]
    _fail_with(faults)


def assert_lint_clean(tree: Tree, *, allow: Iterable[str] = ()) -> None:
    """Assert that `ambit tree lint` has no warning about a tree.

    Args:
        tree: The tree to test.
        allow: Texts that you accept. A warning that contains one of them does not count.

    Raises:
        AssertionError: There are warnings. The message lists them.
    """
    accepted = id_tuple(allow)
    _fail_with(each for each in tree_warnings(tree) if not any(text in each for text in accepted))


def _some_ids(ids: str | Iterable[str]) -> tuple[str, ...]:
    if not (listed := id_tuple(ids)):
        raise ValueError("Name at least one id, as an assertion about none could never fail.")
    return listed


def _fail_with(faults: Iterable[str]) -> None:
    if message := "\n".join(id_tuple(faults)):
        raise AssertionError(message)
