"""Whatever state the cache on disk is in, compiled code runs, and is the code of today's source."""

import errno
import importlib
import os
import sys

import numba
import pytest

LOOPS = """
import numba
from jit_factors import FACTOR
from solvers.jit import cached, compiled

def scaled(x):
    return FACTOR * x

function = {}(scaled)
"""
DECORATORS = {
    "lazy": "compiled",
    "eager": "cached(numba.njit, 'int64(int64)')",
    "cfunc": "cached(numba.cfunc, 'int64(int64)')",
}


class Program:
    """A module with one compiled function, which each `run` imports as a new process would."""

    def __init__(self, folder, decorator):
        self.folder, self.decorator = folder, decorator
        (folder / "jit_factors.py").write_text("FACTOR = 3")
        (folder / "jit_loops.py").write_text(LOOPS.format(decorator))

    def run(self):
        """What the function makes of 7, and whether it came from the cache."""
        importlib.invalidate_caches()
        try:
            function = importlib.import_module("jit_loops").function
            if "cfunc" in self.decorator:
                return function.ctypes(7), bool(function.cache_hits)
            return function(7), bool(function.stats.cache_hits)
        finally:
            for name in ("jit_loops", "jit_factors"):
                sys.modules.pop(name, None)


@pytest.fixture(params=DECORATORS)
def program(request, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    return Program(tmp_path, DECORATORS[request.param])


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_cut_off_cache_file_is_compiled_again_and_replaced(program, suffix, kept):
    assert program.run() == (21, False)
    (path,) = program.folder.rglob(f"*.{suffix}")
    os.truncate(path, int(path.stat().st_size * kept))
    assert program.run() == (21, False)
    assert program.run() == (21, True)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_full_disk_stops_no_run_and_brings_back_no_older_code(program, suffix, monkeypatch):
    def replace(source, target, replace=os.replace):
        if str(target).endswith(suffix):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        replace(source, target)

    assert program.run() == (21, False)
    source = program.folder / "jit_loops.py"
    source.write_text(source.read_text().replace("FACTOR * x", "FACTOR + x + 0"))
    with monkeypatch.context() as full:
        full.setattr(os, "replace", replace)
        assert program.run() == (10, False)
    assert program.run() == (10, False)
    assert program.run() == (10, True)
