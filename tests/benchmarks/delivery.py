"""The hook that delivers guidelines, beside the gate on a shell call."""

import json
import os
from itertools import cycle
from uuid import uuid4

from ambit_core.context import Guidelines
from tests.benchmarks.gate import COMMAND
from tests.benchmarks.harness import BIN, Figure, against, interleaved, scratch_machine
from tests.benchmarks.make_knowledge_base import generate
from tests.support import write

ROUNDS = 61
PACKAGES, FILES_IN_PACKAGE = 500, 400
RULE_TEXT = "# {name}\n\n" + "Keep each function short, and name it for what it returns.\n" * 25


def delivery():
    for documents in (2_000, 20_000):
        with scratch_machine() as box:
            generate(box.project, documents, seed=0, requests=ROUNDS + 1)
            with Guidelines.open(box.project) as guidelines:
                setup = guidelines.setup
                setup.init_confirm(setup.init_detect(skip_template=True).preview_hash)
                guidelines.share.materialize()
            shell, *times = interleaved(ROUNDS, *_contenders(box))
        for tool, seconds in zip(("read", "edit"), times, strict=True):
            title = f"first {tool}, {documents:,} documents, times a shell call"
            yield Figure(title, seconds / shell, "<=", 1.5, against(seconds, shell))
    for layout in ("Cursor rules", "mixed rule files"):
        with scratch_machine() as box:
            lay_out_rules(box.project, is_mixed=layout.startswith("mixed"))
            contenders = _rule_contenders(box)
            shell, *times = interleaved(ROUNDS, _gate(box), *contenders.values())
        for name, seconds in zip(contenders, times, strict=True):
            title = f"{name}, {PACKAGES} {layout} among 200,000 files, times a shell call"
            yield Figure(title, seconds / shell, "<=", 1.5, against(seconds, shell))


def lay_out_rules(project, *, is_mixed, files=FILES_IN_PACKAGE):
    """Give each package one rule. All in `.cursor/rules` is the worst case, as each may apply."""
    (project / ".git").mkdir(exist_ok=True)
    write(project / "AGENTS.md", RULE_TEXT.format(name="All") + "@docs/style.md")
    write(project / "docs/style.md", RULE_TEXT.format(name="Style"))
    for number in range(PACKAGES):
        package = f"packages/p{number}"
        first = write(project / package / "src/m0.ts", "")
        for each in range(1, files):
            os.link(first, first.with_name(f"m{each}.ts"))
        globs = f"{package}/**/*.{{ts,tsx}}" if number % 2 else f"**/p{number}/src/**"
        places = [
            (f".cursor/rules/p{number}.mdc", f"---\nglobs: {globs}\n---\n"),
            (f".github/instructions/p{number}.instructions.md", f"---\napplyTo: '{globs}'\n---\n"),
            (f"{package}/.cursorrules", ""),
        ]
        path, front = places[number % len(places) if is_mixed else 0]
        write(project / path, front + RULE_TEXT.format(name=package))


def _rule_contenders(box):
    def first_call(runtime, tool, key, text):
        packages = cycle(range(PACKAGES))

        def contender():
            package = f"packages/p{next(packages)}"
            arguments = {key: text.format(f"{box.project}/{package}/src/m1.ts")}
            answer = _call(box, ["gate", "context"], tool, arguments, runtime)
            assert f"# {package}" in str(answer)

        return contender

    patch = "*** Begin Patch\n*** Update File: {}\n@@\n+x\n*** End Patch"
    return {
        "first read": first_call("claude-code", "Read", "file_path", "{}"),
        "first edit": first_call("codex", "apply_patch", "command", patch),
        "first shell edit": first_call("claude-code", "Bash", "command", "sed -i s/a/b/ {}"),
    }


def _call(box, words, tool, arguments, runtime="claude-code"):
    """Every call is of a new conversation, so it is given all that applies."""
    payload = {"hook_event_name": "PreToolUse", "session_id": str(uuid4())}
    payload |= {"cwd": str(box.project), "tool_name": tool, "tool_input": arguments}
    argv = [BIN / "ambit", *words, "--runtime", runtime]
    return box.run(*argv, input=json.dumps(payload).encode())


def _gate(box):
    return lambda: _call(box, ["gate"], "Bash", {"command": COMMAND})


def _contenders(box):
    requests = json.loads((box.project / "requests.json").read_bytes())

    def with_guidelines(tool):
        files = (box.project / request["target_files"][0] for request in requests)

        def contender():
            assert _call(box, ["gate", "context"], tool, {"file_path": str(next(files))})

        return contender

    return _gate(box), *map(with_guidelines, ("Read", "Edit"))
