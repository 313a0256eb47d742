"""The modes that a grant can have, and the verdicts that follow from them. On the hook path.

The types here are made on first use, because they need the slow `typing` and `datetime` modules. A
module on the hook path annotates with `modes.Mode`, which `typing.get_type_hints` can resolve.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from datetime import datetime, timedelta
    from typing import Literal

    Mode = Literal["autonomous", "confirm", "forbidden"]
    """How an action may run: unasked, after a person confirms it, or not at all."""
    Verdict = Literal["yes", "ask", "no"]
    """Whether one call may run: it may, a person must be asked first, or it may not."""
    Moment = float | datetime
    """A time, as a datetime or in seconds since the epoch."""
    Period = Literal["hour", "day", "week", "month", "quarter", "year"] | timedelta
    """The time over which spending adds up: a calendar period, or a span that ends now."""

# Both run from the loosest to the strictest.
MODES: tuple[Mode, ...] = ("autonomous", "confirm", "forbidden")
VERDICTS: tuple[Verdict, ...] = ("yes", "ask", "no")
PERIODS = ("hour", "day", "week", "month", "quarter", "year")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in ("Mode", "Verdict", "Moment", "Period"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from datetime import datetime, timedelta
        from typing import Literal

        return {
            "Mode": Literal[MODES],
            "Verdict": Literal[VERDICTS],
            "Moment": float | datetime,
            "Period": Literal[PERIODS] | timedelta,
        }[name]
