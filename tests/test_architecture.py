"""The code is laid out as docs/architecture.md says."""

import ast
import dataclasses
import inspect
import re
import sys
import textwrap
from pathlib import Path

import pytest
from pictures import assert_well_formed, picture

import edgeseg
from edgeseg import coarse
from edgeseg.coarse import registry

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs" / "architecture.md").read_text("utf-8")


def test_imports_run_one_way():
    rows = re.findall(r"^\| (`.*?`) \|", PAGE, re.M)
    layer = {name: n for n, row in enumerate(rows) for name in re.findall(r"`(\w+)", row)}
    for path in (ROOT / "edgeseg").rglob("*.py"):
        own = path.relative_to(ROOT / "edgeseg").parts[0].removesuffix(".py")
        if own in ("__init__", "__main__", "cli"):
            continue
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for package, used, *_ in (f"{prefix}{a.name}.".split(".") for a in node.names):
                    if package == "edgeseg" and used != own:
                        assert layer[used] < layer[own], f"{path} imports {used}"


def test_adding_a_method_is_adding_one_file(tmp_path, monkeypatch):
    (tmp_path / "bands.py").write_text(re.search(r"```python\n(.*?)```", PAGE, re.S)[1])
    monkeypatch.setattr(coarse, "__path__", [*coarse.__path__, str(tmp_path)])
    monkeypatch.setattr(registry, "method_names", registry.method_names.__wrapped__)
    result = edgeseg.run(picture("scene", 300, 400), method="bands")
    del sys.modules["edgeseg.coarse.bands"]
    assert result.plan.method == "bands" and result.n_segments > 1
    assert_well_formed(result)


@pytest.mark.parametrize("name", edgeseg.__all__)
def test_public_names_have_docstrings(name):
    value = getattr(edgeseg, name)
    members = inspect.getmembers(value, inspect.isfunction) if inspect.isclass(value) else []
    for each in [value, *(member for key, member in members if key[0] != "_")]:
        assert has_docstring(each), each


def has_docstring(value):
    """In its source: a dataclass makes one up, and a class inherits one, but a method may."""
    if inspect.isclass(value):
        return bool(ast.get_docstring(ast.parse(textwrap.dedent(inspect.getsource(value))).body[0]))
    return bool(inspect.getdoc(value))


def test_a_made_up_or_inherited_docstring_does_not_count():
    @dataclasses.dataclass
    class Bare:
        size: int

    class BareError(edgeseg.EdgesegError):
        pass

    assert not has_docstring(Bare) and not has_docstring(BareError)
