"""How a runtime states where its prompts are, and what it demands of their files."""

from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import NamedTuple, get_args

from ambit_core.runtimes.files import Files, ScopedPath, inside, unique
from ambit_core.runtimes.prompts.front_matter import FlawKind
from ambit_core.runtimes.records import Prompt, PromptKind
from ambit_core.runtimes.values import Fields, string

ANY_DEPTH = 12
ANY_FLAW: frozenset[FlawKind] = frozenset(get_args(FlawKind))


class Field(NamedTuple):
    """What a runtime demands of one key."""

    key: str
    required: bool = False
    accepts: Callable[[object], object] = string
    wanted: str = "text"
    """What the value must be, such as "a list"."""


def is_text(value: object) -> bool:
    """Return whether a value is a string, even an empty one."""
    return isinstance(value, str)


def is_number(value: object) -> bool:
    """Return whether a value is a number, and not true or false."""
    return type(value) in (int, float)


def one_of(key: str, *choices: str) -> Field:
    """Return the demand that `key`, if it is given, has one of these values."""
    return Field(key, accepts=choices.__contains__, wanted=f"one of {', '.join(choices)}")


NAME = Field("name", required=True)
DESCRIPTION = Field("description", required=True)


class PromptFormat(NamedTuple):
    """The files that a runtime takes for one kind of prompt. By default, it takes any."""

    kind: PromptKind
    suffix: str = ".md"
    depth: int = 1
    """How many levels down it looks. At 1, it finds only `NAME.md` or `NAME/SKILL.md`."""
    separator: str = "/"
    """The text that joins the folders in the name of a nested agent or command."""
    named_by_field: bool = False
    """Whether an agent's or command's `name` replaces its file's. A skill has its folder's name."""
    tolerates: Collection[FlawKind] = ANY_FLAW
    falls_back: Callable[[set[FlawKind]], bool] = lambda _: False
    """Return whether a file with these flaws is loaded without its fields, and not dropped."""
    fields: tuple[Field, ...] = ()
    unknown_keys: Callable[[Fields], Iterable[str]] = lambda _: ()
    """Return the keys that make it refuse the file."""
    is_exempt: Callable[[Fields], bool] = lambda _: False
    """Return whether a file is of another sort, to which the demands on fields do not apply."""
    stops_runtime: bool = False
    """Whether a wrong field keeps the runtime from starting at all."""
    off_keys: tuple[str, ...] = ()
    """The keys with which a file switches itself off."""
    any_case: bool = False
    """Whether `Name` counts as `name`."""
    skipped_prefixes: tuple[str, ...] = ()
    """How the names of the files that it passes over on purpose begin."""
    skips_readme: bool = False
    """Whether it passes over a README even though it demands no fields."""
    follows_links: bool = True
    """Whether it reads an agent's or command's file that is a link."""
    in_root: bool = False
    """Whether it loads a SKILL.md that lies directly in the folder of skills."""
    in_skills: bool = False
    """Whether it looks for more skills inside a skill's folder."""
    needs_folder_name: bool = False
    """Whether a skill's `name` must be that of its folder."""
    is_confirmed: bool = True
    """Whether this was seen by running the runtime. If not, it is what its documentation says."""


STANDARD_SKILL = PromptFormat(
    "skill",
    tolerates=ANY_FLAW - {"missing", "misplaced"},
    fields=(NAME, DESCRIPTION),
    is_confirmed=False,
)
"""A skill as the Agent Skills standard has it, for a runtime whose parser is not known."""
STRICTLY_NAMED_SKILL = STANDARD_SKILL._replace(needs_folder_name=True)


class PromptFolder(NamedTuple):
    """A folder in which a runtime looks for prompts, whether or not it exists."""

    place: ScopedPath
    format: PromptFormat
    prefix: str = ""
    """The text before each name, such as a plugin's name and a colon."""
    is_off: Callable[[Prompt], bool] = lambda _: False
    """Return whether the runtime's settings switch a prompt off."""
    skips: Collection[str] = ()
    """The names in the folder that are read in some other way."""
    is_borrowed: bool = False
    """Whether its files were written for another runtime or by a plugin's author."""
    unread_because: tuple[str, str] | None = None
    """The cause and the fix, if the runtime never reads this folder, though people think so."""
    held_back: tuple[str, str] | None = None
    """The cause and the fix, if the runtime waits for a person's yes before it reads the folder."""
    meant: Path | None = None
    """The folder that this one was meant to be, if it is only misnamed."""


def folders_of(
    prompt_format: PromptFormat,
    places: Iterable[ScopedPath],
    is_off: Callable[[Prompt], bool] = lambda _: False,
) -> list[PromptFolder]:
    """Return a `PromptFolder` with this format for each of `places`."""
    return [PromptFolder(place, prompt_format, is_off=is_off) for place in places]


def home_and_project(files: Files, *names: str) -> list[ScopedPath]:
    """Return the folders with these names that exist, in the home and then in the project."""
    return files.find(*(files.machine.home / name for name in names), project=names)


def skills_under(files: Files, *names: str) -> list[ScopedPath]:
    """Return `skills` in each folder, such as `.agents`, that the home or the project has."""
    return inside(home_and_project(files, *names), "skills")


def skills_on_the_way(files: Files, *names: str) -> list[ScopedPath]:
    """Return the `skills_under` these folders, and those down to the working directory."""
    home = files.find(*(files.machine.home / name for name in names))
    return inside(unique(home + files.find_on_the_way(*names)), "skills")


def in_github(files: Files, name: str) -> list[ScopedPath]:
    """Return the path of `name` in the project's `.github`, if it has that folder."""
    return inside(files.find(project=[".github"]), name)


def xdg_skills(files: Files) -> list[ScopedPath]:
    """Return the shared folder of skills under the XDG config folder, if it exists."""
    return files.find(files.machine.xdg_config / "agents/skills")
