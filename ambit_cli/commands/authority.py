"""The commands that say what may run unasked: verdicts, grants, budgets and the gate.

`ambit gate` gets here only when a person runs it. `ambit_cli.main` sends a runtime's call straight
to the hook.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import ambit_core
from ambit_cli.app import App, fail_if, pass_app
from ambit_cli.options import (
    all_hosts_option,
    chosen_host,
    complete_id,
    demo_option,
    for_any_host,
    host_option,
    json_option,
    runtime_option,
    view_options,
)
from ambit_cli.terminal import confirm_loosening, confirm_plan, log_progress
from ambit_cli.text import authority as text
from ambit_cli.text.exposure import render_exposures
from ambit_cli.text.ledger import render_grant_replay
from ambit_cli.text.proposals import render_proposal

if TYPE_CHECKING:
    from ambit_core import results

_EXIT_CODES = {"yes": 0, "ask": 1, "no": 2}

_what_argument = click.argument(
    "what", shell_complete=complete_id, help="Name an action, a capability or an entry."
)
_scope_option = click.option(
    "--scope", help="Limit it to one place, such as branch:main, host:example.com or a path."
)
_observe_option = click.option(
    "--observe", is_flag=True, help="Have the gate record its verdicts and stop nothing."
)


@click.command()
@click.option(
    "--unattended",
    metavar="SPAN",
    help="Also forbid the default branch, merges, production and secrets for this long, such as "
    "10h.",
)
@json_option
@pass_app
def protect(app: App, unattended: str | None) -> None:
    """Turn the gate on, with rules that suit daily work.

    After one question, it connects the gate in your runtimes, lets pushes run unasked except to the
    default branch, and tests each hook.
    """
    protection = app.ambit.protect(unattended=unattended, consent=confirm_plan)
    app.show(protection, text.render_protection)
    fail_if(protection.connections.failed)


@click.command()
@click.argument(
    "what",
    shell_complete=complete_id,
    help='Name a capability, an entry, an action, a shell line as "Bash(git push)", or a tool as '
    "mcp__server__tool.",
)
@click.option(
    "--target", help="Say what it would act on, such as branch:main, host:example.com or a path."
)
@click.option("--spend", metavar="AMOUNT", help="Say what it would cost, to check it with budgets.")
@click.option("--actor", help="Say who would do it. The default is the runtime given by --runtime.")
@click.option("--exit-code", is_flag=True, help="Exit 0 for yes, 1 for ask, 2 for no or an error.")
@view_options
@pass_app
def can(app: App, /, what: str, exit_code: bool, **options: Any) -> None:
    """Answer whether something may be done: yes, ask or no."""
    app.failure_code = 2 if exit_code else 1
    answer = app.ambit.can(what, runtime=app.runtime, **options)
    app.show(answer, text.render_answer)
    click.get_current_context().exit(_EXIT_CODES[answer.verdict] if exit_code else 0)


class _DefaultsToShow(click.Group):
    """A group that runs its `show` command unless another command is named."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_explicit = any(word in (*self.commands, *ctx.help_option_names) for word in args)
        return super().parse_args(
            ctx, args if is_explicit or ctx.resilient_parsing else ["show", *args]
        )


@click.group(cls=_DefaultsToShow, subcommand_metavar="[ID] | COMMAND [ARGS]...")
@json_option
def authority() -> None:
    """Show or change what runs unasked, asks or is forbidden.

    `ambit authority ID` is short for `ambit authority show ID`.
    """


@authority.command()
@click.argument(
    "name",
    metavar="[ID]",
    required=False,
    shell_complete=complete_id,
    help="Show only this action, or the actions of this capability or entry.",
)
@view_options
@pass_app
def show(app: App, name: str | None) -> None:
    """Show each action's verdict, and the rule behind it.

    Each runtime's own approval mode is listed too, and its allow, ask and deny rules with Ambit's
    verdict on each.
    """
    app.show(app.ambit.authority(name, runtime=app.runtime), text.render_authority)


@authority.command("list")
@json_option
@for_any_host
@pass_app
def list_grants(app: App) -> None:
    """List every grant that bears on this project."""
    app.show(app.answers.grants(), text.render_grants)


@authority.command()
@_what_argument
@click.argument(
    "mode",
    type=click.Choice(["autonomous", "confirm", "forbidden"]),
    help="Choose whether it runs unasked, asks you first, or never runs.",
)
@_scope_option
@click.option("--ttl", metavar="SPAN", help="End the grant after this long, such as 30m, 8h or 7d.")
@click.option("--actor", help="Limit it to one runtime, or to one actor of an embedded gate.")
@click.option("--here", is_flag=True, help="Limit it to this project.")
@click.option("--note", default="", help="Record why you made the grant.")
@click.option(
    "--dry-run", is_flag=True, help="Replay the last month's calls against it, and grant nothing."
)
@host_option
@all_hosts_option
@json_option
@demo_option
@pass_app
def grant(app: App, /, what: str, mode: results.Mode, dry_run: bool, **options: Any) -> None:
    """Set the mode of an action, capability or entry.

    If the grant could let an agent do more, you are asked on the terminal first.
    """
    host = chosen_host(options.pop("host"), options.pop("all_hosts"))
    if dry_run and host:
        raise click.UsageError("--dry-run replays the calls of this host only.")
    if dry_run:
        limits = {name: options[name] for name in ("scope", "actor", "here")}
        with log_progress() as progress:
            replay = app.ambit.ledger.replay_grant(what, mode, **limits, progress=progress)
        app.show(replay, render_grant_replay)
        return
    if app.demo:
        raise click.UsageError("Nothing can be granted in the sample setup. Add --dry-run.")
    change = app.ambit.grant(what, mode, host=host, consent=confirm_loosening, **options)
    app.show(change, text.render_grant_change)


@authority.command()
@click.argument(
    "which",
    metavar="NUMBER|WHAT",
    help="Give a grant's number, or name an action, capability or entry to revoke all its grants. "
    "A note, such as protect, revokes the grants that have it.",
)
@host_option
@json_option
@pass_app
def revoke(app: App, which: str, host: str | None) -> None:
    """Take back one grant, or all the grants on one thing.

    If the store has been deleted or emptied, the gate asks about every call. `ambit authority
    revoke lost` ends that, by giving up the grants that the store held.
    """
    change = app.ambit.revoke(which, host=host, consent=confirm_loosening)
    app.show(change, text.render_grant_change)


@authority.command("import")
@click.option("--dry-run", is_flag=True, help="Show what would be granted, and grant nothing.")
@json_option
@runtime_option
@pass_app
def import_rules(app: App, dry_run: bool) -> None:
    """Turn your runtimes' own allow, ask and deny rules into grants."""
    imported = app.ambit.import_rules(
        dry_run=dry_run, runtime=app.runtime, consent=confirm_loosening
    )
    app.show(imported, text.render_imported_rules)


@click.group(invoke_without_command=True)
@json_option
@pass_app
def budget(app: App) -> None:
    """Show or change the limits on spending.

    With no command, it lists each budget and how much of it is used.
    """
    if click.get_current_context().invoked_subcommand is None:
        app.show(app.ambit.budgets(), text.render_budgets)


@budget.command("set")
@_what_argument
@click.argument("amount", help="Give the most that may be spent in one period.")
@click.option(
    "--period",
    type=click.Choice(["day", "week", "month", "quarter", "year"]),
    default="month",
    show_default=True,
    help="Choose the period that the amount is for.",
)
@_scope_option
@json_option
@pass_app
def set_budget(app: App, /, what: str, amount: str, **options: Any) -> None:
    """Limit what something may spend in each period."""
    budgets = app.ambit.set_budget(what, amount, consent=confirm_loosening, **options)
    app.show(budgets, text.render_budgets)


@budget.command()
@_what_argument
@click.option("--scope", help="Remove the budget that has this scope.")
@json_option
@pass_app
def clear(app: App, what: str, scope: str | None) -> None:
    """Remove a budget."""
    budgets = app.ambit.clear_budget(what, scope=scope, consent=confirm_loosening)
    app.show(budgets, text.render_budgets)


@budget.command()
@_what_argument
@click.argument("amount", help="Give the amount that was spent.")
@click.option("--target", help="Say what it was spent on, so that scoped budgets count it.")
@json_option
@pass_app
def record(app: App, what: str, amount: str, target: str | None) -> None:
    """Count money that has been spent against its budgets."""
    app.show(app.ambit.record_spend(what, amount, target=target), text.render_budgets)


@click.group(invoke_without_command=True)
@runtime_option
@_observe_option
@click.pass_context
def gate(ctx: click.Context, observe: bool) -> None:
    """Judge each tool call of an agent, as its runtime's hook.

    A runtime pipes each call to this command. On a terminal, it prints the settings entry that
    makes a runtime do so.
    """
    if ctx.invoked_subcommand is None:
        ctx.invoke(settings, observe=observe)


@gate.command()
@runtime_option
@_observe_option
@json_option
@pass_app
def settings(app: App, observe: bool) -> None:
    """Print the settings entry that makes a runtime call the gate.

    Without --runtime, the entry is for Claude Code.
    """
    setting = ambit_core.hook_setting(app.runtime, observe=observe)
    app.show(setting, text.render_hook_setting, escape=False)


@gate.command("status")
@click.option("--exit-code", is_flag=True, help="Exit 1 if a connected gate is not live.")
@runtime_option
@json_option
@pass_app
def gate_status(app: App, exit_code: bool) -> None:
    """Say whether each runtime would run the gate in this folder.

    It reads each runtime's settings as that runtime does, and then gives the hook a test call that
    it must deny. It also names the calls that reach no hook.
    """
    status = app.ambit.gate_status(runtime=app.runtime, test=True)
    app.show(status, text.render_gate_status)
    fail_if(exit_code and not status.ok)


@gate.command()
@click.argument("command", help="Give the shell line, in quotes.")
@view_options
@pass_app
def explain(app: App, command: str) -> None:
    """Show how the gate judges a shell line, without running it."""
    app.show(app.ambit.explain(command, runtime=app.runtime), text.render_explanation)


@gate.command(context_settings={"allow_interspersed_args": False})
@click.option("--runtime", metavar="ID", help="Judge the calls as this runtime's.")
@click.option("--name", metavar="NAME", help="Give the server's name in that runtime's config.")
@click.argument("command", nargs=-1, required=True, help="Give the server's command, after --.")
def proxy(runtime: str | None, name: str | None, command: tuple[str, ...]) -> None:
    """Put the gate in front of an MCP server, over stdio.

    This is for runtimes that have no hooks, and `ambit connect --gate` sets it up. Without the
    options, the server is recognised by its command and the runtime by the name that it gives.
    """
    from ambit_gate.proxy import run

    run(runtime or "", name or "", command)


@gate.command("log")
@click.option(
    "--since", metavar="WHEN", help="Start at this time, such as 12h, yesterday or 2026-03-01."
)
@json_option
@pass_app
def show_log(app: App, since: str | None) -> None:
    """List the calls that the gate asked about or denied."""
    app.show(app.ambit.gate_log(since=since), text.render_gate_log)


@gate.command()
@json_option
@pass_app
def observed(app: App) -> None:
    """Show what the gate would have stopped while it only observed."""
    app.show(app.ambit.observed(), text.render_observed)


@click.command()
@click.option("--draft", is_flag=True, help="Draft the smallest change that closes every path.")
@click.option("--exit-code", is_flag=True, help="Exit 1 if any runtime is open.")
@view_options
@pass_app
def exposure(app: App, draft: bool, exit_code: bool) -> None:
    """Say whether a stranger's text could make an agent leak data.

    A runtime is open if untrusted text, private data and a way out all meet with nobody asked. The
    answer comes from its approval mode, sandbox and rules, and from your grants where the gate is
    live. It starts no server.
    """
    if draft and exit_code:
        raise click.UsageError("Give --draft or --exit-code, not both.")
    if draft:
        app.show(app.ambit.propose_cut(runtime=app.runtime), render_proposal)
        return
    report = app.ambit.exposure(runtime=app.runtime)
    app.show(report, render_exposures)
    fail_if(exit_code and not report.ok)
