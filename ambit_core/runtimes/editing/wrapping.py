"""Put the gate's proxy before a server's command in a JSON or YAML config, and take it out again.

The program moves to the front of `args`, behind the proxy's words. The server's own arguments are
never rewritten or stored, since they may hold a secret, and so later edits to them survive.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ambit_core._base.documents import decode_config, format_of, parse_document
from ambit_core._base.errors import ConfigError
from ambit_core._base.files import encode_like
from ambit_core.policy.proxy_command import (
    ProxyCommand,
    WrittenCommand,
    split_proxy,
    written_commands,
)
from ambit_core.runtimes.editing import json_splices, yaml_splices
from ambit_core.runtimes.editing.edited_file import Undo, replaced, same
from ambit_core.runtimes.editing.splices import (
    Route,
    UnsafeSpliceError,
    line_start,
    newline_of,
    skip,
    splice,
)
from ambit_core.runtimes.values import string, texts

_UNSAFE = "its entry is written in a way that Ambit cannot change safely"


def wrap(
    data: bytes, path: str, argv: Sequence[str], proxy: ProxyCommand
) -> tuple[bytes, Undo | None]:
    """Return a file with `proxy` before the server that runs `argv`, and the record that undoes it.

    Another proxy that is there is replaced. The record is None if this very one is there already.
    Raises `ConfigError` if the entry cannot be changed, or could not be restored to the byte.
    """
    config = _Config(decode_config(data, path), path)
    try:
        if not (entry := config.entry_for(argv, proxy)):
            return data, None
        if split_proxy(entry.argv):
            config = config.unwrapped(entry, {})
            entry = config.entry_at(entry.route)
        changed, undo = config.wrapped(entry, proxy)
        if changed.unwrapped(changed.entry_at(entry.route), undo).text != config.text:
            raise UnsafeSpliceError
    except UnsafeSpliceError:
        raise ConfigError(path, _UNSAFE) from None
    return encode_like(changed.text, data, "backslashreplace"), undo


def unwrap(data: bytes, path: str, undo: Undo) -> bytes:
    """Return a file without the proxy that `wrap` wrote, even in a renamed or copied entry."""
    config = _Config(decode_config(data, path), path)
    words, before = undo["words"], config.text
    try:
        for entry in written_commands(config.document):
            if entry.argv[: len(words)] == words and split_proxy(entry.argv):
                config = config.unwrapped(entry, undo)
    except UnsafeSpliceError:
        raise ConfigError(path, f"{_UNSAFE}; take out `gate proxy` by hand") from None
    return data if config.text == before else encode_like(config.text, data, "backslashreplace")


def edit_behind_proxy(
    data: bytes, path: str, keys: Route, edit: Callable[[bytes], bytes | None]
) -> bytes | None:
    """Return a file with an edit at `keys` made as if the entry there had no proxy.

    If the entry still starts a program afterwards, it keeps its proxy. If no entry's proxy is what
    stood in the way, the edit is made on the file as it is, and so raises its own `ConfigError`.
    """
    config = _Config(decode_config(data, path), path)
    for entry in written_commands(config.document):
        split = split_proxy(entry.argv)
        is_at_keys = all(str(a) == str(b) for a, b in zip(entry.route, keys, strict=False))
        if not (split and is_at_keys and split[0].name in entry.names):
            continue
        for undo in ({}, {"args": None}):  # The entry may or may not have had `args`.
            with suppress(ConfigError, UnsafeSpliceError):
                bare = config.unwrapped(entry, undo).text
                edited = edit(encode_like(bare, data, "backslashreplace"))
                return edited and _rewrapped(edited, path, entry, split[0])
    return edit(data)


def _rewrapped(data: bytes, path: str, old: WrittenCommand, proxy: ProxyCommand) -> bytes:
    """Return a file with `proxy` before what has become of the entry `old`, if it is there."""
    config = _Config(decode_config(data, path), path)
    for entry in written_commands(config.document):
        if (entry.route[:1], entry.names[:1]) == (old.route[:1], old.names[:1]):
            config = config if split_proxy(entry.argv) else config.wrapped(entry, proxy)[0]
    return encode_like(config.text, data, "backslashreplace")


class _Config:
    """A config's text, with its parsed form."""

    def __init__(self, text: str, path: str) -> None:
        self.text, self.path = text, path
        self.is_yaml = format_of(Path(path)) == "YAML"
        self.syntax = yaml_splices if self.is_yaml else json_splices
        self.document = parse_document(text, "YAML" if self.is_yaml else "JSON", path)

    def entry_for(self, argv: Sequence[str], proxy: ProxyCommand) -> WrittenCommand | None:
        """Return an entry that runs `argv` and lacks `proxy`, or None if they all have it."""
        found = [each for each in written_commands(self.document) if _runs(each, argv)]
        named = [each for each in found if proxy.name in each.names]
        # Where entries have no names, those that are still bare are taken in order.
        candidates = named or sorted(found, key=lambda each: bool(split_proxy(each.argv)))[:1]
        if not candidates:
            raise UnsafeSpliceError
        return next((e for e in candidates if e.argv[: len(proxy.words)] != proxy.words), None)

    def entry_at(self, route: Route) -> WrittenCommand:
        return next(each for each in written_commands(self.document) if each.route == route)

    def wrapped(self, entry: WrittenCommand, proxy: ProxyCommand) -> tuple["_Config", Undo]:
        """Return the config with the proxy before an entry's command, and the record of that."""
        text, syntax, args = self.text, self.syntax, (*entry.route, "args")
        ambit, *words = *proxy.words, entry.argv[0]
        start, end = syntax.span(text, (*entry.route, entry.key))
        undo: Undo = {"words": proxy.words, "program": entry.argv[0], "spelling": text[start:end]}
        text = splice(text, [(start, end, syntax.spell(ambit))])
        own = entry.fields.get("args")
        if "args" not in entry.fields:
            text, undo["args"] = syntax.insert(text, entry.route, ("args",), [])[0], None
        elif own is None:
            start, end = syntax.span(text, args)
            text, undo["args"] = splice(text, [(start, end, syntax.spell([]))]), text[start:end]
        elif not isinstance(own, list):
            raise UnsafeSpliceError
        items = [syntax.spell(word).strip() for word in words]
        if own:
            at = syntax.span(text, (*args, 0))[0]
            new = "".join(_as_item(text, at, item) for item in items)
        else:
            at, new = skip(r"\s*\[", text, syntax.span(text, args)[0]), ", ".join(items)
        fields = {**entry.fields, entry.key: ambit, "args": [*words, *(own or ())]}
        return self._checked(splice(text, [(at, at, new)]), entry.route, fields), undo

    def unwrapped(self, entry: WrittenCommand, undo: Undo) -> "_Config":
        """Return the config without the proxy before an entry's command."""
        text, syntax, args = self.text, self.syntax, (*entry.route, "args")
        _, (program, *rest) = split_proxy(entry.argv) or (None, entry.argv)
        count = len(entry.fields["args"]) - len(rest)
        fields = {**entry.fields, entry.key: program, "args": entry.fields["args"][count:]}
        start = syntax.span(text, (*args, 0))[0]
        if rest:
            cut = start, syntax.span(text, (*args, count))[0], ""
        elif text.endswith("-", 0, start):  # A block list of YAML cannot be empty.
            cut = *syntax.span(text, args), syntax.spell([])
        else:
            cut = start, skip(r"(?:\s*,)?", text, syntax.span(text, (*args, count - 1))[1]), ""
        spelling = undo["spelling"] if undo.get("program") == program else syntax.spell(program)
        text = splice(text, [cut, (*syntax.span(text, (*entry.route, entry.key)), spelling)])
        if not rest and "args" in undo:
            if undo["args"] is None:
                text = syntax.remove(text, args, {})
                del fields["args"]
            else:
                text = splice(text, [(*syntax.span(text, args), undo["args"])])
                fields["args"] = None
        return self._checked(text, entry.route, fields)

    def _checked(self, text: str, route: Route, fields: dict[str, Any]) -> "_Config":
        """Return the config with the new text, or raise if more than one entry has changed."""
        try:
            changed = _Config(text, self.path)
        except ConfigError:
            raise UnsafeSpliceError from None
        if not same(changed.document, replaced(self.document, route, fields)):
            raise UnsafeSpliceError
        return changed


def _runs(entry: WrittenCommand, argv: Sequence[str]) -> bool:
    """Return whether discovery would read an entry as `argv`, with or without a proxy."""
    written: Sequence[str] = [string(entry.argv[0]) or "", *texts(entry.fields.get("args"))]
    while split := split_proxy(written):
        written = split[1]
    return list(written) == list(argv)


def _as_item(text: str, first: int, item: str) -> str:
    """Return `item` with what parts it from the next, in the style of the item at `first`."""
    lead = text[line_start(text, first) : first]
    if lead.strip() == "-":
        return f" {item}{newline_of(text)}{lead}"
    return f"{item}, " if lead.strip() else f"{item},{newline_of(text)}{lead}"
