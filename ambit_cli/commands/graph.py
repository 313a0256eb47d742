"""The commands that answer questions about the capability graph."""

from functools import partial

import click

from ambit_cli.app import App, pass_app
from ambit_cli.options import (
    ALL_HOSTS,
    all_hosts_option,
    chosen_host,
    complete_id,
    for_any_host,
    host_option,
    view_options,
)
from ambit_cli.text import graph as text
from ambit_cli.text.maintenance import render_fleet_outage
from ambit_cli.text.status import render_setup, render_status
from ambit_core import NotAGoalError


@click.command()
@click.option(
    "--all",
    "in_full",
    is_flag=True,
    help="Show every error, each domain and every single point of failure.",
)
@view_options
@for_any_host
@pass_app
def status(app: App, in_full: bool) -> None:
    """Show what is broken, what works, and where it is fragile."""
    app.show(app.answers.status(runtime=app.runtime), partial(render_status, in_full=in_full))


@click.command()
@view_options
@for_any_host
@pass_app
def setup(app: App) -> None:
    """List every server, skill, model and tool that was found."""
    app.show(app.answers.setup(runtime=app.runtime), render_setup)


@click.command()
@click.argument(
    "name",
    metavar="ID",
    shell_complete=complete_id,
    help="Name a capability, action, entry or credential.",
)
@view_options
@for_any_host
@pass_app
def why(app: App, name: str) -> None:
    """Explain what supplies, needs or blocks something."""
    app.show(app.answers.why(name, runtime=app.runtime), text.render_why)


@click.command("next")
@click.argument(
    "count", type=click.IntRange(min=1), default=3, help="Show this many steps. The default is 3."
)
@view_options
@for_any_host
@pass_app
def next_steps(app: App, count: int) -> None:
    """Suggest the best capabilities to set up next."""
    app.show(app.answers.next(count, runtime=app.runtime), text.render_next_steps)


@click.command()
@click.argument(
    "words",
    metavar="GOAL...",
    nargs=-1,
    required=True,
    shell_complete=complete_id,
    help="Name a capability, or describe what you want in your own words.",
)
@click.option("--simulate", is_flag=True, help="Also show what else the plan would bring.")
@view_options
@for_any_host
@pass_app
def goal(app: App, words: tuple[str, ...], simulate: bool) -> None:
    """Plan the quickest way to reach a capability.

    For example, run `ambit goal hosting` or `ambit goal know when my site goes down`. If the
    sentence is a task, such as `rotate my token`, it names the command for that and exits with 1.
    """
    try:
        plan = app.answers.goal(" ".join(words), simulate=simulate, runtime=app.runtime)
    except NotAGoalError as task:
        if app.json:
            raise
        app.show(task, text.render_task, escape=False)
        raise click.exceptions.Exit(1) from None
    app.show(plan, text.render_goal)


@click.command()
@click.argument(
    "ids",
    metavar="[ID]...",
    nargs=-1,
    shell_complete=complete_id,
    help="Name what is lost. If you name several things, all are lost at once.",
)
@view_options
@host_option
@all_hosts_option
@pass_app
def impact(app: App, ids: tuple[str, ...], host: str | None, all_hosts: bool) -> None:
    """Show what stops without a server, credential or runtime.

    The loss is only simulated, so nothing is changed. With no ID, it ranks everything by what
    falls with it, and lists the pairs and threes that take a capability down together.
    """
    if chosen_host(host, all_hosts) != ALL_HOSTS:
        app.host = host
        if ids:
            app.show(app.answers.impact(*ids, runtime=app.runtime), text.render_outage)
        else:
            app.show(app.answers.weak_points(runtime=app.runtime), text.render_weak_points)
    elif not ids:
        raise click.UsageError("With --all-hosts, name at least one thing to take away.")
    elif app.runtime:
        raise click.UsageError("--runtime does not apply with --all-hosts.")
    else:
        app.show(app.ambit.fleet.impact(*ids), render_fleet_outage)


@click.group(invoke_without_command=True)
@view_options
@pass_app
def graph(app: App) -> None:
    """Show every capability of the tree, with its state."""
    if click.get_current_context().invoked_subcommand is None:
        app.show(app.ambit.outline(runtime=app.runtime), text.render_outline)


@graph.command()
@view_options
@for_any_host
@pass_app
def combos(app: App) -> None:
    """List the capabilities that build on others.

    Near misses, which lack only one or two requirements, or one part of a combination, are
    listed last.
    """
    app.show(app.answers.combos(runtime=app.runtime), text.render_combos)


@graph.command()
@view_options
@for_any_host
@pass_app
def unmapped(app: App) -> None:
    """List the servers that have no place on the tree."""
    app.show(app.answers.unmapped(runtime=app.runtime), text.render_unmapped)


@graph.command()
@click.option(
    "--format",
    "file_format",
    type=click.Choice(["json", "dot", "mermaid"], case_sensitive=False),
    default="json",
    show_default=True,
    help="Print data, or a drawing for Graphviz or Mermaid. Mermaid leaves out actions.",
)
@view_options
@pass_app
def export(app: App, file_format: str) -> None:
    """Print every node and edge of the graph."""
    if app.json and file_format != "json":
        raise click.UsageError(f"--json cannot be combined with --format {file_format}.")
    exported = app.ambit.export_graph(runtime=app.runtime)
    if file_format == "json":
        app.show_json(exported)
    else:
        click.echo(exported.to_dot() if file_format == "dot" else exported.to_mermaid(), nl=False)
