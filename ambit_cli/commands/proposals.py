"""The commands that draft, decide, apply and audit changes."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from ambit_cli.app import App, echo, fail_if, pass_app
from ambit_cli.options import (
    RuntimeId,
    complete_id,
    demo_option,
    for_any_host,
    json_option,
    timeout_option,
)
from ambit_cli.terminal import check_progress, confirm, has_terminal
from ambit_cli.text import proposals as text
from ambit_cli.text.style import escape_controls
from ambit_core import AmbitError

if TYPE_CHECKING:
    from ambit_core import results

_EXEC_EXIT_CODES = {"AMBIT_BLOCKED_UNAUTHORIZED": 2, "AMBIT_EXECUTION_FAILED": 1}

_id_argument = click.argument("proposal_id", metavar="ID", help="Give the id of the proposal.")
_ids_argument = click.argument(
    "ids", metavar="ID...", nargs=-1, required=True, help="Give the id of each proposal."
)
_server_argument = click.argument(
    "server", shell_complete=complete_id, help="Give the server's name or id."
)
_by_option = click.option("--by", help="Record who decided. The default is your login name.")


def _parse_values(
    _ctx: click.Context, _param: click.Parameter, pairs: Sequence[str]
) -> dict[str, str]:
    if any("=" not in pair for pair in pairs):
        raise click.BadParameter("write it as NAME=VALUE")
    return dict(pair.split("=", 1) for pair in pairs)


def _prompt_for_value(_name: str, question: str) -> str:
    return str(click.prompt(question, prompt_suffix=" ", err=True))


def _confirm_approval(proposals: Sequence[results.ProposalView], grants: Sequence[str]) -> None:
    review = text.review_text(escape_controls(tuple(proposals)), escape_controls(tuple(grants)))
    confirm(review, "Approve?")


def carry_out(
    app: App, draft: results.ProposalView, *, timeout: float | None = None, draft_only: bool = False
) -> results.ApplyResult | None:
    """Show a draft and ask once on the terminal, then approve it, apply it and report its checks.

    With no terminal, or with `draft_only`, it prints the draft and returns None. It exits 1 if the
    person says no, or if the change had to be undone.
    """
    if draft_only or app.demo or not has_terminal():
        app.show(draft, text.render_proposal)
        return None
    app.ambit.apply(draft.id, dry_run=True)  # A change that cannot be made is not worth a question.

    def consent(proposals: Sequence[results.ProposalView], _grants: Sequence[str]) -> None:
        try:
            confirm(text.question_text(escape_controls(proposals[0])), "Go ahead?")
        except AmbitError:
            app.ambit.reject(draft.id)
            raise

    app.ambit.approve(draft.id, consent=consent)
    with check_progress() as progress:
        applied = app.ambit.apply(draft.id, timeout=timeout, progress=progress)
    app.show(applied, partial(text.render_applied, with_diff=False, timeout=timeout))
    fail_if(applied.undone)
    return applied


@click.command()
@click.argument(
    "words",
    metavar="CAPABILITY...",
    nargs=-1,
    required=True,
    shell_complete=complete_id,
    help="Name a capability, or describe it in your own words.",
)
@click.option("--to", type=RuntimeId(), help="Choose the runtime to change.")
@click.option(
    "--option", metavar="NAME", help="Choose another server that supplies it, by name or number."
)
@click.option(
    "--set",
    "values",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_parse_values,
    help="Give a value that the server needs. You can repeat this option.",
)
@json_option
@demo_option
@pass_app
def propose(app: App, /, words: tuple[str, ...], **options: Any) -> None:
    """Draft the config change that reaches a capability.

    No config is written until you approve and apply the draft.
    """
    ask = _prompt_for_value if sys.stdin and sys.stdin.isatty() else None
    app.show(app.ambit.propose(" ".join(words), ask=ask, **options), text.render_proposal)


@click.command()
@_server_argument
@click.option(
    "--from", "source", type=RuntimeId(), required=True, help="Copy it from this runtime."
)
@click.option("--to", type=RuntimeId(), required=True, help="Copy it to this runtime.")
@json_option
@demo_option
@pass_app
def port(app: App, server: str, source: str, to: str) -> None:
    """Draft a copy of a server for another runtime."""
    app.show(app.ambit.port(server, source=source, to=to), text.render_proposal)


@click.command()
@_server_argument
@click.option("--on/--off", default=None, required=True, help="Choose which way to switch it.")
@click.option("--to", "--runtime", "to", type=RuntimeId(), help="Switch it only in this runtime.")
@json_option
@demo_option
@pass_app
def toggle(app: App, server: str, on: bool, to: str | None) -> None:
    """Draft switching a server on or off."""
    app.show(app.ambit.toggle(server, on=on, runtime=to), text.render_proposal)


@click.command()
@click.argument("proposal_id", metavar="[ID]", required=False, help="Show this proposal in full.")
@click.option("--pending", is_flag=True, help="List only the proposals that are still waiting.")
@json_option
@demo_option
@pass_app
def proposals(app: App, proposal_id: str | None, pending: bool) -> None:
    """List proposals, or show one in full."""
    if proposal_id:
        app.show(app.ambit.proposal(proposal_id), text.render_proposal)
    else:
        app.show(app.ambit.proposals(pending=pending), text.render_proposals)


@click.command()
@_ids_argument
@_by_option
@click.option(
    "--for",
    "span",
    metavar="SPAN",
    help="Also let this kind of call run unasked in this project for a time, such as 1h.",
)
@json_option
@pass_app
def approve(app: App, ids: tuple[str, ...], by: str | None, span: str | None) -> None:
    """Sign proposals, after reading them on your terminal."""
    approved = app.ambit.approve(*ids, by=by, grant_for=span, consent=_confirm_approval)
    app.show(approved, text.render_decisions)


@click.command()
@_ids_argument
@_by_option
@click.option(
    "--why", default="", help="Give a reason, which is shown if the same thing is proposed again."
)
@json_option
@pass_app
def reject(app: App, ids: tuple[str, ...], by: str | None, why: str) -> None:
    """Turn proposals down, and void any approval of them."""
    app.show(app.ambit.reject(*ids, by=by, why=why), text.render_decisions)


@click.command()
@_id_argument
@click.option("--to", type=RuntimeId(), help="Choose which of the proposal's runtimes to change.")
@click.option("--dry-run", is_flag=True, help="Show the change, and write nothing.")
@timeout_option
@json_option
@pass_app
def apply(app: App, /, proposal_id: str, **options: Any) -> None:
    """Make an approved change, and undo it if its server fails.

    It exits 1 if the change had to be undone.
    """
    with check_progress() as progress:
        applied = app.ambit.apply(proposal_id, progress=progress, **options)
    app.show(applied, partial(text.render_applied, timeout=options["timeout"]))
    fail_if(applied.undone)


@click.command()
@_id_argument
@json_option
@pass_app
def rollback(app: App, proposal_id: str) -> None:
    """Undo an applied change, and keep other edits made since."""
    app.show(app.ambit.rollback(proposal_id), text.render_applied)


@click.command()
@_id_argument
@click.option(
    "--to", "url", metavar="URL", required=True, help="Send it to this ntfy topic or webhook."
)
@click.option(
    "--style",
    type=click.Choice(["ntfy", "webhook"]),
    help="Choose the form of the message. By default the URL's host decides it.",
)
@json_option
@pass_app
def notify(app: App, /, proposal_id: str, url: str, **options: Any) -> None:
    """Send a draft's summary to your phone or a webhook.

    The draft cannot be approved from there.
    """
    app.show(app.ambit.notify(proposal_id, url, **options), text.render_notification)


@click.command("exec", context_settings={"allow_interspersed_args": False})
@click.argument(
    "argv",
    metavar="-- COMMAND...",
    nargs=-1,
    required=True,
    help="Give the program to run, and its arguments.",
)
@click.option(
    "--capability",
    shell_complete=complete_id,
    help="Name a capability that must be reached, working and allowed.",
)
@click.option(
    "--adapter",
    help="Choose the sandbox: simulated, bubblewrap or docker. The default is AMBIT_ADAPTER, or "
    "else simulated.",
)
@click.option(
    "--break-glass",
    metavar="REASON",
    help="Skip the approval for this reason. This works only with the simulated sandbox.",
)
@click.option(
    "--timeout",
    type=float,
    default=300,
    show_default=True,
    metavar="SECONDS",
    help="Stop the command after this long.",
)
@json_option
@pass_app
def execute(app: App, /, argv: tuple[str, ...], **options: Any) -> None:
    """Run a command in a sandbox, if it is authorized.

    A refusal exits 2 and drafts a proposal. Once that is approved, the same command runs once.
    """
    execution = app.ambit.execute(argv, **options)
    if app.json:
        app.show_json(execution)
    else:
        click.echo(execution.stdout, nl=False)
        click.echo(execution.stderr, nl=False, err=True)
        # If the command ran, the summary goes to stderr, so that its output can be piped.
        summary = text.execution_text(escape_controls(execution))
        echo(summary, err=execution.exit_code is not None)
    click.get_current_context().exit(_EXEC_EXIT_CODES.get(execution.status, 0))


@click.command()
@click.argument(
    "words", metavar="[QUERY]...", nargs=-1, help="Show only the records that match this text."
)
@click.option(
    "--limit",
    type=click.IntRange(1, 1_000_000),
    default=50,
    show_default=True,
    help="Show at most this many records.",
)
@click.option(
    "--verify", is_flag=True, help="Look for edited or removed records, and exit 1 if any is found."
)
@json_option
@for_any_host
@pass_app
def audit(app: App, words: tuple[str, ...], limit: int, verify: bool) -> None:
    """Search the audit trail, newest record first.

    The trail records proposals, approvals, grants, checks and runs.
    """
    if not verify:
        app.show(app.answers.audit(" ".join(words), limit=limit), text.render_audit)
        return
    if app.host:
        raise click.UsageError("Each host verifies its own trail, as that takes its key.")
    check = app.ambit.verify_audit()
    app.show(check, text.render_audit_check)
    fail_if(not check.ok)


@click.group()
def key() -> None:
    """Manage the key that signs approvals."""


@key.command()
@json_option
@pass_app
def rotate(app: App) -> None:
    """Sign with a new key from now on.

    Approvals that have not been used yet become void.
    """
    rotation = app.ambit.rotate_key(
        consent=lambda changes: confirm(f"This will {changes[0]}.", "Go ahead?")
    )
    app.show(rotation, text.render_key_rotation)
