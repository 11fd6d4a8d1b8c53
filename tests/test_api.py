import ast
import pkgutil
import re
from importlib import import_module
from pathlib import Path

import pytest

import docalc as dc
from docalc.limits import Limit

DOCS = Path(__file__).parent.parent / "docs"


@pytest.mark.parametrize("name", dc.__all__)
def test_each_public_name_loads_and_is_in_the_manual(name):
    assert getattr(dc, name).__doc__
    assert re.search(rf"`{name}[`(]", (DOCS / "api.md").read_text("utf-8"))


def test_type_checkers_see_the_same_names():
    imports = ast.walk(ast.parse(Path(dc.__file__).read_text("utf-8")))
    assert sorted(node.asname for node in imports if isinstance(node, ast.alias) and node.asname) == dc.__all__


def test_the_manual_states_every_limit():
    modules = (m.name for m in pkgutil.walk_packages(dc.__path__, "docalc.") if "__main__" not in m.name)
    limits = {value for name in modules for value in vars(import_module(name)).values() if isinstance(value, Limit)}
    page = (DOCS / "limits.md").read_text("utf-8")
    assert [limit for limit in sorted(limits) if f"| {limit.most:,} | {limit.of} |" not in page] == []
