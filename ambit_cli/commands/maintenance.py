"""The commands that look after Ambit itself: its hosts, backups, scans, files and tree."""

from pathlib import Path

import click
from click.shell_completion import get_completion_class

import ambit_core
from ambit_cli.app import App, fail_if, pass_app
from ambit_cli.options import demo_option, json_option
from ambit_cli.terminal import confirm_loosening
from ambit_cli.text import maintenance as text

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.group(invoke_without_command=True)
@json_option
@pass_app
def hosts(app: App) -> None:
    """List the machines that share this store."""
    if click.get_current_context().invoked_subcommand is None:
        app.show(app.ambit.fleet.hosts(), text.render_hosts)


@hosts.command()
@json_option
@pass_app
def failing(app: App) -> None:
    """List the checks that fail on each host."""
    app.show(app.ambit.fleet.failing(), text.render_fleet_failures)


@hosts.command()
@json_option
@pass_app
def lacking(app: App) -> None:
    """List what other hosts have and this one lacks."""
    app.show(app.ambit.fleet.lacking(), text.render_fleet_gaps)


@click.command("export")
@click.argument("file", type=_FILE, help="Write the backup to this file, which must not exist yet.")
@json_option
@pass_app
def export_store(app: App, file: Path) -> None:
    """Back up the whole store to a file."""
    app.show(app.ambit.export_store(file), text.render_exported_store)


@click.command("import")
@click.argument("file", type=_FILE, help="Read this file, which `ambit export` wrote.")
@click.option("--replace", is_flag=True, help="Replace all that the store holds, for every host.")
@json_option
@pass_app
def import_store(app: App, file: Path, replace: bool) -> None:
    """Restore a backup, into SQLite or PostgreSQL."""
    copied = app.ambit.import_store(file, replace=replace, consent=confirm_loosening)
    app.show(copied, text.render_imported_store)


@click.command()
@json_option
@demo_option
@pass_app
def scan(app: App) -> None:
    """Read the configs again, and say what changed.

    Every command notices changed configs by itself. `ambit seed` is another name for this command.
    """
    app.show(app.ambit.scan(), text.render_scan)


@click.group()
def tree() -> None:
    """Work with a custom capability tree."""


@tree.command()
@click.argument(
    "file",
    type=click.Path(),
    required=False,
    help="Check the tree in this file. The default is AMBIT_TREE, or else the curated tree.",
)
@click.option("--exit-code", is_flag=True, help="Exit 1 if there is a warning.")
@json_option
@pass_app
def lint(app: App, file: str | None, exit_code: bool) -> None:
    """Check a tree for errors and likely mistakes."""
    report = app.ambit.lint_tree(file)
    app.show(report, text.render_tree_lint)
    fail_if(exit_code and bool(report.warnings))


@tree.command()
@click.argument("old", type=click.Path(), help="Name the file of the tree as it was.")
@click.argument(
    "new",
    type=click.Path(),
    required=False,
    help="Name the file of the tree as it is now. A lone file is compared with the curated tree.",
)
@click.option("--exit-code", is_flag=True, help="Exit 1 if the trees differ.")
@json_option
@pass_app
def diff(app: App, old: str, new: str | None, exit_code: bool) -> None:
    """Show how two trees differ, and what follows from it."""
    files = (None, old) if new is None else (old, new)
    report = ambit_core.diff_trees(*map(ambit_core.load_tree, files))
    app.show(report, text.render_tree_diff)
    fail_if(exit_code and not report.same)


@click.command()
@json_option
@demo_option
@pass_app
def where(app: App) -> None:
    """Show where Ambit keeps its files."""
    app.show(app.ambit.where(), text.render_locations)


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]), help="Name your shell.")
def completion(shell: str) -> None:
    """Print the tab-completion script for a shell.

    \b
    bash, in ~/.bashrc:  eval "$(ambit completion bash)"
    zsh, in ~/.zshrc:    eval "$(ambit completion zsh)"
    fish, once:          ambit completion fish > ~/.config/fish/completions/ambit.fish
    """
    completer = get_completion_class(shell)
    assert completer
    root = click.get_current_context().find_root().command
    click.echo(completer(root, {}, "ambit", "_AMBIT_COMPLETE").source())
