"""Where Ambit keeps its files, and which folder is the project. On the hook path."""

from __future__ import annotations

import os
import stat

from ambit_core._base.named_tuple import NamedTuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

IN_MEMORY = ":memory:"
"""The location of a store that has no file."""
EMBEDDED_HOST = "embedded"
"""The host name of all embedded gates in a store, so that the replicas of a service share rows."""

PROJECT_MARKERS = (".git", ".ambit", ".aegis")
_SHARED_MODE = stat.S_ISVTX | stat.S_IWOTH


class Locations(NamedTuple):
    """The paths of Ambit's own files, and the settings that the environment can override."""

    data: str
    """The folder that holds the key, the host's name, the snapshots and the default store."""
    database: str
    """The store, as an absolute path, a SQLAlchemy URL or ":memory:"."""
    key: str
    host_file: str
    snapshots: str
    tally: str
    """The file that caches the status line's counts."""
    observations: str
    """The file that lists what the gate would have stopped while it only observed."""
    spool: str
    seen: str
    """The folder that records which guidelines each conversation has been given."""
    config: str
    """The person's own ambit.toml."""
    tree: str | None
    """The file of a custom tree, from AMBIT_TREE."""
    host: str | None
    """This machine's name in the store, if AMBIT_HOST overrides it."""

    @property
    def gate_log(self) -> str:
        """The file that lists the calls that the gate has asked about or denied."""
        return os.path.join(os.path.dirname(self.spool), "stopped.jsonl")

    @property
    def edits(self) -> str:
        """The file that remembers Ambit's recent edits to configs, so that they can be reversed."""
        return os.path.join(os.path.dirname(self.spool), "edits.json")


def home_folder() -> str:
    """Return the absolute path of the current user's home folder."""
    return os.path.abspath(os.path.expanduser("~"))


def locate(home: str, env: Mapping[str, str]) -> Locations:
    """Work out where Ambit's files are from the home folder and the environment."""
    data = os.path.join(_base(env, "XDG_DATA_HOME", home, ".local", "share"), "ambit")
    state = os.path.join(_base(env, "XDG_STATE_HOME", home, ".local", "state"), "ambit")
    config = os.path.join(_base(env, "XDG_CONFIG_HOME", home, ".config"), "ambit")
    tree = env.get("AMBIT_TREE")
    return Locations(
        data=data,
        database=database_location(env.get("AMBIT_DB") or os.path.join(data, "ambit.db")),
        key=os.path.join(data, "key"),
        host_file=os.path.join(data, "host"),
        snapshots=os.path.join(data, "snapshots"),
        observations=os.path.join(state, "observed.jsonl"),
        tally=os.path.join(data, "tally"),
        spool=os.path.join(state, "spool.jsonl"),
        seen=os.path.join(state, "seen"),
        config=os.path.join(config, "ambit.toml"),
        tree=os.path.abspath(os.path.expanduser(tree)) if tree else None,
        host=env.get("AMBIT_HOST") or None,
    )


def database_location(written: str) -> str:
    """Return a SQLite file as an absolute path, and any other store as it was written."""
    path = written if "?" in written else written.removeprefix("sqlite:///")
    return path if "://" in path or path == IN_MEMORY else os.path.abspath(os.path.expanduser(path))


def _base(env: Mapping[str, str], variable: str, *default: str) -> str:
    # The XDG specification says to ignore a relative path.
    value = env.get(variable, "")
    return value if os.path.isabs(value) else os.path.join(*default)


def find_project(folder: str, home: str) -> str:
    """Return the project that `folder` is in: its nearest ancestor with a marker, else itself.

    The search starts at `folder` and stops below `home`.
    """
    start = os.path.realpath(folder)
    for current in upwards(start, home):
        if any(os.path.exists(os.path.join(current, marker)) for marker in PROJECT_MARKERS):
            return current
    return start


def find_checkout(project: str, home: str) -> str:
    """Return the root of the git checkout that holds `project`, or `project` if none does."""
    roots = (each for each in upwards(project, home) if os.path.exists(os.path.join(each, ".git")))
    return next(roots, project)


def find_guidelines(folder: str, home: str) -> str | None:
    """Return the nearest folder at or above `folder` with Ambit's or Aegis's guideline database."""
    for current in upwards(os.path.realpath(folder), home):
        databases = guideline_database(current), guideline_database(current, "aegis.db")
        if any(map(os.path.isfile, databases)):
            return current
    return None


def guideline_database(project: str, name: str = "context.db") -> str:
    return os.path.join(project, ".aegis", name)


def upwards(folder: str, home: str) -> Iterator[str]:
    """Yield `folder` and then each of its ancestors, stopping before `home`.

    A shared ancestor such as /tmp is left out. Any user can put a marker there, and Codex's sandbox
    makes a `.git` there while it runs.
    """
    limit, below = os.path.realpath(home), None
    while folder not in (limit, below):
        if below is None or not _is_shared(folder):
            yield folder
        folder, below = os.path.dirname(folder), folder


def _is_shared(folder: str) -> bool:
    try:
        return os.stat(folder).st_mode & _SHARED_MODE == _SHARED_MODE
    except (OSError, ValueError):
        return False


def project_config(project: str) -> str:
    return os.path.join(project, ".ambit", "ambit.toml")
