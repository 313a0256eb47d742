"""How a runtime treats a server: what it gives it, how long it waits, and what it trips over.

A runtime's rules were seen by running it, if its descriptor says `was_run`. What a model's API
refuses comes from public reports, as no test reaches one.
"""

import io
from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from ambit_core._base.evidence import FlawKind

Effect = Literal[
    "no-tools", "drops-tool", "drops-excess", "api-refuses", "refuses", "late", "may-fail"
]
"""What comes of a flaw. With `no-tools` the check fails, and with the others it gets a warning."""

TIMEOUT_ADVICE = 'Set "timeout": {milliseconds} in its entry. The unit is milliseconds.'

EVERY_CLIENT: Mapping[FlawKind, Effect] = {
    "stdout-unended": "no-tools",
    "no-server-info": "no-tools",
}
"""The flaws that none of the clients that were run can bear."""

_UNTRIED: Mapping[FlawKind, Effect] = {
    **EVERY_CLIENT,
    "stdout-unended-once": "no-tools",
    "unknown-version": "may-fail",
    "no-input-schema": "may-fail",
    "input-not-object": "may-fail",
    "output-not-object": "may-fail",
}

DESKTOP_APP: Mapping[FlawKind, Effect] = {
    **_UNTRIED,
    "stdout-stray": "may-fail",
    "stdout-logs": "may-fail",
}

STRICT_CLIENT: Mapping[FlawKind, Effect] = {
    **EVERY_CLIENT,
    "stdout-unended-once": "no-tools",
    "unknown-version": "no-tools",
    "no-handshake": "no-tools",
    "no-input-schema": "no-tools",
    "input-not-object": "no-tools",
    "unexpected-value": "no-tools",
}
"""The flaws for which a client that validates each answer as a whole gives up a server."""


class Limit(NamedTuple):
    """The most characters in a tool's name, or the most tools, and what comes of having more."""

    size: int
    effect: Effect


class SessionRules(NamedTuple):
    """How one runtime treats its servers, with a machine's settings applied.

    In the advice, `{name}` stands for a variable or a tool's full name, `{tool}` for a tool's own
    name, and `{seconds}` and `{milliseconds}` for a time limit that would be long enough.
    """

    variables: Mapping[str, str] = {}
    """The variables that its own files in user scope set, in place of the shell's."""
    withholds: Callable[[str, str], bool] = lambda *_: False
    """Return whether it keeps an inherited variable, given its name and value, from a server."""
    ignored_variables: frozenset[str] = frozenset()
    """The variables that it does not let an entry set."""
    how_to_pass: str = 'Give {name} its value under "env" in the entry.'

    default_seconds: float | None = None
    """How long it waits for a server to start, or None if that is not known."""
    configured_seconds: float | None = None
    """How long its settings say to wait for any server that has no limit of its own."""
    how_to_wait: str = "Install the server beforehand, so that it starts sooner."

    falls_back_to_sse: bool = False
    """Whether it tries SSE when a server that is declared as streamable HTTP does not speak it."""

    effects: Mapping[FlawKind, Effect] = _UNTRIED
    """What comes of each flaw that it neither mends nor ignores."""
    tool_name: str = "{server}_{tool}"
    """How it names a server's tool to its model."""
    name_limit: Limit | None = None
    """The limit on that name, or None if it shortens a long name itself."""
    tool_limit: Limit | None = None
    hides: Callable[[str], bool] = lambda _: False
    """Return whether a setting outside the entry keeps a tool, by its full name, from the model."""
    how_to_hide: str = "switch {tool} off in its list of tools"


def seconds_in(value: object, units_per_second: int = 1) -> float | None:
    """Return a setting as a time in seconds, or None if it is not a positive number."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < 1e12:
        return None
    return value / units_per_second


def dotenv_variables(text: str) -> dict[str, str]:
    """Return the variables that the text of a `.env` file sets."""
    if not text:  # Most runtimes have no such file, and every command imports this module.
        return {}
    from dotenv.parser import parse_stream

    lines = parse_stream(io.StringIO(text, newline=None))
    return {line.key: line.value for line in lines if line.key and line.value is not None}


def how_to_declare(kind: str) -> str:
    """Return the advice for a remote server that works over a transport whose type is `kind`."""
    return f'Give its address as "url", with "type": "{kind}".'
