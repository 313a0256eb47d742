"""Install each recipe's package, and then start it with no network. `nox -s recipes` runs this."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

import pytest

from ambit_core.runtimes.editing.recipes import all_recipes
from tests.recipes.record import fingerprint, last_runs, record
from tests.support import configure, write

ROOT = Path(__file__).parents[2]
DOWNLOADS = ROOT / ".nox/recipes"
RECIPES = all_recipes()
PATH = os.environ["PATH"]  # The `ask` fixture empties it.

OWN_HOST = "service.test"
CREDENTIAL = "0123456789abcdef" * 2
ANSWERS = {"url": f"https://{OWN_HOST}", "project": "a" * 20, "channel": "C08K2M7QX4Z"}
# Some servers look at the form of a key before they send it.
PREFIXES = {"SLACK_BOT_TOKEN": "xoxb-", "STRIPE_SECRET_KEY": "rk_test_", "DOPPLER_TOKEN": "dp.pt."}

# For each recipe with a credential: its service's host, and a call that uses the credential. There
# is none if the catalogue has one, or if the server uses the credential as it starts.
SERVICES = {
    "argocd": (OWN_HOST, "get_application", {"applicationName": "shop"}),
    "coderabbit": (
        "api.github.com",
        "get_coderabbit_reviews",
        {"owner": "o", "repo": "r", "pullNumber": 1},
    ),
    "consult-llm": ("api.openai.com", "consult_llm", {"prompt": "Hello"}),
    "coolify": (OWN_HOST, "list_servers", {}),
    "doppler": ("api.doppler.com", "projects_list", {}),
    "figma": ("api.figma.com", "get_figma_data", {"fileKey": "abc"}),
    "google-analytics": ("", "get_account_summaries", {}),
    "grafana": (OWN_HOST, None, {}),
    "kubernetes": (OWN_HOST, "namespaces_list", {}),
    "n8n": (OWN_HOST, None, {}),
    "netlify": (
        "api.netlify.com",
        "netlify-user-services-reader",
        {"selectSchema": {"operation": "get-user", "params": {}}},
    ),
    "pagerduty": ("api.pagerduty.com", "get_user_data", {}),
    "resend": ("api.resend.com", None, {}),
    "sentry": ("sentry.io", None, {}),
    "slack": ("slack.com", None, {}),
    "stripe": ("mcp.stripe.com", None, {}),
    "supabase": ("api.supabase.com supabase.com", None, {}),
}
# These start, and stop before they send a credential. Each has how far it gets, and its own words.
STOPS_EARLIER = {
    "auth0": ("asks for a sign-in", "No valid authorization token found"),
    # It speaks gRPC, which the stand-in does not.
    "google-analytics": ("tries to connect", "errors resolving analyticsadmin.googleapis.com"),
    "n8n": ("refuses a local address", "Localhost access is blocked"),
}


def test_each_recipe_is_as_it_was_when_it_last_passed():
    passed = {name: run["launch"] for name, run in last_runs().items()}
    changed = [name for name, recipe in RECIPES.items() if passed.get(name) != fingerprint(recipe)]
    assert not changed, f"Run: nox -s recipes -- {' '.join(changed)}"


def pytest_generate_tests(metafunc):
    if "recipe" in metafunc.fixturenames:
        names = os.environ.get("RECIPES", "").split() or list(RECIPES)
        metafunc.parametrize("recipe", [RECIPES[name] for name in names], ids=names)


@pytest.mark.e2e
def test_a_recipe_starts(recipe, home, project, ask):
    answers = {**ANSWERS, "path": str(project)}
    server = recipe.server({name: answers[name] for name in recipe.asks})
    if server.url:
        entry = {"type": "http", "url": server.url, "headers": dict(server.headers)}
        configure(home, **{recipe.name: entry})
        [read] = ask("setup")["servers"]
        assert (read["id"], read["provides"]) == (f"mcp:{recipe.name}", list(recipe.provides))
        assert server.url.startswith("https://")
        record(recipe, "not started")
        pytest.skip(f"{recipe.name} is hosted, so it was not started")

    entry = {"command": server.command, "args": server.args, "env": dict(server.env)}
    configure(home, **{recipe.name: entry})
    variables = re.findall(r"\$\{(\w+)\}", json.dumps(entry))
    env = {name: PREFIXES.get(name, "") + CREDENTIAL for name in variables}
    env |= install(server)
    env |= PREPARATIONS.get(recipe.name, lambda *_: {})(home, project, env)
    host, tool, arguments = SERVICES.get(recipe.name, ("", None, {}))
    if tool:
        write(home / ".config/ambit/ambit.toml", declared_check(recipe.name, tool, arguments))

    result = verify_offline(recipe.name, host, env)

    said = "\n".join([result["detail"], *result["last_lines"]])
    if recipe.name in STOPS_EARLIER:
        reached, words = STOPS_EARLIER[recipe.name]
        assert words in said
        record(recipe, reached)
    elif host:
        assert any(CREDENTIAL in request for request in result["requests"]), said
        assert result["outcome"] == "failed", said
        record(recipe, "refused credential")
    else:
        assert (result["outcome"], result["proves"]) == ("passed", True), said
        record(recipe, result["depth"])


def install(server):
    """Download a server's packages without running them. Return the variables that find them."""
    env = {
        "PATH": PATH,
        "npm_config_cache": str(DOWNLOADS / "npm"),
        "UV_CACHE_DIR": str(DOWNLOADS / "uv"),
        "UV_PYTHON_DOWNLOADS": "never",
    }
    if server.command == "npx":
        quietly = ("--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier")
        argv = ["npm", "exec", *quietly, "--yes", f"--package={server.args[1]}", "--call=true"]
    else:
        at = next(i for i, word in enumerate(server.args) if i % 2 == 0 and word[0] != "-")
        argv = ["uvx", "--quiet", *server.args[:at], "--from", server.args[at], "python", "-V"]
    subprocess.run(argv, env=os.environ | env, stdin=subprocess.DEVNULL, check=True)
    return env


def verify_offline(name, host, variables):
    env = {key: os.environ[key] for key in ("HOME", "AMBIT_SYSTEM_ROOT")}
    env |= {"PYTHONPATH": str(ROOT), "UV_OFFLINE": "1", "npm_config_offline": "true", **variables}
    unshare = ["unshare", "-nm" if os.geteuid() == 0 else "-rnm"]
    argv = [*unshare, sys.executable, "-m", "tests.recipes.offline", name, *host.split()]
    return json.loads(subprocess.run(argv, env=env, stdout=subprocess.PIPE, check=True).stdout)


def declared_check(name, tool, arguments):
    def inline(value):
        if not isinstance(value, dict):
            return json.dumps(value)
        return "{" + ", ".join(f"{key} = {inline(each)}" for key, each in value.items()) + "}"

    return f'checks."mcp:{name}" = {inline({"tool": tool, "arguments": arguments})}'


def a_repository(home, project, env):
    subprocess.run(["git", "init", "--quiet", project], env=os.environ | env, check=True)
    return {}


def a_backlog(home, project, env):
    write(project / "backlog/config.yml", 'project_name: "Shop"\n')
    return {}


def a_kubeconfig(home, project, env):
    cluster = {"server": ANSWERS["url"], "insecure-skip-tls-verify": True}
    config = {
        "current-context": "test",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": CREDENTIAL}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
    }
    write(home / ".kube/config", config)
    return {}


def a_google_sign_in(home, project, env):
    client = {"client_id": "test", "client_secret": "test"}
    saved = {"type": "authorized_user", "refresh_token": CREDENTIAL, **client}
    return {"GOOGLE_APPLICATION_CREDENTIALS": str(write(home / "google.json", saved))}


def a_browser(home, project, env):
    chromium = shutil.which("chromium", path=PATH)
    assert chromium, "This recipe needs Chromium on PATH."
    flags = "--headless --no-sandbox" if os.geteuid() == 0 else "--headless"
    script = f'#!/bin/sh\nexec {chromium} {flags} "$@"\n'
    write(home / "opt/google/chrome/chrome", script).chmod(0o755)
    return {}


def an_embedding_model(home, project, env):
    """Download the model that the server would otherwise fetch on its first start."""
    folder = DOWNLOADS / "models/fast-all-MiniLM-L6-v2"
    files = ("config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json")
    for name in (*files, "onnx/model.onnx"):
        if not (path := folder / Path(name).name).exists():
            url = f"https://huggingface.co/Xenova/all-MiniLM-L6-v2/resolve/main/{name}"
            with urlopen(url, timeout=120) as response:
                write(path, response.read())
    return {"FASTEMBED_CACHE_PATH": str(folder.parent)}


PREPARATIONS = {
    "git": a_repository,
    "backlog-md": a_backlog,
    "kubernetes": a_kubeconfig,
    "google-analytics": a_google_sign_in,
    "playwright": a_browser,
    "chrome-devtools": a_browser,
    "qdrant": an_embedding_model,
}
