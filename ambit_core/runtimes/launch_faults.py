"""Find what keeps a server from starting or signing in, or makes it a risk, from its launch."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import attrs

from ambit_core._base.findings import FindingKind, Severity
from ambit_core._base.redaction import distinctive, redact
from ambit_core._base.secret_names import word_set
from ambit_core.runtimes.files import Files
from ambit_core.runtimes.launch.commands import (
    OPERATORS,
    SHELLS,
    command_of,
    is_rooted,
    program_of,
    references_in,
    split_words,
)
from ambit_core.runtimes.launch.identity import identify
from ambit_core.runtimes.launch.model import Launch
from ambit_core.runtimes.launch.secrets import EXAMPLE_PATH, placeholders_of
from ambit_core.runtimes.launch.software import Software, find_software
from ambit_core.runtimes.launch.urls import parse_url
from ambit_core.runtimes.records import ServerConfig
from ambit_core.runtimes.repairs import launches
from ambit_core.runtimes.repairs.model import Relaunch, server_repair
from ambit_core.runtimes.resolution import Expansion, UnresolvedError, find_program
from ambit_core.runtimes.schemas import words_in
from ambit_core.runtimes.variables import VariableSyntax, may_refer

_WINDOWS_PATH = r"[A-Za-z]:[/\\]|\\\\|\.{1,2}\\"
_PERSONAL_PATH = r"/(?:Users|home)/[^/]+/"
_FILESYSTEM_SERVER = r"file[-_]?system|(?<![a-z])fs(?![a-z])"
_HOME_REFERENCE = r"(?i)^(?:~|\$?\{(?:env:)?(?:HOME|userHome|USERPROFILE)\}|\$HOME|%USERPROFILE%)"
_ANY_HOME = r"(?:[A-Za-z]:)?(?:/|/root|/(?:Users|home)(?:/(?!Shared$)[^/]+)?)?"
_AROUND_MOUNTED_FOLDER = r"^.*\b(?:src|source)=|,.*|(?<=..):/.*|(?<=[/~]):/.*"
# The paths that these are given belong to another system, or are theirs to expand.
_GATEWAYS = word_set("wsl ssh cmd powershell pwsh docker podman kubectl flatpak-spawn")
_WINDOWS_WRAPPERS = {"cmd": "cmd /c", "wsl": "wsl", "powershell": "powershell"}
_BUILT_FOLDERS = word_set("dist build out target bin lib node_modules .venv venv vendor")
_IMPLIED_SUFFIXES = ("", ".js", ".json", ".ts", ".mjs", ".cjs")
_SYSTEM_PATH = ("usr/local/bin", "opt/homebrew/bin", "usr/bin", "bin")
_NO_SELF_REGISTRATION = {"api.githubcopilot.com": "GitHub", "mcp.slack.com": "Slack"}
_HOW_TO_PIN = {
    "npm": "Write it as {0}@VERSION. `npm view {0} version` prints the newest.",
    "pypi": "Write it as {0}==VERSION. `pip index versions {0}` lists them.",
    "image": "Write it as {0}:VERSION, or with its @sha256 digest.",
    "git": "Name a commit or a release after the repository's address.",
}


class LaunchFault(NamedTuple):
    """One thing that is wrong with a launch. Equal faults of several servers have one cause."""

    kind: FindingKind
    what: str
    """What is wrong, as it follows the server's name: "runs npx, which is not found"."""
    fix: str
    severity: Severity


def launch_faults(files: Files, server: ServerConfig) -> list[LaunchFault]:
    """Return what is wrong with an enabled server's launch. No file that it names is opened."""
    return _LaunchCheck(files, server).faults()


class _LaunchCheck:
    """The checks of one server's launch, which share its references as far as they can be told."""

    def __init__(self, files: Files, server: ServerConfig) -> None:
        self._files, self._machine, self._server = files, files.machine, server
        self._launch = server.launch
        self._expansion = Expansion(server, files.machine, opens_files=False)
        self._runtime, self._rules = self._expansion.runtime, self._expansion.rules
        self._on_windows = files.machine.platform == "windows"

    def faults(self) -> list[LaunchFault]:
        found = [*self._local_faults()] if self._launch.command else [*self._address_faults()]
        # A path from an example is named once, as the file that is missing.
        skips_paths = any(each.kind == "missing-command" for each in found)
        if labels := placeholders_of(self._launch, with_paths=not skips_paths):
            what = f"still has an example's placeholder in {', '.join(labels)}"
            fix = "Write the real value there."
            if self._server.from_repository:
                fix += " If it is a secret, refer to a variable, since this file is shared."
            found.append(LaunchFault("placeholder", what, fix, "warning"))
        elif self._launch.url and not self._launch.command:
            found += self._sign_in_faults()
        secrets = distinctive(self._expansion.secrets)
        return [
            each._replace(what=redact(each.what, secrets), fix=redact(each.fix, secrets))
            for each in found
        ]

    def _local_faults(self) -> Iterator[LaunchFault]:
        launch = self._launch
        folder = "" if self._rules.ignores_cwd else self._filled(launch.cwd or "")
        filled = attrs.evolve(
            launch,
            command=self._filled(launch.command or ""),
            args=tuple(map(self._filled, launch.args)),
            cwd=folder,
        )
        software = find_software(command_of(filled)).software
        yield from self._whole_home_faults(software)
        reasons = (
            self._folder_faults(folder),
            self._program_faults(),
            self._script_faults(filled, software),
        )
        # The first is enough to stop the server, and the others often follow from it.
        stop = next((fault for faults in reasons for fault in faults), None)
        if stop:
            yield stop
        if not (stop and "~" in stop.what):
            yield from self._tilde_faults(filled)
        yield from self._env_file_faults()
        if software.pinned is False:
            yield from self._version_faults()

    def _filled(self, written: str) -> str:
        try:
            return self._expansion.word(written)
        except UnresolvedError:
            return written

    def _offer(self, kind: FindingKind, step: str, change: Callable[[Launch], Launch]) -> None:
        step = redact(step, distinctive(self._expansion.secrets))
        self._files.offer(server_repair(kind, self._server, step, Relaunch(self._server, change)))

    def _offer_program(self, fix: str, *argv: str) -> None:
        """Offer to start another program, or the same one with some words before its arguments."""
        self._offer(
            "missing-command", fix, partial(launches.with_program, self._launch.command, argv)
        )

    def _offer_path(self, old: str, new: str, *, kind: FindingKind = "missing-command") -> None:
        self._offer(kind, f"Write {new} in place of {old}.", partial(launches.with_word, old, new))

    def _whole_home_faults(self, software: Software) -> Iterator[LaunchFault]:
        """Yield a fault if a filesystem server may use the home folder, or one that holds it."""
        if not re.search(_FILESYSTEM_SERVER, f"{software.name} {self._server.name}".lower()):
            return
        launched = find_software(command_of(self._launch))
        if launched.software.kind == "image":  # Its arguments are paths inside the container.
            given = [re.sub(_AROUND_MOUNTED_FOLDER, "", each) for each in launched.mounts]
        else:
            env = launched.command.env
            lists = [*launched.args, *(env[name] for name in env if re.search("ALLOW|ROOT", name))]
            given = [
                part for each in lists for part in re.split(r"[=,;]|:(?=[/~$])(?<!\b\w:)", each)
            ]
            given += [launched.command.cwd] if "." in given else []
        if any(map(self._holds_home, given)):
            what = "may use the whole home folder, with its SSH keys and saved credentials"
            fix = "Give it only the folders that it needs, such as the project's."
            yield LaunchFault("whole-home", what, fix, "warning")

    def _holds_home(self, written: str) -> bool:
        home = self._machine.home.as_posix()
        path = re.sub(_HOME_REFERENCE, lambda _: home, written).replace("\\", "/")
        if not is_rooted(path):
            return False
        path = posixpath.normpath(path)
        return self._machine.home.is_relative_to(path) or bool(re.fullmatch(_ANY_HOME, path))

    # The program

    def _program_faults(self) -> Iterator[LaunchFault]:
        command = self._filled(self._launch.command or "")
        first = (split_words(command) or [command])[0]
        wrapper = _WINDOWS_WRAPPERS.get(program_of(first))
        if wrapper and not self._on_windows and not self._is_on_path(first):
            what = f"is started through {wrapper}, a wrapper that only Windows has"
            fix = f"Remove {wrapper}, and make the program that it starts the command."
            severity: Severity = "warning" if self._machine.repository_only else "error"
            words = [*split_words(self._launch.command or ""), *self._launch.args]
            if wrapper == "cmd /c" and len(words) > 2 and words[1].lower() == "/c":
                inner = words_in(words[2]) if len(words) == 3 else words[2:]
                # In a shared file, the wrapper may be there for those who use Windows.
                if inner and OPERATORS.isdisjoint(inner) and severity == "error":
                    self._offer(
                        "missing-command", fix, partial(launches.with_argv, self._launch, inner)
                    )
            yield LaunchFault("missing-command", what, fix, severity)
        elif command.startswith("~"):
            yield self._tilde_fault(f"runs {first}", "error")
        elif self._machine.repository_only:
            if command == first and ("/" in command or "\\" in command):
                yield from self._path_faults("runs", command)
        elif program := find_program(self._server, self._machine):
            if program.path:
                yield from self._terminal_only_faults(first, Path(program.path))
            # A reference that the runtime leaves as it is has a finding of its own.
            elif not any("%" not in each.text for each in references_in(program.command)):
                yield self._missing_program(program.command)

    def _is_on_path(self, name: str) -> bool:
        if self._machine.repository_only:
            return False
        only = attrs.evolve(self._server, launch=Launch(command=name))
        program = find_program(only, self._machine)
        return bool(program and program.path)

    def _missing_program(self, command: str) -> LaunchFault:
        what, fix = f"runs {command}, which is not found", "Install it, or give its full path."
        words = split_words(command)
        if " -" in command or (len(words) > 1 and self._is_on_path(words[0])):
            place = "'args'" if "args" in self._runtime.reader.schema.keys else "the same list"
            fix = f"Give the program alone, and its arguments as separate strings in {place}."
            written = words_in(self._launch.command or "")
            if written and self._is_on_path(words[0]):
                self._offer_program(fix, *written)
        elif origin := self._origin(command):
            what, fix = (
                f"{what}: {origin}",
                "Write the program's name, or its path on this machine.",
            )
        elif not self._on_windows and command.lower().endswith((".exe", ".cmd", ".bat")):
            what, fix = (
                f"{what}: that is its name on Windows",
                f"Write {command[:-4]} in its place.",
            )
            if self._is_on_path(command[:-4]):
                self._offer_path(command, command[:-4])
        elif not self._on_windows and command == "py":
            what, fix = f"{what}: that is its name on Windows", "Write python3 in its place."
            if self._is_on_path("python3") and not "".join(self._launch.args).startswith("-3"):
                self._offer_program("Write python3 in place of py.", "python3")
        elif "/" in command and self._files.is_file(self._expansion.folder / command):
            what, fix = f"runs {command}, which is not executable", f"Run: chmod +x {command}"
        elif "/" in command and not is_rooted(command):
            self._offer_full_path(command)
        return LaunchFault("missing-command", what, fix, "error")

    def _terminal_only_faults(self, command: str, found: Path) -> Iterator[LaunchFault]:
        """Yield a fault if a desktop app runs a program that only a shell's start-up files add."""
        if self._runtime.in_terminal or self._on_windows or "/" in command:
            return
        is_personal = found.is_relative_to(self._machine.home) or "fnm_multishells" in found.parts
        if not is_personal or "PATH" in self._launch.env:
            return
        folders = (self._machine.system_root / each for each in _SYSTEM_PATH)
        if any(self._files.is_program(folder / found.name) for folder in folders):
            return
        what = f"runs {found.name}, which only a terminal's PATH has, so the app may not find it"
        # fnm makes a new folder of links for each shell.
        lasting = found.parent.resolve() / found.name if "fnm_multishells" in found.parts else found
        severity: Severity = "note" if self._rules.terminal_path else "warning"
        if not self._server.from_repository:
            self._offer_lasting_program(command, lasting)
        yield LaunchFault(
            "config", f"{what} (reported)", f"Give its full path: {lasting}", severity
        )

    def _offer_lasting_program(self, command: str, program: Path) -> None:
        """Offer the full path of a program, and its folder as PATH if it needs a program there."""
        path = os.pathsep.join((str(program.parent), *(f"/{each}" for each in _SYSTEM_PATH)))
        # Such a folder's programs are scripts that look for `node` on PATH.
        env = {"PATH": path} if self._files.is_program(program.with_name("node")) else {}

        def change(launch: Launch) -> Launch:
            moved = launches.with_program(command, [str(program)], launch)
            needed = {} if moved == launch or program.name == "node" else env
            return attrs.evolve(moved, env={**launch.env, **needed})

        self._offer("config", f"Write {program} in place of {command}.", change)

    # Paths

    def _folder_faults(self, folder: str) -> Iterator[LaunchFault]:
        if folder.startswith("~"):
            if not self._rules.expands_tilde_in_cwd:
                yield self._tilde_fault(f"starts in {folder}", "error")
        elif folder:
            yield from self._path_faults("starts in", folder)

    def _script_faults(self, filled: Launch, software: Software) -> Iterator[LaunchFault]:
        path = software.path
        words = [
            word for each in (filled.command or "", *filled.args) for word in split_words(each)
        ]
        programs = set(map(program_of, words))
        if not path or path == filled.command or not _GATEWAYS.isdisjoint(programs):
            return
        has_line = any(re.fullmatch(r"-[a-z]{0,3}c[a-z]{0,3}", word) for word in words)
        has_shell = has_line and not SHELLS.isdisjoint(programs)
        if has_shell and sum(word in OPERATORS for word in words) > words.count("cd"):
            return  # An earlier command of the line may make the file.
        if path.startswith("~"):
            if not (has_shell or self._rules.expands_tilde or (filled.cwd or "").startswith("~")):
                yield self._tilde_fault(f"runs {path}", "error")
                return
            if not path.startswith("~/") or self._machine.repository_only:
                return
            path = str(self._machine.home / path[2:])
        # These name a project's folder, but run the script from where they were started.
        is_elsewhere = not {"--project", "--prefix"}.isdisjoint(words) and path not in words
        ignored_cwd = self._filled(self._launch.cwd or "") if self._rules.ignores_cwd else ""
        if ignored_cwd and self._exists(self._expansion.folder / ignored_cwd / path):
            full = posixpath.normpath(posixpath.join(self._launch.cwd or "", path))
            if path in self._launch.args and not is_rooted(path):
                step = f"Remove 'cwd', and write {full} in place of {path}."
                self._offer("config", step, partial(launches.from_anywhere, path, full))
            return  # The cause is the key that is ignored, which has a finding of its own.
        if not is_elsewhere and ("/" in path or not self._is_on_path(path)):
            yield from self._path_faults("runs", path)

    def _env_file_faults(self) -> Iterator[LaunchFault]:
        if self._launch.env_file and not self._machine.repository_only:
            for fault in self._path_faults(
                "reads variables from", self._filled(self._launch.env_file)
            ):
                yield fault._replace(kind="config", severity="warning")

    def _path_faults(self, verb: str, path: str) -> Iterator[LaunchFault]:
        """Yield a fault if nothing is at a path that the server needs in order to start."""
        if may_refer(path) or "\0" in path or "*" in path:
            return
        project = self._machine.project_folders[:1]
        is_relative = not is_rooted(path)
        is_inside = any(
            Path(os.path.normpath(each / path)).is_relative_to(each) for each in project
        )
        if self._machine.repository_only and (not is_inside or re.match(_WINDOWS_PATH, path)):
            if re.match(f"{_WINDOWS_PATH}|{_PERSONAL_PATH}", path) and not is_relative:
                what = f"{verb} {path}, which does not exist on other people's machines"
                fix = "Write a path inside the repository, or take it from a variable."
                yield LaunchFault("missing-command", what, fix, "warning")
            return
        start = self._expansion.folder
        # Where a runtime that was not run starts its servers is not known for sure.
        folders = [start] if self._runtime.was_run else [start, *self._machine.project_folders]
        if any(self._exists(folder / path) for folder in folders):
            if is_relative and self._server.scope == "user" and not self._launch.cwd:
                yield from self._only_here_faults(verb, path)
            return
        what, fix = f"{verb} {path}, which does not exist", "Correct the path, or restore the file."
        severity: Severity = "error"
        if origin := self._origin(path):
            what, fix = f"{what}: {origin}", "Write the path that it has on this machine."
        elif is_inside and not _BUILT_FOLDERS.isdisjoint(path.removeprefix(str(start)).split("/")):
            fix = "Build or install it, or correct the path."
            # A fresh checkout has nothing built.
            severity = "note" if self._machine.repository_only else "error"
        if is_relative and not origin:
            what = f"{what} in {start}, where the server starts"
            self._offer_full_path(path)
            if self._server.scope == "user" or self._exists(
                Path(self._server.source).parent / path
            ):
                fix, severity = (
                    "Write its full path, so that it is found from any folder.",
                    "warning",
                )
        yield LaunchFault("missing-command", what, fix, severity)

    def _only_here_faults(self, verb: str, path: str) -> Iterator[LaunchFault]:
        """Yield a note if a server for every project needs a file of the current folder."""
        full = Path(os.path.normpath(self._expansion.folder / path))
        # Each project may well install or build a copy of its own.
        if not self._files.is_file(full) or not _BUILT_FOLDERS.isdisjoint(path.split("/")):
            return
        # A repository's file is never written into the person's own config for them.
        if self._expansion.folder == self._machine.home:
            self._offer_path(path, str(full), kind="config")
        what = f"{verb} {path}, which is found only if the agent starts in this folder"
        yield LaunchFault("config", what, f"If you mean this file, write {full}.", "note")

    def _offer_full_path(self, path: str) -> None:
        """Offer to make a relative path whole, if it leads to a file from one likely folder."""
        machine, server = self._machine, self._server
        bases = [Path(server.source).parent]
        bases += machine.project_folders[:1] if server.scope == "project" else [machine.home]
        found = {os.path.normpath(base / path) for base in bases if self._exists(base / path)}
        if len(found) != 1 or self._launch.cwd:
            return
        full = Path(found.pop())
        if not server.from_repository:
            self._offer_path(path, str(full))
        elif machine.project_folders == (self._expansion.folder,):
            # Others have the project in another folder.
            self._offer_path(path, os.path.relpath(full, self._expansion.folder))

    def _exists(self, path: Path) -> bool:
        candidates = (Path(f"{path}{suffix}") for suffix in _IMPLIED_SUFFIXES)
        return any(self._files.is_file(each) or self._files.is_folder(each) for each in candidates)

    def _origin(self, path: str) -> str:
        """Say where a missing path comes from, if its spelling shows that."""
        if re.search(EXAMPLE_PATH, path):
            return "it is an example's placeholder"
        if re.match(_WINDOWS_PATH, path):
            return "" if self._on_windows else "it is a Windows path"
        home = re.match(_PERSONAL_PATH, path)
        is_foreign = home is not None and not self._files.is_folder(Path(home[0]))
        return "it is a path on another machine" if is_foreign else ""

    def _tilde_faults(self, filled: Launch) -> Iterator[LaunchFault]:
        """Yield a fault for each `~` that reaches the server, which may or may not expand it."""
        programs = set(map(program_of, (filled.command or "", *filled.args)))
        if self._rules.expands_tilde or not (_GATEWAYS - {"docker", "podman"}).isdisjoint(programs):
            return
        for flag, word in zip(("", *filled.args), filled.args, strict=False):
            if flag in ("-v", "--volume") and word.startswith("~") and ":" in word:
                yield self._tilde_fault(f"mounts {word.partition(':')[0]}", "error")
                return
        places = [name for name, value in self._launch.env.items() if value.startswith("~/")]
        is_in_argument = any(re.match(r"(?:--[\w-]+=)?~(?:/|$)", each) for each in filled.args)
        if is_in_argument and SHELLS.isdisjoint(programs):
            places.append("an argument")
        if places:
            yield self._tilde_fault(f"has a path that starts with ~ in {', '.join(places)}", "note")

    def _tilde_fault(self, what: str, severity: Severity) -> LaunchFault:
        usual = next(iter(self._rules.syntaxes), VariableSyntax.SECRET)
        fix = "Write the full path."
        if usual is not VariableSyntax.SECRET and not self._rules.expands_requests_only:
            fix = f"Write {usual.spelling.replace('NAME', 'HOME')} in place of ~, or the full path."
        what = f"{what}, and {self._runtime.name} does not expand ~{self._runtime.basis}"
        home = "" if self._machine.repository_only else str(self._machine.home)
        if self._server.from_repository and "HOME" in fix and not self._on_windows:
            home = usual.spelling.replace("NAME", "HOME")  # Others have another home.
        is_contained = any(program_of(each) in _GATEWAYS for each in command_of(self._launch).argv)
        if home and not (is_contained and severity == "note"):
            kind: FindingKind = "config" if severity == "note" else "missing-command"
            change = partial(launches.with_home, home, only_mounts=is_contained)
            self._offer(kind, f"Write {home} in place of ~.", change)
        if severity == "note":
            return LaunchFault("config", f"{what}, though the server may", fix, severity)
        return LaunchFault("missing-command", what, fix, severity)

    # Versions and addresses

    def _version_faults(self) -> Iterator[LaunchFault]:
        identity = identify(self._launch)
        if identity.pinned is False:
            kind, _, name = identity.software.partition(":")
            fix = _HOW_TO_PIN.get(kind, "Name an exact version.").format(name)
            yield LaunchFault(
                "unpinned", f"runs whatever version of {name} is newest", fix, "warning"
            )

    def _address_faults(self) -> Iterator[LaunchFault]:
        url = self._filled(self._launch.url or "").strip()
        if url and not may_refer(url) and not re.match(r"[A-Za-z][\w+.-]*://|<", url):
            what, fix = "has a URL with no scheme", "Start it with https:// or http://."
            yield LaunchFault("config", what, fix, "error" if self._runtime.was_run else "warning")

    def _sign_in_faults(self) -> Iterator[LaunchFault]:
        launch = self._launch
        url = parse_url(launch.url or "")
        host = url.hosts[0].name.lower() if url and url.hosts else ""
        if host not in _NO_SELF_REGISTRATION or host in self._runtime.signs_in_to:
            return
        headers = {name.lower() for name in (*launch.headers, *launch.header_variables)}
        has_token = "authorization" in headers or launch.bearer_variable or launch.headers_helper
        if not (has_token or self._server.has_client_id):
            service = _NO_SELF_REGISTRATION[host]
            what = f"has no token or client id, without which {service} refuses sign-in (reported)"
            fix = "Send a token in an Authorization header, or give your own OAuth client id."
            yield LaunchFault("config", what, fix, "note")
