"""The tests' own layout."""

import ast

from tests.support.layouts import ROOT

TESTS = ROOT / "tests"
LOADERS = {"import_module", "__import__", "run_path", "run_module"}


def imported_names(source):
    """Each part of each module's name that is imported, and the text of calls that import."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [getattr(node, "module", None) or "", *(alias.name for alias in node.names)]
            yield from ".".join(names).split(".")
        elif isinstance(node, ast.Call) and ast.unparse(node.func).split(".")[-1] in LOADERS:
            yield ast.unparse(node)


def imports_a_test(source):
    return any("test_" in name or "tests." in name for name in imported_names(source))


def test_no_file_imports_a_test_file():
    files = sorted(TESTS.rglob("*.py"))
    assert [path for path in files if imports_a_test(path.read_text("utf-8"))] == []


def test_each_way_to_import_a_test_file_is_seen():
    assert imports_a_test("from tests.nca.test_saves import MAP")
    assert imports_a_test("def late():\n    from . import test_saves")
    assert imports_a_test("import tests.nca.test_saves as saves")
    assert imports_a_test("importlib.import_module(f'tests.{name}')")
    assert not imports_a_test("from tests.support.layouts import canvas")


def test_the_folders_of_tests_mirror_the_packages():
    """The files at the top are about the project as a whole."""
    folders = {path.parent.relative_to(TESTS) for path in TESTS.glob("*/**/test_*.py")}
    assert {folder.parts[0] for folder in folders} == {"nca", "solvers", "training"}
    for folder in sorted(folders):
        assert (ROOT / folder / "__init__.py").is_file(), f"there is no package {folder}"
        assert (TESTS / folder / "__init__.py").is_file(), f"tests/{folder} has no __init__.py"
