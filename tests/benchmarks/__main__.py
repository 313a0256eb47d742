"""Print each figure beside its target, and exit 1 if one is missed."""

import os
import sys
import tempfile

from tests.benchmarks import (
    agents,
    commands,
    delivery,
    fleet,
    gate,
    graph,
    guidelines,
    placement,
    usage,
)

BENCHMARKS = [
    graph.points,
    graph.cuts,
    graph.traversal,
    commands.status,
    commands.doctor,
    commands.exposure,
    commands.scan,
    commands.edit,
    commands.verify,
    placement.placement,
    gate.hook,
    gate.proxy,
    gate.embedded,
    gate.shell,
    delivery.delivery,
    guidelines.guidelines,
    agents.mcp,
    agents.statusline,
    agents.restore,
    usage.usage,
    usage.published,
    fleet.fleet,
]


def main(names):
    by_name = {benchmark.__name__: benchmark for benchmark in BENCHMARKS}
    if unknown := set(names) - set(by_name):
        sys.exit(f"No such benchmark: {', '.join(unknown)}. There are: {', '.join(by_name)}")
    missed = 0
    for name in names or by_name:
        for figure in by_name[name]():
            missed += not figure.met
            target = f"{'met' if figure.met else 'MISSED'}: {figure.relation} {figure.target}"
            print(f"{figure.name:48} {figure.value:8.2f}  {target:16} {figure.detail}", flush=True)
    return missed


with tempfile.TemporaryDirectory() as empty:
    os.environ["AMBIT_SYSTEM_ROOT"] = empty
    sys.exit(1 if main(sys.argv[1:]) else 0)
