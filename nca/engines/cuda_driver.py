"""The few calls to NVIDIA's driver that load a kernel and launch it, in torch's own context."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import CDLL, Array, addressof, byref, c_char_p, c_int, c_void_p
from functools import cache

from nca.printers.cuda.program import Target
from solvers.errors import Error

# Of cuda.h's CUdevice_attribute,
_MAJOR, _MINOR, _FLOATS_PER_DOUBLE, _MOST_SHARED_BYTES = 75, 76, 87, 97
# and of its CUfunction_attribute.
_DYNAMIC_SHARED_BYTES = 8


@cache
def library() -> CDLL:
    """The driver, which torch has loaded already."""
    return CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")


def call(name: str, *arguments: object) -> None:
    """A plain integer is passed in 32 bits, so an address has to be a `c_void_p`."""
    if status := getattr(library(), name)(*arguments):
        text = c_char_p()
        library().cuGetErrorString(status, byref(text))
        raise Error(f"CUDA's {name} failed: {(text.value or b'%d' % status).decode()}")


class Gpu:
    """One GPU. Get it from `gpu`."""

    def __init__(self, index: int) -> None:
        self._device, self._context = c_int(), c_void_p()
        call("cuInit", 0)
        call("cuDeviceGet", byref(self._device), index)
        call("cuDevicePrimaryCtxRetain", byref(self._context), self._device)
        self.target = Target(
            (self._attribute(_MAJOR), self._attribute(_MINOR)),
            self._attribute(_MOST_SHARED_BYTES),
            self._attribute(_FLOATS_PER_DOUBLE) <= 4,
        )
        self._functions: dict[bytes, c_void_p] = {}

    @contextmanager
    def current(self) -> Iterator[None]:
        """Launch within this. A thread may have no context, or that of another GPU."""
        call("cuCtxPushCurrent_v2", self._context)
        try:
            yield
        finally:
            call("cuCtxPopCurrent_v2", byref(c_void_p()))

    def load(self, cubin: bytes, name: str, shared_bytes: int) -> c_void_p:
        """A compiled kernel's handle."""
        if cubin not in self._functions:
            module, function = c_void_p(), c_void_p()
            with self.current():
                call("cuModuleLoadData", byref(module), cubin)
                call("cuModuleGetFunction", byref(function), module, name.encode())
                call("cuFuncSetAttribute", function, _DYNAMIC_SHARED_BYTES, shared_bytes)
            self._functions[cubin] = function
        return self._functions[cubin]

    def _attribute(self, which: int) -> int:
        value = c_int()
        call("cuDeviceGetAttribute", byref(value), which, self._device)
        return value.value


gpu = cache(Gpu)


def launch(
    stream: int,
    function: c_void_p,
    blocks: tuple[int, int],
    threads: tuple[int, int],
    shared_bytes: int,
    argument: Array,
) -> None:
    """Queue a kernel that takes one struct. The driver copies that before it returns."""
    arguments = (c_void_p * 1)(addressof(argument))
    sizes = *blocks, 1, *threads, 1, shared_bytes
    call("cuLaunchKernel", function, *sizes, c_void_p(stream), arguments, None)
