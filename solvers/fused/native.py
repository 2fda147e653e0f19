"""Kernels that are written as LLVM instructions: compiling one, and calling it from a loop.

A kernel takes the address of a table, and three more numbers that it may ignore. The tick's kernel
and the far field's are both of this kind.
"""

import ctypes
import os
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from solvers import machine_code
from solvers.compiling import announce
from solvers.fused.instructions import I64, Register
from solvers.jit import instruction, source_digest

PAGE = 4096  # bytes
_KERNEL = ir.FunctionType(ir.VoidType(), [I64] * 4)
_FROM_PYTHON = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 4)


class Code(NamedTuple):
    """A compiled kernel. It lasts as long as the process."""

    address: int
    ctypes: Any  # for Python to call


def compile_kernel(name: str, digest: str, write: Callable[..., None]) -> Code:
    """The kernel that `write(builder, *arguments)` writes, from the cache on disk if it is there.

    `digest` must differ whenever the computation does. The writer's own source is added to it.
    """
    # Unoptimised, it gives the same bits and compiles much sooner. The quick tests need very many.
    effort = 0 if os.environ.get("NCA_UNOPTIMISED") else 3
    digest += source_digest(sys.modules[write.__module__]) + str(effort)
    if not (address := machine_code.cached(name, digest)):
        announce(name)
        function = ir.Function(ir.Module(), _KERNEL, machine_code.ENTRY)
        write(code := ir.IRBuilder(function.append_basic_block()), *function.args)
        code.ret_void()
        address = machine_code.compile_modules(name, digest, [str(function.module)], effort)
    return Code(address, _FROM_PYTHON(address))


def aligned(size: int, offset: int = 0) -> np.ndarray:
    """Zeroed bytes that start `offset` past the start of a page."""
    space = np.zeros(size + PAGE, np.uint8)
    start = (offset - space.ctypes.data) % PAGE
    return space[start : start + size]


@instruction("int64")
def call(code: ir.IRBuilder, kernel: Register, *args: Register) -> Register:
    """Run the kernel at an address."""
    code.call(code.inttoptr(kernel, _KERNEL.as_pointer()), args)
    return I64(0)


@instruction("int64")
def atomic_add(code: ir.IRBuilder, address: Register, amount: Register) -> Register:
    """Add to an int64 that threads share, and return what it was."""
    return code.atomic_rmw("add", code.inttoptr(address, I64.as_pointer()), amount, "acq_rel")


@instruction("int64")
def atomic_read(code: ir.IRBuilder, address: Register) -> Register:
    """Read an int64 that threads share."""
    return code.load_atomic(code.inttoptr(address, I64.as_pointer()), "acquire", 8)


@instruction("int64")
def stack_space(code: ir.IRBuilder, count: Register) -> Register:
    """The address of room for so many int64, until the loop returns."""
    return code.ptrtoint(code.alloca(I64, count), I64)


@instruction("CPointer(int64)")
def longs_at(code: ir.IRBuilder, address: Register) -> Register:
    """The int64 at an address and after it, to index."""
    return address
