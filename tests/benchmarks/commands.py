"""Whole commands, and scans of many servers."""

import json
import tracemalloc
from itertools import count, cycle

from ambit_core import Ambit
from tests.benchmarks.harness import BIN, Figure, against, interleaved, scratch_machine
from tests.support import configure, lay_out, npx, stdio_server, write


def status():
    with scratch_machine() as box:
        lay_out("power-user", box.root)
        ours, floor = interleaved(
            31,
            lambda: box.run(BIN / "ambit", "status"),
            lambda: box.run(BIN / "python", "-c", "import click, attrs, cattrs, sqlalchemy"),
        )
    yield Figure("ambit status, times its imports", ours / floor, "<=", 1.5, against(ours, floor))


def doctor():
    with scratch_machine() as box:
        lay_out("power-user", box.root)
        ours, whole = interleaved(
            31,
            lambda: box.run(BIN / "ambit", "doctor", "--project"),
            lambda: box.run(BIN / "ambit", "status"),
        )
    yield Figure("doctor --project, times status", ours / whole, "<=", 0.5, against(ours, whole))


def _exposure_of_500(*, gated):
    """Half of the servers are known, each has a rule, and the mode lets all of them run."""
    packages = "@modelcontextprotocol/server-slack@1.0.0", "unknown-mcp@1.0.0"
    servers = {f"server-{n}": npx(packages[n % 2], f"--team={n}") for n in range(500)}
    permissions = {"allow": [f"mcp__{name}" for name in servers]}
    with scratch_machine() as box:
        configure(box.home, **servers)
        write(box.home / ".claude/settings.json", {"permissions": permissions})
        if gated:
            with Ambit.open(home=box.home, project=box.project) as ambit:
                ambit.connect("claude-code", gate=True)
        [found] = json.loads(box.run(BIN / "ambit", "exposure", "--json"))["runtimes"]
        assert found["gate_is_live"] == gated
        assert len(found["inputs"]) > 250
        return interleaved(
            11,
            lambda: box.run(BIN / "ambit", "exposure"),
            lambda: box.run(BIN / "ambit", "status"),
        )


def exposure():
    for name, gated in ("exposure of 500", False), ("gated exposure of 500", True):
        ours, whole = _exposure_of_500(gated=gated)
        yield Figure(f"{name}, times status", ours / whole, "<=", 1.5, against(ours, whole))


def _first_scan(box, size):
    """In process and into a new store, so that no fixed start-up time flatters the ratio."""
    servers = {
        f"server-{n}": npx(f"tool-{n}-mcp", env={"API_TOKEN": f"FAKE-TOKEN-{n // 3}"})
        for n in range(size)
    }
    configure(box.home, **servers)
    stores = (box.root / f"{number}.db" for number in count())

    def scan():
        with Ambit.open(home=box.home, project=box.project, db=next(stores)) as ambit:
            assert len(ambit.scan().added) > size

    return scan


def _peak_bytes(work):
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def scan():
    with scratch_machine() as small, scratch_machine() as large:
        scans = _first_scan(large, 5_000), _first_scan(small, 500)
        many, few = interleaved(5, *scans)
        high, low = map(_peak_bytes, scans)
    yield Figure("scan of 5,000, times 500: time", many / few, "<=", 12, against(many, few))
    detail = f"{high / 1e6:.1f} MB against {low / 1e6:.1f} MB"
    yield Figure("scan of 5,000, times 500: memory", high / low, "<=", 12, detail)


def edit():
    """Connecting and disconnecting take turns, so that each run edits the file."""
    prompt = {"display": "fix the thing // see https://x.y/z " * 5, "pastedContents": {}}
    projects = {f"/p{n}": {"history": [prompt] * 333} for n in range(296)}
    with scratch_machine() as box:
        path = write(box.home / ".claude.json", {"mcpServers": {}, "projects": projects})
        commands = cycle(["connect", "disconnect"])

        def change():
            size = path.stat().st_size
            box.run(BIN / "ambit", next(commands), "claude-code")
            assert 20_000_000 < size != path.stat().st_size

        ours, read = interleaved(7, change, lambda: box.run(BIN / "ambit", "status"))
    yield Figure("edit of 21 MB, times status", ours / read, "<=", 3, against(ours, read))


def verify():
    """One after another is timed inside one process, so that it pays for no extra start-up."""
    with scratch_machine() as box:
        servers = {
            f"s{n}": stdio_server("--delay", 1, "--touch", box.root / f"{n}") for n in range(20)
        }
        configure(box.home, **servers)

        def together():
            results = json.loads(box.run(BIN / "ambit", "verify", "--json"))["results"]
            assert [result["outcome"] for result in results] == ["passed"] * len(servers)

        def in_turn():
            with Ambit.open(home=box.home, project=box.project) as ambit:
                assert all(ambit.verify(name).ok for name in servers)

        ours, serial = interleaved(2, together, in_turn)
    yield Figure("verify of 20, times one by one", ours / serial, "<=", 0.33, against(ours, serial))
