"""The colours, phrases, numbers and layouts that all text output is built from."""

import os
import re
import shutil
import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

import click

Value = TypeVar("Value")

_WIDEST_LINE = 100
_WIDEST_COLUMN = 44
_CONTROL_CHARACTERS = re.compile(
    "[\x00-\x1f\x7f-\x9f\u200b\u2028\u2029\u202a-\u202e\u2060-\u2069\U000e0000-\U000e01ef]"
)


class Suggestion(NamedTuple):  # `--help` loads this module, and must not wait for attrs.
    """A command to run next, without the leading `ambit`."""

    words: tuple[str, ...]
    same_view: bool
    """Whether to add the `--runtime` and `--demo` options of the current command to it."""


Lines = Iterator[str | Suggestion]
"""The lines that a result is rendered as. The last is usually a `Suggestion`."""


def suggest(*words: str, same_view: bool = True) -> Suggestion:
    """Return the line that suggests running `ambit` with these words."""
    return Suggestion(words, same_view)


def escape_controls(value: Value) -> Value:
    """Return a copy of a text or result with its control characters escaped.

    Results quote configs and servers, which must not be able to send commands to the terminal.
    """
    escaped: Any = value
    if isinstance(value, str):
        escaped = _CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], value)
    elif isinstance(value, tuple):
        escaped = tuple(map(escape_controls, value))
    elif fields := getattr(value, "__attrs_attrs__", None):
        escaped = type(value)(**{f.alias: escape_controls(getattr(value, f.name)) for f in fields})
    return escaped  # type: ignore[no-any-return]


def bold(text: str) -> str:
    return click.style(text, bold=True)


def dim(text: str) -> str:
    return click.style(text, dim=True) if text else ""


def good(text: str) -> str:
    return click.style(text, fg="green")


def notice(text: str) -> str:
    return click.style(text, fg="yellow")


def bad(text: str) -> str:
    return click.style(text, fg="red")


def count(number: int, noun: str) -> str:
    """Return a number with its noun in the right form, such as "1 entry" or "2 entries"."""
    if number != 1:
        noun = re.sub(r"(?<![aeiou])y$", "ie", noun) + ("es" if noun.endswith("ss") else "s")
    return f"{number:,} {noun}"


def is_or_are(number: int) -> str:
    return "is" if number == 1 else "are"


def short_id(node_id: str) -> str:
    """Return a capability's or action's id without its prefix. Commands accept either form.

    A combination is written as its parts, such as `vector-store + embeddings`.
    """
    if node_id.startswith("combination:"):
        return node_id.partition("/")[2].replace("+", " + ")
    return node_id.removeprefix("combo:").removeprefix("act:")


def short_path(path: str) -> str:
    """Return `path` with the home folder written as `~`."""
    home = os.path.expanduser("~") + os.sep
    return "~" + os.sep + path.removeprefix(home) if path.startswith(home) else path


def comma_list(items: Iterable[str], most: int | None = None) -> str:
    """Join ids or names with commas. A list much longer than `most` ends in "and N more"."""
    names = [short_id(item) for item in items]
    if most is not None and len(names) > most + 1:
        return f"{', '.join(names[:most])} and {len(names) - most:,} more"
    return ", ".join(names)


def and_list(items: Sequence[str]) -> str:
    """Join `items` in the form "a, b and c"."""
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def short_number(number: float) -> str:
    """Abbreviate a large number, such as 1,234,567 to "1.2M"."""
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if number >= max(size * 0.99995, 1000):  # What would round to 1000.0k is written 1.0M.
            return f"{number / size:,.1f}{suffix}"
    return f"{round(number, 2):g}"


def dollars(amount: float) -> str:
    return "<$0.01" if 0 < amount < 0.005 else f"${amount:,.2f}"


def duration(minutes: int) -> str:
    """Write a number of minutes in the form "5 min", "1 h 30 min" or "3 days"."""
    hours, rest = divmod(minutes, 60)
    if hours >= 48:
        return f"{hours // 24} days"
    return f"{hours} h {rest} min".removeprefix("0 h ").removesuffix(" 0 min")


def seconds_text(seconds: float) -> str:
    """Write less than a minute in seconds, and anything longer as `duration` does."""
    return f"{seconds:.0f} s" if seconds < 59.5 else duration(round(seconds / 60))


def local_date(at: datetime) -> str:
    return f"{at.astimezone():%Y-%m-%d}"


def local_time(at: datetime) -> str:
    return f"{at.astimezone():%Y-%m-%d %H:%M}"


def period_text(since: datetime | None, until: datetime | None) -> str:
    """Return " since DATE until DATE", leaving out the half whose date is None."""
    start = f" since {local_date(since)}" if since else ""
    return start + (f" until {local_date(until)}" if until else "")


def heading(text: str) -> str:
    return f"\n{bold(text)}"


def bar(done: int, total: int, width: int = 20) -> str:
    """Draw a progress bar that is empty only if nothing is done, and full only if all is."""
    filled = round(width * done / total) if total else 0
    filled = min(max(filled, done > 0), width - (done < total))
    return good("█" * filled) + dim("░" * (width - filled))


def wrapped(text: str, indent: int = 2, first: str = "") -> str:
    """Wrap `text` to the terminal's width. `first` replaces the indent of its first line."""
    columns = min(shutil.get_terminal_size((_WIDEST_LINE, 0)).columns, _WIDEST_LINE)
    width = max(columns - indent, 30)
    lines = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
    return (first or " " * indent) + f"\n{' ' * indent}".join(lines)


def bullet(text: str) -> str:
    return wrapped(text, 4, "  - ")


def note(text: str) -> str:
    """Return a sentence as a bullet, with the home folder in its paths written as `~`."""
    home = re.escape(os.path.expanduser("~") + os.sep)
    # A path after "to" may be a value to set, in which nothing would expand a `~`.
    return bullet(re.sub(rf"(?<![^\s(])(?<! to ){home}", lambda _: f"~{os.sep}", text))


def warning(text: str) -> str:
    """Return `text` as a paragraph of its own that starts with "Warning:"."""
    return "\n" + wrapped(text, len("Warning: "), f"{notice('Warning:')} ")


def table(rows: Iterable[Sequence[str]], indent: int = 2) -> Iterator[str]:
    """Yield each row with its columns aligned. The last column wraps, unless it is coloured."""
    rows = list(rows)
    widths = [min(max(map(_width, column)), _WIDEST_COLUMN) for column in zip(*rows, strict=True)]
    for *cells, last in rows:
        padded = (
            cell + " " * (size - _width(cell)) for cell, size in zip(cells, widths, strict=False)
        )
        start = " " * indent + "".join(f"{cell}  " for cell in padded)
        is_plain = last == click.unstyle(last)
        yield (wrapped(last, _width(start), start) if is_plain else start + last).rstrip()


def section(title: str, lines: Iterable[str]) -> list[str]:
    """Return `lines` under a heading, or nothing if there are no lines."""
    body = list(lines)
    return [heading(title), *body] if body else []


def text_section(title: str, text: str) -> list[str]:
    """Return `text` wrapped under a heading, or nothing if it is empty."""
    return [heading(title), wrapped(text)] if text else []


def grouped(items: Iterable[Value], key: Callable[[Value], str]) -> dict[str, list[Value]]:
    """Group `items` by `key`, in the order in which each key first appears."""
    groups: dict[str, list[Value]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def _width(text: str) -> int:
    """Return how many terminal columns `text` takes. A wide East Asian character takes two."""
    return sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in click.unstyle(text))
