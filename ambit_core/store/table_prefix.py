"""Put `ambit_` before the names of Ambit's tables, in a database that holds a program's own too.

Queries and migrations use the plain names. The prefix is added as SQL is written out, so SQL that
is given as text does not get it.
"""

import copy
from typing import Any

import sqlalchemy as sa
from sqlalchemy.util import LRUCache

PREFIX = "ambit_"

_INDEX = "ix_"
_CACHED_STATEMENTS = 500


class TablePrefix:
    """Prefixes the tables of `metadata`, and all indexes, on connections that use `dialect`."""

    def __init__(self, dialect: sa.Dialect, metadata: sa.MetaData) -> None:
        plain = dialect.identifier_preparer.quote

        def quote(ident: str) -> str:
            is_ours = ident in metadata.tables or ident.startswith(_INDEX)
            return plain(PREFIX + ident if is_ours else ident)

        self._dialect = copy.copy(dialect)
        self._dialect.identifier_preparer = copy.copy(dialect.identifier_preparer)
        self._dialect.identifier_preparer.quote = quote  # type: ignore[method-assign]
        self._statements: LRUCache[Any, sa.Compiled] = LRUCache(_CACHED_STATEMENTS)

    def apply_to(self, connection: sa.Connection) -> None:
        """Use the prefix on this connection. The engine and its cache do not change."""
        connection.dialect = self._dialect
        connection.execution_options(compiled_cache=self._statements)
