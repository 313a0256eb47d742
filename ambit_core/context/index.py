"""The hook's index: one version of the guidelines as a hash table on disk.

A lookup reads only the buckets that it needs. The file holds a header, the offset of each bucket,
and then the buckets. A bucket is a checksum and text, divided by bytes that UTF-8 never holds. A
repository may ship any file under this name, so it is only ever read as text.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from itertools import accumulate
from zlib import crc32

from ambit_core._base.files import write_atomically
from ambit_core._base.knowledge import Document, Edge, LayerRule
from ambit_core._base.locations import guideline_database
from ambit_core.context.routing import RoutingTable, build_routing_table, route
from ambit_core.context.rule_delivery import has_moved_on

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any, BinaryIO

    from ambit_core._base.knowledge import Knowledge

_FORMAT = b"ambit-guidelines-1\n"
_NUMBER_BYTES = 8
_FIELD, _ROW, _ENTRY = b"\xff", b"\xfe", b"\xfd"
_DOCUMENTS = "documents"


class DamagedIndexError(Exception):
    """The index is damaged, or was written for another database file."""


def documents_for(root: str, files: Sequence[str]) -> list[Document]:
    """Return the documents for some normalised paths, as a compile with no command would.

    The import of a rule that has stopped applying to them is left out. If the index is missing or
    damaged, this reads the database and rebuilds the index.
    """
    try:
        documents, followed = indexed_documents(guideline_database(root), files)
    except (OSError, DamagedIndexError):
        documents, followed = _from_database(root, files)
    return [
        each
        for each in documents
        if each.kind != "template" and not has_moved_on(root, files, each, followed)
    ]


def _from_database(root: str, files: Sequence[str]) -> tuple[list[Document], list[Edge]]:
    from contextlib import closing
    from pathlib import Path

    from ambit_core.context.store import GuidelineStore

    with closing(GuidelineStore(Path(root))) as store:
        knowledge = store.knowledge()
        store.refresh_index()
    found = route(build_routing_table(knowledge), files)
    return [knowledge.documents[each] for each in found.doc_ids], found.edges


def index_path(database: str) -> str:
    """Return the path of a guideline database's index."""
    return database + ".index"


def write_index(database: str, knowledge: Knowledge) -> None:
    """Replace the index atomically. The caller must hold the database's write lock."""
    header = _FORMAT + _encode_number(os.stat(database).st_ino)
    data = b"".join([header, *_hash_table(knowledge)])
    write_atomically(index_path(database), data, mode=0o666, locked=True)


def indexed_documents(database: str, files: Sequence[str]) -> tuple[list[Document], list[Edge]]:
    """Return the documents for `files`, most specific first, and the edges that lead to them.

    Only the index is read.

    Raises:
        OSError: The index cannot be read.
        DamagedIndexError: The index cannot be trusted.
    """
    with open(index_path(database), "rb", 0, opener=_open_plain_file) as file:
        try:
            index = _Index(file, _FORMAT + _encode_number(os.stat(database).st_ino))
            routes = RoutingTable._make(
                _Table(index, name, _rule if name == "rules" else _edge)
                for name in RoutingTable._fields
            )
            documents = _Table(index, _DOCUMENTS, _document)
            found = route(routes, files)
            return [documents[doc_id][0] for doc_id in found.doc_ids], found.edges
        except (ValueError, LookupError, TypeError) as error:
            raise DamagedIndexError from error


def _open_plain_file(path: str, flags: int) -> int:
    """Open a file without following a link or waiting for a pipe, where the system allows that."""
    return os.open(path, flags | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0))


def _hash_table(knowledge: Knowledge) -> list[bytes]:
    """Return the bytes after the header: the number of buckets, their offsets, and the buckets."""
    tables = build_routing_table(knowledge)._asdict()
    tables[_DOCUMENTS] = {
        doc_id: [
            (doc_id, doc.title, doc.kind, doc.content, doc.content_hash, doc.source_path or "")
        ]
        for doc_id, doc in knowledge.documents.items()
    }
    buckets: list[list[bytes]] = [[] for _ in range(sum(map(len, tables.values())) + 1)]
    for name, table in tables.items():
        for key, rows in table.items():
            full_key = _key(name, key)
            packed = (_FIELD.join([str(field).encode() for field in row]) for row in rows)
            buckets[crc32(full_key) % len(buckets)].append(_ROW.join([full_key, *packed]))
    texts = map(_ENTRY.join, buckets)
    checksummed = [_checksum(text, place) + text for place, text in enumerate(texts)]
    first = len(_FORMAT) + _NUMBER_BYTES * (len(checksummed) + 3)
    offsets = accumulate(map(len, checksummed), initial=first)
    return [_encode_number(len(checksummed)), *map(_encode_number, offsets), *checksummed]


class _Index:
    """An open index file, which checks each part as it reads it."""

    def __init__(self, file: BinaryIO, header: bytes) -> None:
        self._file = file
        self._size = os.fstat(file.fileno()).st_size
        self._offsets = len(header) + _NUMBER_BYTES
        self.buckets = self._number_at(len(header))
        self._first = self._offsets + _NUMBER_BYTES * (self.buckets + 1)
        is_intact = self.buckets and self._number_at(self._offsets) == self._first
        if not is_intact or self._read(0, len(header)) != header:
            raise DamagedIndexError

    def bucket(self, place: int) -> dict[bytes, list[bytes]]:
        at = self._offsets + _NUMBER_BYTES * place
        checksummed = self._read(self._number_at(at), self._number_at(at + _NUMBER_BYTES))
        text = checksummed[_NUMBER_BYTES:]
        if checksummed[:_NUMBER_BYTES] != _checksum(text, place):
            raise DamagedIndexError
        entries = (entry.split(_ROW) for entry in text.split(_ENTRY) if entry)
        return {key: rows for key, *rows in entries}

    def _number_at(self, at: int) -> int:
        return int.from_bytes(self._read(at, at + _NUMBER_BYTES))

    def _read(self, start: int, end: int) -> bytes:
        if not start <= end <= self._size:
            raise DamagedIndexError
        self._file.seek(start)
        return self._file.read(end - start)


class _Table(Mapping[str, "Sequence[Any]"]):
    """One table of the index as a mapping, which reads a bucket for each lookup."""

    def __init__(self, index: _Index, name: str, make: Callable[..., object]) -> None:
        self._index, self._name, self._make = index, name, make

    def __getitem__(self, key: str) -> Sequence[Any]:
        full_key = _key(self._name, key)
        rows = self._index.bucket(crc32(full_key) % self._index.buckets)[full_key]
        return [self._make(*map(bytes.decode, row.split(_FIELD))) for row in rows]

    def __iter__(self) -> Iterator[str]:
        prefix = _key(self._name, "")
        keys = (key for place in range(self._index.buckets) for key in self._index.bucket(place))
        return (key.removeprefix(prefix).decode() for key in keys if key.startswith(prefix))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _edge(*fields: Any) -> Edge:
    return Edge._make([*fields[:-2], *map(float, fields[-2:])])


def _rule(*fields: Any) -> LayerRule:
    return LayerRule._make([*fields[:-2], *map(float, fields[-2:])])


def _document(doc_id: str, title: str, kind: str, text: str, digest: str, source: str) -> Document:
    return Document(doc_id, title, kind, text, digest, source_path=source or None)


def _key(table: str, key: str) -> bytes:
    return f"{table} {key}".encode(errors="surrogatepass")


def _checksum(text: bytes, place: int) -> bytes:
    return _encode_number(crc32(text, place + 1))


def _encode_number(value: int) -> bytes:
    return value.to_bytes(_NUMBER_BYTES)
