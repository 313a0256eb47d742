"""Variable references in a server's entry, and the rules by which a runtime expands them."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import Enum
from typing import Literal, NamedTuple

import attrs

from ambit_core._base.redaction import is_token
from ambit_core._base.secret_names import is_ambient_name, is_secret_name
from ambit_core.runtimes.launch.commands import SHELLS, program_of, split_words
from ambit_core.runtimes.launch.model import Launch

Builtin = Literal["project", "project name", "home", "separator"]
"""A value that a runtime can fill in by itself, as VS Code does for `${workspaceFolder}`."""

EDITOR_VARIABLES: Mapping[str, Builtin] = {
    "workspaceFolder": "project",
    "workspaceFolderBasename": "project name",
    "userHome": "home",
    "pathSeparator": "separator",
    "/": "separator",
}


_EXPANDERS = SHELLS | {"cmd", "powershell", "pwsh", "wsl", "cross-env", "envmcp"}
# Passwords and code hold `$` too, so a bare name must be in capitals and stand apart.
_CLEARLY_BARE = r"(?<![^\s=:])\$([A-Z_][A-Z0-9_]++)(?![^\s/:])"
_INTERPRETERS = ("node", "bun", "deno", "python", "ruby", "perl")
_EDITOR_ONLY = ("workspaceFolder", "workspaceFolderBasename", "workspaceRoot", "userHome")
# People write these too, though no runtime expands them.
_UNUSUAL = {
    "${process.env.NAME}": r"\$\{process\.env\.(\w++)\}",
    "process.env.NAME": r"^process\.env\.(\w++)$",
    "${env.NAME}": r"\$\{\{? *+env\.(\w++) *+\}\}?",
    "$env:NAME": r"(?<![^\s=:])\$[Ee]nv:(\w++)",
    "%NAME%": r"(?<![^\s=:])%([A-Z_][A-Z0-9_]{2,}+)%(?![^\s/\\])",
    "$(COMMAND)": r"(?<![^\s=:])\$\(()[a-z][^()]*+\)",
}


class VariableSyntax(Enum):
    """A way to write a reference: its spelling, and a pattern whose one group is what it names."""

    BRACED = "${NAME}", r"\$\{([A-Za-z_]\w*+)\}"
    DEFAULTED = "${NAME:-default}", r"\$\{([A-Za-z_]\w*+:-[^{}]*+)\}"
    BARE = "$NAME", r"\$([A-Za-z_]\w*+)"
    PREFIXED = "${env:NAME}", r"\$\{env:([^{}]++)\}"
    ENV = "{env:NAME}", r"\{env:([^{}]++)\}"
    FILE = "{file:PATH}", r"\{file:([^{}]++)\}"
    SECRET = "${{ secrets.NAME }}", r"\$\{\{ *+(?:secrets|inputs)\.([^{}\s]++) *+\}\}"
    INPUT = "${input:ID}", r"\$\{(input:[^{}]++)\}"

    def __init__(self, spelling: str, pattern: str) -> None:
        self.spelling = spelling
        self.pattern = pattern


@attrs.frozen(kw_only=True)
class LaunchRules:
    """How a runtime starts a server. The defaults are lenient, so no check fails by mistake."""

    syntaxes: tuple[VariableSyntax, ...] = ()
    """The syntaxes that it expands, the usual one first. Any other reaches the server as text."""
    builtins: Mapping[str, Builtin] = attrs.field(factory=dict)
    """The `${name}` variables that the runtime defines, and the value of each."""
    private_prefixes: tuple[str, ...] = ()
    """The prefixes of the `${name}` references that only the runtime itself can fill in."""
    variable_store: str = ""
    """Where the runtime looks for a variable besides its environment."""
    how_to_refer: str = ""
    """Advice on passing a variable to a server, if writing a reference does not do it."""
    expands_requests_only: bool = False
    """Whether `${NAME}` works only in a URL or header, and for variables that the entry lists."""
    blanks_unknown: bool = False
    """Whether any other `${...}` in a variable's value becomes empty, and is not left as text."""
    expands_tilde: bool = False
    """Whether a leading `~` stands for the home folder."""
    expands_tilde_in_cwd: bool = False
    ignores_cwd: bool = False
    """Whether a server starts in `folder` whatever its entry says."""
    terminal_path: bool = True
    """Whether a server has the PATH of the person's shell. An editor asks the shell for it."""
    splits_command: bool = False
    """Whether `command` may hold a whole command line."""
    inherits: bool = True
    """Whether a server gets the runtime's whole environment, or only basics such as PATH."""
    exports_builtins: bool = False
    """Whether a server gets the `builtins` in its environment."""
    extends_path: bool = False
    """Whether an entry's PATH is added to the inherited one, which it otherwise replaces."""
    folder: Literal["working", "project", "home"] = "working"
    """The folder in which a server starts, and to which `cwd` and `envFile` are relative."""


def substitute(
    text: str,
    rules: LaunchRules,
    launch: Launch,
    fill: Callable[[VariableSyntax, re.Match[str]], str],
) -> str:
    """Replace each reference that the runtime expands with the result of `fill`, in one pass."""
    if ("$" not in text and "{" not in text) or (rules.expands_requests_only and launch.command):
        return text
    patterns = [(syntax, syntax.pattern) for syntax in rules.syntaxes]
    if builtins := "|".join(map(re.escape, [*rules.builtins, *launch.builtin_variables])):
        patterns.append((VariableSyntax.BRACED, rf"\$\{{({builtins})\}}"))
    if private := "|".join(map(re.escape, rules.private_prefixes)):
        patterns.append((VariableSyntax.INPUT, rf"\$\{{((?:{private})[^{{}}]*+)\}}"))
    if not patterns:
        return text
    either = "|".join(pattern for _, pattern in patterns)
    return re.sub(either, lambda match: fill(patterns[(match.lastindex or 1) - 1][0], match), text)


def is_clearly_bare(match: re.Match[str]) -> bool:
    """Return whether a `$NAME` is meant as a reference, and is not part of a password or code."""
    return bool(re.compile(_CLEARLY_BARE).match(match.string, match.start()))


class UnexpandedReference(NamedTuple):
    """A reference in a launch that its runtime does not understand."""

    part: str
    """Where it is, such as "command line"."""
    spelling: str
    name: str
    """The variable that it names, or an empty string if it names none."""
    effect: str
    """What the runtime does with it, such as "passes on as literal text"."""


def unexpanded_references(
    launch: Launch, rules: LaunchRules, *, on_windows: bool
) -> Iterator[UnexpandedReference]:
    """Yield the first reference that nothing expands in each part of a launch."""
    parts: dict[str, Sequence[str]]
    if launch.command:
        words = [launch.command, *launch.args]
        parts = {"command line": words, "environment": list(launch.env.values())}
        parts["working directory"] = [launch.cwd or ""]
    else:
        parts = {"URL": [launch.url or ""], "headers": list(launch.headers.values())}

    for part, texts in parts.items():
        if not any(map(may_refer, texts)):
            continue
        left = [_without_own(text, rules, launch) for text in texts]
        if part == "command line":
            left = list(_words_left_unexpanded(left))
        if found := next((each for text in left for each in _spellings(text, on_windows)), None):
            spelling, name = found
            is_blanked = rules.blanks_unknown and part == "environment" and spelling[:2] == "${"
            effect = "leaves empty" if is_blanked else "passes on as literal text"
            if (
                spelling == VariableSyntax.PREFIXED.spelling
                and VariableSyntax.ENV in rules.syntaxes
            ):
                effect = "fills in with a $ before the value"
            holders = {"environment": launch.env, "headers": launch.headers}.get(part, {})
            keys = [
                k
                for k, text in zip(holders, left, strict=False)
                if any(_spellings(text, on_windows))
            ]
            where = f"{part} ({', '.join(keys[:5])})" if keys else part
            yield UnexpandedReference(where, spelling, name, effect)


def foreign_references(
    launch: Launch,
    rules: LaunchRules,
    replacement: Callable[[str], str | None],
    *,
    on_windows: bool,
) -> Launch:
    """Return a launch with `replacement(name)` for each variable that nothing would expand.

    A reference stays if that gives None, or if it says more than a name, as a default does.
    """
    either = "|".join(_patterns(on_windows).values())

    def rewritten(text: str) -> str:
        left = _without_own(text, rules, launch)

        def replaced(match: re.Match[str]) -> str:
            name = match[match.lastindex or 0].removesuffix(":-")
            is_name = name.isidentifier() and not (is_token(name) or match[0].startswith("{file:"))
            return (replacement(name) if is_name and match[0] in left else None) or match[0]

        return re.sub(either, replaced, text)

    if not launch.command:
        headers = {name: rewritten(value) for name, value in launch.headers.items()}
        return attrs.evolve(launch, url=launch.url and rewritten(launch.url), headers=headers)
    argv = [launch.command, *launch.args]
    unexpanded = set(_words_left_unexpanded(argv))
    command, *args = (rewritten(word) if word in unexpanded else word for word in argv)
    env = {name: rewritten(value) for name, value in launch.env.items()}
    cwd = launch.cwd and rewritten(launch.cwd)
    return attrs.evolve(launch, command=command, args=tuple(args), env=env, cwd=cwd)


def _without_own(text: str, rules: LaunchRules, launch: Launch) -> str:
    """Return a text with `_` in place of each reference that the runtime expands."""

    def hide(syntax: VariableSyntax, match: re.Match[str]) -> str:
        name, before = match[match.lastindex or 0], match.string[: match.start()]
        # These match a syntax of the runtime's own by accident: ${userHome}, ${env:X}, $env:X.
        is_foreign = (
            (
                syntax is VariableSyntax.BRACED
                and name in _EDITOR_ONLY
                and name not in rules.builtins
            )
            or (syntax is VariableSyntax.ENV and before.endswith("$"))
            or (syntax is VariableSyntax.BARE and name == "env")
        )
        return match[0] if is_foreign else "_"

    return substitute(text, rules, launch, hide)


def reference_advice(rules: LaunchRules, found: UnexpandedReference) -> str:
    """Return advice on what to write in place of a reference that the runtime does not expand."""
    if found.name in _EDITOR_ONLY:
        return "Write the value itself, which is a full path."
    if rules.how_to_refer:
        return rules.how_to_refer
    if rules.syntaxes:
        own = rules.syntaxes[0].spelling.replace("NAME", found.name or "NAME")
        return f"Write it as {own}, or write the value itself."
    return "Write the value itself, or start the server from a script that supplies it."


def _words_left_unexpanded(argv: list[str]) -> Iterator[str]:
    """Yield the words of a command line whose references no program will expand.

    A shell expands all that follows it, inline code is not the runtime's to expand, and mcp-remote
    expands `${NAME}` in its arguments.
    """
    is_bridged, takes_code = False, program_of(argv[0]) in _INTERPRETERS
    for word in [*split_words(argv[0]), *argv[1:]]:
        program = program_of(word).partition("@")[0]
        if program in _EXPANDERS or (takes_code and word in ("-c", "-e", "--eval", "eval")):
            return
        yield re.sub(VariableSyntax.BRACED.pattern, "_", word) if is_bridged else word
        is_bridged = is_bridged or program == "mcp-remote"


def _spellings(text: str, on_windows: bool) -> Iterator[tuple[str, str]]:
    """Yield the spelling of each kind of reference in a text, with the variable that it names."""
    if not may_refer(text):
        return
    for spelling, pattern in _patterns(on_windows).items():
        if match := re.search(pattern, text):
            name = match[1].partition(":-")[0]
            if name in _EDITOR_ONLY:
                yield reference(name), name
            else:
                # People paste secrets into references, so only an evident name is shown.
                is_name = is_secret_name(name) or is_ambient_name(name)
                yield spelling, name if is_name and re.fullmatch(r"[A-Z_]{1,64}", name) else ""


def _patterns(on_windows: bool) -> dict[str, str]:
    """Return the pattern of each way in which people write a reference, by its spelling."""
    patterns = {syntax.spelling: syntax.pattern for syntax in VariableSyntax} | _UNUSUAL
    patterns[VariableSyntax.BARE.spelling] = _CLEARLY_BARE
    if on_windows:  # A program there may expand it, or be started through cmd.
        del patterns["%NAME%"]
    return patterns


def may_refer(text: str) -> bool:
    """Return whether a text could hold a reference in any spelling."""
    return "$" in text or "{" in text or "%" in text or text.startswith("process.env.")


def reference(name: str) -> str:
    """Return the `${NAME}` reference to a variable."""
    return f"${{{name}}}"


def sole_variable(text: str) -> str | None:
    """Return the variable's name if the text is one `${NAME}` and nothing else."""
    match = re.fullmatch(VariableSyntax.BRACED.pattern, text)
    return match[1] if match else None


def variables_in(*texts: str) -> tuple[str, ...]:
    """Return the names in the `${NAME}` references of the texts, once each and in order."""
    return tuple(
        dict.fromkeys(
            name for text in texts for name in re.findall(VariableSyntax.BRACED.pattern, text)
        )
    )
