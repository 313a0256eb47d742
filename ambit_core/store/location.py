"""Read the `db` argument of the SDK and of the gate, without importing SQLAlchemy."""

import os
from typing import TYPE_CHECKING, Any

import attrs

from ambit_core._base.errors import StoreError
from ambit_core._base.files import StrPath
from ambit_core._base.locations import IN_MEMORY

if TYPE_CHECKING:
    from sqlalchemy import URL as URL
    from sqlalchemy import Engine as Engine
else:
    URL = Engine = Any

_ASYNC = (
    "Ambit cannot use an async engine or driver. Give it a URL with a plain driver, such as "
    '`engine.url.set(drivername="postgresql+psycopg")`.'
)


@attrs.frozen
class StoreLocation:
    """Where a store is, and whose database it is in."""

    text: str = attrs.field(repr=False)
    """A path, a URL or `IN_MEMORY`. For an engine it only names the database."""
    engine: "Engine | None" = None
    """The caller's own engine, which is used as it is and left open."""
    is_shared: bool = False
    """Whether a new store goes beside a program's own tables, under prefixed names."""


def store_location(db: "StrPath | URL | Engine") -> StoreLocation:
    """Return the location that a caller's `db` stands for, or raise `StoreError`."""
    if isinstance(db, str | os.PathLike):
        return StoreLocation(os.fspath(db))
    import sqlalchemy as sa  # Whoever has an engine or a URL object has imported this already.

    if isinstance(db, sa.URL):
        if db.get_driver_name() in ("aiosqlite", "asyncpg", "psycopg_async"):
            raise StoreError(_ASYNC)
        text = _sqlite_file(db) or IN_MEMORY if _is_sqlite(db) else db.render_as_string(False)
        return StoreLocation(text, is_shared=True)
    if getattr(getattr(db, "dialect", None), "is_async", False):
        raise StoreError(_ASYNC)
    if not isinstance(db, sa.Engine):
        raise StoreError(f"`db` takes a path, a URL or an engine, and not a {type(db).__name__}.")
    text = _sqlite_file(db.url) or "sqlite://" if _is_sqlite(db.url) else str(db.url.set(query={}))
    return StoreLocation(text, db, is_shared=True)


def _is_sqlite(url: "URL") -> bool:
    return url.get_backend_name() == "sqlite"


def _sqlite_file(url: "URL") -> str | None:
    """Return the path of a SQLite URL's file, or None if the database is in memory."""
    path = (url.database or "").removeprefix("file:" if "uri" in url.query else "")
    return None if path in ("", IN_MEMORY) or url.query.get("mode") == "memory" else path
