"""Replace a person's files, so that a kill leaves either the old file or the new one."""

import hashlib
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from ambit_core._base.documents import format_of, parse_document, read_config
from ambit_core._base.errors import ConfigError
from ambit_core._base.files import StrPath, decode, encode_like, sync_folder, write_atomically
from ambit_core._base.redaction import MAX_SEARCHED_LENGTH, is_token, redact
from ambit_core.runtimes.launch.model import Launch
from ambit_core.runtimes.launch.secrets import literal_secrets
from ambit_core.runtimes.values import text_map, texts

_KEEP_BAD_BYTES = "surrogateescape"
_PRIVATE = 0o600


def is_writable(path: str | Path) -> bool:
    """Return whether the file, or the target of a link, can be replaced or created."""
    target = Path(os.path.realpath(path))
    folder = next(parent for parent in (*target.parents, target) if os.path.lexists(parent))
    if os.path.lexists(target) and not (os.path.isfile(target) and _may_write(target)):
        return False
    return os.path.isdir(folder) and _may_write(folder)


def write_config(
    path: str | Path,
    data: bytes | None,
    *,
    expected: bytes | None,
    back_up: bool = True,
    mode: int | None = None,
) -> None:
    """Replace the file that holds `expected` with `data`, where None stands for no file.

    Links are followed and the mode is kept. A new file is private unless `mode` is given. If
    `back_up` is true, the old content goes to `PATH.bak`. A backup with a secret is private, and
    is not made inside a repository. Raises `ConfigError` if the file holds something else by now,
    or cannot be written.
    """
    _check_unchanged(path, expected)
    if data == expected:
        return
    if not is_writable(path):
        raise ConfigError(str(path), "cannot be written: the file or its folder is read-only")
    target = Path(os.path.realpath(path))

    def replace_if_unchanged(draft: str, destination: StrPath) -> None:
        _check_unchanged(path, expected)  # A runtime may have saved the file meanwhile.
        os.replace(draft, destination)

    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        status = None if expected is None else target.stat()
        if back_up and expected is not None:
            _back_up(path, expected, target.stat())
        if data is None:
            target.unlink()
            sync_folder(target.parent)
        else:
            write_atomically(
                target,
                data,
                mode=mode or _PRIVATE,
                like=status,
                durable=True,
                locked=True,
                place=replace_if_unchanged,
            )
    except OSError as error:
        raise ConfigError(str(path), f"cannot be written: {error.strerror}") from None


def create_shared(path: Path, data: bytes) -> None:
    """Create a file with the usual permissions. Unlike a config, it is meant to be shared."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(data)
    except OSError as error:
        raise ConfigError(str(path), f"cannot be written: {error.strerror}") from None


def remove_backup(path: str | Path) -> None:
    """Delete the `PATH.bak` that Ambit wrote, and restore any that Ambit moved out of its way."""
    backup = Path(f"{path}.bak")
    with suppress(OSError):
        if _is_ours(backup):
            backup.unlink()
        _mark_of(backup).unlink(missing_ok=True)
        taken = list(itertools.takewhile(os.path.lexists, _places_aside(backup)))
        if taken and not os.path.lexists(backup):
            taken[-1].rename(backup)


def _back_up(path: str | Path, data: bytes, like: os.stat_result) -> None:
    """Write `data` to `PATH.bak`, first setting aside a backup there that Ambit did not write."""
    backup = Path(f"{path}.bak")
    if _holds_secret(Path(path), data):
        if _is_in_repository(backup.parent):
            remove_backup(path)  # An older backup would pass for the latest.
            return
        like = os.stat_result((_PRIVATE, *like[1:]))

    def replace_ours(draft: str, destination: StrPath) -> None:
        if (backup.is_symlink() or backup.is_file()) and not _is_ours(backup):
            backup.rename(next(itertools.filterfalse(os.path.lexists, _places_aside(backup))))
        os.replace(draft, destination)

    write_atomically(backup, data, like=like, durable=True, locked=True, place=replace_ours)
    # A kill here leaves our backup unmarked, so it is kept like anyone else's.
    write_atomically(_mark_of(backup), _digest(data), durable=True, locked=True)


def _is_in_repository(folder: Path) -> bool:
    real = Path(os.path.realpath(folder))
    return any(os.path.lexists(each / ".git") for each in (real, *real.parents))


def _holds_secret(path: Path, data: bytes) -> bool:
    """Return whether a config may hold a secret. One that is too long to search is taken to."""
    text = decode(data, "replace")
    if len(text) > MAX_SEARCHED_LENGTH or redact(text, keep_ids=True) != text:
        return True
    if any(map(is_token, re.findall(r"[\w+/.~-]+", text))):
        return True
    try:
        return any(secrets_in_value(parse_document(text, format_of(path), str(path))))
    except ConfigError:  # It may be a file of instructions.
        return False


def secrets_in_value(value: object) -> Iterator[str]:
    """Yield the secrets in a parsed value, taking maps for variables and lists for arguments.

    Only its place may give a secret away, such as the line after "--password" in a list.
    """
    pending: list[Any] = [value]
    seen = set()
    while pending:
        if isinstance(node := pending.pop(), dict | list) and id(node) not in seen:
            seen.add(id(node))
            launch = Launch("program", texts(node), text_map(node))
            yield from (secret.value for secret in literal_secrets(launch))
            pending += node.values() if isinstance(node, dict) else node


def _is_ours(backup: Path) -> bool:
    """Return whether a backup is the one that Ambit last wrote."""
    try:
        data = None if backup.is_symlink() else read_config(backup)
        return data is not None and read_config(_mark_of(backup)) == _digest(data)
    except ConfigError:
        return False


def _mark_of(backup: Path) -> Path:
    """Return the path of the file that holds the digest of the backup that Ambit last wrote."""
    return backup.with_name(f".{backup.name}.ambit")


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest().encode()


def _places_aside(backup: Path) -> Iterator[Path]:
    """Yield, without end, the paths to which someone else's backup can be moved."""
    yield Path(f"{backup}.before-ambit")
    yield from (Path(f"{backup}.before-ambit.{number}") for number in itertools.count(2))


def _check_unchanged(path: str | Path, expected: bytes | None) -> None:
    if read_config(path) != expected:
        raise ConfigError(str(path), "changed while Ambit was editing it; try again")


def _may_write(path: Path) -> bool:
    # Access alone is always granted to root, and a file made read-only is meant to stay as it is.
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & 0o222)


# Marked text in a person's Markdown file, whose encoding, line ends and other bytes are kept


def with_block(
    path: Path, data: bytes, block: Sequence[str]
) -> tuple[bytes, Literal["added", "updated", "present"]]:
    """Return a file with the lines of `block` in it, and what that changed.

    The first and last lines of `block` are its markers. It takes the place of what is between them
    in the file, or goes at the end. Raises `ConfigError` if the markers are not one pair.
    """
    text, newline = _decode_markdown(path, data)
    ends = block[0], block[-1]
    lines = text.splitlines(keepends=True)
    markers = [(line.strip(), n) for n, line in enumerate(lines) if line.strip() in ends]
    ours = newline.join(block) + newline
    match markers:
        case []:
            gap = newline if text.endswith("\n") else newline * 2
            text = f"{text}{gap}{ours}" if text else ours
            return encode_like(text, data, _KEEP_BAD_BYTES), "added"
        case [(first, start), (second, end)] if (first, second) == ends:
            if [line.rstrip() for line in lines[start : end + 1]] == list(block):
                return data, "present"
            text = "".join([*lines[:start], ours, *lines[end + 1 :]])
            return encode_like(text, data, _KEEP_BAD_BYTES), "updated"
    raise ConfigError(str(path), f"needs one {ends[0]} and then one {ends[1]}, or neither")


def with_text(path: Path, data: bytes, text: str, marker: str) -> bytes:
    """Return the bytes that replace a file with `text`, in the file's encoding and line ends.

    Raises `ConfigError` unless the old content has the line `marker`, which shows that Ambit wrote
    it.
    """
    old, newline = _decode_markdown(path, data)
    if marker not in map(str.strip, old.splitlines()):
        raise ConfigError(str(path), f"has no {marker} line, so it is left as it is")
    return encode_like(text.replace("\n", newline), data)


def _decode_markdown(path: Path, data: bytes) -> tuple[str, str]:
    """Return a file's text, and the line end that it uses."""
    try:
        text = decode(data, _KEEP_BAD_BYTES)
    except UnicodeDecodeError:
        raise ConfigError(str(path), "not text; save it as UTF-8") from None
    return text, "\r\n" if "\r\n" in text else "\n"
