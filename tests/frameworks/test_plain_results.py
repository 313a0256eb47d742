"""`to_dict` gives values that json, FastAPI and pandas take as they are."""

import json

import pytest

from ambit_core import Ambit, to_dict
from ambit_gate import Gate

pytestmark = pytest.mark.e2e


@pytest.fixture
def answers():
    with Ambit.demo(lived_in=True) as ambit, Gate() as gate:
        yield {
            "status": ambit.status(),
            "setup": ambit.setup(),
            "impact": ambit.impact("mcp:playwright"),
            "usage": ambit.ledger.usage(),
            "audit": ambit.audit(),
            "decision": gate.challenge("wire", {"amount": 5}, actor="tenant"),
            "pending": gate.pending(),
        }


def test_json_and_fastapi_give_back_what_they_were_given(answers):
    from fastapi import FastAPI
    from fastapi.testclient import TestClient

    app = FastAPI()
    app.get("/{name}")(lambda name: to_dict(answers[name]))
    with TestClient(app) as client:
        for name, answer in answers.items():
            plain = to_dict(answer)
            assert json.loads(json.dumps(plain, allow_nan=False)) == plain
            assert client.get(f"/{name}").json() == plain
    assert to_dict(answers["decision"])["verdict"] == "ask"


def test_pandas_makes_a_row_of_each_record(answers):
    import pandas

    servers, records = answers["setup"].servers, answers["audit"].records
    assert list(pandas.DataFrame(to_dict(servers))["id"]) == [each.id for each in servers]
    trail = pandas.json_normalize(to_dict(answers["audit"]), "records")
    assert list(pandas.to_datetime(trail["at"], format="ISO8601")) == [each.at for each in records]
    assert list(pandas.DataFrame(to_dict(answers["pending"]))["actor"]) == ["tenant"]
