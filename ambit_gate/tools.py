"""A registered tool, and how the target, spend and actor are read from a call of it."""

from __future__ import annotations

import enum
import inspect
import math
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any
from uuid import UUID

import attrs

from ambit_core._base.errors import AmbitError
from ambit_core._base.modes import Mode
from ambit_core.policy.calls import CallSite
from ambit_core.policy.model import ActionRequest, Policy
from ambit_core.policy.requests import shell_requests, with_link_targets
from ambit_core.policy.scopes import is_about_paths
from ambit_core.policy.snapshot import ProjectRules

Reader = str | Callable[[Any], object]
"""A name, a dotted path such as `order.total`, or a function that returns the value."""

_MISSING = object()


class UnreadableCallError(Exception):
    """A call lacks something that its verdict depends on. The message says what."""


@attrs.frozen
class Tool:
    """A tool that a program has registered with its `Gate`."""

    name: str
    action: str | None
    """The action that the tool takes, or None for a shell, whose command is in `target`."""
    target: Reader | None = None
    spend: Reader | None = None
    default: Mode | None = None

    def __attrs_post_init__(self) -> None:
        check_reader("target" if self.action else "command", self.target)
        check_reader("spend", self.spend)

    def requests(
        self, arguments: Mapping[str, Any], rules: ProjectRules, site: CallSite
    ) -> list[ActionRequest]:
        """Return an `ActionRequest` for each action that a call with these arguments takes."""
        value = read("target", self.target, arguments)
        if self.action is None:
            return shell_requests(value, rules, site)
        spend = _amount(read("spend", self.spend, arguments)) if self.spend else None
        request = request_for_action(self.action, rules.policy)
        request = request._replace(target=_target(value, self.action, site), spend=spend)
        return with_link_targets([request], site)


def request_for_action(action: str, policy: Policy) -> ActionRequest:
    """Return a request for an action. A program's own action belongs to its first word."""
    owners = () if action in policy.owners else (f"combo:{action.partition('.')[0]}",)
    return ActionRequest(action, capabilities=owners)


def check_reader(option: str, reader: object) -> None:
    """Raise `AmbitError` unless `reader` is None, a dotted path or a function of one argument."""
    if reader is None or (isinstance(reader, str) and all(reader.split("."))):
        return
    if callable(reader) and not inspect.iscoroutinefunction(reader):
        try:
            inspect.signature(reader).bind(None)
            return
        except ValueError:  # Some built-in functions have no signature.
            return
        except TypeError:
            pass
    raise AmbitError(
        f"`{option}` takes a name, a dotted path or a plain function of one argument, "
        f"and not {reader!r}."
    )


def read(what: str, reader: Reader | None, source: Any) -> object:
    """Return the value that `reader` finds in `source`, or None if there is none.

    Raises:
        UnreadableCallError: Reading failed, or the path could mean two different things.
    """
    if reader is None:
        return None
    try:
        value = _follow(reader, source) if isinstance(reader, str) else reader(source)
    except Exception as error:
        raise UnreadableCallError(f"its {what} cannot be read ({type(error).__name__})") from error
    value = value.value if isinstance(value, enum.Enum) else value
    return None if value is _MISSING else value


def _follow(path: str, source: Any) -> object:
    names = path.split(".")
    if len(names) > 1 and isinstance(source, Mapping) and path in source:
        if names[0] in source:  # A model could add either one, to hide the other from the gate.
            raise LookupError(path)
        return source[path]
    for name in names:
        if (source := _part(source, name)) is _MISSING:
            break
    return source


def _part(whole: Any, name: str) -> object:
    try:
        if isinstance(whole, Mapping):
            return whole[name]
        if isinstance(whole, list | tuple) and name.isdecimal():
            return whole[int(name)]
    except LookupError:
        return _MISSING
    return getattr(whole, name, _MISSING)


def _target(value: object, action: str, site: CallSite) -> str | None:
    is_path_text = value and isinstance(value, str) and is_about_paths(action)
    if is_path_text or isinstance(value, os.PathLike):
        path = os.path.expanduser(str(value).removeprefix("path:"))
        return f"path:{os.path.normpath(os.path.join(site.cwd or '', path))}"
    # Anything else, such as a list of accounts, is not one known target.
    return as_name(value)


def as_name(value: object) -> str | None:
    """Return a string, an integer or a UUID as text, and None for anything else."""
    return str(value) if isinstance(value, str | int | UUID) and value != "" else None


def _amount(value: object) -> float:
    if isinstance(value, int | float | Decimal | str) and not isinstance(value, bool):
        with suppress(ValueError, OverflowError):
            if 0 <= (amount := float(value)) < math.inf:
                return amount
    raise UnreadableCallError("its spend is not an amount of zero or more")


class GuardedFunction:
    """Reads the calls of a function that `Gate.guard` wraps.

    Raises:
        AmbitError: An option names an argument that the function does not have.
    """

    def __init__(
        self, function: Callable[..., object], tool: Tool, actor: Reader | None, bind: Reader | None
    ) -> None:
        check_reader("actor", actor)
        check_reader("bind", bind)
        self._signature, self._actor, self._bind = inspect.signature(function), actor, bind
        self._defining_class = function.__qualname__.rpartition(".")[0]
        first = next(iter(self._signature.parameters), None)
        self._owner = function.__self__ if inspect.ismethod(function) else None
        self._owner_name = first if first in ("self", "cls") and self._owner is None else None
        names = [*self._signature.parameters, *(() if self._owner is None else ("self",))]
        for path in (tool.target, tool.spend, actor):
            if isinstance(path, str) and path.partition(".")[0] not in names:
                raise AmbitError(f"{tool.name} has no argument {path.partition('.')[0]!r}.")
        is_of_instance = self._owner_name == "self" or not isinstance(self._owner, type | None)
        if bind is None and is_of_instance:
            warnings.warn(
                f"An approval of {function.__qualname__} for one object would run it on any other. "
                'Tell `guard` what tells them apart, as with bind="account_id".',
                stacklevel=3,
            )
        if bind is not None and self._owner is None and self._owner_name is None:
            raise AmbitError(f"`bind` is for methods, and {tool.name} has no `self`.")

    def arguments(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> GuardedArguments:
        """Return a call's arguments by name, with their defaults."""
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        given = GuardedArguments(bound.arguments)
        given.owner = given.pop(self._owner_name) if self._owner_name else self._owner
        return given

    def actor(self, arguments: GuardedArguments) -> str | None:
        """Return who makes the call, or None if `guard` was not told how to find that."""
        actor = as_name(read("actor", self._actor, arguments))
        if self._actor is not None and actor is None:
            raise UnreadableCallError("its actor is not known")
        return actor

    def binding(self, arguments: GuardedArguments) -> dict[str, Any]:
        """Return what ties an approval to the method's object or class."""
        owner, bind = arguments.owner, self._bind
        if bind is None:
            # A subclass is bound by itself, and so is a plain argument that is called `cls`.
            is_cls = self._owner_name == "cls" or isinstance(self._owner, type)
            is_definer = getattr(owner, "__qualname__", None) == self._defining_class
            return {"object": owner} if is_cls and not is_definer else {}
        if isinstance(bind, str):
            value = read("object", f"self.{bind}" if _is_bare(bind) else bind, arguments)
        else:
            value = read("object", bind, owner)
        if value is None:
            raise UnreadableCallError("`bind` finds nothing in its object")
        kind = owner if isinstance(owner, type) else type(owner)
        return {"object": [kind.__qualname__, value]}


def _is_bare(path: str) -> bool:
    return path.partition(".")[0] not in ("self", "cls")


class GuardedArguments(dict[str, Any]):
    """The arguments of a guarded call. A method's object can be looked up, but is not among them.

    The object itself differs between replicas, so an approval covers only what `bind` finds in it.
    """

    owner: object = None

    def __missing__(self, name: str) -> object:
        if name in ("self", "cls") and self.owner is not None:
            return self.owner
        raise KeyError(name)
