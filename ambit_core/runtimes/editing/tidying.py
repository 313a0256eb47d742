"""Correct how a file is written, without changing what it says."""

import re

from ambit_core._base import jsonc
from ambit_core._base.files import decode, encode_like
from ambit_core.runtimes.prompts.front_matter import with_field, with_quotes
from ambit_core.runtimes.records import Tidying


def tidied(data: bytes, how: tuple[str, ...]) -> bytes:
    """Return a file's bytes with one correction made, or as they are if it does not apply.

    `how` holds a `Tidying`, and then any value that it needs.
    """
    try:
        text = decode(data)
    except UnicodeDecodeError:
        return data
    match how:
        case (Tidying.ENCODING,):
            return text.encode()
        case (Tidying.COMMENTS,):
            text = _cut(text, jsonc.blank_comments(text))
        case (Tidying.TRAILING_COMMAS,):
            plain = jsonc.blank_comments(text)
            blanked = jsonc.blank_trailing_commas(plain)
            text = "".join(
                c for c, old, new in zip(text, plain, blanked, strict=True) if old == new
            )
        case (Tidying.EMPTY,):
            text = f"{{}}\n{text}"
        case (Tidying.QUOTES,):
            text = with_quotes(text)
        case (Tidying.NAME, name):
            text = with_field(text, "name", name)
    return encode_like(text, data)


def _cut(text: str, blanked: str) -> str:
    """Return `blanked`, less the blanks that end a changed line, and the lines left empty."""
    lines = zip(text.split("\n"), blanked.split("\n"), strict=True)
    kept = (
        new if new == old else re.sub(r"[ \t]+(?=\r?$)", "", new)
        for old, new in lines
        if new == old or new.strip()
    )
    return "\n".join(kept)
