"""CUDA C++ to machine code, by the compiler that comes with every CUDA build of torch.

It needs no GPU, no driver and no toolkit.
"""

import re
import struct
from ctypes import CDLL, byref, c_char_p, c_int, c_size_t, c_void_p, create_string_buffer
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from cuda.pathfinder import DynamicLibNotFoundError, load_nvidia_dynamic_lib

from solvers.errors import Error

# Fast floats change no result: a network's sums are exact, and a division only guesses in floats.
_OPTIONS = (
    *("--std=c++17", "--device-as-default-execution-space"),
    *("--use_fast_math", "--disable-warnings"),
)
_CACHING = (12, 9)  # from this version on it keeps what it has built, and then logs nothing
_EXECUTABLE = 4  # among the flags of an ELF section


class Built(NamedTuple):
    """A compiled kernel."""

    cubin: bytes
    log: str  # the assembler's, if it was asked for

    @property
    def registers(self) -> int:
        """For each thread."""
        return int(re.findall(r"Used (\d+) registers", self.log)[0])

    @property
    def spilled_bytes(self) -> int:
        """What a thread stores in memory for want of registers."""
        return sum(map(int, re.findall(r"(\d+) bytes spill stores", self.log)))

    @property
    def instructions(self) -> int:
        """In all its branches. A cubin is an ELF file, and an instruction takes 16 bytes."""
        start, size, count = struct.unpack_from("<Q10xHH", self.cubin, 40)
        sections = (
            struct.unpack_from("<8xQ16xQ", self.cubin, start + i * size) for i in range(count)
        )
        return sum(length for flags, length in sections if flags & _EXECUTABLE) // 16


@cache
def library() -> CDLL:
    """The one that torch has loaded, or else any that is installed."""
    try:
        path = Path(str(load_nvidia_dynamic_lib("nvrtc").abs_path))
    except DynamicLibNotFoundError:
        raise Error("NVRTC is missing: pip install nvidia-cuda-nvrtc, or a CUDA torch") from None
    # It opens this by name, and in a wheel that lies where the system does not look.
    for builtins in path.parent.glob("libnvrtc-builtins.so.*"):
        CDLL(str(builtins))
    return CDLL(str(path))


@lru_cache(maxsize=128)
def built(source: str, capability: tuple[int, int], logged: bool = False) -> Built:
    """For GPUs of one compute capability, such as (9, 0). Several threads may call it at once."""
    nvrtc, program, version = library(), c_void_p(), (c_int(), c_int())
    flags = [*_OPTIONS, "--gpu-architecture=sm_{}{}".format(*capability)]
    if logged:
        nvrtc.nvrtcVersion(*map(byref, version))
        flags += ["--ptxas-options=--verbose"]
        flags += ["--no-cache"] * (tuple(x.value for x in version) >= _CACHING)
    options = [x.encode() for x in flags]

    def fetched(what: str) -> bytes:
        size = c_size_t()
        getattr(nvrtc, f"nvrtcGet{what}Size")(program, byref(size))
        data = create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{what}")(program, data)
        return data.raw

    nvrtc.nvrtcCreateProgram(byref(program), source.encode(), b"nca.cu", 0, None, None)
    try:
        failed = nvrtc.nvrtcCompileProgram(
            program, len(options), (c_char_p * len(options))(*options)
        )
        log = fetched("ProgramLog").rstrip(b"\0").decode(errors="replace")
        if failed:
            raise Error(f'NVRTC failed, so choose backend="torch": {" ".join(log.split())[:500]}')
        return Built(fetched("CUBIN"), log)
    finally:
        nvrtc.nvrtcDestroyProgram(byref(program))
