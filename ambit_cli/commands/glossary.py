"""The `ambit help` command, and the glossary of terms that it explains."""

from collections.abc import Iterator
from typing import cast

import click

from ambit_cli.app import SectionedGroup, write_sections
from ambit_core import UnknownIdError

TERMS = {
    "capability": "Something that a setup can do, such as hosting. Its id starts with combo:.",
    "action": "One thing that a capability lets an agent do, such as git.push.",
    "runtime": "An agent program with its own config, such as Claude Code or Cursor.",
    "entry": "A server, skill, agent, command, model, provider or CLI tool. One server that three "
    "runtimes launch is one entry.",
    "declaration": "One runtime listing an entry, for the user or for one project.",
    "supplier": "What makes a capability available: an entry, a runtime's built-in tool, a "
    "person or a device. One is enough.",
    "placement": "Which capabilities an entry supplies. It comes from ambit.toml, else the "
    "catalogue, else whole words of its name (marked as inferred).",
    "credential": "A secret that entries rest on. Equal secrets are recognised by a keyed hash; "
    "the value is never stored or shown.",
    "reached": "Has a supplier and all that it requires, judging by configuration alone.",
    "proven": "Reached, and a recent check of it or of a supplier passed, at the depth that it "
    "needs.",
    "depth": "How far a check went: handshake if a server only started and listed its tools, or "
    "call if something did real work. A server that has a harmless call is proven only by that.",
    "unproven": "Reached, with no recent check to show that it works.",
    "failing": "Reached, but down because a check failed or a runtime drops its server.",
    "check": "For a server, starting it as its runtime would, listing its tools and making its "
    "harmless call, if it has one. The shell and common CLI tools have built-in checks. For "
    "anything else, declare a command or URL in ambit.toml.",
    "lifecycle": "What checks show: broken (the last failed), degraded (one of the last five "
    "failed), reliable (five passed), verified (the last passed), else configured. A pass lapses "
    "after 7 days, and any result when the launch or a credential changes.",
    "grant": "Your word on an action, capability or entry: autonomous (runs unasked), confirm or "
    "forbidden. It may have a scope, an actor and an expiry. A forbid always wins.",
    "scope": "Where a grant holds: branch:main, host:example.com or a path. It covers all below a "
    "slash, and * stands for any text.",
    "emergent": "Reached with no new supplier, because its requirements or parts came together.",
    "next-step": "A capability whose requirements are met and that only lacks a supplier.",
    "blocked": "A capability that requires something that is down.",
    "near-miss": "A capability that is one or two requirements short, or that lacks one part of a "
    "combination.",
    "combination": "Capabilities that together supply another, as a vector store with embeddings "
    "supplies retrieval.",
    "combo": "A capability that needs no supplier: it is reached once all that it requires is. "
    "Also called a capstone. Declare your own in ambit.toml.",
    "keystone": "A capability that three or more others build on.",
    "single-point": "Anything whose loss alone takes a capability down, however far upstream.",
    "era": "A column of the tree, from Foundation to Operations. Eras order the tree and never "
    "block anything.",
    "project": "The nearest folder upwards that holds .git, .ambit or .aegis, short of your home; "
    "else the working directory.",
}


@click.command("help")
@click.argument("words", metavar="[TERM]", nargs=-1, help="Name the command or term to explain.")
@click.option("--all", "everything", is_flag=True, help="List every command.")
@click.option("--manual", is_flag=True, help="Print every command, option and term in full.")
@click.pass_context
def show_help(ctx: click.Context, words: tuple[str, ...], everything: bool, manual: bool) -> None:
    """Explain a command, or a term such as keystone."""
    root = ctx.find_root()
    if words:
        click.echo(_explain(root, words))
    elif manual:
        pages = [each.get_help() for each in _all_contexts(root)]
        click.echo("\n\n".join([*pages, _format_terms(root, TERMS)]))
    else:
        page = _list_commands(root) if everything else root.get_help()
        click.echo(f"{page}\n\nTerms, for `ambit help TERM`:")
        click.echo(click.wrap_text(", ".join(TERMS), initial_indent="  ", subsequent_indent="  "))


def _list_commands(root: click.Context) -> str:
    formatter = root.make_formatter()
    write_sections(formatter, cast(SectionedGroup, root.command).sections)
    formatter.write_paragraph()
    formatter.write_text("`ambit help COMMAND` explains one, and `ambit help --manual` them all.")
    return formatter.getvalue().rstrip()


def _explain(root: click.Context, words: tuple[str, ...]) -> str:
    if found := _find_command(root, words):
        return found.get_help()
    wanted = "-".join(" ".join(words).casefold().split())
    for term, meaning in TERMS.items():
        if wanted in (term, f"{term}s", f"{term}es", f"{term[:-1]}ies"):
            return _format_terms(root, {term: meaning})
    topics = [*TERMS, *(each.info_name or "" for each in _all_contexts(root))]
    raise UnknownIdError.among(f"There is no command or term {wanted!r}.", wanted, topics)


def _find_command(ctx: click.Context, words: tuple[str, ...]) -> click.Context | None:
    for word in words:
        group = ctx.command
        command = group.get_command(ctx, word) if isinstance(group, click.Group) else None
        if command is None:
            return None
        ctx = click.Context(command, ctx, word)
    return ctx


def _all_contexts(ctx: click.Context) -> Iterator[click.Context]:
    yield ctx
    if isinstance(ctx.command, click.Group):
        for name, command in ctx.command.commands.items():
            yield from _all_contexts(click.Context(command, ctx, name))


def _format_terms(ctx: click.Context, terms: dict[str, str]) -> str:
    formatter = ctx.make_formatter()
    formatter.write_dl(list(terms.items()))
    return formatter.getvalue().rstrip()
