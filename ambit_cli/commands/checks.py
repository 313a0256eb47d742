"""The commands that check what really works, and that show the record of past checks."""

import json
import os
from functools import partial
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

import ambit_core
from ambit_cli.app import App, fail_if, pass_app
from ambit_cli.options import (
    complete_id,
    demo_option,
    draft_option,
    for_any_host,
    json_option,
    timeout_option,
    view_options,
)
from ambit_cli.terminal import check_progress, confirm, has_terminal
from ambit_cli.text import checks as text
from ambit_cli.text.findings import render_diagnosis, render_left
from ambit_cli.text.style import escape_controls

if TYPE_CHECKING:
    from ambit_core import results

_ids_argument = click.argument(
    "ids",
    metavar="[ID]...",
    nargs=-1,
    shell_complete=complete_id,
    help="Name the servers or capabilities to check. The default is all of them.",
)
_remote_option = click.option(
    "--remote", is_flag=True, help="Contact remote servers and services too."
)


@click.command()
@_ids_argument
@click.option(
    "--failing", is_flag=True, help="Check only what failed its last check, even if edited since."
)
@_remote_option
@timeout_option
@click.option(
    "--trust",
    metavar="DIGEST",
    # Click would take an empty variable for an unset one, and CI would pass with nothing checked.
    default=lambda: os.environ.get("AMBIT_TRUST"),
    help="Check the repository's own servers alone, if they match this digest from `ambit trust`. "
    "It is meant for CI, and records nothing. The default is AMBIT_TRUST.",
)
@click.option(
    "--notify",
    metavar="URL",
    help="Post what newly broke or recovered to this ntfy topic or webhook.",
)
@click.option(
    "--accept",
    is_flag=True,
    help="After the checks, show each tool description that has changed, and ask you on the "
    "terminal to accept it.",
)
@click.option("--history", is_flag=True, help="Show past checks, and run none.")
@click.option(
    "--exit-code", is_flag=True, help="Exit 1 unless a check ran and all that ran passed."
)
@view_options
@pass_app
def verify(
    app: App, /, ids: tuple[str, ...], accept: bool, history: bool, exit_code: bool, **options: Any
) -> None:
    """Start servers and run checks, to prove what works.

    A server that has a harmless call, such as SELECT 1, is proven only by that call. A remote
    server or service is contacted only if you name the server, or with --remote. Servers and checks
    that a project declares run only after `ambit trust`.
    """
    if history:
        source_of = click.get_current_context().get_parameter_source
        if accept or exit_code or ParameterSource.COMMANDLINE in map(source_of, options):
            raise click.UsageError("--history runs no check, so it takes no option about them.")
        app.show(app.ambit.check_history(*ids, runtime=app.runtime), text.render_check_history)
        return
    if accept and options["trust"] is not None:
        raise click.UsageError("A check by digest records nothing, so it has nothing to accept.")
    with check_progress() as progress:
        report = app.ambit.verify(*ids, runtime=app.runtime, progress=progress, **options)
    app.show(report, partial(text.render_verification, only_failing=options["failing"]))
    if accept:
        _accept_descriptions(app, ids)
    fail_if(exit_code and not report.ok)


def _accept_descriptions(app: App, ids: tuple[str, ...]) -> None:
    changes = app.ambit.changed_descriptions(*ids, runtime=app.runtime)
    if changes:
        confirm(text.changed_descriptions_text(escape_controls(changes)), "Accept these?")
        app.ambit.accept_descriptions(changes)
    click.echo("Accepted." if changes else "No changed description waits for you.", err=True)


@click.command()
@click.option(
    "--project",
    is_flag=True,
    help="Judge the repository's own files alone, with no home and no store, as CI should.",
)
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "sarif"]),
    default="text",
    help="Print text, or a SARIF 2.1.0 log for code scanning.",
)
@click.option(
    "--ignore",
    metavar="KIND",
    multiple=True,
    help="Leave out one kind of finding, such as unpinned. You can repeat this option.",
)
@click.option("--exit-code", is_flag=True, help="Exit 1 if there is an error or a warning.")
@click.option(
    "--fix",
    is_flag=True,
    help="Draft every repair that has one right answer, and ask you on the terminal to make them.",
)
@draft_option
@timeout_option
@view_options
@pass_app
def doctor(
    app: App,
    /,
    project: bool,
    output_format: str,
    ignore: tuple[str, ...],
    exit_code: bool,
    fix: bool,
    **options: Any,
) -> None:
    """List what is wrong with the setup, and how to fix it.

    It starts no server and runs no check. After the repairs of --fix, it checks each repaired
    server that worked before or that did not start.
    """
    if project and app.demo:
        raise click.UsageError("Give --project or --demo, not both.")
    if output_format == "sarif" and app.json:
        raise click.UsageError("Give --format sarif or --json, not both.")
    if output_format == "sarif" and fix:
        raise click.UsageError("Give --format sarif or --fix, not both.")
    if not fix and any(options.values()):
        raise click.UsageError("--draft and --timeout go with --fix.")
    diagnose = ambit_core.diagnose_project if project else app.ambit.doctor
    if fix:
        _repair(app, app.ambit.fix(project=project, ignore=ignore, runtime=app.runtime), **options)
        fail_if(exit_code and not diagnose(ignore=ignore, runtime=app.runtime).ok)
        return
    report = diagnose(ignore=ignore, runtime=app.runtime)
    if output_format == "sarif":
        from ambit_cli.text.sarif import sarif_log

        click.echo(json.dumps(sarif_log(report), indent=2))
    else:
        app.show(report, partial(render_diagnosis, options=_options_of(project, ignore)))
    fail_if(exit_code and not report.ok)


def _options_of(project: bool, ignore: tuple[str, ...]) -> list[str]:
    return [*(["--project"] if project else []), *(f"--ignore={kind}" for kind in ignore)]


def _repair(app: App, repairs: "results.Repairs", draft_only: bool, timeout: float | None) -> None:
    from ambit_cli.commands.proposals import carry_out
    from ambit_cli.text.proposals import render_repairs

    if repairs.proposal is None or draft_only or not has_terminal():
        app.show(repairs, render_repairs)
        return
    carry_out(app, repairs.proposal, timeout=timeout)
    if repairs.findings and not app.json:
        app.show(repairs.findings, render_left)


@click.command()
@_ids_argument
@click.option("--refresh", is_flag=True, help="Check again even what passed within the hour.")
@_remote_option
@timeout_option
@view_options
@pass_app
def weigh(app: App, /, ids: tuple[str, ...], **options: Any) -> None:
    """Show what your setup adds to every conversation.

    It weighs what each runtime sends of its servers, instruction files, skills and subagents.
    It starts servers as `ambit verify` does, and the results count as checks.
    """
    with check_progress() as progress:
        report = app.ambit.weigh(*ids, runtime=app.runtime, progress=progress, **options)
    app.show(report, text.render_weights)


@click.command()
@click.option("--revoke", is_flag=True, help="Withdraw all trust from this project.")
@json_option
@pass_app
def trust(app: App, revoke: bool) -> None:
    """Let Ambit run what this project's own files declare.

    It shows each command and URL, and asks you on the terminal. Your trust in a command or URL
    lapses when that changes. It then prints a digest, by which CI can verify the same servers.
    """
    state = app.ambit.distrust() if revoke else app.ambit.trust_request()
    if not revoke and not all(item.trusted for item in state.items):
        confirm(text.trust_request_text(escape_controls(state)), "Trust these?")
        state = app.ambit.trust(state)
    app.show(state, text.render_trust)


@click.command()
@click.argument(
    "period",
    metavar="[since WHEN [UNTIL]]",
    nargs=-1,
    help="Limit the period. A time is a span ago (12h, 7d, 2w), today, yesterday, or a date such "
    "as 2026-03-01.",
)
@json_option
@demo_option
@for_any_host
@pass_app
def history(app: App, period: tuple[str, ...]) -> None:
    """Show which capabilities were gained, lost and broken."""
    times = [word for word in period if word not in ("since", "until")]
    if len(times) > 2 or (period and not times) or period[:1] == ("until",):
        raise click.UsageError("Write the period like: since 7d, or: since 2026-03-01 yesterday")
    app.show(app.answers.history(*times), text.render_history)


@click.command()
@json_option
@demo_option
@for_any_host
@pass_app
def incidents(app: App) -> None:
    """List each outage, from a failed check to the next pass."""
    app.show(app.answers.incidents(), text.render_incidents)
