"""Convert between plain values and typed records, strictly, with errors that name the key."""

import re
from collections.abc import Callable, Mapping, Sequence, Set
from datetime import date, datetime
from functools import cache
from typing import Any, Literal, TypeVar, get_args, get_origin

import attrs
import cattrs
from cattrs.cols import homogenous_tuple_structure_factory, mapping_structure_factory
from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn, override

from ambit_core._base.errors import ConfigError

Record = TypeVar("Record")
Hook = Callable[[Any, Any], Any]

_IN_WORDS = {
    str: "text",
    int: "a whole number",
    bool: "true or false",
    list: "a list",
    dict: "a table",
}


def structure(document: Any, record: type[Record], source: str, key: str = "") -> Record:
    """Build an instance of the class `record` from parsed data, or raise `ConfigError`.

    The error names the file `source`, and `key`, which is where the data stands in that file.
    """
    try:
        return _converter().structure(document, record)
    except (cattrs.BaseValidationError, ValueError) as error:
        faults = [
            fault.rpartition(" @ ") for fault in cattrs.transform_error(error, key, _describe)
        ]
        reasons = [f"{_dotted(where)}: {reason}".removeprefix(": ") for reason, _, where in faults]
        raise ConfigError(source, "; ".join(reasons)) from None


def to_dict(result: object, *, omit_unset: bool = False) -> Any:
    """Convert a result to the plain values of JSON, with the keys that `--json` prints.

    Args:
        result: Anything that a public call returned.
        omit_unset: Leave out each field that is None by default and still None. The guideline
            commands and tools do so, as Aegis does.
    """
    return _plain_converter(omit_unset).unstructure(result)


@cache
def _plain_converter(omit_unset: bool) -> cattrs.Converter:
    converter = cattrs.Converter(unstruct_collection_overrides={Sequence: list, Set: sorted})
    converter.register_unstructure_hook(
        frozenset, lambda members: sorted(map(converter.unstructure, members))
    )
    converter.register_unstructure_hook(date, lambda moment: moment.isoformat())
    converter.register_unstructure_hook_func(
        lambda kind: hasattr(kind, "_asdict"),
        lambda record: converter.unstructure(record._asdict()),
    )

    def without_unset_fields(record: type) -> Any:
        optional = (field.name for field in attrs.fields(record) if field.default is None)
        overrides: dict[str, Any] = dict.fromkeys(optional, override(omit_if_default=True))
        return make_dict_unstructure_fn(record, converter, **overrides)

    if omit_unset:
        converter.register_unstructure_hook_factory(attrs.has, without_unset_fields)
    return converter


@cache
def _converter() -> cattrs.Converter:
    # Left alone, cattrs reads "false" as True and a string as a list of its letters.
    converter = cattrs.Converter(forbid_extra_keys=True)
    for plain in (str, int, bool):
        converter.register_structure_hook(plain, _exactly)
    converter.register_structure_hook(float, _number)
    converter.register_structure_hook(datetime, _moment)
    converter.register_structure_hook_func(_is_a(Literal), _one_of)
    converter.register_structure_hook_factory(
        _is_a(tuple),
        lambda kind: _only_from(list, homogenous_tuple_structure_factory(kind, converter)),
    )
    converter.register_structure_hook_factory(
        _is_a(Mapping),
        lambda kind: _only_from(dict, mapping_structure_factory(kind, converter)),
    )
    converter.register_structure_hook_factory(
        attrs.has, lambda kind: _only_from(dict, make_dict_structure_fn(kind, converter))
    )
    return converter


def _is_a(origin: object) -> Callable[[object], bool]:
    return lambda kind: get_origin(kind) is origin


def _exactly(value: Any, kind: type) -> Any:
    if type(value) is not kind:
        raise ValueError(f"must be {_IN_WORDS[kind]}")
    return value


def _number(value: Any, _: type) -> float:
    if type(value) not in (int, float):
        raise ValueError("must be a number")
    return float(value)


def _moment(value: Any, _: type) -> datetime:
    """Read a date or time, quoted or not. It is local unless it names a zone."""
    try:
        return datetime.fromisoformat(str(value)).astimezone()
    except (ValueError, OverflowError):
        raise ValueError("must be a date or time, such as 2027-01-31") from None


def _one_of(value: Any, kind: Any) -> Any:
    if value not in get_args(kind):
        raise ValueError(f"must be one of {', '.join(get_args(kind))}")
    return value


def _only_from(container: type, hook: Hook) -> Hook:
    return lambda value, kind: hook(_exactly(value, container), kind)


def _describe(error: BaseException, _: type | None) -> str:
    if isinstance(error, cattrs.ForbiddenExtraKeysError):
        unknown = ", ".join(sorted(map(repr, error.extra_fields)))
        return f"unknown key {unknown} (known: {', '.join(attrs.fields_dict(error.cl))})"
    return "is missing" if isinstance(error, KeyError) else str(error)


def _dotted(path: str) -> str:
    return re.sub(r"\['(.*?)'\]", r".\1", path).removeprefix(".")
