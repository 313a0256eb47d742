"""Claude Desktop, Anthropic's desktop app.

Servers come from `APP/Claude/claude_desktop_config.json`, or on Windows from the MSIX package's
copy under `LOCALAPPDATA`. The file has no switch and expands no references, so a secret must be
written by hand.

The format of its servers was taken from users' reports and public files. How it starts a server is
not confirmed by its source or documentation.
"""

from pathlib import Path

from ambit_core.runtimes.descriptor import Runtime, ServerSwitch
from ambit_core.runtimes.entries import EntryReader, EntryWriter, Quirk
from ambit_core.runtimes.files import Files, ScopedPath, inside, user_paths
from ambit_core.runtimes.records import Discovery
from ambit_core.runtimes.schemas import (
    CANNOT_START,
    EntrySchema,
    Outcome,
)
from ambit_core.runtimes.servers import offer_transfer, read_servers
from ambit_core.runtimes.sessions import DESKTOP_APP, Limit, SessionRules
from ambit_core.runtimes.variables import LaunchRules

_CONFIG = "claude_desktop_config.json"


def _user_folders(files: Files) -> list[ScopedPath]:
    """Return the usual folder, then the one that a Windows package (MSIX) uses in its place."""
    machine = files.machine
    folders = [machine.app_config / "Claude"]
    if machine.platform == "windows":
        packages = machine.folder("LOCALAPPDATA", machine.home / "AppData/Local") / "Packages"
        folders += [
            packages / name / "LocalCache/Roaming/Claude"
            for name in files.names(packages)
            if name.startswith("Claude_")
        ]
    return files.find(*folders)


def _read(files: Files) -> Discovery:
    places = inside(_user_folders(files), _CONFIG)
    places = [place for place in places if files.exists(place.path)]
    for unread in places[:-1]:
        files.searched_for_servers.add(unread.path)
        message = f"{RUNTIME.name} reads {places[-1].source} in place of this file"
        files.warn(unread, message, "Move its servers to that file.", runtime=RUNTIME.id)
        offer_transfer(files, RUNTIME, unread, RUNTIME.container, places[-1].path)
    return Discovery(servers=read_servers(files, RUNTIME, places[-1:]))


def _user_files(files: Files) -> list[Path]:
    folders = [*user_paths(_user_folders(files)), files.machine.app_config / "Claude"]
    return [folder / _CONFIG for folder in folders]


RUNTIME = Runtime(
    id="claude-desktop",
    name="Claude Desktop",
    position=20,
    builtin=("web-research",),
    provider="anthropic",
    client_names=("claude-ai",),
    user_files=_user_files,
    footprint=_user_folders,
    read=_read,
    reader=EntryReader(
        rejects={Quirk.BOM: Outcome("may reset it and lose every server"), Quirk.URL: CANNOT_START},
        schema=EntrySchema(advice=dict.fromkeys(("serverUrl", "httpUrl"), Quirk.URL.fix)),
    ),
    writer=EntryWriter(bridged=("http", "sse"), keeps_cwd=False),
    launch_rules=LaunchRules(inherits=False, folder="home", terminal_path=False),
    session=lambda _: SessionRules(
        default_seconds=60,
        effects=DESKTOP_APP,
        tool_name="{tool}",
        name_limit=Limit(64, "api-refuses"),
    ),
    switch=ServerSwitch(
        by_hand="in Claude Desktop's list of connectors",
        advice="Switch it off in the app, or remove it.",
    ),
)
