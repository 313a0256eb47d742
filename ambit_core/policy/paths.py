"""Locate a path, and tell whether it is one of Ambit's own or safe to delete. On the hook path.

Each function takes a path as written or already absolute. A relative one starts at `site.cwd`.
"""

from __future__ import annotations

from posixpath import basename, dirname, join, normpath

from ambit_core._base.wildcards import matches_wildcard
from ambit_core.policy.globs import ANY_DEPTH
from ambit_core.policy.windows_paths import comparable, is_windows_path, portable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from ambit_core.policy.calls import CallSite

_CONFIG = "~/.config/ambit"
_OWN = (_CONFIG, "~/.local/share/ambit", "~/.local/state/ambit", "$AMBIT_DB", "~/.local/bin/ambit")
_OWN_IN_A_PROJECT = frozenset({".ambit", ".aegis"})

_HOME_VARIABLES = {
    "HOME": "~",
    "XDG_CONFIG_HOME": "~/.config",
    "XDG_DATA_HOME": "~/.local/share",
    "XDG_STATE_HOME": "~/.local/state",
}
_HOMES = (("/home/", 3), ("/Users/", 3), ("/users/", 3), ("/root/", 2), ("~", 1))
_TEMPORARY = ("/tmp", "/var/tmp", "/private/tmp", "/dev/shm", "$TMPDIR")
_TEMPORARY_ON_MACOS = ("/var/folders/*/*/T", "/private/var/folders/*/*/T")
_TEMPORARY_ON_WINDOWS = ("/*/users/*/appdata/local/temp", "/*/windows/temp", "/*/temp")

# Only tools make files or folders with these names.
_GENERATED_NAMES = """
    node_modules bower_components __pycache__ .venv .tox .nox .eggs .cache .pytest_cache
    .mypy_cache .ruff_cache .hypothesis .ipynb_checkpoints htmlcov .coverage .nyc_output .next .nuxt
    .output .svelte-kit .astro .angular .vite .turbo .parcel-cache .docusaurus .expo .gradle
    .dart_tool .eslintcache .build _build _site .zig-cache zig-out cmake-build-debug cmakefiles
    deriveddata storybook-static playwright-report test-results .ds_store"""
_GENERATED = frozenset(_GENERATED_NAMES.split())
_GENERATED_ENDINGS = (".egg-info", ".pyc", ".pyo", ".tsbuildinfo")
_GENERATED_PATTERNS = (
    *("*.py[co]", "*.py[oc]", "*.py[cod]", "*.o", "*.class", ".coverage.*"),
    *("*~", "*.orig", "*.rej", "*.snap.new"),
)
# These names are build output, except inside a source folder, where people use them too.
_OUTPUT = frozenset({"dist", "build", "target", "out", "coverage", "venv", "obj"})
_SOURCE = frozenset({"src", "source", "lib", "internal", "pkg", "cmd", "scripts", "**"})


def locate(path: str, cwd: str | None, site: CallSite) -> str:
    """Make a path absolute and normal where possible, keeping an unknown `~` or `$NAME` in it."""
    path = portable(path)
    if path.startswith("$"):
        name, rest = _leading_variable(path)
        if name == "PWD":
            path = "." + rest
        elif name:
            path = _HOME_VARIABLES.get(name, "$" + name) + rest
    if not path.startswith(("~", "$")):
        path = join(cwd or "", path)
    if site.home and _within(path, "~"):
        path = site.home + path[1:]
    if ".." in path and ("$" in path or path.startswith("~")):
        return path  # Folding `..` would drop the part that is unknown.
    return normpath("/" + path.lstrip("/") if path.startswith("/") else path)


def absolute(path: str, site: CallSite) -> str | None:
    """Return the normalised absolute path, or None if it cannot be worked out."""
    found = locate(path, site.cwd, site)
    return found if found.startswith("/") and "$" not in found else None


def _leading_variable(path: str) -> tuple[str, str]:
    """Split `${NAME:-default}/rest` or `$NAME/rest` into the variable's name and the rest.

    The name is empty if the path does not start with a whole variable.
    """
    if path.startswith("${"):
        head, _, rest = path[2:].partition("}")
        name = head.partition(":")[0]
        rest = rest.split("}", head.count("{"))[-1]
    else:
        name, slash, rest = path[1:].partition("/")
        rest = slash + rest
    whole = path.startswith("$") and name.isidentifier() and rest[:1] in ("", "/")
    return (name, rest) if whole else ("", path)


def is_own_file(path: str, site: CallSite) -> bool:
    """Return whether the path is, or lies in, one of Ambit's own files or folders."""
    # The config folder is often a link into a dotfiles folder, so its real path counts too.
    own = {*_own_paths(site), *spellings(_CONFIG, site)}
    return any(
        not _OWN_IN_A_PROJECT.isdisjoint(found.split("/"))
        or _is_own_plugin(found, site)
        or any(may_be_within(each, found) for each in own)
        for found in spellings(path, site)
    )


def is_own_key(path: str, site: CallSite) -> bool:
    """Return whether the path is the signing key, with which a reader could forge approvals."""
    names = map(basename, spellings(path, site))
    return any(_could_be(name, "key") for name in names) and is_own_file(path, site)


def is_hook_file(path: str, site: CallSite) -> bool:
    """Return whether the file at this path can hold or switch off Ambit's hook."""
    listed = [from_home(file, site) for file in site.hook_files]
    return any(
        any(_ends_with(found, file) for file in site.conventions.hook_files)
        or any(f"{folder}/" in f"/{found}/" for folder in site.conventions.hook_folders)
        or any(may_be_within(file, found) for file in listed)
        for found in spellings(path, site)
    )


def is_settings_file(path: str, site: CallSite) -> bool:
    """Return whether a located path holds a runtime's settings, though not Ambit's own hook."""
    found = path.lower() if site.ignores_case else path
    return any(matches_wildcard(f"*{ending}", found) for ending in site.conventions.settings_files)


def holds_own_files(path: str, site: CallSite) -> bool:
    """Return whether removing this folder takes Ambit's files or its hook along."""
    parents = (*map(dirname, site.conventions.hook_files), *site.conventions.hook_parents)
    kept = [*_own_paths(site), *(from_home(file, site) for file in site.hook_files)]
    return any(
        f"/{found}".endswith(parents) or _takes_along(found, kept, site)
        for found in spellings(path, site)
    )


def forms_of(path: str) -> set[str]:
    """Return a path with and without its `**` step: `src/**/.env` also gives `src/.env`."""
    return {path, path.replace(ANY_DEPTH + "/", "/")}


def is_routine_delete(path: str, site: CallSite) -> bool:
    """Return whether the path is build output under the project, or in a temporary folder."""
    path = portable(path)
    if ".." in path.split("/") or "{" in _leading_variable(path)[1] or "\0" in path:
        return False
    found = locate(path, site.cwd, site)
    if "$" in found.removeprefix("$TMPDIR/") or found.startswith("~"):
        return False
    project = site.project or site.cwd
    if not _is_disposable(found, project, site.home):
        return False
    if not found.startswith("/"):
        return True
    real = [folder and site.real_path(folder) for folder in (project, site.home)]
    return _is_disposable(site.real_path(found), *real)


def is_temporary(path: str, site: CallSite) -> bool:
    """Return whether a located path lies in a temporary folder, outside home and the project."""
    return not is_in_project(path, site) and _is_disposable(path, site.project, site.home)


def is_in_project(path: str, site: CallSite) -> bool:
    """Return whether a located path lies in the project. The home folder is no project."""
    return site.project not in (None, "", site.home, "/") and _within(path, site.project or "")


def is_generated(name: str) -> bool:
    """Return whether only tools make files or folders of this name, wherever they are."""
    is_listed = name.lower() in _GENERATED or name in _GENERATED_PATTERNS
    return is_listed or name.endswith(_GENERATED_ENDINGS)


def may_hold_own_files(folder: str) -> bool:
    """Return whether people may write files in a folder, which is neither git's nor generated."""
    name = folder.rpartition("/")[2]
    return name != ".git" and not is_generated(name)


def _is_disposable(path: str, project: str | None, home: str | None) -> bool:
    if not path.startswith(("/", "$")):
        return _is_build_output(path)
    if is_windows_path(path):
        path, project, home = comparable(path), comparable(project or ""), comparable(home or "")
        if "/appdata/local/temp/" in path and not _within(project or "", path):
            home = None  # On Windows, the temporary folder lies in the home folder.
    if project and _within(path, project) and project not in (home, "/"):
        return _is_build_output(path[len(project) :])
    kept = [folder for folder in (project, home) if folder and folder != "/"]
    if any(may_be_within(folder, path) or _leads_to(path, folder) for folder in kept):
        return False
    return _is_temporary(path)


def _is_build_output(relative: str) -> bool:
    in_source = False
    for name in relative.split("/"):
        if name in ("..", ".git"):
            return False
        if is_generated(name) or (name in _OUTPUT and not in_source):
            return True
        in_source = in_source or name in _SOURCE
    return False


def _is_temporary(path: str) -> bool:
    is_windows = is_windows_path(path)
    names = (comparable(path) if is_windows else path).split("/")
    for folder in _TEMPORARY_ON_WINDOWS if is_windows else (*_TEMPORARY, *_TEMPORARY_ON_MACOS):
        root = folder.split("/")
        if len(names) > len(root) and all(map(_could_be, root, names)):
            return bool(names[len(root)].strip("*?."))  # Deleting `/tmp/*` is deleting `/tmp`.
    return False


def _is_own_plugin(path: str, site: CallSite) -> bool:
    ending = f"{basename(dirname(path))}/{basename(path)}"
    return any(matches_wildcard(pattern, ending) for pattern in site.conventions.own_plugins)


def _takes_along(folder: str, files: Iterable[str], site: CallSite) -> bool:
    """Return whether removing a folder removes one of `files`.

    Home, the project and the folders above them do not count, because deleting one of those is
    judged as an action of its own.
    """
    spared = [from_home(each, site) for each in ("~", site.project, site.cwd) if each]
    spared += [site.home or "/", *_TEMPORARY]
    is_spared = any(_within(each, folder.removesuffix("/*")) for each in spared)
    return not is_spared and any(_leads_to(folder, file) for file in files)


def _own_paths(site: CallSite) -> list[str]:
    moved = (from_home(path, site) for path in site.own_paths)
    return [*_OWN, *site.conventions.own_paths, *moved]


def spellings(path: str, site: CallSite) -> set[str]:
    """Return the path as given and with its links followed, each as `from_home` spells it."""
    found = locate(path, site.cwd, site)
    real = site.real_path(found) if found.startswith("/") and "\0" not in found else found
    return {from_home(each, site) for each in {found, real}}


def from_home(path: str, site: CallSite) -> str:
    """Return a path with `~` for a home folder, and in lower case where case does not matter."""
    path, home = portable(path), site.home
    is_windows = is_windows_path(path) or is_windows_path(home or "")
    if is_windows or site.ignores_case:
        path, home = comparable(path), home and comparable(home)
    if home and _within(path, home):
        return "~" + path[len(home.rstrip("/")) :]
    if is_windows and path[2:].startswith("/users/"):
        path = path[2:]
    for prefix, depth in _HOMES:
        if path.startswith(prefix):
            path = "/".join(["~", *path.split("/")[depth:]])
            break
    return path.lower() if path.startswith("~/AppData/") else path


def _within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def may_be_within(folder: str, pattern: str) -> bool:
    """Return whether `pattern`, a path that may hold wildcards, can be `folder` or lie in it."""
    names, patterns = folder.split("/"), pattern.split("/")
    return len(patterns) >= len(names) and all(map(_could_be, patterns, names))


def _leads_to(pattern: str, path: str) -> bool:
    """Return whether `pattern`, which may hold wildcards, can be `path` or a folder above it."""
    names, patterns = path.split("/"), pattern.split("/")
    return len(patterns) <= len(names) and all(map(_could_be, patterns, names))


def _ends_with(pattern: str, ending: str) -> bool:
    _, folder, name = ending.split("/")
    return basename(dirname(pattern)) == folder and _could_be(basename(pattern), name)


def _could_be(pattern: str, name: str) -> bool:
    """Return whether a glob can match a name, judging by the text around its wildcards."""
    if "*" not in pattern and "?" not in pattern:
        return pattern == name
    pieces = pattern.replace("?", "*").split("*")
    # A leading wildcard matches neither a dot file nor the start of a path (`~`, `$` or the root).
    hidden = name[:1] in (".", "~", "$", "") and not pieces[0]
    return name.startswith(pieces[0]) and name.endswith(pieces[-1]) and not hidden
