"""Questions and progress lines for the person at the terminal.

Only a person may let agents do more. Consent is therefore asked on the controlling terminal, where
no flag or pipe can answer. Progress goes to stderr.
"""

from __future__ import annotations

import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from ambit_cli.text.style import bold, comma_list, escape_controls
from ambit_core import AmbitError

if TYPE_CHECKING:
    from ambit_core import results

_KEYBOARD, _SCREEN = ("CONIN$", "CONOUT$") if sys.platform == "win32" else ("/dev/tty", "/dev/tty")
_CLEAR_LINE = "\r\x1b[K"
_QUIET_SECONDS = 0.5
_SECONDS_BETWEEN_REDRAWS = 0.1
_SECONDS_BETWEEN_LOG_LINES = 2.0


def has_terminal() -> bool:
    """Return whether this process has a controlling terminal."""
    try:
        with open(_KEYBOARD, "rb"):
            return True
    except OSError:
        return False


def confirm(details: str, question: str) -> None:
    """Show `details` and ask `question`. Raise `AmbitError` unless a person answers yes."""
    try:
        with (
            open(_KEYBOARD, encoding="utf-8", errors="replace") as keyboard,
            open(_SCREEN, "w", encoding="utf-8", errors="replace") as screen,
        ):
            colour = not os.environ.get("NO_COLOR")
            click.echo(f"{details}\n\n{question} [y/N] ", screen, nl=False, color=colour)
            answer = keyboard.readline()
    except OSError:
        raise AmbitError(
            "Only a person can do this, and there is no terminal to ask them on. "
            "Run the command yourself in a terminal."
        ) from None
    if answer.strip().lower() not in ("y", "yes"):
        raise AmbitError("Nothing was changed.")


def ask_secret(prompt: str) -> str:
    """Read a line from the terminal without showing it. A person must have just confirmed there."""
    from getpass import getpass

    try:
        return getpass(prompt)
    except (EOFError, UnicodeDecodeError):
        raise AmbitError("No value could be read, so nothing was changed.") from None


def confirm_loosening(changes: Sequence[str]) -> None:
    """Ask the person to agree to changes that could let an agent do more."""
    confirm_plan(changes, "This could let an agent do more:")


def confirm_plan(steps: Sequence[str], title: str = "This will:") -> None:
    """List what is about to be done, and ask the person to agree."""
    lines = [f"  {escape_controls(step)}" for step in steps]
    confirm("\n".join([bold(title), *lines]), "Go ahead?")


@contextmanager
def check_progress() -> Iterator[Callable[[results.CheckProgress], None]]:
    """Yield a callback that shows the progress of checks.

    A terminal gets one line that rewrites itself. Other outputs get a line per finished check.
    """
    if not sys.stderr.isatty():
        yield _log_check
        return
    try:
        yield _redraw_checks
    finally:
        _redraw("")


@contextmanager
def log_progress() -> Iterator[Callable[[results.LogProgress], None]]:
    """Yield a callback that shows how much of the agents' logs is read, if reading is slow."""
    on_terminal, due = sys.stderr.isatty(), time.monotonic() + _QUIET_SECONDS

    def show(progress: results.LogProgress) -> None:
        nonlocal due
        if time.monotonic() < due or progress.total < 1e6:  # A slow start is no slow reading.
            return
        line = f"Reading agent logs: {progress.done / 1e6:,.0f} of {progress.total / 1e6:,.0f} MB"
        if on_terminal:
            due = time.monotonic() + _SECONDS_BETWEEN_REDRAWS
            _redraw(line)
        else:
            due = time.monotonic() + _SECONDS_BETWEEN_LOG_LINES
            click.echo(line, err=True)

    try:
        yield show
    finally:
        if on_terminal:
            _redraw("")


def _log_check(progress: results.CheckProgress) -> None:
    if progress.finished:
        line = f"[{progress.done}/{progress.total}] {progress.finished} {progress.outcome}"
        click.echo(line, err=True)


def _redraw_checks(progress: results.CheckProgress) -> None:
    line = f"Checked {progress.done} of {progress.total}"
    if progress.running:
        line += f"; waiting for {comma_list(dict.fromkeys(progress.running))}"
    _redraw(line[: shutil.get_terminal_size().columns - 1])


def _redraw(line: str) -> None:
    click.echo(_CLEAR_LINE + line, nl=False, err=True)
