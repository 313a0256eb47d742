"""The commands that add, remove, copy and switch servers."""

from __future__ import annotations

import re
import shlex
import sys
from collections.abc import Sequence
from typing import Any

import click

from ambit_cli.app import App, pass_app
from ambit_cli.commands.proposals import carry_out
from ambit_cli.options import (
    complete_id,
    demo_option,
    draft_option,
    json_option,
    runtimes_option,
    source_option,
    timeout_option,
)
from ambit_cli.text.proposals import render_proposal

_SERVER_COMMAND = "ambit.server_command"


def _parse_values(
    _ctx: click.Context, _param: click.Parameter, pairs: Sequence[str]
) -> dict[str, str]:
    if any("=" not in pair for pair in pairs):
        raise click.BadParameter("write it as NAME=VALUE")
    return dict(pair.split("=", 1) for pair in pairs)


def _parse_variables(
    ctx: click.Context, param: click.Parameter, pairs: Sequence[str]
) -> dict[str, str]:
    passed_on = [f"{p}=${{{p}}}" if re.fullmatch(r"[A-Z_][A-Z0-9_]*", p) else p for p in pairs]
    return _parse_values(ctx, param, passed_on)


def _parse_headers(
    _ctx: click.Context, _param: click.Parameter, lines: Sequence[str]
) -> dict[str, str]:
    pairs = [re.split("[:=]", line, maxsplit=1) for line in lines]
    if not all(len(pair) == 2 for pair in pairs):
        raise click.BadParameter('write it as "Name: value"')
    return {name.strip(): value.strip() for name, value in pairs}


def _prompt_for_value(_name: str, question: str) -> str:
    return str(click.prompt(question, prompt_suffix=" ", err=True))


def _can_prompt() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


_server_argument = click.argument(
    "server", shell_complete=complete_id, help="Give the server's name or id."
)
_recipe_option = click.option(
    "--option", metavar="NAME", help="Choose another server for a capability, by name or number."
)
_values_option = click.option(
    "--set",
    "values",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_parse_values,
    help="Give a value that a known server needs. You can repeat this option.",
)


class _TakesServerCommand(click.Command):
    """A command that keeps the words after `--` apart from its own arguments."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta[_SERVER_COMMAND] = args[end + 1 :]
        try:
            return super().parse_args(ctx, args[:end])
        except click.NoSuchOption as error:
            advice = "A server's own command goes after `--`."
            raise click.UsageError(f"{error.format_message()} {advice}", ctx) from None


@click.command(cls=_TakesServerCommand)
@click.argument(
    "words",
    metavar="WHAT [-- COMMAND...]",
    nargs=-1,
    shell_complete=complete_id,
    help="Give a capability, a server's name, or a new name and then a URL or a command.",
)
@runtimes_option("--to", help="Add it to this runtime, and not to every one that lacks it.")
@source_option(help="Copy it from this runtime.")
@click.option("--name", help="Give the server this name.")
@click.option(
    "-e",
    "--env",
    metavar="NAME[=VALUE]",
    multiple=True,
    callback=_parse_variables,
    help="Start it with this variable. NAME alone passes yours on. You can repeat this option.",
)
@click.option(
    "-H",
    "--header",
    "headers",
    metavar="'NAME: VALUE'",
    multiple=True,
    callback=_parse_headers,
    help="Send this header to its URL. You can repeat this option.",
)
@click.option(
    "-t",
    "--transport",
    type=click.Choice(["stdio", "http", "sse"]),
    help="Say how it is reached, if its URL does not show that.",
)
@_recipe_option
@_values_option
@timeout_option
@draft_option
@json_option
@demo_option
@pass_app
def add(
    app: App, /, words: tuple[str, ...], timeout: float | None, draft_only: bool, **options: Any
) -> None:
    """Add a server to your agents, and check that it works.

    \b
      ambit add docs-lookup                 a capability, or a sentence for one
      ambit add playwright --to codex       a known server, or one that another agent has
      ambit add notes -- npx -y notes-mcp   a command
      ambit add wiki https://wiki.example/mcp

    It shows the change and asks once. Without a terminal it only drafts. A secret that you give
    is not stored: the entry refers to a variable instead.
    """
    if options["transport"] == "stdio":
        options["transport"] = None
    is_plain = len(words) == 1 or not any(" " in word for word in words)
    draft = app.ambit.add(
        " ".join(words) if is_plain else shlex.join(words),
        command=click.get_current_context().meta[_SERVER_COMMAND],
        ask=_prompt_for_value if _can_prompt() and not draft_only else None,
        **options,
    )
    carry_out(app, draft, timeout=timeout, draft_only=draft_only)


@click.command()
@_server_argument
@runtimes_option("--from", "runtime", help="Remove it only from this runtime.")
@draft_option
@json_option
@demo_option
@pass_app
def remove(app: App, server: str, runtime: tuple[str, ...], draft_only: bool) -> None:
    """Remove a server from your agents.

    It shows what you would lose and asks once. Without a terminal it only drafts.
    """
    carry_out(app, app.ambit.remove(server, runtime=runtime), draft_only=draft_only)


@click.command()
@_server_argument
@click.option("--on/--off", default=None, required=True, help="Choose which way to switch it.")
@runtimes_option("--to", "--runtime", "to", help="Switch it only in this runtime.")
@click.option(
    "--tool",
    "tools",
    metavar="NAME",
    multiple=True,
    help="Switch only this tool of the server. You can repeat this option.",
)
@json_option
@demo_option
@pass_app
def toggle(app: App, server: str, on: bool, to: tuple[str, ...], tools: tuple[str, ...]) -> None:
    """Draft switching a server, or some of its tools, on or off."""
    app.show(app.ambit.toggle(server, on=on, runtime=to, tools=tools), render_proposal)


@click.command()
@click.argument(
    "words",
    metavar="CAPABILITY...",
    nargs=-1,
    required=True,
    shell_complete=complete_id,
    help="Name a capability, or describe it in your own words.",
)
@runtimes_option("--to", help="Change this runtime.")
@_recipe_option
@_values_option
@json_option
@demo_option
@pass_app
def propose(app: App, /, words: tuple[str, ...], **options: Any) -> None:
    """Draft the config change that reaches a capability.

    `ambit add` drafts, applies and checks it in one step.
    """
    ask = _prompt_for_value if _can_prompt() else None
    app.show(app.ambit.propose(" ".join(words), ask=ask, **options), render_proposal)


@click.command()
@_server_argument
@source_option(required=True, help="Copy it from this runtime.")
@runtimes_option("--to", required=True, help="Copy it to this runtime.")
@json_option
@demo_option
@pass_app
def port(app: App, server: str, source: str, to: tuple[str, ...]) -> None:
    """Draft a copy of a server for other runtimes.

    `ambit add` drafts, applies and checks it in one step.
    """
    app.show(app.ambit.port(server, source=source, to=to), render_proposal)
