"""The `ambit` command group, with the sections in which its help lists the commands."""

import click

from ambit_cli.app import App, SectionedGroup, pass_app
from ambit_cli.commands import (
    authority,
    checks,
    connect,
    credentials,
    glossary,
    graph,
    ledger,
    maintenance,
    proposals,
    servers,
    sync,
    web,
)
from ambit_cli.commands.guidelines.root import context
from ambit_cli.options import view_options
from ambit_cli.text.status import render_overview

_SECTIONS: dict[str, tuple[click.Command, ...]] = {
    "See what you have": (graph.status, graph.setup, graph.graph, graph.why, web.web, web.share),
    "Prove what works": (
        checks.verify,
        checks.doctor,
        checks.weigh,
        checks.trust,
        checks.history,
        checks.incidents,
    ),
    "Decide what to add": (graph.next_steps, graph.goal),
    "Find what falls with what": (graph.impact, credentials.credentials),
    "Say what may run unasked": (
        authority.exposure,
        authority.protect,
        authority.can,
        authority.authority,
        authority.budget,
        authority.gate,
    ),
    "Change with consent": (
        servers.add,
        servers.remove,
        servers.toggle,
        sync.sync,
        proposals.proposals,
        proposals.approve,
        proposals.reject,
        proposals.apply,
        proposals.rollback,
        servers.propose,
        servers.port,
        proposals.notify,
        proposals.execute,
        proposals.audit,
        proposals.key,
    ),
    "See where tokens and attention go": (
        ledger.usage,
        ledger.work,
        ledger.attention,
        ledger.opportunities,
        ledger.roi,
        ledger.forget,
    ),
    "Guide your agents": (context,),
    "Connect your agents": (
        connect.connect,
        connect.disconnect,
        connect.init_rules,
        connect.mcp,
        connect.briefing,
        connect.statusline,
        connect.ledger,
    ),
    "Look after Ambit": (
        maintenance.hosts,
        maintenance.export_store,
        maintenance.import_store,
        maintenance.scan,
        maintenance.tree,
        maintenance.where,
        maintenance.completion,
        glossary.show_help,
    ),
}
_EVERYDAY: dict[str, tuple[click.Command, ...]] = {
    "Find and fix what is broken": (graph.status, checks.doctor, checks.verify, graph.why),
    "See what you have": (graph.setup, graph.impact, ledger.usage, web.web),
    "Add to it": (graph.next_steps, servers.add),
    "Guard and guide your agents": (authority.protect, connect.connect, context),
}


@click.group(
    "ambit",
    cls=SectionedGroup,
    sections=_SECTIONS,
    aliases={"seed": "scan"},
    everyday=_EVERYDAY,
    epilog="Run `ambit help --all` for every command, and `ambit help COMMAND` for one.",
    invoke_without_command=True,
)
@view_options
@click.version_option(package_name="ambit-sdk", prog_name="ambit")
@pass_app
def cli(app: App) -> None:
    """Map your AI-agent setup: what it can do, what works, what falls with what, what to add.

    With no command, it shows what is broken, and what your configs add up to.
    """
    if click.get_current_context().invoked_subcommand is None:
        app.show(app.ambit.overview(runtime=app.runtime), render_overview)
