"""Probe an MCP server with a handshake and a tool list, over stdio, streamable HTTP or SSE.

The stdio transport is our own, because the `mcp` package's would buffer a line without limit. That
package's HTTP transports follow redirects, and the address that an SSE server names, only within
the origin. They hide the HTTP status and read bodies without limit, so a callback on the HTTP
client inspects each response.
"""

import hashlib
import json
import re
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, suppress
from functools import partial
from itertools import islice
from typing import Any

import anyio
import attrs
import httpx2
from anyio.abc import ObjectReceiveStream, ObjectSendStream, TaskGroup
from mcp import ClientSession, MCPError, types
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from ambit_core._base.evidence import Flaw, FlawKind, ListExtras, ToolInfo
from ambit_core.runtimes.launch.model import Endpoint, Process
from ambit_core.runtimes.weights import json_size
from ambit_core.workspace.probes import failures, web
from ambit_core.workspace.probes.calls import Caller, Prove
from ambit_core.workspace.probes.failures import asks_for_sign_in, refuses_credential
from ambit_core.workspace.probes.flaws import FlawFinder, descriptions_in
from ambit_core.workspace.probes.model import Probe, ProbeResult
from ambit_core.workspace.probes.processes import ChildProcess, ProbeAttempt, find_program, start

_MAX_PAGES = 500
_MAX_TOOLS = 5000
_DISCOVER_SECONDS = 3
_OTHER_TRANSPORT_SECONDS = 5
_CLIENT = types.Implementation(name="ambit", version="1")

_SIGN_IN_SECONDS = 2
"""The time to wait after a request to sign in, as some servers ask and then carry on."""
_SIGN_IN = failures.needs_sign_in("asks to sign in with a browser")

_ECHO_SECONDS = 0.5
"""The time to wait for an answer on a line of its own, after a line that ends with that answer."""

_ALWAYS_LOAD = "anthropic/alwaysLoad"
_EVENTS = "text/event-stream"
_JSON = "application/json"


async def probe_stdio(process: Process, seconds: float, caller: Caller) -> ProbeResult:
    """Start an MCP server, which passes if it shakes hands and lists its tools over stdio."""
    if isinstance(program := find_program(process), ProbeResult):
        return program
    attempt = ProbeAttempt(seconds)
    async with start(program, process, attempt, uses_stdin=True) as child:
        incoming, reader = anyio.create_memory_object_stream[SessionMessage]()
        writer, outgoing = anyio.create_memory_object_stream[SessionMessage]()
        code = None
        with incoming, reader, writer, outgoing, attempt.scope:
            async with anyio.create_task_group() as tasks:
                inbox = _StdoutReader(child, attempt, incoming, tasks)
                tasks.start_soon(
                    _run_session,
                    reader,
                    writer,
                    attempt.settle,
                    partial(caller.prove, attempt.scope),
                )
                tasks.start_soon(_send_all, outgoing, child)
                async with anyio.create_task_group() as watch:
                    watch.start_soon(_watch_for_sign_in, child, attempt)
                    code = await child.wait(inbox.add)
                    watch.cancel_scope.cancel()
                incoming.close()
    result = caller.explain(
        attempt.result or _explain_silence(child, code, seconds, spoke=inbox.spoke)
    )
    flaws = (*inbox.flaws, *result.flaws) if result.tools else result.flaws
    return attrs.evolve(result, flaws=flaws, last_lines=child.last_lines)


async def probe_remote(endpoint: Endpoint, seconds: float, caller: Caller) -> ProbeResult:
    """Connect to an MCP server over HTTP, which passes if it shakes hands and lists its tools.

    If the config names no transport, streamable HTTP is tried first and SSE second. If it names one
    that the server does not speak, the other is tried so that the failure can name it.
    """
    if problem := web.find_problem(endpoint):
        return problem
    silence = failures.no_answer(web.host_of(endpoint.url), seconds)
    deadline = anyio.current_time() + seconds
    first = _HttpSession(endpoint, seconds, caller, sse=endpoint.transport == "sse")
    result = caller.explain(await first.run() or silence)
    if first.accepted or result.cause != "not-mcp":
        return result
    if endpoint.transport:
        is_sse = endpoint.transport == "http"
        no_call = Caller(Probe(endpoint, "mcp", lane=""))
        other = _HttpSession(endpoint, min(seconds, _OTHER_TRANSPORT_SECONDS), no_call, sse=is_sse)
        tried = await other.run()
        if tried is None or tried.outcome != "passed":
            return result
        return attrs.evolve(result, working_transport="sse" if is_sse else "http")
    second = _HttpSession(endpoint, deadline - anyio.current_time(), caller, sse=True)
    fallback = caller.explain(await second.run() or silence)
    return fallback if second.accepted or fallback.cause != "not-mcp" else result


async def _run_session(
    reader: Any, writer: Any, settle: Callable[[ProbeResult], None], prove: Prove
) -> None:
    """Make the MCP handshake, list the tools, make any call and pass the result to `settle`.

    If the connection closes first, `settle` is not called. The caller then reports the failure from
    the process's exit code or the HTTP response.
    """

    async def on_message(message: object) -> None:
        if isinstance(message, ValidationError):
            settle(failures.bad_answer("a message is not JSON-RPC"))

    finder = FlawFinder()
    session = ClientSession(
        reader, writer, client_info=_CLIENT, message_handler=on_message, middleware=[finder]
    )
    async with session:
        try:
            started = anyio.current_time()
            await _shake_hands(session)
            greeted = anyio.current_time()
            listed = await _list_tools(session)
            longest = max(greeted - started, anyio.current_time() - greeted)
            listed = attrs.evolve(
                listed,
                flaws=tuple(finder.flaws),
                start_seconds=longest,
                introduced_as=finder.introduced_as,
            )
            settle(await prove(session, listed))
        except ConnectionClosedError:
            return
        except (MCPError, ValidationError, RuntimeError) as error:
            settle(_explain_protocol_error(error))


async def _shake_hands(session: ClientSession) -> None:
    """Send `initialize`, and try `server/discover` only if the server refuses it.

    The library tries `server/discover` first, and waits 10 s for a server that ignores it. Every
    server answers `initialize`, if only to refuse it, so this order never has to guess whether a
    server is silent or slow to start.
    """
    try:
        await session.initialize()
    except MCPError as refusal:
        try:
            with anyio.fail_after(_DISCOVER_SECONDS):
                await session.discover()
        except (MCPError, ValidationError, TimeoutError):
            raise refusal from None


async def _list_tools(session: ClientSession) -> ProbeResult:
    capabilities = session.server_capabilities
    if capabilities is None or capabilities.tools is None:
        return _passed(session, [])
    tools: list[types.Tool] = []
    params = None
    for _ in range(_MAX_PAGES):
        page = await session.list_tools(params=params)
        if len(tools) + len(page.tools) > _MAX_TOOLS:
            return failures.too_much(f"listed more than {_MAX_TOOLS:,} tools")
        tools += page.tools
        if not page.next_cursor:
            return _passed(session, tools)
        params = types.PaginatedRequestParams(cursor=page.next_cursor)
    return failures.too_much(f"its list of tools had not ended after {_MAX_PAGES} pages")


def _passed(session: ClientSession, tools: list[types.Tool]) -> ProbeResult:
    detail = "1 tool" if len(tools) == 1 else f"{len(tools)} tools"
    instructions = session.instructions or ""
    always = sorted(tool.name for tool in tools if (tool.meta or {}).get(_ALWAYS_LOAD) is True)
    extras = ListExtras(len(instructions), json_size(instructions), tuple(always))
    return ProbeResult("passed", detail, tools=tuple(map(_measure, tools)), extras=extras)


def _measure(tool: types.Tool) -> ToolInfo:
    """Summarise a tool, with the size of the JSON that a model would be sent for it."""
    sent = {"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema}
    if tool.description is None:
        del sent["description"]
    compact = json.dumps(sent, ensure_ascii=False, separators=(",", ":"))
    schema = json.dumps(tool.input_schema, sort_keys=True)
    hints = tool.annotations or types.ToolAnnotations()
    arguments = sorted(descriptions_in(tool.input_schema))
    return ToolInfo(
        name=tool.name,
        description=tool.description or "",
        bytes=len(compact.encode(errors="surrogatepass")),
        schema_digest=hashlib.sha256(schema.encode()).hexdigest()[:16],
        read_only=hints.read_only_hint,
        destructive=hints.destructive_hint,
        argument_descriptions="".join(f"\n{name}: {text}" for name, text in arguments),
    )


def _explain_protocol_error(error: Exception) -> ProbeResult:
    # pydantic's own text shortens its input, and so may hold part of a secret.
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        return failures.bad_answer(f"its answer is malformed at {place}: {first['msg']}")
    if not isinstance(error, MCPError):
        return failures.bad_answer(str(error))
    if error.code == types.PARSE_ERROR:  # The library builds this one from pydantic's text.
        return failures.bad_answer("a message is not JSON-RPC")
    detail = f"answered with error {error.code}: {error.message}"
    if refuses_credential(error.message):
        return failures.credential_refused(detail)
    return failures.bad_answer(detail)


class _StdoutReader:
    """A reader that sends a server's JSON-RPC lines to the session, and other lines to its log."""

    def __init__(
        self,
        child: ChildProcess,
        attempt: ProbeAttempt,
        messages: ObjectSendStream[SessionMessage],
        tasks: TaskGroup,
    ) -> None:
        self._child = child
        self._attempt = attempt
        self._messages = messages
        self._tasks = tasks
        self._pending = bytearray()
        self._answered: set[object] = set()
        self._is_listing = False
        """Whether the server has answered the handshake, and has not yet listed all its tools."""
        self._seen: set[FlawKind] = set()
        self.spoke = False

    @property
    def flaws(self) -> list[Flaw]:
        """The worst of the ways in which the server mixed other text with its messages, if any."""
        worst_first = ("stdout-unended", "stdout-unended-once", "stdout-logs", "stdout-stray")
        return [Flaw(kind) for kind in sorted(self._seen, key=worst_first.index)[:1]]

    async def add(self, chunk: bytes) -> None:
        await self._attempt.receive(len(chunk), chunk.count(b"\n"))
        self._pending += chunk
        if b"\n" not in chunk:
            return
        *lines, self._pending = self._pending.split(b"\n")
        for line in lines:
            if item := _parse(line):
                await self._deliver(item)
                continue
            text, answer = _split_off_answer(line)
            await self._child.stdout.add(bytes(text) + b"\n")
            if answer:
                self._tasks.start_soon(self._deliver_unless_echoed, answer)
            if self._is_listing or line.strip():
                self._seen.add("stdout-logs" if self._is_listing else "stdout-stray")

    async def _deliver(self, item: SessionMessage) -> None:
        self.spoke = True
        if isinstance(item.message, types.JSONRPCResponse):
            self._answered.add(item.message.id)
            result = item.message.result
            has_more = "tools" in result and bool(result.get("nextCursor"))
            self._is_listing = "capabilities" in result or has_more
        if not isinstance(item.message, types.JSONRPCNotification):
            # The session may have ended already.
            with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                await self._messages.send(item)

    async def _deliver_unless_echoed(self, answer: types.JSONRPCResponse) -> None:
        """Deliver an answer that had text before it, unless that line was only a log of it."""
        await anyio.sleep(_ECHO_SECONDS)
        if answer.id not in self._answered:
            self._seen.add("stdout-unended" if self._answered else "stdout-unended-once")
            await self._deliver(SessionMessage(answer))


def _split_off_answer(line: bytearray) -> tuple[bytearray, types.JSONRPCResponse | None]:
    """Split a line into its text and the answer that follows that text, if one does."""
    for brace in islice(re.finditer(rb'\{\s*"(?:jsonrpc|id|result)"', line), 3):
        item = _parse(line[brace.start() :])
        if item and isinstance(item.message, types.JSONRPCResponse):
            return line[: brace.start()], item.message
    return line, None


def _explain_silence(
    child: ChildProcess, code: int | None, seconds: float, *, spoke: bool
) -> ProbeResult:
    """Explain why a server exited or timed out before it finished the handshake and tool list."""
    summary = child.summary
    if code:
        return failures.exited(code, summary)
    if asks_for_sign_in(child.stderr.text + child.stdout.text):
        return _SIGN_IN
    if code == 0:
        return failures.left_unanswered(summary)
    silence = failures.timed_out(seconds, summary)
    if spoke or refuses_credential(summary):
        return silence
    if child.stdout.text.strip():
        silence = failures.not_mcp(f"printed only other text on stdout in {seconds:g} s: {summary}")
    return failures.serves_http(silence, "\n".join(child.last_lines))


def _parse(line: bytearray) -> SessionMessage | None:
    try:
        # pydantic's parser rejects the lone surrogates that JavaScript lets through.
        document = json.loads(line.decode("utf-8-sig", errors="replace"))
        return SessionMessage(types.jsonrpc_message_adapter.validate_python(document))
    except (ValueError, RecursionError):
        return None


async def _send_all(outgoing: ObjectReceiveStream[SessionMessage], child: ChildProcess) -> None:
    async for item in outgoing:
        await child.send(json.dumps(item.message.model_dump(by_alias=True, exclude_unset=True)))


async def _watch_for_sign_in(child: ChildProcess, attempt: ProbeAttempt) -> None:
    while not asks_for_sign_in(child.stderr.text + child.stdout.text):
        await anyio.sleep(0.25)
    await anyio.sleep(_SIGN_IN_SECONDS)
    attempt.settle(_SIGN_IN)


class _HttpSession:
    """One attempt to probe a remote server over one transport."""

    def __init__(self, endpoint: Endpoint, seconds: float, caller: Caller, *, sse: bool) -> None:
        self._endpoint = endpoint
        self._sse = sse
        self._attempt = ProbeAttempt(seconds)
        self._prove = partial(caller.prove, self._attempt.scope)
        self._rejection: ProbeResult | None = None
        """The fault in the latest response, if it had one."""
        self._awaiting_address = sse
        self.accepted = False
        """Whether any response was of the kind that this transport uses."""

    async def run(self) -> ProbeResult | None:
        """Return the result of the attempt, or None if time ran out."""
        with self._attempt.scope:
            try:
                await self._converse()
                host = web.host_of(self._endpoint.url)
                self._settle(failures.wrong_url(f"{host} closed the stream without answering"))
            except Exception as error:
                self._settle(self._missing_address() or web.explain_error(error, self._endpoint))
        return self._attempt.result or self._missing_address()

    async def _converse(self) -> None:
        url = self._endpoint.url
        client = web.open_client(self._endpoint)
        client.event_hooks = {"request": [_shorten_close_timeout], "response": [self._inspect]}
        if self._sse:
            transport = sse_client(
                url, httpx_client_factory=lambda *_, **__: client, max_sse_event_size=None
            )
            async with transport as (reader, writer):
                self._awaiting_address = False
                await _run_session(reader, writer, self._settle, self._prove)
        else:
            transport = streamable_http_client(url, http_client=client, max_sse_event_size=None)
            async with client, transport as (reader, writer):
                await _run_session(reader, writer, self._settle, self._prove)

    def _settle(self, result: ProbeResult) -> None:
        """Set the probe's result, reporting a bad HTTP status in place of a vaguer error."""
        self._attempt.settle(result if result.outcome == "passed" else self._rejection or result)

    def _missing_address(self) -> ProbeResult | None:
        if self.accepted and self._awaiting_address:
            return failures.wrong_url("its event stream names no address of its own for messages")
        return None

    async def _inspect(self, response: httpx2.Response) -> None:
        response.stream = _MeteredStream(response, self._attempt)
        response.headers.pop("content-encoding", None)
        if not self._sse and response.request.method != "POST":
            return  # A server may refuse the notification stream and the closing DELETE.
        if refusal := web.explain_refusal(response, self._endpoint):
            self._attempt.settle(refusal)
        self._rejection = self._find_fault(response)
        if response.is_success and not self._rejection:
            self.accepted = True
        elif self._rejection and self._sse and not response.has_redirect_location:
            self._attempt.settle(self._rejection)  # Otherwise the SSE client waits for ever.

    def _find_fault(self, response: httpx2.Response) -> ProbeResult | None:
        answered = web.describe(response)
        if response.is_server_error or response.status_code == 429:
            return failures.unreachable(answered, "Try again later, or look at the server's logs.")
        if response.has_redirect_location:
            fix = "If you trust the address that it redirects to, put that in the config."
            return failures.not_mcp(f"{answered}, which was not followed", fix)
        if not response.is_success:
            return failures.wrong_url(answered)
        if response.status_code in (202, 204) or (self._sse and response.request.method == "POST"):
            return None
        kind = _media_type(response)
        if kind == _EVENTS or (kind == _JSON and not self._sse):
            return None
        return failures.wrong_url(f"{answered} with {kind or 'no content type'}")


class _MeteredStream(httpx2.AsyncByteStream):
    """A response body that counts against the attempt's limits after it is decompressed."""

    def __init__(self, response: httpx2.Response, attempt: ProbeAttempt) -> None:
        self._source = httpx2.Response(200, headers=response.headers.raw, stream=response.stream)
        self._attempt = attempt

    async def __aiter__(self) -> AsyncIterator[bytes]:
        events = _media_type(self._source) == _EVENTS
        async with aclosing(self._source.aiter_bytes()) as chunks:
            async for chunk in chunks:
                await self._attempt.receive(len(chunk), chunk.count(b"\n") if events else 0)
                yield chunk

    async def aclose(self) -> None:
        await self._source.aclose()


async def _shorten_close_timeout(request: httpx2.Request) -> None:
    if request.method == "DELETE":
        request.extensions["timeout"] = httpx2.Timeout(1).as_dict()


def _media_type(response: httpx2.Response) -> str:
    return response.headers.get("content-type", "").partition(";")[0].strip().lower()
