"""The entry points of the `ambit` and `aegis` programs. This module is on the hook path."""

import gc
import sys

_HOOKS = {
    "gate": "ambit_gate.hook",
    "ledger": "ambit_gate.ledger",
    "statusline": "ambit_gate.statusline",
}
_SUBCOMMANDS_AND_HELP = (
    ["explain"],
    ["log"],
    ["observed"],
    ["settings"],
    ["status"],
    ["--help"],
    ["-h"],
)


def main() -> None:
    """Run `ambit`, handing a runtime's hook call straight to the hook's own module."""
    # A hook runs on every tool call, so it must not wait for click to load. Nor may it exit 2
    # for a bad option, as click would, because runtimes take that exit code as a denial.
    command, *arguments = sys.argv[1:] or [""]
    if command == "gate" and arguments[:1] == ["proxy"]:
        # If its options are wrong, this returns, and click says why.
        __import__("ambit_gate.proxy", fromlist=["main"]).main(arguments[1:])
    elif command in _HOOKS and arguments[:1] not in _SUBCOMMANDS_AND_HELP and not _at_a_terminal():
        gc.disable()
        __import__(_HOOKS[command], fromlist=["main"]).main(arguments)

    _run("ambit_cli.root", "cli", "ambit")


def aegis() -> None:
    """Run `aegis`, which is the same as `ambit context`."""
    _run("ambit_cli.commands.guidelines.root", "context", "aegis")


def _run(module: str, group: str, program: str) -> None:
    # Imports make hundreds of thousands of objects and no garbage; collecting only slows them.
    gc.set_threshold(200_000)
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="replace")
    try:
        getattr(__import__(module, fromlist=[group]), group)(prog_name=program)
    finally:
        gc.freeze()  # This stops Python from scanning every object for garbage as it exits.


def _at_a_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()
