"""Read the servers and prompts of Claude Code's plugins."""

from pathlib import Path

import attrs

from ambit_core.runtimes.clients.claude_code.prompts import MANIFEST, plugin_folders
from ambit_core.runtimes.descriptor import Runtime
from ambit_core.runtimes.files import (
    ConfigFile,
    Files,
    ScopedPath,
    check_container,
    last_to_set,
    setting,
)
from ambit_core.runtimes.prompts.reading import read_prompts
from ambit_core.runtimes.records import Prompt
from ambit_core.runtimes.servers import ServerEntry, check_syntax, entries_in
from ambit_core.runtimes.values import (
    Fields,
    dig,
    encodable,
    mapping,
    merge,
    one_or_more,
    sequence,
    string,
    text,
)


def read_plugins(
    files: Files, runtime: Runtime, home: ScopedPath, settings: list[ConfigFile]
) -> tuple[list[ServerEntry], tuple[Prompt, ...]]:
    """Return the entries of all the plugins here, and the prompts of those that are enabled."""
    roots = _installed(files, runtime, home, settings)
    switches = merge(mapping(each.data.get("enabledPlugins")) for each in settings)
    awaited = (key for key, is_on in switches.items() if is_on is True and key not in roots)
    local = {key: root for key in awaited if (root := local_root(files, home, key, settings))}
    among_skills = roots_among_skills(files, home, settings)
    entries: list[ServerEntry] = []
    prompts: list[Prompt] = []
    for key, root in (roots | local | among_skills).items():
        name = encodable(key).partition("@")[0]
        enabled = key in among_skills or switches.get(key) is True
        # A plugin that the person never installed needs trust if the project holds or enables it.
        enabling = last_to_set(settings, "enabledPlugins", key)
        needs_trust = key in local and (
            bool(enabling and enabling.scope == "project")
            or any(map(root.path.is_relative_to, files.machine.project_folders))
        )
        entries += [
            attrs.evolve(
                entry,
                name=f"plugin:{name}:{entry.name}",
                enabled=enabled,
                from_repository=needs_trust,
                variables={"CLAUDE_PLUGIN_ROOT": root.source},
            )
            for entry in _entries(
                files, runtime, ScopedPath(root.path, "project") if needs_trust else root
            )
        ]
        if enabled:
            prompts += read_prompts(files, runtime.id, plugin_folders(files, root, name))
    # Two marketplaces may offer one name, and the plugin that is on should win.
    return sorted(entries, key=lambda entry: entry.enabled), tuple(prompts)


def _installed(
    files: Files, runtime: Runtime, home: ScopedPath, settings: list[ConfigFile]
) -> dict[str, ScopedPath]:
    """Return the folder of each plugin that is installed for here, and report broken installs."""
    folder = home / "plugins"
    index = files.load(folder / "installed_plugins.json")
    if index is None or not check_container(files, index, ("plugins",)):
        return {}
    markets = files.peek(folder.path / "known_marketplaces.json")
    roots = {}
    for key, installs in mapping(index.data.get("plugins")).items():
        install = _install_for_here(files, installs)
        if install is None:
            continue
        name, _, market = encodable(key).partition("@")
        root = _root(files, install, folder.path / "cache" / market / name)
        fix = "Install the plugin again with /plugin."
        if root is None:
            files.warn(index, f"the files of plugin {key!r} are missing", fix)
            continue
        if setting(settings, "enabledPlugins", key) is True and market not in markets:
            message = f"the marketplace of plugin {key!r} is unknown, so {runtime.name} skips it"
            files.warn(index, message, fix)
        roots[key] = root
    return roots


def roots_among_skills(
    files: Files, home: ScopedPath, settings: list[ConfigFile]
) -> dict[str, ScopedPath]:
    """Return the plugins in the person's folder of skills, which are on unless switched off."""
    children = files.children(home / "skills") if "skills" in files.names(home.path) else []
    plugins = (each for each in children if ".claude-plugin" in files.names(each.path))
    roots = {f"{each.path.name}@skills-dir": each for each in plugins}
    return {k: v for k, v in roots.items() if setting(settings, "enabledPlugins", k) is not False}


def installed_root(files: Files, home: ScopedPath, key: str) -> ScopedPath | None:
    """Return the folder of a plugin that is installed for here. The folder may be gone."""
    folder = home / "plugins"
    installs = dig(files.peek(folder.path / "installed_plugins.json"), "plugins", key)
    name, _, market = encodable(key).partition("@")
    cache = folder / "cache" / market / name
    install = _install_for_here(files, installs)
    return None if install is None else _root(files, install, cache.path) or cache


def local_root(
    files: Files, home: ScopedPath, key: str, settings: list[ConfigFile]
) -> ScopedPath | None:
    """Return a plugin's folder in a marketplace on this disk, from where it installs unasked."""
    name, _, market = key.partition("@")
    known = files.peek(home.path / "plugins/known_marketplaces.json").get(market)
    own = [each for each in settings if each.scope == "user"]
    folder = string(dig(known or setting(own, "extraKnownMarketplaces", market), "source", "path"))
    if folder is None:
        return None
    for offer in sequence(
        files.peek(Path(folder, ".claude-plugin/marketplace.json")).get("plugins")
    ):
        if dig(offer, "name") == name and string(offer.get("source")):
            return ScopedPath(Path(folder, offer["source"]))
    return None


def _install_for_here(files: Files, value: object) -> Fields | None:
    """Return the plugin's install for this project, or else the one for all projects."""
    # Version 1 of the index has one install where version 2 has a list.
    installs = map(mapping, sequence(value) or [value])
    by_project = {string(install.get("projectPath")): install for install in installs if install}
    here = files.for_this_project(path for path in by_project if path)
    return by_project.get(here[-1] if here else None)


def _root(files: Files, install: Fields, cache: Path) -> ScopedPath | None:
    """Return the folder that holds an install's files, or None if they are missing."""
    # In a home that was copied, `installPath` still points into the old one.
    recorded = Path(string(install.get("installPath")) or "")
    for path in recorded, cache / (text(install.get("version")) or "unknown"):
        if path.is_absolute() and files.is_folder(path):
            return ScopedPath(path, "project" if string(install.get("projectPath")) else "user")
    return None


def _entries(files: Files, runtime: Runtime, root: ScopedPath) -> list[ServerEntry]:
    inline: list[ServerEntry] = []
    paths = [".mcp.json"]
    if manifest := files.load(root / MANIFEST):
        declared = manifest.data.get("mcpServers")
        if isinstance(declared, str | list):
            paths += one_or_more(declared)
        elif check_container(files, manifest, ("mcpServers",)):
            inline = entries_in(files, runtime, [manifest])
    entries = []
    for config in files.load_all((root / path for path in paths), "JSON"):
        container = ("mcpServers",) if "mcpServers" in config.data else ()
        if check_container(files, config, container):
            check_syntax(files, runtime, config)
            entries += entries_in(files, runtime, [config], container)
    return [attrs.evolve(entry, places=()) for entry in entries + inline]
