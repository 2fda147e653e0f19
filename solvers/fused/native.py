"""Kernels that are written as LLVM instructions: compiling one, and calling it from numba's loops.

A kernel takes the address of a table, and three more numbers that it may ignore. The tick's kernel
and the far field's are both of this kind.
"""

import hashlib
import sys
import threading
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from solvers.fused.instructions import I64
from solvers.jit import c_function, source_digest

PAGE = 4096  # bytes
_KERNELS: dict[str, Any] = {}  # by key. Their code lives as long as they do
_WRITERS: dict[str, Callable[..., None]] = {}  # by key, while they compile
_LOCK = threading.Lock()


def compile_kernel(name: str, digest: str, write: Callable[..., None]) -> Any:
    """The kernel that `write(builder, *arguments)` writes, from the cache on disk if it is there.

    `digest` must differ whenever the computation does. The writer's own source is added to it.
    """
    digest += source_digest(sys.modules[write.__module__])
    key = hashlib.sha256(digest.encode()).hexdigest()[:24]

    def kernel(table: int, index: int, start: int, end: int) -> None:
        _body(key, table, index, start, end)

    # numba names cache files after the function, so processes that race never mix two kernels up.
    kernel.__qualname__ = f"{name}_{key}"
    with _LOCK:
        if key not in _KERNELS:
            _WRITERS[key] = write
            _KERNELS[key] = c_function(kernel, numba.void, *[numba.int64] * 4)
            del _WRITERS[key]
        return _KERNELS[key]


def aligned(size: int, offset: int = 0) -> np.ndarray:
    """Zeroed bytes that start `offset` past the start of a page."""
    space = np.zeros(size + PAGE, np.uint8)
    start = (offset - space.ctypes.data) % PAGE
    return space[start : start + size]


@intrinsic(prefer_literal=True)
def _body(typing: Any, key: Any, table: Any, index: Any, start: Any, end: Any) -> Any:
    def write(context: Any, code: Any, signature: Any, args: Any) -> Any:
        _WRITERS[key.literal_value](code, *args[1:])
        return context.get_dummy_value()

    return numba.void(key, table, index, start, end), write


@intrinsic
def call(typing: Any, kernel: Any, table: Any, index: Any, start: Any, end: Any) -> Any:
    """Run the kernel at an address."""

    def write(context: Any, code: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [I64] * 4)
        code.call(code.inttoptr(args[0], kind.as_pointer()), args[1:])
        return context.get_dummy_value()

    return numba.void(*[numba.int64] * 5), write


@intrinsic
def atomic_add(typing: Any, address: Any, amount: Any) -> Any:
    """Add to an int64 that threads share, and return what it was."""

    def write(context: Any, code: Any, signature: Any, args: Any) -> Any:
        return code.atomic_rmw("add", code.inttoptr(args[0], I64.as_pointer()), args[1], "acq_rel")

    return numba.int64(numba.uint64, numba.int64), write


@intrinsic
def atomic_read(typing: Any, address: Any) -> Any:
    """Read an int64 that threads share."""

    def write(context: Any, code: Any, signature: Any, args: Any) -> Any:
        return code.load_atomic(code.inttoptr(args[0], I64.as_pointer()), "acquire", 8)

    return numba.int64(numba.uint64), write
