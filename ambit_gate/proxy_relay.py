"""Pass MCP messages between a client and a server, and hold each `tools/call` for the gate.

A line goes on as the bytes that came. It is parsed only to find calls, and one that a server could
read differently from Ambit is refused. Calls are judged in order, on a thread of their own, and one
that waits for a person holds up nothing else.

Up to revision 2025-11-25, the person is asked by a request to the client. From 2026-07-28, the call
is answered with `input_required`, and the client sends it again with the person's answer.
"""

from __future__ import annotations

import hashlib
import json
import queue
import secrets
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

from ambit_gate.proxy_calls import Ruling, ServerGate, ToolCall

MOST_BYTES = 64 * 2**20
"""The length of the longest line that a client may send."""

_MOST_REMEMBERED = 1000
_PARSE_ERROR, _INVALID_REQUEST, _INTERNAL_ERROR = -32700, -32600, -32603
_MESSAGE_KEYS = ("id", "method", "params")
_CALL_KEYS = ("name", "arguments")
_RETRY_KEYS = ("requestState", "inputResponses")
_META = "io.modelcontextprotocol/"
_APPROVAL = "ambit-approval"
# A client that accepts every empty form by itself cannot approve with this one.
_FORM = {
    "type": "object",
    "properties": {"approve": {"type": "boolean", "title": "Run this call once"}},
    "required": ["approve"],
}
_DECLINED = (
    "Ambit: This call needs a person's approval, and they or their app declined it. "
    "Do not try another way to do the same."
)

Json = dict[str, Any]


class _UnclearError(ValueError):
    """A message that Ambit and a server might not read the same way. It completes "It ..."."""


class _HeldCall:
    """A `tools/call` that has neither gone to the server nor been answered."""

    def __init__(self, message: Json, line: bytes, greeting: Json) -> None:
        self.message, self.line, self.id = message, line, message["id"]
        self.params = _map(message.get("params"))
        meta = _map(self.params.get("_meta"))
        self.is_stateless = f"{_META}protocolVersion" in meta
        client = meta.get(f"{_META}clientInfo", greeting.get("clientInfo"))
        offers = meta.get(f"{_META}clientCapabilities", greeting.get("capabilities"))
        modes = _map(offers).get("elicitation")
        self.can_ask = isinstance(modes, dict) and ("form" in modes or "url" not in modes)
        name, arguments = self.params["name"], _map(self.params.get("arguments"))
        self.call = ToolCall(name, arguments, str(_map(client).get("name", "")))
        self.record_id = ""
        """The call's id in the ledger, once the person has been asked."""

    def digest(self) -> str:
        """Return a hash of the tool and its arguments, which is what a person approves."""
        return hashlib.sha256(json.dumps(self.call[:2], sort_keys=True).encode()).hexdigest()


class Relay:
    """One session between a client and a server."""

    def __init__(self, gate: ServerGate, to_client: IO[bytes], to_server: IO[bytes]) -> None:
        self._gate, self._to_client, self._to_server = gate, to_client, to_server
        self._client_lock, self._server_lock = threading.Lock(), threading.Lock()
        self._work: queue.Queue[tuple[_HeldCall, Callable[[], None]]] = queue.Queue()
        self._drafters: list[threading.Thread] = []
        self._greeting: Json = {}
        self._prefix = f"ambit-{secrets.token_hex(8)}-"
        self._held: set[_HeldCall] = set()
        self._asked: dict[str, _HeldCall] = {}
        """The calls that the person is being asked about, by the question's id."""
        self._approved: dict[str, str] = {}
        """The digests of the approved stateless calls that the server has, by their ids as JSON."""
        self._unfinished: dict[tuple[str, str], None] = {}
        """The digest and state of each of those to which the server replied with a question."""

    def run(self, from_client: IO[bytes], from_server: IO[bytes]) -> None:
        """Relay messages until the server's output ends, or the client stops reading it."""
        threading.Thread(target=self._read_client, args=[from_client], daemon=True).start()
        threading.Thread(target=self._judge_in_order, daemon=True).start()
        with suppress(OSError):
            for line in from_server:
                if self._approved:
                    self._note_reply(line)
                _write(self._to_client, self._client_lock, line)

    def _read_client(self, stream: IO[bytes]) -> None:
        try:
            while line := stream.readline(MOST_BYTES + 1):
                if len(line) <= MOST_BYTES:
                    self._receive(line)
                    continue
                while line and not line.endswith(b"\n"):
                    line = stream.readline(2**20)
                self._send(_error(None, _INVALID_REQUEST, f"is over {MOST_BYTES >> 20} MB long"))
            self._work.join()
            for thread in self._drafters:
                thread.join()
        finally:
            with self._server_lock, suppress(OSError):
                self._to_server.close()

    def _receive(self, line: bytes) -> None:
        # JSON takes a carriage return for a space, but some servers end a message there.
        line = line[:-2].replace(b"\r", b" ") + line[-2:]
        message = None
        try:
            message, has_repeats = _parse(line) if line.strip() else ({}, False)
            parts = message if isinstance(message, list) else [message]
            has_call = any([_is_call(part) for part in parts])  # noqa: C419 (each is checked)
            if has_call and has_repeats:
                raise _UnclearError("has a key twice")
            if has_call and isinstance(message, list):
                raise _UnclearError("is a batch with a tool call in it; send the call by itself")
        except (ValueError, RecursionError) as error:
            self._refuse_line(message, error)
            return
        if has_call:
            self._hold(_HeldCall(message, line, self._greeting))
        elif isinstance(message, list) or not self._intercept(message):
            self._forward(line)

    def _refuse_line(self, message: Any, error: Exception) -> None:
        if not isinstance(error, _UnclearError):
            self._send(_error(None, _PARSE_ERROR, "is not JSON in UTF-8"))
            return
        parts = message if isinstance(message, list) else [message]
        ids = [part["id"] for part in map(_map, parts) if "id" in part and "method" in part]
        errors = [_error(each, _INVALID_REQUEST, str(error)) for each in ids or [None]]
        self._send(errors if ids and isinstance(message, list) else errors[0])

    def _intercept(self, message: Json) -> bool:
        """Act on a message that is no call, and return whether it was for the proxy alone."""
        method, params = message.get("method"), _map(message.get("params"))
        if method == "initialize":
            self._greeting = params
        elif method == "notifications/cancelled":
            return self._cancel(params.get("requestId"))
        elif method is None and str(message.get("id")).startswith(self._prefix):
            if held := self._asked.pop(message["id"], None):
                self._work.put((held, lambda: self._answered(held, message.get("result"))))
            return True
        return False

    def _cancel(self, request_id: object) -> bool:
        # With the lock, a call is either still held or has gone ahead of its cancellation.
        with self._server_lock:
            cancelled = [each for each in list(self._held) if each.id == request_id]
            self._held.difference_update(cancelled)
        for key, held in list(self._asked.items()):
            if held in cancelled:
                self._asked.pop(key, None)
                self._send(_message(method="notifications/cancelled", params={"requestId": key}))
        return bool(cancelled)

    def _hold(self, held: _HeldCall) -> None:
        self._held.add(held)
        self._work.put((held, lambda: self._begin(held)))

    def _judge_in_order(self) -> None:
        while True:
            self._attempt(*self._work.get())
            self._work.task_done()

    def _attempt(self, held: _HeldCall, step: Callable[[], None]) -> None:
        try:
            if held in self._held:
                step()
        except Exception as error:
            cause = f"could not be judged ({type(error).__name__})"
            self._reply(held, _error(held.id, _INTERNAL_ERROR, cause))

    def _begin(self, held: _HeldCall) -> None:
        state = held.params.get("requestState")
        if isinstance(state, str) and state.startswith(self._prefix):
            self._resume(held, self._asked.pop(state, None))
            return
        ruling = self._gate.judge(held.call)
        if ruling.verdict == "yes":
            self._pass(held)
        elif ruling.verdict == "no":
            self._stop(held, ruling)
        elif self._continues_approved(held):
            self._pass(held, is_approved=True)
        elif held.can_ask:
            self._ask(held, ruling)
        else:
            self._propose(held, ruling)

    def _resume(self, held: _HeldCall, first: _HeldCall | None) -> None:
        """Go on with a stateless call that comes back with the answer to the proxy's question."""
        answer = _map(held.params.get("inputResponses")).get(_APPROVAL)
        own = {key: first.params[key] for key in _RETRY_KEYS if first and key in first.params}
        held.params = {k: v for k, v in held.params.items() if k not in _RETRY_KEYS} | own
        held.line = _line(held.message | {"params": held.params})
        if first and first.digest() == held.digest():
            held.record_id = first.record_id
            self._answered(held, answer)
        else:
            self._begin(held)

    def _ask(self, held: _HeldCall, ruling: Ruling) -> None:
        params = {"message": ruling.question(), "requestedSchema": _FORM}
        question = {"method": "elicitation/create", "params": params}
        key = self._prefix + secrets.token_hex(8)
        held.record_id = self._gate.record(ruling, asks=True)
        if not held.is_stateless:
            self._asked[key] = held
            self._send(_message(id=key, **question))
            return
        _remember(self._asked, key, held)
        params["mode"] = "form"
        asking = {"inputRequests": {_APPROVAL: question}, "requestState": key}
        self._reply(held, _message(id=held.id, result={"resultType": "input_required", **asking}))

    def _answered(self, held: _HeldCall, answer: object) -> None:
        action, content = _map(answer).get("action"), _map(_map(answer).get("content"))
        choice = content.get("approve") if action == "accept" else None
        ruling = self._gate.judge(held.call)  # A forbid may have come while the person thought.
        if ruling.verdict == "no":
            self._stop(held, ruling)
        elif choice is True:
            self._pass(held, is_approved=True)
        elif choice is False or action == "decline":
            self._stop(held, ruling, _DECLINED)
        else:  # The form was dismissed, or the client could not show it.
            self._propose(held, ruling)

    def _propose(self, held: _HeldCall, ruling: Ruling) -> None:
        """Pass a call if a person has approved its proposal, and otherwise draft one."""

        def settle() -> None:
            final = self._gate.by_proposal(held.call) if ruling.can_draft else ruling
            if final.verdict == "yes":
                self._pass(held, is_approved=True)
            else:
                self._stop(held, final)

        # This writes to the store, which another process may have locked.
        thread = threading.Thread(target=self._attempt, args=[held, settle], daemon=True)
        self._drafters = [*filter(threading.Thread.is_alive, self._drafters), thread]
        thread.start()

    def _note_reply(self, line: bytes) -> None:
        """Note a server's own question about an approved call, so that its retry can pass."""
        with suppress(ValueError, RecursionError):
            reply = _map(json.loads(line))
            if "method" in reply or not (digest := self._approved.pop(_key(reply.get("id")), "")):
                return
            if (result := _map(reply.get("result"))).get("resultType") == "input_required":
                _remember(self._unfinished, (digest, _key(result.get("requestState"))), None)

    def _continues_approved(self, held: _HeldCall) -> bool:
        retry = held.digest(), _key(held.params.get("requestState"))
        if retry not in self._unfinished or held.params.keys().isdisjoint(_RETRY_KEYS):
            return False
        del self._unfinished[retry]
        return True

    def _pass(self, held: _HeldCall, *, is_approved: bool = False) -> None:
        if is_approved and held.is_stateless:
            _remember(self._approved, _key(held.id), held.digest())
        with self._server_lock, suppress(OSError, ValueError):
            if held in self._held:
                self._held.remove(held)
                self._to_server.write(held.line)
                self._to_server.flush()

    def _stop(self, held: _HeldCall, ruling: Ruling, text: str = "") -> None:
        text = text or ruling.advice()
        self._gate.record(ruling, asks=False, call_id=held.record_id)
        result: Json = {"content": [{"type": "text", "text": text}], "isError": True}
        result |= {"resultType": "complete"} if held.is_stateless else {}
        if "task" in held.params:  # Its caller takes any result for a task that has started.
            error = {"code": _INVALID_REQUEST, "message": text}
            self._reply(held, _message(id=held.id, error=error))
        else:
            self._reply(held, _message(id=held.id, result=result))

    def _reply(self, held: _HeldCall, message: Json) -> None:
        if held in self._held:
            self._held.discard(held)
            self._send(message)

    def _send(self, message: Json | list[Json]) -> None:
        with suppress(OSError):
            _write(self._to_client, self._client_lock, _line(message))

    def _forward(self, line: bytes) -> None:
        with suppress(OSError):  # The end of the server's output ends the session.
            _write(self._to_server, self._server_lock, line)


def _parse(line: bytes) -> tuple[Any, bool]:
    """Return the JSON of a line, and whether any map in it has a key twice."""
    has_repeats = False

    def as_map(pairs: list[tuple[str, Any]]) -> Json:
        nonlocal has_repeats
        found = dict(pairs)
        if len(found) < len(pairs):
            has_repeats = True
            if sum(key == "method" for key, _ in pairs) > 1:
                found["method"] = []  # Either of them could be the one that a server reads.
        return found

    return json.loads(line.decode("utf-8-sig"), object_pairs_hook=as_map), has_repeats


def _is_call(message: Any) -> bool:
    """Return whether a message is a tool call, and raise `_UnclearError` if that is in doubt."""
    if not isinstance(message, dict):
        raise _UnclearError("is not a map")
    _check_case(message, _MESSAGE_KEYS)
    if (method := message.get("method")) is None:
        return False
    if not isinstance(method, str):
        raise _UnclearError("does not name one method")
    if not method.strip().casefold().startswith("tools/call"):
        return False
    params = _map(message.get("params"))
    _check_case(params, _CALL_KEYS)
    has_tool = isinstance(params.get("name"), str) and params["name"]
    if not (has_tool and "id" in message and isinstance(params.get("arguments"), dict | None)):
        raise _UnclearError("is a call with no id or tool, or whose arguments are not a map")
    return True


def _check_case(fields: Json, known: tuple[str, ...]) -> None:
    """Refuse a key such as `Method`, which a server written in Go would take for `method`."""
    if any(key not in known and key.casefold() in known for key in fields):
        raise _UnclearError("has a key in the wrong case")


def _remember(table: dict[Any, Any], key: object, value: object) -> None:
    table[key] = value
    if len(table) > _MOST_REMEMBERED:  # A stateless client never says that it has given up.
        table.pop(next(iter(table)), None)


def _map(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _key(value: object) -> str:
    return json.dumps(value)


def _message(**fields: Any) -> Json:
    return {"jsonrpc": "2.0", **fields}


def _error(request_id: object, code: int, cause: str) -> Json:
    text = f"Ambit's gate did not pass this message on, because it {cause}."
    return _message(id=request_id, error={"code": code, "message": text})


def _line(message: Json | list[Json]) -> bytes:
    return json.dumps(message).encode() + b"\n"


def _write(stream: IO[bytes], lock: threading.Lock, line: bytes) -> None:
    with lock:
        stream.write(line)
        stream.flush()
