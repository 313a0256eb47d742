"""Any change, followed by its rollback or by the opposite command, restores every byte."""

import json
import os
import random
import re
from pathlib import Path

import attrs
import pytest

from ambit_core._base.documents import format_of
from ambit_core._base.errors import AmbitError
from ambit_core.runtimes.editing import history
from ambit_core.runtimes.editing.changesets import patched, restored
from ambit_core.runtimes.editing.model import Edit, Patch, PortableServer
from ambit_core.runtimes.editing.servers import add_server
from ambit_core.runtimes.editing.switches import remove_server, switch_server, switch_tools
from ambit_core.runtimes.files import Files
from ambit_core.runtimes.registry import RUNTIMES
from ambit_core.runtimes.servers import read_runtime
from tests.runtimes.samples import save_server
from tests.support import HOMES, lay_out

NEW = PortableServer("npx", ("-y", "fresh-mcp@1.0.0"), {"MODE": "ro"})
FILTERED = attrs.evolve(NEW, only_tools=("read", "write"), without_tools=("write",), enabled=False)
TOOLS = ("read", "write", "list")
BACKUP = re.compile(r"(.*/)\.?(.*)\.bak(\.ambit|\.before-ambit)?")


def with_comments(text, path):
    mark = "//" if format_of(path) == "JSON" else "#"
    return f"{mark} Mine.\n" + re.sub(r"(?m)([{\[:])$", rf"\1 {mark} why", text)


def with_tabs(text, path):
    if format_of(path) == "YAML":
        return text
    return re.sub(r"(?m)^(?:  )+", lambda indent: "\t" * (len(indent[0]) // 2), text)


STYLES = {
    "comments": with_comments,
    "tabs": with_tabs,
    "no-final-newline": lambda text, _: text.rstrip(),
    "crlf": lambda text, _: re.sub(r"\r?\n", "\r\n", text),
    "bom": lambda text, _: "\ufeff" + text,
}


class Setup:
    """One runtime's configs in a scratch machine."""

    def __init__(self, machine, runtime):
        self.machine, self.runtime = machine, runtime

    @property
    def files(self):
        return Files(self.machine)

    @property
    def servers(self):
        found = read_runtime(self.files, RUNTIMES[self.runtime]).servers
        return {each.name: each for each in found}

    def snapshot(self):
        """Every folder and file, but for Ambit's own and the backups of files that exist."""
        found = {}
        for root in (self.machine.home, *self.machine.project_folders):
            for folder, _, names in os.walk(root):
                if "/.local" not in folder:
                    paths = (Path(folder, name) for name in names)
                    found |= {folder: None} | {
                        str(path): (path.read_bytes(), path.lstat().st_mode)
                        for path in paths
                        if path.exists()
                    }
        return {
            path: content
            for path, content in found.items()
            if not ((backup := BACKUP.fullmatch(path)) and self.has_original(backup))
        }

    @staticmethod
    def has_original(backup):
        return any(os.path.exists(backup[1] + dot + backup[2]) for dot in ("", "."))

    def apply(self, patches):
        """Apply patches as a proposal does, and return a function that rolls them back."""
        changeset, record = patched(patches)
        record = json.loads(json.dumps(record))
        changeset.write()
        history.remember(self.machine, patches, record["edits"], changeset.new)

        def roll_back():
            restored(patches, record).write()
            history.forget(self.machine, patches, record["edits"])

        return roll_back

    def add(self, name):
        return add_server(
            self.files, self.runtime, name, FILTERED if name == "second" else NEW
        ).patches

    def remove(self, name):
        return remove_server(self.files, self.servers[name]).patches

    def flip(self, name):
        server = self.servers[name]
        return switch_server(self.files, server, not server.enabled).patches

    def offers(self, name, tool):
        hidden = RUNTIMES[self.runtime].tool_switch.hidden(self.files, name)
        return self.servers[name].tools.allows(tool) and hidden.allows(tool)

    def flip_tool(self, name, tool):
        on = not self.offers(name, tool)
        return switch_tools(self.files, self.servers[name], [tool], on, TOOLS).patches

    def restyle(self, styles):
        for path in map(Path, {each.source for each in self.servers.values()}):
            text = path.read_bytes().decode("utf-8-sig")
            for style in styles:
                text = STYLES[style](text, path)
            path.write_bytes(text.encode())


def check_pair(setup, change, opposite, has_worked):
    """The change is undone by its rollback, by its opposite, and by rolling back both."""
    before, patches = setup.snapshot(), change()
    if not patches:
        return 0
    roll_back = setup.apply(patches)
    assert has_worked()
    if opposite:
        changed = setup.snapshot()
        roll_back_opposite = setup.apply(opposite())
        assert setup.snapshot() == before
        roll_back_opposite()
        assert setup.snapshot() == changed
    roll_back()
    assert setup.snapshot() == before
    return 1


def check_server(setup, name):
    was = setup.servers[name]
    count = check_pair(
        setup,
        lambda: setup.flip(name),
        lambda: setup.flip(name),
        lambda: setup.servers[name].enabled != was.enabled,
    )
    tool = next(iter((*was.tools.without, *(was.tools.only or ()), "read")))
    was_offered = setup.offers(name, tool)
    count += check_pair(
        setup,
        lambda: setup.flip_tool(name, tool),
        lambda: setup.flip_tool(name, tool),
        lambda: setup.offers(name, tool) != was_offered,
    )

    def is_removed():
        left = setup.servers.get(name)
        return (left.source if left else "") == was.plugin_source

    count += check_pair(setup, lambda: setup.remove(name), None, is_removed)
    if not was.places:
        return count
    source, keys = was.places[-1]
    edits = [Edit(keys, "overwrite", {"command": "other", "args": ["x"], "env": {"A": "b"}})]
    if keys and not RUNTIMES[setup.runtime].writer.is_list:
        edits += [Edit(keys, "rename", "new name"), Edit(keys, "rename", ["elsewhere", "x"])]
    edits += [Edit(keys[:1], "rename", "other")] if keys else []
    patches = [Patch(source, format_of(Path(source)), (edit,)) for edit in edits]
    if not os.path.islink(source):
        patches.append(Patch(f"{setup.machine.home}/new/folder/x", "JSON", (), moved_from=source))
    for patch in patches:
        count += check_pair(
            setup, lambda patch=patch: [patch], None, lambda: setup.servers.get(name) != was
        )
    return count


def check_additions(setup):
    """Two servers are added and switched, and are then removed in the order of their adding."""
    try:
        setup.add("first")
    except AmbitError:  # The runtime's file is broken.
        return 0
    count = check_pair(
        setup,
        lambda: setup.add("first"),
        lambda: setup.remove("first"),
        lambda: "first" in setup.servers,
    )
    before = setup.snapshot()
    for step in (setup.add, setup.flip, lambda name: setup.flip_tool(name, "list"), setup.remove):
        for name in ("first", "second"):
            if step == setup.add or name in setup.servers:
                setup.apply(step(name))
    assert setup.snapshot() == before
    return count


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_in_an_empty_home(machine, runtime):
    assert check_additions(Setup(machine(), runtime)) == 1


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_in_every_runtime(machine, tmp_path, runtime):
    path = save_server(tmp_path, runtime, {"command": "run", "args": ["it"], "env": {"K": "v"}})
    if format_of(path) == "JSON":
        path.write_text(json.dumps(json.loads(path.read_text()), indent=2) + "\n")
    setup = Setup(machine(), runtime)
    setup.restyle(STYLES)
    assert check_server(setup, "a") >= 4


def check_home(machine, root, case, styles, most):
    declared = lay_out(case, root)["servers"]
    for runtime in sorted({each["runtime"] for each in declared}):
        setup = Setup(machine, runtime)
        names = sorted(setup.servers)
        setup.restyle(styles)
        assert sorted(setup.servers) == names
        chosen = random.Random(case).sample(names, min(most, len(names)))
        assert check_additions(setup) + sum(check_server(setup, name) for name in chosen)


@pytest.mark.slow
@pytest.mark.parametrize("case", HOMES)
def test_in_every_sample_home(machine, tmp_path, case):
    styles = [style for style in STYLES if random.Random(case + style).random() < 0.4]
    check_home(machine(), tmp_path, case, styles, most=1)


@pytest.mark.slow
@pytest.mark.parametrize("case", HOMES)
def test_in_every_style_in_every_sample_home(machine, tmp_path, case):
    check_home(machine(), tmp_path, case, STYLES, most=3)
