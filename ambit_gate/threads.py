"""Run the gate's blocking work from async code, and a program's async callback from the gate."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any, TypeVar

from anyio import CapacityLimiter, NoEventLoopError, from_thread, to_thread
from anyio.lowlevel import RunVar

Result = TypeVar("Result")

_THREADS = 40
# The gate has threads of its own, so that a locked store cannot use up those of a web framework.
_limiter: RunVar[CapacityLimiter] = RunVar("ambit_gate_limiter")
_holds_a_thread = ContextVar("ambit_gate_holds_a_thread", default=False)


async def in_thread(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call a function in a worker thread, with a copy of the caller's context."""

    def work() -> Result:
        _holds_a_thread.set(True)
        return function(*arguments)

    if (shared := _limiter.get(None)) is None:
        _limiter.set(shared := CapacityLimiter(_THREADS))
    # A callback that uses the gate must not wait for a thread that its own caller holds.
    limiter = CapacityLimiter(1) if _holds_a_thread.get() else shared
    return await to_thread.run_sync(work, limiter=limiter)


def wait_for(awaitable: Awaitable[object]) -> None:
    """Await something from sync code: on the loop that this thread works for, or on a new one."""

    async def wait() -> None:
        await awaitable

    try:
        from_thread.check_cancelled()
    except NoEventLoopError:
        import asyncio
        from concurrent.futures import ThreadPoolExecutor

        # This thread may itself be running a loop, which cannot be entered again.
        with ThreadPoolExecutor(1) as pool:
            pool.submit(asyncio.run, wait()).result()
    else:
        from_thread.run(wait)
