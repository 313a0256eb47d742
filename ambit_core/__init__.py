"""Ambit: one capability graph of an AI-agent setup.

Names load on first use, so that importing one light module does not pay for all the others.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ambit_core import results as results
    from ambit_core._base.conversion import to_dict
    from ambit_core._base.errors import (
        AmbitError,
        ConfigError,
        CycleError,
        GraphError,
        GuidelineError,
        NotAGoalError,
        ProposalError,
        StoreError,
        UnknownIdError,
    )
    from ambit_core.control.connect.additions import hook_setting
    from ambit_core.graph.cuts import cut_sets, rank_by_impact
    from ambit_core.graph.exposure import Channel, Permit, exposure
    from ambit_core.graph.impact import impact, keystones, single_points
    from ambit_core.graph.model import Graph, Node
    from ambit_core.graph.plans import near_misses, plan, rank
    from ambit_core.graph.reach import reach, simulate
    from ambit_core.graph.tree import Capability, Provider, Tree
    from ambit_core.graph.tree_diff import diff_trees
    from ambit_core.graph.tree_file import load_tree
    from ambit_core.runtimes.registry import runtime_of_client
    from ambit_core.sdk.ambit import Ambit
    from ambit_core.sdk.in_memory import known_servers
    from ambit_core.sdk.project import diagnose_project
    from ambit_core.sdk.runtimes import find_runtime, known_runtimes

    __version__: str

_EXPORTS = (
    "ambit_core._base.conversion.to_dict",
    "ambit_core._base.errors.AmbitError",
    "ambit_core._base.errors.ConfigError",
    "ambit_core._base.errors.CycleError",
    "ambit_core._base.errors.GraphError",
    "ambit_core._base.errors.GuidelineError",
    "ambit_core._base.errors.NotAGoalError",
    "ambit_core._base.errors.ProposalError",
    "ambit_core._base.errors.StoreError",
    "ambit_core._base.errors.UnknownIdError",
    "ambit_core.control.connect.additions.hook_setting",
    "ambit_core.graph.cuts.cut_sets",
    "ambit_core.graph.cuts.rank_by_impact",
    "ambit_core.graph.exposure.Channel",
    "ambit_core.graph.exposure.Permit",
    "ambit_core.graph.exposure.exposure",
    "ambit_core.graph.impact.keystones",
    "ambit_core.graph.impact.single_points",
    "ambit_core.graph.impact.impact",
    "ambit_core.graph.model.Graph",
    "ambit_core.graph.model.Node",
    "ambit_core.graph.plans.plan",
    "ambit_core.graph.plans.near_misses",
    "ambit_core.graph.plans.rank",
    "ambit_core.graph.reach.reach",
    "ambit_core.graph.reach.simulate",
    "ambit_core.graph.tree_diff.diff_trees",
    "ambit_core.graph.tree_file.load_tree",
    "ambit_core.graph.tree.Capability",
    "ambit_core.graph.tree.Provider",
    "ambit_core.graph.tree.Tree",
    "ambit_core.runtimes.registry.runtime_of_client",
    "ambit_core.sdk.ambit.Ambit",
    "ambit_core.sdk.in_memory.known_servers",
    "ambit_core.sdk.project.diagnose_project",
    "ambit_core.sdk.runtimes.find_runtime",
    "ambit_core.sdk.runtimes.known_runtimes",
)

__all__ = [
    "Ambit",
    "AmbitError",
    "Capability",
    "Channel",
    "ConfigError",
    "CycleError",
    "Graph",
    "GraphError",
    "GuidelineError",
    "Node",
    "NotAGoalError",
    "Permit",
    "ProposalError",
    "Provider",
    "StoreError",
    "Tree",
    "UnknownIdError",
    "__version__",
    "cut_sets",
    "diagnose_project",
    "diff_trees",
    "exposure",
    "find_runtime",
    "hook_setting",
    "impact",
    "keystones",
    "known_runtimes",
    "known_servers",
    "load_tree",
    "near_misses",
    "plan",
    "rank",
    "rank_by_impact",
    "reach",
    "runtime_of_client",
    "simulate",
    "single_points",
    "to_dict",
]

if not TYPE_CHECKING:  # A type checker would otherwise accept any name.

    def __getattr__(name: str) -> object:
        from importlib import import_module

        from ambit_core._base.lazy import export

        if name == "__version__":
            return import_module("importlib.metadata").version("ambit-sdk")
        if name == "results":
            return import_module("ambit_core.results")
        return export(globals(), _EXPORTS, name)

    def __dir__() -> list[str]:
        return __all__
