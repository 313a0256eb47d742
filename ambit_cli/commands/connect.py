"""The commands that register Ambit in runtimes, and the commands that those runtimes then run."""

import os

import click

from ambit_cli.app import App, fail_if, pass_app
from ambit_cli.options import RuntimeId, demo_option, json_option, runtime_option, view_options
from ambit_cli.text import connect as text

_runtime_argument = click.argument(
    "agent",
    metavar="[RUNTIME]",
    type=RuntimeId(),
    required=False,
    help="Change only this runtime. The default is every runtime that is found.",
)
_dry_run_option = click.option(
    "--dry-run", is_flag=True, help="Show the change, and write nothing."
)


@click.command()
@_runtime_argument
@click.option("--gate", is_flag=True, help="Add the hook or proxy that judges each tool call.")
@click.option("--context", is_flag=True, help="Add the hooks that deliver guidelines and rules.")
@click.option("--ledger", is_flag=True, help="Add the hooks that record how calls end.")
@click.option("--statusline", is_flag=True, help="Add the status line, unless there is one.")
@_dry_run_option
@json_option
@pass_app
def connect(app: App, /, agent: str | None, **options: bool) -> None:
    """Register Ambit's MCP server and hooks in your runtimes."""
    report = app.ambit.connect(agent, **options)
    app.show(report, text.render_connected)
    fail_if(report.failed)


@click.command()
@_runtime_argument
@_dry_run_option
@json_option
@pass_app
def disconnect(app: App, agent: str | None, dry_run: bool) -> None:
    """Remove what connect added, and keep every other edit."""
    report = app.ambit.disconnect(agent, dry_run=dry_run)
    app.show(report, text.render_disconnected)
    fail_if(report.failed)


@click.command("init-rules")
@click.argument(
    "file",
    type=click.Path(dir_okay=False),
    required=False,
    help="Write the instruction into this file.",
)
@_dry_run_option
@json_option
@pass_app
def init_rules(app: App, file: str | None, dry_run: bool) -> None:
    """Tell this project's agents to ask Ambit first.

    Without FILE, the instruction goes into the project's own instructions for agents, such as
    AGENTS.md.
    """
    app.show(app.ambit.init_rules(file, dry_run=dry_run), text.render_rules_files)


@click.command()
@click.option(
    "--profile",
    type=click.Choice(["full", "agent"]),
    default="full",
    show_default=True,
    help="List every tool, or only the few that an agent needs at work.",
)
@runtime_option
@demo_option
@pass_app
def mcp(app: App, profile: str) -> None:
    """Serve Ambit to an agent, as an MCP server over stdio."""
    from ambit_mcp.server import make_server
    from ambit_mcp.serving import serve

    serve(make_server(app.ambit, profile=profile, runtime=app.runtime))


@click.command()
@view_options
@pass_app
def briefing(app: App) -> None:
    """Print what an agent should know before it starts."""
    report = app.ambit.briefing(runtime=app.runtime)
    app.show(report, lambda report: iter([report.text]), escape=False)


@click.command()
def statusline() -> None:
    """Print one line on what fails, waits and is verified."""
    from ambit_gate.statusline import status_line

    if line := status_line(os.curdir):
        click.echo(line)


@click.command()
@runtime_option
def ledger() -> None:
    """Record how each tool call ends, as a runtime's hook.

    It records the call's name, outcome and time. `ambit connect --ledger` installs it.
    """
    click.echo("A runtime pipes its events to this hook. To set that up: ambit connect --ledger")
