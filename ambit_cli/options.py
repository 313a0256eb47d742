"""The options, parameter types and tab completions that several commands share."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import wraps
from typing import Any, TypeVar

import click
from click.shell_completion import CompletionItem

import ambit_core
from ambit_cli.app import App, echo
from ambit_cli.text.style import bold, escape_controls
from ambit_core import AmbitError, UnknownIdError

Callback = Callable[..., None]
Command = TypeVar("Command", bound=Callable[..., Any])

ALL_HOSTS = "*"
"""The host name by which the SDK means every host that shares the store."""


class RuntimeId(click.ParamType[str]):
    """A parameter that takes a runtime's id or display name, and gives its id."""

    name = "runtime"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        try:
            return ambit_core.find_runtime(value).id
        except UnknownIdError as error:
            self.fail(str(error), param, ctx)

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        ids = (runtime.id for runtime in ambit_core.known_runtimes())
        return [CompletionItem(each) for each in ids if each.startswith(incomplete)]


def complete_id(ctx: click.Context, _: click.Parameter, incomplete: str) -> list[str]:
    """Return the node ids that complete `incomplete`.

    Until a colon is typed, ids are offered without their prefix, as most shells split words there.
    """
    with suppress(AmbitError), ctx:
        graph = ctx.ensure_object(App).ambit.graph()
        ids = [each for each in graph if not each.startswith(("decl:", "combination:"))]
        names = ids if ":" in incomplete else [each.partition(":")[2] for each in ids]
        return sorted({name for name in names if name.startswith(incomplete)})
    return []


def _store_on_app(ctx: click.Context, param: click.Parameter, value: object) -> None:
    if isinstance(value, tuple):
        value = _only_one(ctx, param, value)
    if value and param.name:
        setattr(ctx.ensure_object(App), param.name, value)


def _only_one(_ctx: click.Context, _param: click.Parameter, values: Sequence[str]) -> str | None:
    """Return the value of an option that takes one, and refuse a second instead of dropping it."""
    if len(set(values)) > 1:
        raise click.BadParameter("give it only once here")
    return values[0] if values else None


def runtimes_option(*names: str, **settings: Any) -> Callable[[Command], Command]:
    """Make an option that names a runtime, and that can be repeated."""
    settings["help"] += " You can repeat this option."
    return click.option(*names, type=RuntimeId(), multiple=True, **settings)


def source_option(**settings: Any) -> Callable[[Command], Command]:
    """Make `--from`, which names one runtime and is passed as `source`."""
    return click.option(
        "--from", "source", type=RuntimeId(), multiple=True, callback=_only_one, **settings
    )


def _app_option(*names: str, **settings: Any) -> Callable[[Command], Command]:
    """Make an option that is stored on `App`, so that it can come before or after a command."""
    return click.option(*names, expose_value=False, callback=_store_on_app, **settings)


json_option = _app_option("--json", is_flag=True, help="Print the result as one JSON object.")
demo_option = _app_option(
    "--demo", is_flag=True, help="Use a sample setup, and read or write none of your files."
)
runtime_option = _app_option(
    "--runtime",
    type=RuntimeId(),
    multiple=True,
    help="Answer for this runtime alone, such as codex.",
)
timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    metavar="SECONDS",
    help="Give each check this long. The default is 30, or a server's own limit if longer.",
)
draft_option = click.option(
    "--draft", "draft_only", is_flag=True, help="Only draft the change, even on a terminal."
)
host_option = click.option("--host", metavar="NAME", help="Use another host that shares the store.")
all_hosts_option = click.option(
    "--all-hosts", is_flag=True, help="Use every host that shares the store."
)


def view_options(command: Command) -> Command:
    """Add `--json`, `--runtime` and `--demo` to a command."""
    return json_option(runtime_option(demo_option(command)))


def ledger_options(command: Command) -> Command:
    """Add `--json`, `--demo`, and a `--runtime` that accepts any name.

    The ledger also knows frameworks that record their own runs, so it checks the name itself.
    """
    any_runtime = _app_option(
        "--runtime",
        metavar="RUNTIME",
        multiple=True,
        shell_complete=RuntimeId().shell_complete,
        help="Count only what this runtime or framework did.",
    )
    return json_option(any_runtime(demo_option(command)))


def period_options(command: Callback) -> Callback:
    """Add `--since`, `--until` and `--all`, and pass the command `since` and `until`."""

    @click.option(
        "--since",
        metavar="WHEN",
        help="Start at this time, such as 7d or 2026-03-01. The default is 30d, unless you give "
        "--until.",
    )
    @click.option("--until", metavar="WHEN", help="End at this time, such as yesterday.")
    @click.option("--all", "everything", is_flag=True, help="Start at the first record.")
    @wraps(command)
    def with_period(*arguments: Any, since: str | None, everything: bool, **options: Any) -> None:
        if since and everything:
            raise click.UsageError("Give --since or --all, not both.")
        default = None if everything or options["until"] else "30d"
        command(*arguments, since=since or default, **options)

    return with_period


def chosen_host(host: str | None, all_hosts: bool) -> str | None:
    """Return the name given with `--host`, `ALL_HOSTS` for `--all-hosts`, or None for this host."""
    if host == "":  # A script's unset variable must not quietly mean this host.
        raise click.UsageError("--host needs a name.")
    if host and all_hosts:
        raise click.UsageError("Give --host or --all-hosts, not both.")
    return ALL_HOSTS if all_hosts else host


def for_any_host(command: Callback) -> Callback:
    """Add `--host` and `--all-hosts` to a command that reads from `app.answers`.

    With `--all-hosts`, the command runs once for each host.
    """

    @host_option
    @all_hosts_option
    @wraps(command)
    def on_hosts(host: str | None, all_hosts: bool, **options: Any) -> None:
        app = click.get_current_context().ensure_object(App)
        if chosen_host(host, all_hosts) == ALL_HOSTS:
            _run_for_each_host(app, lambda: command(**options))
        else:
            app.host = host
            command(**options)

    return on_hosts


def _run_for_each_host(app: App, run: Callable[[], None]) -> None:
    app.json_by_host = {}
    hosts, misses = app.ambit.fleet.hosts().hosts, []
    for host in hosts:
        app.host = host.name
        if not app.json:
            echo(bold(f"\n== {escape_controls(host.name)}"))
        try:
            run()
        except UnknownIdError as error:  # An id is an error only if no host has it.
            misses.append(error)
            app.show({"error": str(error)}, lambda miss: iter([escape_controls(miss["error"])]))
    collected, app.json_by_host = app.json_by_host, None
    if misses and len(misses) == len(hosts):
        raise misses[0]
    if app.json:
        app.show_json({"hosts": collected})
