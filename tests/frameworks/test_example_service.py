"""The example service of docs/embedding.md, as two real replicas on a real PostgreSQL."""

import os
import signal
import socket
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import httpx2
import psycopg
import pytest

from tests.postgresql import running_server
from tests.support import ROOT, write

pytestmark = pytest.mark.e2e

EXAMPLES = ROOT / "docs/examples"
KEY = bytes(range(32)).hex()
USERS = [f"user-{number:02}" for number in range(40)]
REVIEWER = "reviewer"


@pytest.fixture
def database(monkeypatch):
    with running_server() as server:
        url = server.new_database().replace("+psycopg", "")
        monkeypatch.setenv("DATABASE_URL", url)
        monkeypatch.setenv("GATE_KEY", KEY)
        monkeypatch.setenv("REVIEWERS", f"{REVIEWER},{USERS[0]}")
        monkeypatch.delenv("MODEL", raising=False)
        subprocess.run([sys.executable, EXAMPLES / "service.py"], check=True)
        yield url


@contextmanager
def replica():
    """Yield a client of a new replica, which is ended with SIGKILL."""
    with socket.create_server(("127.0.0.1", 0), backlog=256) as listener:
        serve = ["-m", "uvicorn", "service:app", "--app-dir", EXAMPLES, "--log-level=warning"]
        argv = [sys.executable, *serve, f"--fd={listener.fileno()}"]
        process = subprocess.Popen(argv, pass_fds=[listener.fileno()])
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
    try:
        with httpx2.Client(base_url=address, timeout=120, trust_env=False) as client:
            yield client
    finally:
        os.kill(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def two_replicas():
    """Yield a function that sends one user's request to replica 0 or 1."""
    with ExitStack() as stack:
        clients = [stack.enter_context(replica()) for _ in range(2)]

        def send(number, user, path, **body):
            method = "GET" if path == "/proposals" else "POST"
            headers = {"X-User": user, "Connection": "close"}
            return clients[number % 2].request(method, path, headers=headers, json=body or None)

        yield send


def at_once(function, items):
    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(function, range(len(items)), items))


def paid(database):
    with psycopg.connect(database) as connection:
        return Counter(connection.execute("SELECT payer, account, amount FROM payments"))


def test_exactly_the_approved_calls_run_each_for_its_user_within_one_budget(database, run, project):
    # All ask for the very same call. The budget of 600 has room for twenty of them.
    first, rejected, ignored, late = USERS[:15], USERS[15:21], USERS[21:27], USERS[27:]

    def start(number, user):
        return send(number, user, "/runs", message="pay 30 to landlord").raise_for_status().json()

    def decide(number, user, by=REVIEWER):
        answer = {"approve": user not in rejected, "shown": proposals[user]["hash"]}
        return send(number + 1, by, f"/proposals/{proposals[user]['id']}", **answer).status_code

    def resume(number, user):
        response = send(number, user, f"/runs/{runs[user]['run']}/resume")
        assert response.status_code in (200, 409), response.text
        return response.json().get("reply", "")

    def on_both_replicas(users):
        return [user for user in users for _ in range(2)]

    with two_replicas() as send:
        runs = dict(zip(USERS, at_once(start, USERS), strict=True))
    assert paid(database) == {}

    with two_replicas() as send:
        proposals = {each["actor"]: each for each in send(0, REVIEWER, "/proposals").json()}
        assert {user: [each["id"]] for user, each in proposals.items()} == {
            user: each["waiting"] for user, each in runs.items()
        }
        assert [decide(0, USERS[0], by=user) for user in USERS[:2]] == [409, 403]
        assert set(at_once(decide, first + rejected)) == {204}
        # These go first, while the approvals of the same call for other users are unspent.
        assert all("did not run" in reply for reply in at_once(resume, rejected + ignored))
        assert send(0, late[0], f"/runs/{runs[first[0]]['run']}/resume").status_code == 409
        at_once(resume, on_both_replicas(first))
        assert paid(database) == {(user, "landlord", 30): 1 for user in first}
        assert set(at_once(decide, late)) == {204}

    with two_replicas() as send:
        replies = dict(zip(late, at_once(resume, late), strict=True))
        lucky = [user for user in late if replies[user] == "Paid."]
        assert all("over the budget" in replies[user] for user in late if user not in lucky)
        assert len(lucky) == 5
        assert paid(database) == {(user, "landlord", 30): 1 for user in first + lucky}
        assert "over the budget" in send(1, USERS[0], "/runs", message="pay 1 to shop").text

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AMBIT_DB", database)
        verified = run("audit", "--verify", "--gate-key", str(write(project / "key", KEY)))
        assert "The trail is whole" in verified.output
        assert run("audit", "let through once").output.startswith("20 records")
