"""Imports follow the table in docs/architecture.md, and only `cli` prints or exits."""

import ast
import functools
import graphlib
import re
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TERMINAL = re.compile(r"(print|input|exit|quit|SystemExit|os\._exit|sys\.(exit|stdout|stderr)|rich|invoke)(\..*)?")


def table_rows():
    """Each package's row in the table."""
    cells = re.findall(r"(?m)^\| `src/jetwright/([^|]*)\|", (ROOT / "docs/architecture.md").read_text())
    return {name: row for row, cell in enumerate(cells) for name in re.findall(r"\w+", cell)}


def read_sources():
    package = ROOT / "src/jetwright"
    return {path.relative_to(package): path.read_text() for path in package.rglob("*.py")}


@functools.cache
def nodes(text):
    return list(ast.walk(ast.parse(text)))


def part(path):
    return path.parts[0].removesuffix(".py")


def imports(path, text):
    """Full names, those inside functions included."""
    for node in nodes(text):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), ".".join(["jetwright", *path.parent.parts]))
            yield from (f"{module}.{alias.name}" for alias in node.names)


def order_faults(sources, rows):
    graph = {part(path): {} for path in sources}
    for path, text in sources.items():
        used = {name.split(".")[1] for name in imports(path, text) if name.startswith("jetwright.")}
        graph[part(path)] |= dict.fromkeys(used & graph.keys() - {part(path)}, path)
    packages = {part(path) for path in sources if len(path.parts) > 1}
    faults = [f"{name} is not in the table" for name in packages - rows.keys()]
    try:
        order = list(graphlib.TopologicalSorter(graph).static_order())
    except graphlib.CycleError as error:
        order = []
        faults.append(f"these import each other: {', '.join(error.args[1])}")
    rows = dict(rows)
    for name in order:  # A single module that the table leaves out counts as the lowest row that it imports.
        rows.setdefault(name, max((rows[used] for used in graph[name]), default=0))
    for name in rows.keys() & graph.keys():
        faults += [f"{path} imports {used}" for used, path in graph[name].items() if rows.get(used, 0) > rows[name]]
    return sorted(faults)


def terminal_faults(sources):
    """Code in on_target/ runs as a program on the target, where what it prints goes to a log."""
    faults = set()
    for path, text in sources.items():
        if part(path) != "cli" and "on_target" not in path.parts:
            used = [node.func for node in nodes(text) if isinstance(node, ast.Call)]
            used += [node.exc for node in nodes(text) if isinstance(node, ast.Raise) and node.exc]
            used += [node for node in nodes(text) if isinstance(node, ast.Attribute)]
            names = [*imports(path, text), *map(dotted, used)]
            faults |= {f"{path} uses {name}" for name in names if TERMINAL.fullmatch(name)}
    return sorted(faults)


def dotted(node):
    return f"{dotted(node.value)}.{node.attr}" if isinstance(node, ast.Attribute) else getattr(node, "id", "?")


def test_a_package_imports_only_from_its_row_and_those_above():
    assert order_faults(read_sources(), table_rows()) == []


def test_only_cli_prints_or_exits():
    assert terminal_faults(read_sources()) == []


@pytest.mark.parametrize(
    ("file", "text", "fault"),
    [
        ("plan/new.py", "def late():\n    from jetwright.store.results import results", "plan/new.py imports store"),
        ("plan/new.py", "from .. import store", "plan/new.py imports store"),
        ("plan/new.py", "import jetwright.store", "plan/new.py imports store"),
        ("plan/new.py", "from jetwright import loose", "plan/new.py imports loose"),
        ("store/new.py", "from jetwright import verify", "these import each other"),
        ("new/module.py", "", "new is not in the table"),
    ],
)
def test_a_wrong_import_is_noticed(file, text, fault):
    rows = {"plan": 0, "verify": 1, "store": 1}
    sources = {Path(name, "__init__.py"): "" for name in rows}
    sources |= {Path(name): "import jetwright.store" for name in ("loose.py", "verify/audit.py")}
    assert order_faults(sources, rows) == []
    assert any(fault in each for each in order_faults(sources | {Path(file): text}, rows))


@pytest.mark.parametrize(
    "text", ["print(1)", "sys.stderr.write('')", "from sys import exit", "raise SystemExit", "import rich.console"]
)
def test_printing_and_exiting_are_noticed(text):
    assert terminal_faults({Path("plan/new.py"): text})
    assert not terminal_faults({Path("cli/new.py"): text, Path("plan/on_target/new.py"): text})
