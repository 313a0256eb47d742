"""Give the gate's hook or proxy a call that it must deny, and say how it failed to."""

import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from ambit_core.runtimes.descriptor import HOOK_TIMEOUT_SECONDS
from ambit_core.runtimes.machine import Machine

DENIED_COMMAND = "ambit trust"
"""A shell line that the gate denies to every agent, whatever the grants. It is never run."""


def failure_to_deny(
    part: str,
    argv: Sequence[str],
    call: bytes,
    is_denial: Callable[[bytes], bool],
    *,
    machine: Machine,
    folder: Path,
) -> str:
    """Return how the gate's `part` failed to deny `call`, or an empty string if it denied it."""
    homes = dict.fromkeys(("HOME", "USERPROFILE"), str(machine.home))
    try:
        done = subprocess.run(
            argv,
            input=call,
            capture_output=True,
            cwd=folder,
            env={**machine.env, **homes, "AMBIT_NO_LEDGER": "1"},
            timeout=HOOK_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"The gate's {part} did not answer a test call in {HOOK_TIMEOUT_SECONDS} seconds."
    except (OSError, ValueError):
        return f"The gate's {part} could not be started for a test call."
    if done.returncode:
        return f"The gate's {part} exited with code {done.returncode} on a test call."
    if not is_denial(done.stdout):
        return f"The gate's {part} did not deny a test call that it must deny."
    return ""
