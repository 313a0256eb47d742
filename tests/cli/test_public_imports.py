"""The front ends use only what the library promises to every program.

Import Linter cannot check this, as it skips imports made for type checking and sees no names.
"""

import ast
from importlib import import_module

import pytest

from tests.support import ROOT

PUBLIC_MODULES = ("ambit_core", "ambit_core.results", "ambit_core.context", "ambit_gate")
PUBLIC_NAMES = {
    *PUBLIC_MODULES,
    *(f"{module}.{name}" for module in PUBLIC_MODULES for name in import_module(module).__all__),
}
HOOK_PATH = {"ambit_gate.proxy.run", "ambit_gate.statusline.status_line"}


def private_names(source):
    """Return what `source` imports from the library or reads from its modules, if not public."""
    nodes, imported, used = list(ast.walk(ast.parse(source))), {}, set()
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                used.add(prefix + alias.name)
                imported[alias.asname or alias.name] = prefix + alias.name
                if not prefix and not alias.asname:
                    package = alias.name.partition(".")[0]
                    imported[package] = package
    for node in nodes:
        if isinstance(node, ast.Attribute):
            module = imported.get(ast.unparse(node.value))
            if module in PUBLIC_MODULES:
                used.add(f"{module}.{node.attr}")
    return {name for name in used if name.startswith(("ambit_core", "ambit_gate"))} - PUBLIC_NAMES


def test_the_front_ends_use_public_names_apart_from_the_hook_path():
    files = [*ROOT.glob("ambit_cli/**/*.py"), *ROOT.glob("ambit_mcp/**/*.py")]
    assert {name for file in files for name in private_names(file.read_bytes())} == HOOK_PATH


@pytest.mark.parametrize(
    "source",
    [
        "from ambit_core import control",
        "import ambit_core.store",
        "import ambit_core.context\nambit_core.store.tables",
        "from ambit_core import context as c\nc.store",
        "if TYPE_CHECKING:\n    from ambit_core.context.results import Compiled",
    ],
)
def test_a_private_name_is_noticed(source):
    assert private_names(source)
