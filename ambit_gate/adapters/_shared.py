"""The two steps that every adapter takes: pause for a person, then admit or refuse the call.

A framework's resume value is unsigned, so no adapter reads it. Only `refusal` lets a call run.
"""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, TypedDict, TypeVar

import attrs
import pydantic

from ambit_core._base.errors import AmbitError, how_to_install
from ambit_core.policy.model import Decision
from ambit_gate.admission import Caller, calling_as
from ambit_gate.gate import Blocked, Gate
from ambit_gate.tools import as_name

logger = logging.getLogger("ambit_gate.adapters")

Run = TypeVar("Run")

_NO_DRAFT = "The gate could not draft a proposal for %s."
_INTEGER = pydantic.TypeAdapter(int)


class ApprovalRequest(TypedDict):
    """A call that waits for a person. It is a plain dict, so that a framework can store it."""

    proposal: str
    """The id to give to `Gate.approve` or `Gate.reject`."""
    tool: str
    """The name of the tool that was called."""
    arguments: dict[str, Any]
    """The arguments of the call, by name."""
    reason: str
    """A sentence that says why the call needs approval."""


@attrs.frozen
class GatedCall:
    """One tool call of an agent, on its way through the gate. A gate that fails refuses it."""

    gate: Gate
    tool: str
    arguments: Mapping[str, Any]
    run: str
    """The thread, conversation or call to which an approval is bound if there is no actor."""
    actor: Callable[[], object]
    """Returns the user of the run, or None. It may be the program's own code, which can fail."""

    def question(self) -> ApprovalRequest | None:
        """Return what to ask a person, or None if the call needs no answer first."""
        try:
            with calling_as(self._caller()):
                return self._request(self.gate.challenge(self.tool, self.arguments))
        except Exception:
            logger.exception(_NO_DRAFT, self.tool)
            return None

    async def aquestion(self) -> ApprovalRequest | None:
        try:
            with calling_as(self._caller()):
                return self._request(await self.gate.achallenge(self.tool, self.arguments))
        except Exception:
            logger.exception(_NO_DRAFT, self.tool)
            return None

    def refusal(self) -> str | None:
        """Return the message that refuses the call, or None if it may run, using any approval."""
        try:
            with calling_as(self._caller()):
                self.gate.require(self.tool, self.arguments)
        except Exception as error:
            return self._message(error)
        return None

    async def arefusal(self) -> str | None:
        try:
            with calling_as(self._caller()):
                await self.gate.arequire(self.tool, self.arguments)
        except Exception as error:
            return self._message(error)
        return None

    def _caller(self) -> Caller:
        found = self.actor()
        if found is not None and as_name(found) is None:
            raise AmbitError(f"An actor is a string, an integer or a UUID, and not {found!r}.")
        return Caller(as_name(found), self.run)

    def _request(self, decision: Decision) -> ApprovalRequest | None:
        if decision.verdict != "ask" or decision.proposal is None:
            return None
        return ApprovalRequest(
            proposal=decision.proposal,
            tool=self.tool,
            arguments=dict(self.arguments),
            reason=decision.reason,
        )

    def _message(self, error: Exception) -> str:
        if isinstance(error, Blocked):
            return f"The call did not run. {error}"
        # The error goes to the log alone, as it may quote a database's address.
        logger.error("The gate could not judge %s.", self.tool, exc_info=error)
        return "The call did not run. The gate could not judge it."


def actor_in(actor: str | Callable[[Run], object] | None, run: Run) -> object:
    """Return the user that an adapter's `actor` option gives for a run."""
    return actor(run) if callable(actor) else actor


def with_defaults(arguments: Mapping[str, Any], parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments as the tool will get them, by the `properties` of its JSON schema.

    Defaults are added, and an integer that the model gave as text, such as "042", becomes one.
    """
    schemas = {name: each for name, each in parameters.items() if isinstance(each, Mapping)}
    filled = {name: each["default"] for name, each in schemas.items() if "default" in each}
    filled |= arguments
    for name, schema in schemas.items():
        kinds = {str(each.get("type")) for each in schema.get("anyOf", [schema])} - {"null"}
        if kinds == {"integer"} and isinstance(filled.get(name), str):
            with suppress(ValueError):
                filled[name] = _INTEGER.validate_python(filled[name])
    return filled


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a framework's failed import into an error that says how to install the extra."""
    try:
        yield
    except ImportError as error:
        advice = how_to_install(extra)
        raise ImportError(f"This adapter needs the {extra} extra ({error}). {advice}") from error
