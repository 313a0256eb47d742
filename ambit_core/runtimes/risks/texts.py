"""List the files that agents take as instructions or run: pages, skills and their scripts."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from ambit_core._base.secret_names import word_set
from ambit_core.runtimes.descriptor import Runtime
from ambit_core.runtimes.files import Files, ScopedPath, inside
from ambit_core.runtimes.records import Discovery, Prompt
from ambit_core.runtimes.registry import RUNTIMES

MAX_TEXT_BYTES = 1_000_000
"""The size above which a skill's file, a script or a file of instructions is not searched."""
MAX_PROJECT_FOLDERS = 200
"""How many of a project's folders, nearest its root first, are searched for instruction files."""
MAX_FILES_IN_FOLDER = 200
"""How many files are taken from one skill, or from one folder of rules."""

_NOT_AUTHORED = word_set("node_modules venv __pycache__ dist build target vendor site-packages")
_TEXT_SUFFIXES = word_set("""
    .md .mdc .txt .json .yaml .yml .toml .env .sh .bash .zsh .ps1 .bat .cmd .py .js .mjs .cjs .ts
    .rb .pl
""") | {""}
_IMPORT = r"@(?<!\S@)([\w.][\w./-]{0,200}\.(?:md|txt))\b"


class AgentText(NamedTuple):
    """A file that an agent reads as instructions, or that a skill or a hook runs."""

    place: ScopedPath
    subject: str
    """The words that name it in a finding, such as "the skill tidy"."""
    role: Literal["instructions", "prompt", "attachment", "script"]
    """A `prompt` is the page of a skill, subagent or command. An `attachment` is in its folder."""
    runtime: str | None


def agent_texts(files: Files, found: Discovery) -> Iterator[AgentText]:
    """Yield a file once for each runtime that reads it. The project's files come first."""
    yield from _project_instructions(files)
    attached: dict[str, list[ScopedPath]] = {}
    for prompt in sorted(found.prompts, key=lambda each: each.scope != "project"):
        page = ScopedPath(Path(prompt.source), prompt.scope)
        subject = f"the {prompt.kind} {prompt.name}"
        # The rest are declared inside a runtime's settings.
        if page.path.suffix == ".md" or (
            page.path.suffix == ".toml" and page.path.stem != "config"
        ):
            yield AgentText(page, subject, "prompt", prompt.runtime)
        if prompt.source not in attached:
            attached[prompt.source] = _attachments(files, prompt, page)
        for each in attached[prompt.source]:
            yield AgentText(each, f"{each.path.name} in {subject}", "attachment", prompt.runtime)
    for runtime in map(RUNTIMES.__getitem__, found.runtimes):
        if names := runtime.inputs.user_instructions:
            own = (each for each in runtime.footprint(files) if each.scope == "user")
            yield from _instructions(files, runtime, inside(own, *names))


def _attachments(files: Files, prompt: Prompt, page: ScopedPath) -> list[ScopedPath]:
    if prompt.kind != "skill" or len(files.names(page.path.parent)) < 2:
        return []
    folder = ScopedPath(page.path.parent, page.scope)
    hidden = [folder / ".env"] if ".env" in files.names(folder.path) else []
    return [each for each in (*hidden, *_files_under(files, folder)) if each.path != page.path]


def _files_under(files: Files, folder: ScopedPath) -> Iterator[ScopedPath]:
    def examines(_: Path, name: str) -> bool:
        suffix = name[name.rfind(".") :].lower() if "." in name else ""
        return suffix in _TEXT_SUFFIXES and name not in _NOT_AUTHORED

    return islice(files.walk(folder, examines), MAX_FILES_IN_FOLDER)


def _project_instructions(files: Files) -> Iterator[AgentText]:
    """Yield those of every runtime, since whoever clones the project may use any."""
    folders = [(each, set(files.names(each.path))) for each in _project_folders(files)]
    for runtime in RUNTIMES.values():
        for name in filter(None, (runtime.instruction_file, *runtime.inputs.instructions)):
            first = name.partition("/")[0]
            places = (folder / name for folder, names in folders if first in names)
            yield from _instructions(files, runtime, places)


def _project_folders(files: Files) -> list[ScopedPath]:
    on_the_way = [each for each in files.folders_from_project if each.scope == "project"]
    queue = deque(each for each in files.project_folders[:1] if each.scope == "project")
    folders: list[ScopedPath] = []
    while queue and len(folders) < MAX_PROJECT_FOLDERS:
        folders.append(folder := queue.popleft())
        names = (n for n in files.names(folder.path) if "." not in n and n not in _NOT_AUTHORED)
        room = max(MAX_PROJECT_FOLDERS - len(folders) - len(queue), 0)
        queue += (
            each for each in inside([folder], *islice(names, room)) if files.is_folder(each.path)
        )
    return list(dict.fromkeys([*on_the_way, *folders]))


def _instructions(
    files: Files, runtime: Runtime, places: Iterable[ScopedPath]
) -> Iterator[AgentText]:
    for place in places:
        pages = _files_under(files, place) if files.is_folder(place.path) else [place]
        for page in pages:
            if files.is_file(page.path):
                for each in page, *_imported(files, page):
                    yield AgentText(each, each.path.name, "instructions", runtime.id)


def _imported(files: Files, page: ScopedPath) -> list[ScopedPath]:
    """Return the pages that one brings in by `@path`."""
    names = re.findall(_IMPORT, files.content(page.path).decode(errors="replace"))
    places = inside([ScopedPath(page.path.parent, page.scope)], *names[:MAX_FILES_IN_FOLDER])
    return [each for each in places if files.is_file(each.path)]
