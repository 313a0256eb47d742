"""The record of each recipe's last passing run of `nox -s recipes`."""

import hashlib
import json

from ambit_core.runtimes.editing.recipes import all_recipes
from tests.support import FIXTURES

RECORD = FIXTURES / "recipes/started.json"


def fingerprint(recipe):
    server = recipe.template
    launch = [server.command, server.args, dict(server.env), server.url, dict(server.headers)]
    return hashlib.sha256(json.dumps(launch, sort_keys=True).encode()).hexdigest()[:16]


def last_runs():
    return json.loads(RECORD.read_bytes())


def record(recipe, reached):
    runs = last_runs() | {recipe.name: {"launch": fingerprint(recipe), "reached": reached}}
    rows = (
        f"  {json.dumps(n)}: {json.dumps(runs[n])}" for n in sorted(runs.keys() & all_recipes())
    )
    RECORD.write_text("{\n" + ",\n".join(rows) + "\n}\n")
