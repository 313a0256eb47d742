"""The formats of rule files, and the interface that says which of them a runtime loads by itself.

Several runtimes read each format, so the formats are one table. A runtime's folder may hold a
`rule_loader.py`, whose `Loader` says what that runtime does with them. On the hook path.
"""

from __future__ import annotations

import os

from ambit_core._base.named_tuple import NamedTuple
from ambit_core.policy import disk, hook_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


class RuleFormat(NamedTuple):
    """A kind of rule file: where it is kept, and how it says which paths it applies to."""

    name: str
    """The name of the format's family, which starts the id of a guideline imported from it."""
    place: str
    """The path of the file, or of the folder of such files, from the folder that it governs."""
    endings: tuple[str, ...] = ()
    """The endings of the files in the folder `place`. It is empty if `place` is one file."""
    globs_key: str = ""
    """The key of the front matter that lists the paths, in lower case."""
    mode_key: str = ""
    """The key of the front matter that says when a rule applies, in lower case."""
    applies_without_globs: bool = True
    """Whether a rule that names no paths and no mode applies to every file."""
    has_imports: bool = False
    """Whether `@path` in the text stands for the text of that file."""
    matches_folders: bool = False
    """Whether a glob that matches a folder covers all that is in it, as in `.gitignore`."""


FORMATS = (
    RuleFormat("cursor", ".cursor/rules", (".mdc", ".md"), "globs", applies_without_globs=False),
    RuleFormat(
        "claude", ".claude/rules", (".md",), "paths", has_imports=True, matches_folders=True
    ),
    RuleFormat(
        "copilot",
        ".github/instructions",
        (".instructions.md",),
        "applyto",
        applies_without_globs=False,
    ),
    RuleFormat("kiro", ".kiro/steering", (".md",), "filematchpattern", "inclusion"),
    RuleFormat(
        "windsurf", ".windsurf/rules", (".md",), "globs", "trigger", applies_without_globs=False
    ),
    RuleFormat("cline", ".clinerules", (".md", ".txt"), "paths"),
    RuleFormat("agents", "AGENTS.md", has_imports=True),
    RuleFormat("agents-override", "AGENTS.override.md", has_imports=True),
    RuleFormat("claude-md", "CLAUDE.md", has_imports=True),
    RuleFormat("claude-md", ".claude/CLAUDE.md", has_imports=True),
    RuleFormat("claude-local", "CLAUDE.local.md", has_imports=True),
    RuleFormat("gemini", "GEMINI.md", has_imports=True),
    RuleFormat("cursorrules", ".cursorrules"),
    RuleFormat("copilot", ".github/copilot-instructions.md"),
    RuleFormat("windsurfrules", ".windsurfrules"),
    RuleFormat("cline", ".clinerules", globs_key="paths"),
)
"""Every format. Of rules that say the same, the one whose format comes first is named."""


class RuleText(NamedTuple):
    """The text of a rule file, or of a file that it imports."""

    path: str
    """The file that holds the text, from the repository's root and with links followed."""
    text: str
    """The text without its front matter. It is empty if the file only imports others."""
    depth: int = 0
    """How many imports lead from the rule file to this file."""


class Rule(NamedTuple):
    """A rule file as it is now. All its paths and patterns start at the repository's root."""

    path: str
    format: RuleFormat
    folder: str
    """The folder that the file governs. It ends in a slash, or is empty for the root."""
    patterns: tuple[str, ...] = ()
    """The files that it applies to. A rule that waits for a request has no pattern."""
    exclusions: tuple[str, ...] = ()
    """The files that it does not apply to, although they match one of `patterns`."""
    is_unconditional: bool = False
    """Whether it names no paths, and so applies to everything in `folder`."""
    description: str = ""
    texts: tuple[RuleText, ...] = ()
    """Its own text, followed by that of each file that it imports."""
    skipped_imports: tuple[tuple[str, str], ...] = ()
    """Each import that brings nothing, as it is written, with the reason, such as `is missing`."""
    fault: str = ""
    """Why the file cannot be used, as words that follow its name. It then has no text."""
    globs: tuple[str, ...] = ()
    """The globs behind `patterns`, as they are written. An unconditional rule has none."""


class RuleLoader:
    """Says which rule files a runtime gives its model by itself, in one conversation.

    Args:
        root: The repository's real, absolute path.
        start: The folder that the runtime was started in, spelled as `Rule.folder` is.
        home: The person's home folder.
        env: The runtime's environment variables.
    """

    places: tuple[str, ...] = ()
    """The `RuleFormat.place` of each format that the runtime loads at the repository's root."""
    nested_places: tuple[str, ...] = ()
    """Those of `places` that it loads in other folders too."""
    loading_uses: tuple[str, ...] = ("read", "edit")
    """The uses of a file, with the runtime's own file tools, that make it load the file's rules."""
    import_depth = 0
    """How many levels of imports it follows."""
    eager_imports = ""
    """The place of the rules whose imports it loads at the start, whatever their paths."""
    rereads = False
    """Whether it reads the files that it loads at the start again for each request."""
    start_variable = ""
    """The variable that gives a hook the starting folder, if the working folder can change."""

    def __init__(self, root: str, start: str, home: str, env: Mapping[str, str]) -> None:
        self.root, self.start, self.home, self.env = root, start, home, env

    def loads(self, rule: Rule) -> bool:
        """Return whether the runtime loads a rule, at the start or on using one of its files."""
        return rule.format.place in (self.nested_places if rule.folder else self.places)

    def loads_at_start(self, rule: Rule) -> bool:
        """Return whether the first request of a conversation holds the rule."""
        return rule.is_unconditional and self.start.startswith(rule.folder) and self.loads(rule)

    def loaded_texts(self, rule: Rule) -> list[RuleText]:
        """Return as much of a rule and its imports as the runtime takes when it loads the rule."""
        return [each for each in rule.texts if each.depth <= self.import_depth]

    def is_named_in_settings(self, path: str) -> bool:
        """Return whether a setting puts this file in every conversation, whatever its format."""
        return False

    def is_switched_off(self, rule: Rule) -> bool:
        """Return whether the person has told the runtime to leave this rule out."""
        return False

    def is_distrusted(self) -> bool:
        """Return whether the person has told the runtime that the repository is not trusted."""
        return False

    def has(self, path: str) -> bool:
        """Return whether the repository has a file at this path."""
        return os.path.isfile(os.path.join(self.root, path))

    def folders_to_start(self) -> list[str]:
        """Return the root and each folder from there down to the starting folder."""
        return folders_above(self.start)


def loader_of(places: str, *, nested: str = "") -> type[RuleLoader]:
    """Return the loader of a runtime that needs only lists of places, divided by spaces."""
    lists = {"places": (*places.split(), *nested.split()), "nested_places": tuple(nested.split())}
    return type("Loader", (RuleLoader,), lists)


def folders_above(path: str) -> list[str]:
    """Return the folders that hold a relative path, as `Rule.folder` spells them, root first."""
    return ["", *(path[: at + 1] for at, character in enumerate(path) if character == "/")]


def json_setting(path: str, *keys: str) -> Any:
    """Return the value under these nested keys of a JSON file, which may have comments, or None."""
    text = disk.text_of(path) or ""
    if f'"{keys[-1]}"' not in text:
        return None
    if hook_json.value_at(text) is not None:
        return hook_json.value_at(text, *keys)
    from ambit_core._base import jsonc  # It is slow to import.

    return hook_json.value_at(jsonc.blank_trailing_commas(jsonc.blank_comments(text)), *keys)


def texts_in(value: object) -> list[str]:
    """Return the texts of a setting that holds one text or a list of them."""
    values = value if isinstance(value, list) else [value]
    return [each for each in values if isinstance(each, str)]
