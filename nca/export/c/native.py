"""Build a C export and call it from Python, to test it and to time it."""

import ctypes
import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

from nca.export.header import Header
from solvers.errors import Error

FASTEST = ("-O3", "-march=native")
JobRunner = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int)

_NUMBERS = {
    "double": ctypes.c_double,
    "size_t": ctypes.c_size_t,
    "int64_t": ctypes.c_int64,
    "uint64_t": ctypes.c_uint64,
    "uint32_t": ctypes.c_uint32,
}


class Total(ctypes.Structure):
    """`nca_total`."""

    _fields_ = (("high", ctypes.c_int64), ("low", ctypes.c_uint64))


def compiler() -> list[str] | None:
    """The command in `CC`, or cc, if this machine has it."""
    command = shlex.split(os.environ.get("CC", "cc"))
    return command if command and shutil.which(command[0]) else None


def built(folder: Path, flags: Sequence[str] = FASTEST) -> ctypes.CDLL:
    """The folder's nca.c as a shared library, with the types that its nca.h declares."""
    command = compiler()
    if command is None:
        raise Error("there is no C compiler: install one, or name it in CC")
    path = folder / f"nca{''.join(flags)}.so".replace("=", "-")
    arguments = [*flags, "-shared", "-fPIC", "-o", str(path), str(folder / "nca.c")]
    done = subprocess.run([*command, *arguments], capture_output=True, text=True, check=False)
    if done.returncode:
        raise Error(f"{command[0]} failed: {' '.join(done.stderr.splitlines()[:4])}")
    library = ctypes.CDLL(str(path))
    for name, result, parameters in Header.of((folder / "nca.h").read_text("utf-8")).functions:
        function = getattr(library, name)
        function.restype = _type(result)
        function.argtypes = [_type(x) for x in parameters.values()]
    return library


class NativeWorld:
    """An `nca_world`. `world.step(5)` calls `nca_step(world, 5)`, and so on."""

    def __init__(self, library: ctypes.CDLL, save: bytes) -> None:
        self.library, self.handle = library, ctypes.c_void_p()
        if status := library.nca_load(save, len(save), ctypes.byref(self.handle)):
            raise Error(library.nca_explain(status).decode())

    def __getattr__(self, name: str) -> Any:
        function = getattr(self.library, f"nca_{name}")
        return lambda *arguments: function(self.handle, *arguments)

    def use_threads(self, count: int) -> None:
        """Give it a job system: the calling thread, and a pool for the other jobs."""
        pool, run_job = ThreadPoolExecutor(max(count - 1, 1)), self.library.nca_run_job

        def run(_: int, world: int, jobs: int) -> None:
            others = [pool.submit(run_job, world, index) for index in range(1, jobs)]
            run_job(world, 0)
            wait(others)

        self._runner = JobRunner(run)
        if status := self.set_threads(count, self._runner, None):
            raise Error(self.library.nca_explain(status).decode())

    def checksum(self) -> str:
        """As `World.checksum`."""
        return f"{self.library.nca_checksum(self.handle):016x}"

    def __del__(self) -> None:
        self.library.nca_destroy(self.handle)


def _type(declared: str) -> Any:
    if "*" in declared:
        return ctypes.c_char_p if "char" in declared else ctypes.c_void_p
    return {"void": None, "nca_total": Total, **_NUMBERS}.get(declared, ctypes.c_int)
