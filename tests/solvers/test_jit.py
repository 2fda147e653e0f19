"""Whatever state the cache on disk is in, compiled code runs, and is the code of today's source."""

import errno
import importlib
import os
import sys

import numba
import pytest

from solvers import machine_code
from solvers.compiling import listening

LOOPS = """
from jit_imports import FACTOR, offset
from solvers.jit import compiled, native

def scaled(x: int):
    return FACTOR * x + offset()

function = {}
"""
IMPORTS = """
from solvers.jit import inner

FACTOR = 3

@inner
def offset():
    return 0
"""
KINDS = {
    "lazy": "compiled(scaled)",
    "eager": "compiled(scaled); function.compile('(int64,)'); function.disable_compile()",
    "native": "native(scaled)",
}
FILES = [(kind, suffix) for kind in ("lazy", "eager") for suffix in ("nbi", "nbc")]
EACH_FILE = pytest.mark.parametrize(
    ("program", "suffix"), [*FILES, ("native", "code")], indirect=["program"]
)


class Program:
    """A module with one compiled function, which each `run` imports as a new process would."""

    def __init__(self, folder, kind):
        self.folder, self.kind = folder, kind
        (folder / "jit_imports.py").write_text(IMPORTS)
        (folder / "jit_loops.py").write_text(LOOPS.format(KINDS[kind]))

    def edit(self, module, old, new):
        path = self.folder / f"{module}.py"
        path.write_text(path.read_text().replace(old, new))

    def run(self):
        """What the function makes of 7, and whether it came from the cache."""
        importlib.invalidate_caches()
        machine_code._loaded.clear()
        try:
            function = importlib.import_module("jit_loops").function
            with listening((compiled := []).append):
                found = function(7)
            return found, not compiled if self.kind == "native" else bool(function.stats.cache_hits)
        finally:
            for name in ("jit_loops", "jit_imports"):
                sys.modules.pop(name, None)


@pytest.fixture
def program(request, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(machine_code, "_loaded", {})
    return Program(tmp_path, request.param)


@EACH_FILE
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_cut_off_cache_file_is_compiled_again_and_replaced(program, suffix, kept):
    assert program.run() == (21, False)
    (path,) = program.folder.rglob(f"*scaled*.{suffix}")
    os.truncate(path, int(path.stat().st_size * kept))
    assert program.run() == (21, False)
    assert program.run() == (21, True)


@EACH_FILE
def test_a_full_disk_stops_no_run_and_brings_back_no_older_code(program, suffix, monkeypatch):
    def replace(source, target, replace=os.replace):
        if str(target).endswith(suffix):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        replace(source, target)

    assert program.run() == (21, False)
    program.edit("jit_loops", "FACTOR * x", "FACTOR + x + 0")
    with monkeypatch.context() as full:
        full.setattr(os, "replace", replace)
        assert program.run() == (10, False)
    assert program.run() == (10, False)
    assert program.run() == (10, True)


@pytest.mark.parametrize("program", ["lazy", "native"], indirect=True)
def test_a_loop_is_compiled_again_when_a_constant_or_a_function_that_it_imports_changes(program):
    assert [program.run(), program.run()] == [(21, False), (21, True)]
    program.edit("jit_imports", "FACTOR = 3", "FACTOR = 10")
    assert program.run() == (70, False)
    program.edit("jit_imports", "return 0", "return 100")
    assert program.run() == (170, False)
