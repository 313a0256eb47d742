"""The commands that decide, apply and audit changes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from ambit_cli.app import App, Result, echo, fail_if, pass_app
from ambit_cli.options import (
    complete_id,
    demo_option,
    for_any_host,
    json_option,
    runtimes_option,
    timeout_option,
)
from ambit_cli.terminal import check_progress, confirm, has_terminal
from ambit_cli.text import proposals as text
from ambit_cli.text.style import Lines, escape_controls
from ambit_core import AmbitError

if TYPE_CHECKING:
    from ambit_core import results

_EXEC_EXIT_CODES = {"AMBIT_BLOCKED_UNAUTHORIZED": 2, "AMBIT_EXECUTION_FAILED": 1}

_id_argument = click.argument("proposal_id", metavar="ID", help="Give the id of the proposal.")
_ids_argument = click.argument(
    "ids", metavar="ID...", nargs=-1, required=True, help="Give the id of each proposal."
)
_by_option = click.option("--by", help="Record who decided. The default is your login name.")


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
    fail_if(applied.undone or applied.taken_back)
    return applied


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
@_ids_argument
@runtimes_option("--to", help="Change only this one of the proposal's runtimes.")
@click.option("--dry-run", is_flag=True, help="Show the change, and write nothing.")
@timeout_option
@json_option
@pass_app
def apply(app: App, /, ids: tuple[str, ...], **options: Any) -> None:
    """Make approved changes, and undo any whose server fails.

    It exits 1 if a change had to be undone. One whose check only ran out of time stays approved,
    so you can apply it again with a longer --timeout.
    """

    def apply_one(proposal_id: str) -> results.ApplyResult:
        with check_progress() as progress:
            return app.ambit.apply(proposal_id, progress=progress, **options)

    render = partial(text.render_applied, timeout=options["timeout"], to=options["to"])
    known = [app.ambit.proposal(each).id for each in ids]  # A mistyped id stops them all.
    outcomes = _for_each(app, "proposals", known, apply_one, render)
    fail_if(any(each is None or each.undone or each.taken_back for each in outcomes))


def _for_each(
    app: App,
    key: str,
    items: Sequence[str],
    act: Callable[[str], Result],
    render: Callable[[Result], Lines],
) -> list[Result | None]:
    """Act on each distinct item and show its result. One that fails stops no other, and gives None.

    The JSON of several results is a list under `key`, and that of one result is the result itself.
    """
    if len(set(items)) == 1:
        app.show(only := act(items[0]), render)
        return [only]
    outcomes: list[Result | None] = []
    shown: list[object] = []
    for item in dict.fromkeys(items):
        try:
            outcomes.append(result := act(item))
        except AmbitError as error:
            outcomes.append(None)
            shown.append({"error": str(error)})
            echo(f"Error: {escape_controls(str(error))}", err=True)
            continue
        shown.append(result)
        if not app.json:
            app.show(result, render)
            echo("")
    if app.json:
        app.show_json({key: shown})
    return outcomes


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
    "--to",
    "urls",
    metavar="URL",
    multiple=True,
    required=True,
    help="Send it to this ntfy topic or webhook. You can repeat this option.",
)
@click.option(
    "--style",
    type=click.Choice(["ntfy", "webhook"]),
    help="Choose the form of the message. By default the URL's host decides it.",
)
@json_option
@pass_app
def notify(app: App, /, proposal_id: str, urls: tuple[str, ...], **options: Any) -> None:
    """Send a draft's summary to your phone or a webhook.

    The draft cannot be approved from there.
    """
    send = partial(app.ambit.notify, proposal_id, **options)
    fail_if(None in _for_each(app, "notifications", urls, send, text.render_notification))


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
@click.option(
    "--gate-key",
    "key_file",
    type=click.File("rb"),
    metavar="FILE",
    help="Verify the trail of an embedded gate, whose keys FILE holds in hex, one on each line.",
)
@json_option
@for_any_host
@pass_app
def audit(
    app: App, words: tuple[str, ...], limit: int, verify: bool, key_file: BinaryIO | None
) -> None:
    """Search the audit trail, newest record first.

    The trail records proposals, approvals, grants, checks and runs.
    """
    if not (verify or key_file):
        app.show(app.answers.audit(" ".join(words), limit=limit), text.render_audit)
        return
    if app.host:
        raise click.UsageError("Each host verifies its own trail, as that takes its key.")
    check = app.ambit.verify_audit(gate_keys=_keys_in(key_file) if key_file else ())
    app.show(check, text.render_audit_check)
    fail_if(not check.ok)


def _keys_in(file: BinaryIO) -> list[bytes]:
    with suppress(ValueError):
        if keys := [bytes.fromhex(line) for line in file.read().decode("utf-8-sig").split()]:
            return keys
    raise click.UsageError(f"{file.name} must hold each key in hex, as `key.hex()` writes it.")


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
