"""The `ambit context` command group. With no command it runs the MCP server, as Aegis does."""

import shlex
import sys
from pathlib import Path
from typing import Any

import click

import ambit_core.context
from ambit_cli.app import SectionedGroup
from ambit_cli.commands.guidelines import documents, maintenance
from ambit_cli.commands.guidelines.options import FOLDER, location_options, open_guidelines
from ambit_cli.options import json_option
from ambit_cli.text.guidelines import render_models
from ambit_cli.text.style import escape_controls

_SECTIONS: dict[str, tuple[click.Command, ...]] = {
    "See what applies": (
        documents.rules,
        documents.compile_files,
        documents.explain,
        documents.list_documents,
        documents.coverage,
    ),
    "Set up": (maintenance.init, maintenance.upgrade, maintenance.deploy_adapters),
    "Draft changes, for `ambit approve`": (
        documents.import_documents,
        documents.link,
        documents.unlink,
        documents.layer,
        documents.deprecate,
    ),
    "Keep them true": (
        maintenance.maintenance,
        maintenance.stats,
        maintenance.doctor,
        maintenance.sync,
    ),
    "Share with a team": (
        maintenance.share_export,
        maintenance.share_hydrate,
        maintenance.share_source_export,
        maintenance.share_lint,
        maintenance.share_format,
        maintenance.share_materialize,
    ),
}


class _GuidelineGroup(SectionedGroup):
    """A group that says where the commands are that decide proposals."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] in ("proposals", "approve", "reject") and not ctx.resilient_parsing:
            line = escape_controls(shlex.join(["ambit", *args]))
            ctx.fail(f"`ambit` lists and decides proposals. In the project, run: {line}")
        return super().resolve_command(ctx, args)


@click.group("context", cls=_GuidelineGroup, sections=_SECTIONS, invoke_without_command=True)
@click.option(
    "--surface",
    type=click.Choice(["agent", "admin"]),
    help="Choose which set of MCP tools to serve. The default is agent.",
)
@location_options
@click.option("--templates", type=FOLDER, help="Look for templates in this folder.")
@click.option(
    "--template-dir",
    type=FOLDER,
    multiple=True,
    help="Look for templates in this folder too. You can repeat this option.",
)
@click.option("--slm", is_flag=True, help="Choose tags for an agent's plan with a local model.")
@click.option("--no-slm", is_flag=True, help="Choose no tags, even with --slm or --ollama.")
@click.option(
    "--model", help="Give --slm a model, as a name, as hf:user/repo:file.gguf or as a file."
)
@click.option("--list-models", is_flag=True, help="List the names that --model knows.")
@click.option("--ollama", is_flag=True, help="Choose tags for an agent's plan through Ollama.")
@click.option(
    "--ollama-url",
    metavar="URL",
    help="Reach Ollama at this address. The default is http://localhost:11434.",
)
@click.option("--ollama-model", metavar="NAME", help="Have Ollama use this model.")
@json_option
@click.version_option(package_name="ambit-sdk", prog_name="aegis (Ambit)")
@click.pass_context
def context(ctx: click.Context, /, **options: Any) -> None:
    """Give agents the approved guidelines for each file.

    `aegis` and `ambit context` are the same. With no command, it serves the guidelines over MCP.
    """
    if ctx.invoked_subcommand:
        # Options given before the command's name become that command's defaults.
        defaults = {name: options[name] for name in ("project_root", "db")}
        ctx.default_map = {ctx.invoked_subcommand: {**defaults, "templates": _templates(options)}}
    elif options["list_models"]:
        click.echo("\n".join(render_models(ambit_core.context.list_models())))
    elif sys.stdin and sys.stdin.isatty() and not options["surface"]:
        click.echo(ctx.get_help())
    else:
        _serve(options)


def _templates(options: dict[str, Any]) -> list[Path]:
    return [folder for folder in (options["templates"], *options["template_dir"]) if folder]


def _serve(options: dict[str, Any]) -> None:
    from ambit_mcp.aegis.server import make_server
    from ambit_mcp.serving import serve

    tagger = None
    if options["ollama"] and not options["no_slm"]:
        tagger = ambit_core.context.ollama_tagger(options["ollama_url"], options["ollama_model"])
    elif options["slm"] and not options["no_slm"]:
        tagger = ambit_core.context.slm_tagger(options["model"])
    guidelines = open_guidelines(
        options["project_root"], options["db"], templates=_templates(options), tagger=tagger
    )
    serve(make_server(guidelines, options["surface"] or "agent", may_tag=bool(tagger)))
