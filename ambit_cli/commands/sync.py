"""The command that makes runtimes agree on their servers."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from ambit_cli.app import App, fail_if, pass_app
from ambit_cli.commands.proposals import carry_out
from ambit_cli.options import RuntimeId, draft_option, json_option, source_option, timeout_option
from ambit_cli.text import sync as text

_FILE = click.Path(path_type=Path, readable=False)


@click.command()
@source_option(help="Take this runtime's servers as right.")
@click.option("--file", type=_FILE, metavar="FILE", help="Take the servers in this file as right.")
@click.option(
    "--to",
    type=RuntimeId(),
    multiple=True,
    help="Change only this runtime. You can repeat this option.",
)
@click.option("--project", is_flag=True, help="Use the repository's own files, and not yours.")
@click.option("--prune", is_flag=True, help="Also remove what the source does not have.")
@click.option("--check", is_flag=True, help="Only report the drift, and exit 1 if there is any.")
@click.option(
    "--save", type=_FILE, metavar="FILE", help="Save the servers to this file, with no secret."
)
@draft_option
@timeout_option
@json_option
@pass_app
def sync(
    app: App, /, save: Path | None, draft_only: bool, timeout: float | None, **options: Any
) -> None:
    """Make runtimes agree on their servers, or save them.

    It shows the change and asks once. With no terminal, it only drafts it. Without --from or
    --file, each runtime gets the servers that the others have, unless they disagree on one.
    """
    if options["source"] and options["file"]:
        raise click.UsageError("Give --from or --file, and not both.")
    if save:
        if extra := [name for name in ("file", "to", "prune", "check") if options[name]]:
            raise click.UsageError(f"--{extra[0]} does not go with --save.")
        saved = app.ambit.save_servers(save, source=options["source"], project=options["project"])
        app.show(saved, text.render_saved)
        fail_if(saved.undecided)
        return
    report = app.ambit.sync(**options)
    if report.draft:
        carry_out(app, report.draft, timeout=timeout, draft_only=draft_only)
    else:
        mend = _without_check(options)
        app.show(report, partial(text.render_drift, mend=mend, is_check=options["check"]))
    is_unreadable = any(not each.name for each in report.drift)
    fail_if(report.drift if options["check"] else report.undecided or is_unreadable)


def _without_check(options: dict[str, Any]) -> list[str]:
    """Return the words of the sync that mends what a check found."""
    given = [("from", options["source"]), ("file", options["file"])]
    given += (("to", runtime) for runtime in options["to"])
    words = [word for flag, value in given if value for word in (f"--{flag}", str(value))]
    words += (f"--{flag}" for flag in ("project", "prune") if options[flag])
    return ["sync", *words]
