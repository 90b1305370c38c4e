"""Tests of the import graph, in addition to the layer contracts that import-linter checks."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import tuirl

ROOT = Path(tuirl.__file__).parent
MODULE_PATHS = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.rglob("*.py")
}


def iter_imported_modules(tree):
    """Yield the modules that `tree` imports, eagerly or lazily."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            for alias in node.names:
                qualified_name = f"{node.module}.{alias.name}"
                yield qualified_name if qualified_name in MODULE_PATHS else node.module


def test_import_graph_is_acyclic():
    graph = {
        name: MODULE_PATHS.keys() & iter_imported_modules(ast.parse(path.read_text("utf-8")))
        for name, path in MODULE_PATHS.items()
    }
    assert len([*TopologicalSorter(graph).static_order()]) == len(MODULE_PATHS)


def test_cli_and_home_screen_do_not_import_numpy():
    code = "import sys, tuirl.cli.main, tuirl.ui.launch; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
