"""Imports run one way."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "maxent_sym"
LAYERS = [
    "errors",
    "model",
    "certify",
    "proof",
    "notation",
    "symbolic",
    "audit",
    "numeric",
    "solution",
    "energy",
    "cli",
]
ONLY = {"certify": {"errors", "model", "certify"}, "proof": {"errors", "model", "proof"}}
DISPLAY_HOOKS = "maxent_sym.notation.display"
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
    if path.parent != PACKAGE or path.stem == "errors"
}


def imported(nodes):
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in MODULES)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names if "maxent_sym." in name)


def at_run_time(node):
    if not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from at_run_time(child)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_package_imports_only_from_those_above_it(layer):
    allowed = ONLY.get(layer, set(LAYERS[: LAYERS.index(layer) + 1]))
    faults = [
        f"{module} imports {name}"
        for module, path in MODULES.items()
        if module.split(".")[1] == layer
        for name in imported(at_run_time(ast.parse(path.read_text())))
        if name != DISPLAY_HOOKS and f"{name}.".split(".")[1] not in allowed
    ]
    assert not faults


def test_every_package_has_a_layer():
    assert {module.split(".")[1] for module in MODULES} == set(LAYERS)


def test_no_modules_import_each_other_in_a_cycle():
    graph = {module: set(imported(ast.parse(path.read_text()).body)) for module, path in MODULES.items()}
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)


@pytest.mark.parametrize(
    ("statement", "absent"),
    [
        ("import maxent_sym.cli.main", {"sympy", "numpy", "flint"}),
        (
            "from maxent_sym import Problem, solve; solve(Problem([1, 2, 3], moments=[2.5]))",
            {"scipy", "lark", "matplotlib", "pandas"},
        ),
    ],
)
def test_slow_libraries_wait_until_they_are_used(statement, absent):
    code = f"import sys; {statement}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not absent & set(loaded.split())
