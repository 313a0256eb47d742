import asyncio
import itertools
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from ambit_core.workspace.probes.runner import MAX_PARALLEL, run_probes
from tests.support import ROOT
from tests.workspace.probes.support import alive, command, pids, server, wait_until

pytestmark = pytest.mark.slow


def most_at_once(probes):
    steps = []
    found = run_probes(probes, lambda _, result: steps.append(-1 if result else 1))
    assert [finding.outcome for finding in found] == ["passed"] * len(probes)
    return max(itertools.accumulate(steps))


def test_probes_run_together_and_findings_keep_their_order(project):
    finished = []
    waits = command("sh", "-c", "until [ -e go ]; do sleep 0.05; done", cwd=project)

    def on_event(index, result):
        if result:
            finished.append((index, result.outcome))
            (project / "go").touch()

    found = run_probes([waits, command("false")], on_event)
    assert finished == [(1, "failed"), (0, "passed")]
    assert [finding.outcome for finding in found] == ["passed", "failed"]


def test_only_so_many_run_at_once():
    assert most_at_once([command("true") for _ in range(MAX_PARALLEL + 2)]) == MAX_PARALLEL


def test_a_lane_takes_turns():
    first = command("sleep", 60, lane="one", seconds=0.3)
    second = command("true", lane="one")
    events = []
    found = run_probes([first, second], lambda index, _: events.append(index))
    assert events == [0, 0, 1, 1]
    assert [finding.cause for finding in found] == ["timed-out", None]


def test_it_can_be_called_from_any_thread():
    async def inside_a_loop():
        return run_probes([command("true")])

    with ThreadPoolExecutor() as pool:
        assert pool.submit(asyncio.run, inside_a_loop()).result()[0].outcome == "passed"
    assert run_probes([]) == []


def test_nothing_is_left_behind(tmp_path):
    log, farewell = tmp_path / "pids", tmp_path / "farewell"
    noted = ("--touch", log, "--child-pid", log)
    kinds = ["plain", "setsid", *(["daemon"] if sys.platform == "linux" else [])]
    probes = [
        server(*noted, "--child", kind, "--mode", mode, "--ignore-term", "--farewell", farewell)
        for kind, mode in zip(kinds, ["crash", "linger", "serve"], strict=False)
    ]
    probes.append(command("sh", "-c", f"sleep 60 & echo $$ $! >>{log}; wait", seconds=2))
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        run_probes(probes)
        assert bystander.poll() is None
    assert len(pids(log)) == 2 * len(probes)
    assert not any(map(alive, pids(log)))
    assert farewell.read_text().count("stdin closed") == len(kinds) - 1


def test_an_exception_in_a_callback_ends_every_process(tmp_path):
    log = tmp_path / "pids"

    def fail(_, result):
        if result:
            wait_until(lambda: pids(log))
            raise LookupError

    with pytest.raises(LookupError):
        run_probes([server("--mode=hang", "--touch", log), command("true")], fail)
    assert not alive(*pids(log))


def start_ambit(script, **options):
    prelude = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "signal.signal(signal.SIGHUP, signal.SIG_DFL);"
        "from tests.workspace.probes.support import *;"
    )
    return subprocess.Popen([sys.executable, "-c", prelude + script], cwd=ROOT, **options)


def test_a_signal_ends_every_process(tmp_path):
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL)
    logs = {number: tmp_path / number.name for number in numbers}
    stubborn = "trap '' TERM; sleep 60 & echo $$ $! >{}; wait"
    ambits = {
        number: start_ambit(
            f"run_probes([command('sh', '-c', {stubborn.format(log)!r})])", stderr=subprocess.PIPE
        )
        for number, log in logs.items()
    }
    wait_until(lambda: all(map(pids, logs.values())))
    for number, ambit in ambits.items():
        ambit.send_signal(number)
    ambits[signal.SIGINT].send_signal(signal.SIGINT)
    for number, ambit in ambits.items():
        _, errors = ambit.communicate(timeout=20)
        assert ambit.returncode == -number
        assert (b"KeyboardInterrupt" in errors) == (number == signal.SIGINT)
        if number != signal.SIGKILL:
            assert not any(map(alive, pids(logs[number])))
    wait_until(lambda: not any(map(alive, pids(logs[signal.SIGKILL]))))


def test_a_child_cannot_reach_the_terminal_and_a_command_does_not_load_mcp():
    ours, theirs = os.openpty()
    script = (
        "import fcntl, termios; fcntl.ioctl(0, termios.TIOCSCTTY); open('/dev/tty').close();"
        "[found] = run_probes([command('sh', '-c', 'echo hello >/dev/tty')]);"
        "print(found.cause, 'mcp' in sys.modules)"
    )
    with open(ours), open(theirs) as terminal:
        ambit = start_ambit(script, stdin=terminal, stdout=subprocess.PIPE, start_new_session=True)
        assert ambit.communicate(timeout=30)[0] == b"exited False\n"
