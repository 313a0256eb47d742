"""A stand-in for `typing.NamedTuple` that is quick to import and quick to define records with.

Importing `typing` would slow each hook call by a tenth. `collections.namedtuple`, which compiles
source code for every record, would slow it by a sixth. These records behave as its records do.

A module on the hook path starts with `from __future__ import annotations` and takes `NamedTuple`
from here. It imports what only annotations need under its own `TYPE_CHECKING = False`.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NamedTuple as NamedTuple
else:
    from _collections import _tuplegetter

    def _new(_cls):
        return tuple.__new__(_cls, map(locals().get, _cls._fields))

    def _new_with_own_dicts(_cls):
        return tuple.__new__(
            _cls,
            map(
                _unshared,
                map(locals().get, _cls._fields),
                map(_cls._field_defaults.get, _cls._fields),
            ),
        )

    def _unshared(value, default):
        """Copy a default that is a dict, so that a change to one record reaches no other."""
        return dict(value) if value is default and type(value) is dict else value

    def _constructor(name, fields, defaults):
        """Return a copy of `_new` that has the fields for its further parameters."""
        names = ("_cls", *fields)
        template = _new_with_own_dicts if dict in map(type, defaults) else _new
        code = template.__code__.replace(
            co_argcount=len(names), co_nlocals=len(names), co_varnames=names, co_qualname=name
        )
        return type(_new)(code, globals(), "__new__", defaults)

    class _Record(tuple):
        """The methods that all records share, as `collections.namedtuple` documents them."""

        __slots__ = ()

        @classmethod
        def _make(cls, values):
            record = tuple.__new__(cls, values)
            if len(record) != len(cls._fields):
                raise TypeError(f"Expected {len(cls._fields)} arguments, got {len(record)}")
            return record

        def _replace(self, /, **changes):
            record = tuple.__new__(type(self), map(changes.pop, self._fields, self))
            if changes:
                raise ValueError(f"Got unexpected field names: {list(changes)!r}")
            return record

        __replace__ = _replace

        def _asdict(self):
            return dict(zip(self._fields, self, strict=True))

        def __getnewargs__(self):
            return tuple(self)

        def __repr__(self):
            values = ", ".join(f"{name}={value!r}" for name, value in self._asdict().items())
            return f"{type(self).__name__}({values})"

    class _RecordMaker(type):
        def __new__(cls, name, bases, body):
            if not bases:
                return super().__new__(cls, name, bases, body)
            fields = tuple(body["__annotations__"])
            defaults = {field: body[field] for field in fields if field in body}
            body |= {field: _tuplegetter(at, None) for at, field in enumerate(fields)}
            body.update(
                __new__=_constructor(name, fields, tuple(defaults.values())),
                __slots__=(),
                __match_args__=fields,
                _fields=fields,
                _field_defaults=defaults,
            )
            return type(name, (_Record,), body)

    class NamedTuple(metaclass=_RecordMaker):
        pass
