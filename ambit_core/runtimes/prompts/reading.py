"""Read a runtime's folders of prompts as it does, and keep what it drops with the reason."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import attrs

from ambit_core._base.findings import Severity, name_list
from ambit_core.runtimes.files import MAX_FOLDERS, Files, ScopedPath
from ambit_core.runtimes.prompts.formats import PromptFolder, PromptFormat
from ambit_core.runtimes.prompts.front_matter import FrontMatter, read_markdown, read_toml
from ambit_core.runtimes.records import Prompt, PromptEffect, PromptFault, Tidying
from ambit_core.runtimes.values import Fields, encodable, string

SKILL_FILE = "SKILL.md"

_MISNAMED_SKILL_FILES = ("skill.md", "skills.md", "skill.md.txt", "skill.md.md", "skill.markdown")
_DOCUMENTS = ("index", "license", "changelog", "contributing", "notes", "template")
_MISNAMED_FOLDERS = {
    "skills": ("skills", "skill"),
    "agents": ("agents", "agent", "subagents", "sub-agents", "subagent"),
    "commands": ("commands", "command", "slash-commands"),
    "prompts": ("prompts", "prompt"),
}
_TIDYINGS: dict[str, Tidying] = {
    **dict.fromkeys(("bom", "utf-16", "bom-and-colon"), Tidying.ENCODING),
    **dict.fromkeys(
        ("colon", "wrapped-colon", "nested-colon", "quoted-colon", "symbol"), Tidying.QUOTES
    ),
}
_INSTALLED = ("node_modules", "venv", "__pycache__")
_DEPTH_IN_SKILL = 3
"""How far below a skill's folder more skills are sought, since it may hold a whole program."""
_ROLE = rb"(?im)^(?:\xef\xbb\xbf)?you(?: are|'re) (?:an?|the) "
"""A pattern for the line with which a system prompt gives the model its role."""
_ROLE_WITHIN_BYTES = 200


def read_prompts(
    files: Files, runtime: str | None, folders: Iterable[PromptFolder]
) -> tuple[Prompt, ...]:
    """Return the prompts in `folders`. One that the runtime does not load has a `fault`."""
    folders = list(folders)
    known = {folder.place.path for folder in folders}
    prompts: list[Prompt] = []
    # The project's come last, so that they win.
    for folder in sorted(folders, key=lambda folder: folder.place.scope == "project"):
        for each in folder, *_misnamed_folders(files, folder, known):
            found = _FolderReader(files, runtime, each).prompts()
            prompts += (prompt for prompt in found if not each.is_off(prompt))
    return tuple(prompts)


def _misnamed_folders(
    files: Files, folder: PromptFolder, known: set[Path]
) -> Iterator[PromptFolder]:
    """Yield the folders beside this one that were probably meant to be it, such as `skill`."""
    path = folder.place.path
    slips = _MISNAMED_FOLDERS.get(path.name, ())
    if folder.is_borrowed or folder.unread_because:
        return
    for name in files.names(path.parent):
        if name == path.name or name.lower() not in slips or path.parent / name in known:
            continue
        # Where the disk ignores case, `Skills` is `skills`.
        if not files.same_folder(path, str(path.parent / name)):
            cause = f"it is in a folder named {name}, and only {path.name} is read"
            yield folder._replace(
                place=ScopedPath(path.parent / name, folder.place.scope),
                unread_because=(cause, f"Move it to {path.parent.name}/{path.name}."),
                meant=path,
            )


@attrs.frozen
class _FolderReader:
    """One runtime's reading of one folder."""

    files: Files
    runtime: str | None
    folder: PromptFolder

    def prompts(self) -> Iterator[Prompt]:
        # A missing folder is not examined, since the gate checks each such path on every call.
        path = self.folder.place.path
        if path.name.lower() not in map(str.lower, self.files.names(path.parent)):
            return
        found = self._skills() if self.folder.format.kind == "skill" else self._single_files()
        for prompt in found:
            if self.folder.unread_because:
                if prompt.description or not prompt.fault:
                    fault = self._fault("stray", *self.folder.unread_because)
                    if meant := self.folder.meant:
                        inner = Path(prompt.source).relative_to(path).parts[0]
                        fault = fault._replace(move=(path / inner, meant / inner))
                    yield attrs.evolve(prompt, fault=fault)
            elif self.folder.held_back and not prompt.fault:
                fault = PromptFault("stray", *self.folder.held_back, severity="note")
                yield attrs.evolve(prompt, fault=fault)
            else:
                yield prompt

    # Skills

    def _skills(self) -> Iterator[Prompt]:
        root = self.folder.place
        for child in self.files.children(root):
            name = child.path.name
            if name in self.folder.skips:
                continue
            if self.files.is_folder(child.path):
                yield from self._skills_under(child)
            elif name == SKILL_FILE and self.folder.format.in_root:
                yield self._read(child, string(self._front(child).fields.get("name")) or "skills")
            elif name == SKILL_FILE:
                cause = f"its {SKILL_FILE} has no folder of its own"
                name = string(self._front(child).fields.get("name")) or "NAME"
                is_alone = len(self.files.children(root)) == 1 and re.fullmatch(r"[a-z\d-]+", name)
                right = root.path / name / SKILL_FILE if is_alone else None
                yield self._stray(child, name, cause, f"Move it to {name}/{SKILL_FILE}.", right)
            elif name.endswith(".md") and not _is_document(name):
                cause = f"{name} is a loose file, and a skill is a folder with a {SKILL_FILE}"
                fix = f"Move it to {root.path.name}/{child.path.stem}/{SKILL_FILE}."
                # Without front matter, it may be a page that the real skills refer to.
                is_skill = not self._front(child).fields.keys().isdisjoint(("name", "description"))
                right = root.path / child.path.stem / SKILL_FILE if is_skill else None
                yield self._stray(child, child.path.stem, cause, fix, right)

    def _skills_under(self, top: ScopedPath) -> Iterator[Prompt]:
        """Yield the skill whose folder is `top`, or else those that it groups."""
        if self.files.is_file((file := top / SKILL_FILE).path):
            yield from self._skill(top, file)
            return
        form, too_deep = self.folder.format, []
        for file in self._skill_files_under(top):
            home = ScopedPath(file.path.parent, file.scope)
            if not self.files.is_file(home.path / SKILL_FILE):
                cause = f"its file is named {file.path.name}, and only {SKILL_FILE} is read"
                fix, right = f"Rename it to {SKILL_FILE}.", home.path / SKILL_FILE
                yield self._stray(file, home.path.name, cause, fix, right)
            elif len(home.path.parts) - len(top.path.parts) >= form.depth:
                too_deep.append(file)
            else:
                yield from self._skill(home, file)
        # No documentation says that a runtime stays out of subfolders.
        if too_deep and form.is_confirmed:
            yield self._nested(top, too_deep)

    def _skill(self, home: ScopedPath, file: ScopedPath) -> Iterator[Prompt]:
        """Yield a skill, and any that the runtime finds inside its folder."""
        yield self._read(file, home.path.name)
        level = [home.path]
        for _ in range(_DEPTH_IN_SKILL if self.folder.format.in_skills else 0):
            level = [
                folder / name
                for folder in level
                for name in self.files.names(folder)
                if "." not in name and name not in _INSTALLED
            ][:MAX_FOLDERS]
            for folder in level:
                if SKILL_FILE in self.files.names(folder):
                    yield self._read(ScopedPath(folder / SKILL_FILE, home.scope), folder.name)

    def _skill_files_under(self, group: ScopedPath) -> Iterator[ScopedPath]:
        """Yield each file that is, or was probably meant to be, a SKILL.md."""

        def examines(folder: Path, name: str) -> bool:
            if SKILL_FILE in self.files.names(folder):
                return name == SKILL_FILE
            return name not in _INSTALLED

        namesake = group.path / f"{group.path.name}.md"
        for file in self.files.walk(group, examines):
            if file.path.name.lower() not in _MISNAMED_SKILL_FILES and file.path != namesake:
                continue
            # Further down, a name such as skills.md may well be that of an ordinary page.
            is_plain = file.path.name == SKILL_FILE or file.path.parent == group.path
            if is_plain or "description" in self._front(file).fields:
                yield file

    def _nested(self, group: ScopedPath, skills: list[ScopedPath]) -> Prompt:
        """Return one fault for all the skills that a folder hides."""
        names = [each.path.parent.name for each in skills]
        root = self.folder.place.path.name
        cause = f"it is nested too deep, in the folder {group.path.name}"
        if others := names[1:]:
            cause += f" (along with {name_list(others)})"
        fix = f"Move or link each skill up, as in {root}/{names[0]}/{SKILL_FILE}."
        return self._stray(skills[0], names[0], cause, fix)

    # Agents and commands

    def _single_files(self) -> Iterator[Prompt]:
        form, root = self.folder.format, self.folder.place
        skips = self.folder.skips
        for file in self.files.walk(root, lambda at, name: at != root.path or name not in skips):
            name, parts = file.path.name, file.path.relative_to(root.path).parts
            is_readme = file.path.stem.lower() == "readme"
            if name.startswith(form.skipped_prefixes) or (form.skips_readme and is_readme):
                continue
            if name.endswith(form.suffix):
                yield from self._single_file(file, parts)
            elif form.suffix == ".toml" and name.endswith(".md") and not _is_aside(parts):
                cause = f"it is Markdown, and only TOML files are read in {root.path.name}"
                keys = ", ".join(each.key for each in form.fields if each.required)
                fix = f"Write it as {file.path.stem}.toml, with {keys}."
                yield self._stray(file, file.path.stem, cause, fix)

    def _single_file(self, file: ScopedPath, parts: tuple[str, ...]) -> Iterator[Prompt]:
        """Yield the prompt in a file, unless it is switched off or was never meant to be one."""
        form, fields = self.folder.format, self._front(file).fields
        # GitHub's tools put the kind in the name: review.agent.md.
        name = form.separator.join(parts).removesuffix(form.suffix).removesuffix(".agent")
        prompt = self._read(file, name)
        if len(parts) > form.depth:
            if form.is_confirmed and not prompt.fault:
                fix = f"Move it directly into {self.folder.place.path.name}."
                right = self.folder.place.path / file.path.name
                yield self._stray(file, prompt.name, "it is nested in a subfolder", fix, right)
        elif prompt.fault:
            has_role = re.search(_ROLE, self.files.content(file.path)[:_ROLE_WITHIN_BYTES])
            looks_like_one = "name" in fields or "description" in fields or has_role
            is_meant = looks_like_one and not _is_document(parts[-1])
            if is_meant or prompt.fault.effect != "dropped" or not _is_aside(parts):
                yield prompt
        elif not form.follows_links and os.path.islink(file.path):
            fix = "Replace the link with a copy, or link the whole folder."
            yield self._stray(file, prompt.name, "its file is a symbolic link", fix)
        elif not any(fields.get(key) is True for key in form.off_keys):
            yield prompt

    # Judging one file

    def _front(self, file: ScopedPath) -> FrontMatter:
        read = {".md": read_markdown, ".toml": read_toml}.get(file.path.suffix)
        return read(self.files.content(file.path)) if read else FrontMatter({})

    def _read(self, file: ScopedPath, name: str) -> Prompt:
        form, front = self.folder.format, self._front(file)
        fields, fault = front.fields, None
        if form.any_case:
            fields = {str(key).lower(): value for key, value in fields.items()}
        if flaw := next((each for each in front.flaws if each.kind not in form.tolerates), None):
            if form.falls_back({each.kind for each in front.flaws}):
                fields, fault = {}, self._fault("misread", flaw.cause, flaw.fix)
            else:
                fault = self._fault("dropped", flaw.cause, flaw.fix)
            if flaw.kind in _TIDYINGS:
                fault = fault._replace(tidying=(_TIDYINGS[flaw.kind],))
        elif mistakes := list(_mistakes(form, fields, name)):
            causes, fixes = zip(*mistakes, strict=True)
            effect: PromptEffect = "fatal" if form.stops_runtime else "dropped"
            fault = self._fault(effect, ", and ".join(causes), " ".join(fixes))
            needs_name = any(each.key == "name" and each.required for each in form.fields)
            if needs_name and "name" not in fields and "description" in fields:
                fault = fault._replace(tidying=(Tidying.NAME, name))
        elif form.named_by_field:
            name = string(fields.get("name")) or name
        return self._prompt(file, name, string(fields.get("description")) or "", fault)

    def _stray(
        self, file: ScopedPath, name: str, cause: str, fix: str, right: Path | None = None
    ) -> Prompt:
        """Return a prompt that is out of place. `right` is where its file belongs, if certain."""
        description = string(self._front(file).fields.get("description")) or ""
        fault = self._fault("stray", cause, fix)._replace(
            move=(file.path, right) if right else None
        )
        return self._prompt(file, name, description, fault)

    def _prompt(
        self, file: ScopedPath, name: str, description: str, fault: PromptFault | None
    ) -> Prompt:
        name, kind = encodable(self.folder.prefix + name), self.folder.format.kind
        return Prompt(self.runtime, kind, name, file.source, file.scope, description, fault)

    def _fault(self, effect: PromptEffect, cause: str, fix: str) -> PromptFault:
        is_confirmed = self.folder.format.is_confirmed
        severity: Severity = "error" if is_confirmed and effect != "misread" else "warning"
        if self.folder.is_borrowed:
            severity = "note"
        return PromptFault(effect, encodable(cause), encodable(fix), severity, is_confirmed)


def _mistakes(form: PromptFormat, fields: Fields, name: str) -> Iterator[tuple[str, str]]:
    """Yield the cause and the fix of each field that the format does not take."""
    if form.is_exempt(fields):
        return
    where = "it" if form.suffix == ".toml" else "its front matter"
    for field in form.fields:
        value = fields.get(field.key)
        if field.accepts(value) if field.key in fields else not field.required:
            continue
        if field.required and value in (None, ""):
            example = f", such as {name}" if field.key == "name" else ""
            yield f"{where} has no {field.key}", f"Add the field {field.key}{example}."
        else:
            fix = f"Make {field.key} {field.wanted}{'' if field.required else ', or remove it'}."
            yield f"the value of {field.key} is not {field.wanted}", fix
    if unknown := ", ".join(form.unknown_keys(fields)):
        yield f"{where} has a key that is not allowed ({unknown})", f"Remove {unknown}."
    if form.needs_folder_name and (string(fields.get("name")) or name) != name:
        yield "its name is not that of its folder", f"Write name: {name}, or rename the folder."


def _is_aside(parts: tuple[str, ...]) -> bool:
    """Return whether a path may well be a README, or a page that an agent refers to."""
    return len(parts) > 1 or _is_document(parts[-1])


def _is_document(name: str) -> bool:
    """Return whether a file's name says that it is for people, as README.md and TODO.md do."""
    stem = name.partition(".")[0]
    return stem.isupper() or stem.lower().startswith(("readme", "_")) or stem.lower() in _DOCUMENTS
