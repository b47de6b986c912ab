"""Imports point one way, as docs/architecture.md says, those inside functions included."""

import ast
import re
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import comeplus_ppl

ROOT = Path(comeplus_ppl.__file__).parent
LAYERS = ["files", "memory", "threads", "sparse_rows", "model", "inference", "graphs", "embedding"]
LAYERS += ["communities", "reporting", "node_data", "results", "api", "comparison", "estimator"]
LAYERS += ["plots", "cli", "__main__"]
PATHS = {".".join(p.relative_to(ROOT.parent).with_suffix("").parts): p for p in ROOT.rglob("*.py")}


def imported_by(module):
    for node in ast.walk(ast.parse(PATHS[module].read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            yield from PATHS.keys() & {base, *(f"{base}.{alias.name}" for alias in node.names)}


def test_imports_point_one_way():
    imports = {module: set(imported_by(module)) for module in PATHS}
    order = list(TopologicalSorter(imports).static_order())  # raises on a cycle
    assert len(order) == len(PATHS)
    for module, others in imports.items():
        for other in others:
            assert LAYERS.index(other.split(".")[1]) <= LAYERS.index(module.split(".")[1])


def test_numpyro_is_imported_before_its_submodules():
    """ArviZ 1 loads NumPyro lazily, and NumPyro is then broken by importing a submodule first."""
    for path in PATHS.values():
        source = re.sub(r"if TYPE_CHECKING:\n.*", "", path.read_text("utf-8"))
        first = re.search(r"^ *(?:import|from) (numpyro\S*)", source, re.M)
        assert first is None or first[1] == "numpyro", path
