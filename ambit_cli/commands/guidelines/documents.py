"""The commands that show which guidelines apply, and that draft changes to them."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import click

from ambit_cli.app import fail_if
from ambit_cli.commands.guidelines.options import Sources, pass_guidelines, show, source_options
from ambit_cli.text import guidelines as text
from ambit_core import context

_command_option = click.option(
    "--command", help="Name the kind of work, such as review or scaffold, to add its documents."
)
_doc_id_argument = click.argument("doc_id", help="Give the id of the document.")


def _resolve(guidelines: context.Guidelines, file: str) -> str:
    """Resolve `file` from the working directory, as a shell does, if that is in the project."""
    is_inside = (os.getcwd() + os.sep).startswith(os.path.join(guidelines.root, ""))
    return os.path.abspath(file) if is_inside else file


def _at_least_one(sources: Sources) -> Sources:
    if not sources:
        raise click.UsageError("Give --path, --layer, --command or --needed-by.")
    return sources


@click.command("compile")
@click.argument(
    "files",
    metavar="FILE...",
    nargs=-1,
    required=True,
    help="Name the files to work on. They need not exist yet.",
)
@_command_option
@click.option(
    "--layer", "target_layers", multiple=True, help="Use this layer instead of the files' own."
)
@click.option("--tag", "tags", multiple=True, help="Add the documents that have this tag.")
@click.option("--plan", help="Describe your task, so that each document gets a relevance to it.")
@click.option(
    "--min-relevance",
    type=click.FloatRange(0, 1),
    help="Leave out the documents whose relevance is below this.",
)
@click.option(
    "--max-inline-bytes",
    type=click.IntRange(0),
    help="Include at most this many bytes of documents' text. The default is 131072.",
)
@click.option(
    "--content-mode",
    type=click.Choice(["auto", "always", "metadata"]),
    help="Choose when a document's text is included instead of its file's path. The default, "
    "auto, gives the path of a large file.",
)
@click.option(
    "--debug", "include_debug", is_flag=True, help="With --json, list the edges that did not match."
)
@pass_guidelines
def compile_files(
    guidelines: context.Guidelines, /, files: tuple[str, ...], tags: tuple[str, ...], **options: Any
) -> None:
    """Print the guidelines for files, as agents get them.

    It exits 1 if the project has no guidelines yet.
    """
    paths = [_resolve(guidelines, file) for file in files]
    compiled = guidelines.compile(paths, intent_tags=tags or None, defer_any=True, **options)
    show(compiled, text.render_compiled, escape=False)
    fail_if(not compiled.knowledge_version)


@click.command()
@click.argument("file", help="Name the file to explain.")
@click.argument(
    "doc_ids",
    metavar="[DOC_ID]...",
    nargs=-1,
    help="Name the documents to explain. The default is all that apply.",
)
@_command_option
@pass_guidelines
def explain(
    guidelines: context.Guidelines, file: str, doc_ids: tuple[str, ...], command: str | None
) -> None:
    """Explain why a document applies to a file, or not."""
    explanation = guidelines.explain(_resolve(guidelines, file), *doc_ids, command=command)
    show(explanation, text.render_explanation)


@click.command()
@click.argument("path", help="Ask about this file or folder, which need not exist.")
@pass_guidelines
def rules(guidelines: context.Guidelines, path: str) -> None:
    """List a path's rule files, and who loads each."""
    show(guidelines.rules(_resolve(guidelines, path)), text.render_rules)


@click.command("list")
@click.argument("doc_ids", metavar="[DOC_ID]...", nargs=-1, help="Print these documents in full.")
@pass_guidelines
def list_documents(guidelines: context.Guidelines, doc_ids: tuple[str, ...]) -> None:
    """List the documents, and where each applies."""
    show(guidelines.documents(*doc_ids), text.render_documents, escape=False)


@click.command()
@pass_guidelines
def coverage(guidelines: context.Guidelines) -> None:
    """Find files with no guideline, and unused guidelines."""
    show(guidelines.coverage(), text.render_coverage)


@click.command("import")
@click.argument(
    "files",
    nargs=-1,
    type=click.Path(dir_okay=False, path_type=Path),
    help="Draft a document from each of these files.",
)
@click.option("--id", "doc_id", help="Set the document's id. The default comes from its file name.")
@click.option("--title", help="Set the document's title. The default is its first heading.")
@click.option(
    "--kind",
    type=click.Choice(context.DOCUMENT_KINDS),
    help="Set the kind of document. The default is guideline.",
)
@source_options
@click.option(
    "--tag", "tags", multiple=True, metavar="TAG", help="Let agents ask for it by this tag."
)
@click.option("--split", is_flag=True, help="Make a document of each ## section.")
@click.option("--rules", is_flag=True, help="Find and import the runtimes' own rule files instead.")
@click.option("--dry-run", is_flag=True, help="Show what would be drafted, and draft nothing.")
@pass_guidelines
def import_documents(
    guidelines: context.Guidelines,
    /,
    files: tuple[Path, ...],
    sources: Sources,
    rules: bool,
    dry_run: bool,
    **options: Any,
) -> None:
    """Draft documents from files or other tools' rules."""
    if rules and (files or sources or any(options.values())):
        raise click.UsageError("--rules finds its own files and edges. It takes only --dry-run.")
    if rules:
        report = guidelines.imports.import_rules(dry_run=dry_run)
    elif files:
        # A path that does not exist from here is left for the SDK to find from the project's root.
        paths = [file.absolute() if file.exists() else file for file in files]
        hints = [{"source_type": kind, "source_value": value} for kind, value in sources]
        report = guidelines.imports.import_files(
            paths, edge_hints=hints, dry_run=dry_run, **options
        )
    else:
        raise click.UsageError("Name a file to import, or pass --rules.")
    show(report, text.render_import)


@click.command()
@_doc_id_argument
@source_options
@click.option(
    "--priority",
    type=click.IntRange(-(10**9), 10**9),
    default=100,
    help="Set its place among other documents, lowest first. The default is 100.",
)
@pass_guidelines
def link(guidelines: context.Guidelines, doc_id: str, sources: Sources, priority: int) -> None:
    """Make a document apply where the options select."""
    show(guidelines.link(doc_id, *_at_least_one(sources), priority=priority), text.render_bundle)


@click.command()
@_doc_id_argument
@source_options
@pass_guidelines
def unlink(guidelines: context.Guidelines, doc_id: str, sources: Sources) -> None:
    """Stop a document applying where the options select."""
    show(guidelines.unlink(doc_id, *_at_least_one(sources)), text.render_bundle)


@click.command()
@click.argument("name", help="Name the layer.")
@click.argument(
    "patterns",
    metavar="GLOB...",
    nargs=-1,
    required=True,
    help="Give the patterns that match the layer's files, in quotes.",
)
@click.option("--remove", is_flag=True, help="Take these patterns out of the layer instead.")
@pass_guidelines
def layer(
    guidelines: context.Guidelines, name: str, patterns: tuple[str, ...], remove: bool
) -> None:
    """Put the files that match some patterns in a layer."""
    show(guidelines.layer(name, *patterns, remove=remove), text.render_bundle)


@click.command()
@_doc_id_argument
@click.option("--replaced-by", metavar="DOC_ID", help="Have this document take over its links.")
@pass_guidelines
def deprecate(guidelines: context.Guidelines, doc_id: str, replaced_by: str | None) -> None:
    """Retire a document."""
    show(guidelines.deprecate(doc_id, replaced_by=replaced_by), text.render_bundle)
