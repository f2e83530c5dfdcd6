"""Python's own parser as the judge of Python outlines."""

import ast
import random
import sysconfig
from pathlib import Path

from tests.outline.listing import outline

KINDS = {ast.ClassDef: "class", ast.FunctionDef: "function", ast.AsyncFunctionDef: "async function"}
# Test data holds files that are invalid on purpose.
LEFT_OUT = {"site-packages", "dist-packages", "test", "tests"}


def definitions(node, depth=0, in_class=False):
    for child in ast.iter_child_nodes(node):
        if kind := KINDS.get(type(child)):
            shown = kind.replace("function", "method") if in_class else kind
            yield child.lineno, child.end_lineno, depth, shown, child.name
            yield from definitions(child, depth + 1, kind == "class")
        else:
            yield from definitions(child, depth, in_class)


def test_outlines_agree_with_ast():
    root = Path(sysconfig.get_path("stdlib"))
    files = sorted(path for path in root.rglob("*.py") if LEFT_OUT.isdisjoint(path.relative_to(root).parts))
    compared = 0
    for path in random.Random(1).sample(files, 50):
        source = path.read_bytes()
        symbols = [symbol for symbol in outline(path.name, source).symbols if symbol.kind != "type"]
        found = [(s.line, s.end_line, s.depth, s.kind, s.name) for s in symbols]
        assert found == list(definitions(ast.parse(source))), path
        compared += len(found)
    assert compared > 200
