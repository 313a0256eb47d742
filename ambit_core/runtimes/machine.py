"""The machine whose configs are read: its folders and variables, as plain values."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import attrs

from ambit_core._base.errors import AmbitError
from ambit_core._base.files import StrPath
from ambit_core._base.locations import find_project

Platform = Literal["linux", "macos", "windows"]

_PLATFORMS: dict[str, Platform] = {"darwin": "macos", "win32": "windows"}


@attrs.frozen
class Machine:
    """A computer as one person sees it from one folder."""

    home: Path
    platform: Platform
    system_root: Path
    """The folder that stands for the root of the disk in system-wide paths."""
    project_folders: tuple[Path, ...] = ()
    """The project, then the working directory if that differs. Empty means user scope alone."""
    env: Mapping[str, str] = attrs.field(factory=dict, repr=False)
    """The process's variables, which include PATH and the values that configs refer to."""
    overrides: Mapping[str, str] = attrs.field(factory=dict, repr=False)
    """The variables that may move a config. It is empty when reading someone else's home."""
    held: Mapping[Path, str] | None = attrs.field(default=None, repr=False)
    """The text of each file by path, for a machine that is in memory. None means the disk."""
    repository_only: bool = False
    """Whether a repository is judged alone, so that nothing outside its folder counts."""

    def folder(self, variable: str, default: Path) -> Path:
        """Return the path that `variable` holds, or `default` if it is not set."""
        value = self.overrides.get(variable)
        if not value:
            return default
        return self.home / value[2:] if value.startswith("~/") else Path(value).absolute()

    @property
    def xdg_config(self) -> Path:
        """The folder in which command-line tools keep their settings."""
        return self.folder("XDG_CONFIG_HOME", self.home / ".config")

    @property
    def app_config(self) -> Path:
        """The folder in which desktop apps keep their settings."""
        if self.platform == "macos":
            return self.home / "Library" / "Application Support"
        if self.platform == "windows":
            return self.folder("APPDATA", self.home / "AppData" / "Roaming")
        return self.xdg_config

    def system_folder(self, *, linux: str, macos: str, windows: str) -> Path:
        """Return this platform's system-wide folder, given each as a path from the root."""
        return (
            self.system_root / {"linux": linux, "macos": macos, "windows": windows}[self.platform]
        )

    def is_system_wide(self, path: Path) -> bool:
        """Return whether a file is in a folder of settings that an administrator decides."""
        folders = ("etc", "Library", "ProgramData", "Program Files")
        return any(path.is_relative_to(self.system_root / name) for name in folders)

    def comparable(self, path: str) -> str:
        """Return one spelling for all the ways in which this platform may write `path`."""
        if self.platform == "windows":
            path = path.replace("\\", "/").removeprefix("//?/").casefold()
        return path.rstrip("/") + "/" if path else path

    def extension_storage(self, extension: str) -> list[Path]:
        """Return the folders in which VS Code's forks, then VS Code, keep an extension's files."""
        hosts = ("Windsurf", "Cursor", "VSCodium", "Code - Insiders", "Code")
        return [self.app_config / host / "User/globalStorage" / extension for host in hosts]


def this_machine(home: StrPath | None = None, project: StrPath | None = None) -> Machine:
    """Describe the machine that this process runs on, for the given home and project folder.

    If `home` is not the user's own, environment variables that move a runtime's files are ignored.
    """
    env = dict(os.environ)
    own_home = Path(os.path.abspath(os.path.expanduser("~")))
    chosen_home = own_home if home is None else _folder(home, "home")
    folder = _folder(os.curdir if project is None else project, "project").resolve()
    root = Path(find_project(str(folder), str(chosen_home)))
    overrides = {k: v for k, v in env.items() if chosen_home == own_home or k.startswith("AMBIT_")}
    return Machine(
        home=chosen_home,
        platform=_PLATFORMS.get(sys.platform, "linux"),
        system_root=Path(env.get("AMBIT_SYSTEM_ROOT") or own_home.anchor).absolute(),
        project_folders=tuple(dict.fromkeys((root, folder))),
        env=env,
        overrides=overrides,
    )


def _folder(path: StrPath, role: str) -> Path:
    try:
        folder = Path(os.path.abspath(os.path.expanduser(path)))
    except FileNotFoundError:
        raise AmbitError("The working directory no longer exists.") from None
    if not folder.is_dir():
        raise AmbitError(f"The {role} folder {folder} does not exist.")
    return folder
