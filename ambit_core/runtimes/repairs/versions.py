"""Find the version of a package that a launcher has on this disk, and write it into a launch."""

import hashlib
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import attrs

from ambit_core.runtimes.files import Files
from ambit_core.runtimes.launch.commands import command_of, program_of, split_words
from ambit_core.runtimes.launch.model import Launch
from ambit_core.runtimes.launch.software import LaunchedSoftware, find_software
from ambit_core.runtimes.values import dig, mapping, string, texts

_VERSIONS = {"npm": r"\d+\.\d+\.\d+(?:-[\w.-]+)?", "pypi": r"\d[\w.!]*"}
_PACKAGE_FLAGS = ("--from", "--spec", "--with", "-w")
_Versions = Iterator[str]


def cached_versions(files: Files, launch: Launch) -> list[str]:
    """Return the versions of an unpinned package that its launcher may have run, oldest first."""
    launched = find_software(command_of(launch))
    search = _CACHES.get(program_of(launched.command.argv[0]) if launched.command.argv else "")
    if not search or launched.software.pinned is not False or not _spec(launched):
        return []
    found = {each for each in search(_Caches(files, launched)) if pinned(launch, each) != launch}
    return sorted(found, key=lambda each: [int(part) for part in re.findall(r"\d{1,18}", each)])


def version_in(launch: Launch) -> str:
    """Return the exact version that a launch names, or an empty string."""
    launched = find_software(command_of(launch))
    spec = _spec(launched) if launched.software.pinned else None
    return spec["version"].lstrip("@=v ") if spec else ""


def takes_any_version(launch: Launch) -> bool:
    """Return whether a launch names no range of versions, and no tag but `latest`."""
    spec = _spec(find_software(command_of(launch)))
    return spec is not None and spec["version"] in ("", "@", "@latest", "@*")


def pinned(launch: Launch, version: str) -> Launch:
    """Return a launch that names `version` of its package, or the same one if it cannot."""
    launched = find_software(command_of(launch))
    software, spec = launched.software, _spec(launched)
    if not spec or software.pinned or not re.fullmatch(_VERSIONS[software.kind], version):
        return launch
    # Only where the package is also the command do uvx and pipx differ, and both take `==`.
    is_at = software.kind == "npm" or (spec["version"].startswith("@") and not _is_option(launched))
    new = f"{spec['name']}{'@' if is_at else '=='}{version}"
    words = [launch.command or "", *launch.args]
    # The name may stand in other places too, so each is tried until the launch is pinned.
    for index, word in enumerate(words):
        for match in re.finditer(rf"(?<![^\s='\":]){re.escape(spec[0])}(?![^\s'\";&])", word):
            changed = word[: match.start()] + new + word[match.end() :]
            argv = [*words[:index], changed, *words[index + 1 :]]
            attempt = attrs.evolve(launch, command=argv[0], args=tuple(argv[1:]))
            if find_software(command_of(attempt)).software == attrs.evolve(software, pinned=True):
                return attempt
    return launch


def _spec(launched: LaunchedSoftware) -> re.Match[str] | None:
    """Return the word that names the package, split into its `name` and its `version`."""
    software, argv = launched.software, launched.command.argv
    if software.kind not in _VERSIONS:
        return None
    name = re.escape(software.name)
    if software.kind == "pypi":
        name = name.replace(r"\-", "[-_.]+") + r"(?:\[[\w, -]*\])?"
    pattern = rf"(?i)(?P<name>{name})(?P<version>|[@=<>~!][^/:]*)"
    words = (re.sub(r"^--?[\w-]+=|^npm:", "", word) for word in argv[1:])
    return next(filter(None, (re.fullmatch(pattern, word) for word in words)), None)


def _is_option(launched: LaunchedSoftware) -> bool:
    own = launched.command.argv[: len(launched.command.argv) - len(launched.args)]
    return any(word.partition("=")[0] in _PACKAGE_FLAGS for word in own)


class _Caches:
    """The places where each launcher keeps what it has downloaded, searched for one package."""

    def __init__(self, files: Files, launched: LaunchedSoftware) -> None:
        # The gate watches every path that a scan looks at, so these go through another view.
        self._files, self._machine = files.for_machine(files.machine), files.machine
        self._name, self._env = launched.software.name, launched.command.env
        spec = _spec(launched)
        assert spec
        self._spec = spec[0]
        self._takes_any = spec["version"] in ("", "@", "@latest", "@*")

    def npm(self) -> _Versions:
        """Yield the version in `_npx/HASH`, where HASH comes from the package as it is written."""
        settings = self._files.text(self._machine.home / ".npmrc")
        chosen = re.findall(r"(?m)^ *cache *= *(.+?) *\r?$", settings)
        usual = self._on_windows("npm-cache") or self._machine.home / ".npm"
        usual = self._path("".join(split_words(chosen[-1])[:1])) if chosen else usual
        root = self._folder("npm_config_cache", self._folder("NPM_CONFIG_CACHE", usual)) / "_npx"
        own = root / hashlib.sha512(self._spec.encode()).hexdigest()[:16]
        exact = list(self._installed(own))
        for folder in () if exact else self._inside(root):
            if self._spec in texts(
                dig(self._files.peek(folder / "package.json"), "_npx", "packages")
            ):
                exact += self._installed(folder)
        yield from exact or self._any_of(v for f in self._inside(root) for v in self._installed(f))

    def pnpm(self) -> _Versions:
        """Yield the version in each `dlx/HASH/pkg`."""
        usual = self._on_windows("pnpm-cache") or self._cache(on_macos="Library/Caches") / "pnpm"
        folders = self._inside(usual / "dlx")
        return self._any_of(each for f in folders for each in self._installed(f / "pkg"))

    def bun(self) -> _Versions:
        """Yield the version of each folder such as `name@1.2.3@@@1`."""
        usual = self._folder("BUN_INSTALL", self._machine.home / ".bun") / "install/cache"
        package = self._folder("BUN_INSTALL_CACHE_DIR", usual) / self._name
        return self._named(package.parent, rf"{re.escape(package.name)}@(\d+\.\d+\.\d+)(?:@@.*)?")

    def yarn(self) -> _Versions:
        """Yield the version of each file such as `@scope-name-npm-1.2.3-HASH.zip`."""
        usual = self._on_windows("Yarn/Berry") or self._machine.home / ".yarn/berry"
        name = re.escape(self._name.replace("/", "-"))
        return self._named(usual / "cache", rf"{name}-npm-(\d+\.\d+\.\d+)-[\da-f]{{10}}\b.*\.zip")

    def uv(self) -> _Versions:
        """Yield the version that `uv tool install` made, which uvx prefers, or those cached."""
        data = self._folder("XDG_DATA_HOME", self._machine.home / ".local/share")
        tool = self._folder("UV_TOOL_DIR", data / "uv/tools") / self._name
        if self._spec.partition("[")[0] == self._name and (installed := list(self._in_venv(tool))):
            yield from installed
            return
        root = self._folder("UV_CACHE_DIR", self._on_windows("uv/cache") or self._cache() / "uv")
        for bucket in self._inside(root):
            if bucket.name.startswith("wheels-v"):
                indexes = [bucket / "pypi", *self._inside(bucket / "index")]
                for index in indexes:
                    yield from self._named(index / self._name, r"(\d[\w.!]*)-.*")
            elif bucket.name.startswith("archive-v"):
                for folder in self._inside(bucket):
                    yield from (*self._distributions(folder), *self._in_venv(folder))

    def pipx(self) -> _Versions:
        """Yield the version in each environment that `pipx run` made, or else those that uv has."""
        usual = self._on_windows("pipx/pipx/Cache") or self._cache("Library/Caches") / "pipx"
        roots = usual, self._folder("PIPX_HOME", self._machine.home / ".local/pipx") / ".cache"
        own = [each for root in roots for f in self._inside(root) for each in self._in_venv(f)]
        yield from own or self.uv()

    def _installed(self, folder: Path) -> _Versions:
        """Yield the version of the package in a folder, unless it is only another's dependency."""
        wanted = mapping(self._files.peek(folder / "package.json").get("dependencies"))
        manifest = self._files.peek(folder / "node_modules" / self._name / "package.json")
        if (version := string(manifest.get("version"))) and (self._name in wanted or not wanted):
            yield version

    def _in_venv(self, venv: Path) -> _Versions:
        for folder in (*self._inside(venv / "lib"), venv / "Lib"):
            yield from self._distributions(folder / "site-packages")

    def _distributions(self, folder: Path) -> _Versions:
        name = re.escape(self._name).replace(r"\-", "[-_.]+")
        return self._named(folder, rf"(?i){name}-(\d[^-]*)\.dist-info")

    def _named(self, folder: Path, pattern: str) -> _Versions:
        matches = (re.fullmatch(pattern, name) for name in self._files.names(folder))
        return self._any_of(match[1] for match in matches if match)

    def _any_of(self, versions: _Versions) -> _Versions:
        """Yield versions that were not cached for this very spec, unless it rules some out."""
        yield from versions if self._takes_any else ()

    def _inside(self, folder: Path) -> list[Path]:
        return [folder / name for name in self._files.names(folder)]

    def _folder(self, variable: str, default: Path) -> Path:
        own = self._env.get(variable)
        return self._path(own) if own else self._machine.folder(variable, default)

    def _path(self, written: str) -> Path:
        return self._machine.home / re.sub(r"^(?:~|\$\{HOME\})/", "", written)

    def _cache(self, on_macos: str = ".cache") -> Path:
        usual = on_macos if self._machine.platform == "macos" else ".cache"
        return self._folder("XDG_CACHE_HOME", self._machine.home / usual)

    def _on_windows(self, name: str) -> Path | None:
        local = self._machine.folder("LOCALAPPDATA", self._machine.home / "AppData/Local")
        return local / name if self._machine.platform == "windows" else None


_CACHES: dict[str, Callable[[_Caches], _Versions]] = {
    program: search
    for search, programs in (
        (_Caches.npm, "npx npm"),
        (_Caches.pnpm, "pnpm pnpx"),
        (_Caches.bun, "bunx bun"),
        (_Caches.yarn, "yarn"),
        (_Caches.uv, "uvx uv"),
        (_Caches.pipx, "pipx"),
    )
    for program in programs.split()
}
