import logging
import socket
import subprocess
import sys

import pytest

from ambit_core.runtimes.launch.model import Endpoint
from ambit_core.workspace.probes.model import Probe
from ambit_core.workspace.probes.runner import run_probes
from tests.workspace.probes.peers import serving
from tests.workspace.probes.support import SECRET, SERVERS, run_named

pytestmark = pytest.mark.slow


def at(url, transport=None, *, key=None, expects="mcp", seconds=30):
    endpoint = Endpoint(url, {"x-key": key} if key else {}, transport, has_credential=bool(key))
    return Probe(endpoint, expects, f"{url} {expects}", seconds, (SECRET,))


GET = {"expects": "success"}
CASES = {
    "HTTP": ("/mcp", {"transport": "http"}, "passed", "1 tool"),
    "HTTP, guessed": ("/mcp", {}, "passed", "1 tool"),
    "SSE": ("/sse", {"transport": "sse"}, "passed", "1 tool"),
    "SSE, guessed": ("/sse", {}, "passed", "1 tool"),
    "SSE, declared as HTTP": ("/sse", {"transport": "http"}, "not-mcp", "HTTP 405"),
    "SSE that loses messages": ("/sse?/status?500", {}, "unreachable", "HTTP 500"),
    "SSE that refuses messages": ("/sse?/status?403", {"key": "a"}, "credential-refused", "403"),
    "never says goodbye": ("/mcp?clingy", {}, "passed", "1 tool"),
    "moved": ("/redirect?/mcp", {}, "passed", "1 tool"),
    "SSE, moved": ("/redirect?/sse", {}, "passed", "1 tool"),
    "right key": ("/private", {"key": SECRET}, "passed", "1 tool"),
    "wrong key": ("/private", {"key": "stale"}, "credential-refused", "HTTP 401"),
    "no key": ("/private", {}, "skipped", "held by the runtime"),
    "SSE, no key": ("/private", {"transport": "sse"}, "skipped", "HTTP 401"),
    "broken header": ("/mcp", {"key": f"a\n{SECRET}"}, "unreachable", "a header"),
    "404": ("/status?404", {}, "not-mcp", "HTTP 404"),
    "503": ("/status?503", {}, "unreachable", "HTTP 503"),
    "HTML": ("/page", {}, "not-mcp", "text/html"),
    "garbage": ("/garbage", {}, "not-mcp", "not JSON-RPC"),
    "error": ("/error?private", {}, "not-mcp", "no luck at ****** with ***"),
    "hangs": ("/hang", {"seconds": 0.3}, "timed-out", "after 0.3 s"),
    "floods": ("/flood?application/json", {}, "too-much", "8 MB"),
    "floods events": ("/flood?text/event-stream", {}, "too-much", "8 MB"),
    "SSE floods": ("/flood?text/event-stream", {"transport": "sse"}, "too-much", "8 MB"),
    "inflates": ("/bomb", {}, "too-much", "8 MB"),
    "GET": ("/page", GET, "passed", "HTTP 200"),
    "GET, endless": ("/flood?text/plain", GET, "passed", "HTTP 200"),
    "GET, moved": ("/redirect?/page", GET, "passed", "HTTP 200"),
    "GET, in circles": ("/redirect", GET, "unreachable", "redirects"),
    "GET 404": ("/status?404", GET, "unreachable", "HTTP 404"),
    "GET, no key": ("/private", GET, "skipped", "HTTP 401"),
    "GET, wrong key": ("/private", {**GET, "key": "stale"}, "credential-refused", "HTTP 401"),
    "GET hangs": ("/hang", {**GET, "seconds": 0.3}, "timed-out", "after 0.3 s"),
}


@pytest.fixture(scope="module")
def findings():
    with serving() as peer:
        return run_named(
            {name: at(peer.url + path, **fields) for name, (path, fields, _, _) in CASES.items()}
        )


@pytest.mark.parametrize("name", CASES)
def test_a_finding_says_what_happened_and_what_to_do(findings, name):
    path, _, verdict, words = CASES[name]
    finding = findings[name]
    assert (finding.cause or finding.outcome) == verdict, finding
    assert words in finding.detail
    assert bool(finding.fix) == (verdict != "passed")
    assert not any(part in finding.detail for part in [path, *SECRET.split("-")])


def test_a_closed_port_or_a_bad_url_is_unreachable():
    with socket.socket() as unused, serving() as peer:
        unused.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{unused.getsockname()[1]}"
        closed = f"http://me:pw@{host}/path?query"
        urls = [peer.url.replace("http", "https"), "", "http://[", "ftp://127.0.0.1/path"]
        found = run_probes([at(closed), at(closed, "sse"), at(closed, **GET), *map(at, urls)])
    assert {finding.cause for finding in found} == {"unreachable"}
    assert {f.detail for f in found[:3]} == {f"could not reach {host}: Connection refused"}
    assert "TLS" in found[3].detail


def test_a_credential_stays_with_its_origin():
    with serving() as peer, serving() as other:
        moved = f"{peer.url}/redirect?{other.url}"
        found = run_probes(
            [
                at(f"{moved}/mcp", key=SECRET),
                at(f"{peer.url}/sse?{other.url}/messages", key=SECRET, seconds=2),
                at(f"{moved}/page", key=SECRET, **GET),
            ]
        )
    assert [finding.cause for finding in found] == ["not-mcp", "not-mcp", None]
    assert [path for path, _ in other.requests] == ["/page"]
    assert SECRET not in str(other.requests)


def test_a_proxy_does_not_capture_loopback(monkeypatch):
    with serving() as peer, serving() as proxy:
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, proxy.url)
        monkeypatch.setenv("no_proxy", "")
        by_name = peer.url.replace("127.0.0.1", "localhost")
        found = run_probes([at(f"{peer.url}/sse"), at(f"{by_name}/page", **GET)])
    assert [finding.outcome for finding in found] == ["passed", "passed"]
    assert proxy.requests == []


def test_nothing_is_logged_or_printed(caplog, capfd):
    caplog.set_level(logging.DEBUG)
    with serving() as peer:
        run_probes([at(peer.url + path) for path in ("/mcp", "/sse", "/garbage", "/page")])
    assert caplog.messages == []
    assert capfd.readouterr() == ("", "")


def test_a_server_made_with_the_mcp_package_passes_in_either_era():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        argv = [sys.executable, SERVERS / "sdk_server.py", str(listener.fileno())]
        with subprocess.Popen(argv, pass_fds=[listener.fileno()]) as server:
            try:
                found = run_probes([at(url), at(f"{url}?modern")])
            finally:
                server.kill()
    assert [finding.detail for finding in found] == ["1 tool", "1 tool"]
    assert [f.tools[0].name for f in found] == ["speaks-2025-11-25", "speaks-2026-07-28"]
