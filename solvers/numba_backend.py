"""What `solvers.jit` needs of numba. It is imported only once numba has work to do."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, event, registry, sigutils
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.types.misc import unliteral
from numba.extending import intrinsic

from solvers.compiling import announce
from solvers.machine_code import ENTRY

_I64 = ir.IntType(64)
# Where a numpy array holds the addresses of its data, its shape and its strides, in bytes.
_DATA, _SHAPE, _STRIDES = (object.__basicsize__ + offset for offset in (0, 16, 24))
_ITEMS = tuple.__basicsize__  # and where a tuple holds its items


def cached_loop(function: Callable[..., Any]) -> Any:
    """numba's own dispatcher, which compiles for the arguments that it is given."""
    dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # there is nowhere to write
        dispatcher._cache = _Cache(function)
    return dispatcher


def bare_loop(function: Callable[..., Any]) -> Any:
    """One that Python cannot call and that cannot allocate, so its code needs none of numba."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    loop = numba.njit(error_model="numpy", **options)(function)
    # numba would compile it again for each constant that a caller passes.
    template = loop.get_call_template
    loop.get_call_template = lambda args, named: template([*map(unliteral, args)], named)
    return loop


def instruction_type(write: Callable[..., Any], result: Any) -> Any:
    """numba's type for a function of whole numbers that `write(builder, *arguments)` writes."""

    def typed(typing: Any, *args: Any) -> Any:
        def lower(context: Any, code: Any, signature: Any, args: Any) -> Any:
            value = write(code, *cgutils.unpack_tuple(code, args[0]))
            kind = context.get_value_type(signature.return_type)
            return code.inttoptr(value, kind) if kind.is_pointer else value

        return _type_of(result)(numba.types.StarArgTuple([numba.int64] * len(args))), lower

    typed.__name__ = write.__name__
    function, context = intrinsic(typed), registry.cpu_target.typing_context
    context.refresh()
    return context.resolve_value_type(function)


def modules_of(function: Callable[..., Any], kinds: Sequence[Any]) -> list[str]:
    """A bare loop as LLVM's text, with an `ENTRY` that takes Python's own objects for arrays."""
    types, loop = tuple(map(_type_of, kinds)), bare_loop(function)
    loop.compile(types)
    compiled = loop.overloads[types]
    context, result = compiled.target_context, compiled.signature.return_type
    module = context.create_module(ENTRY)
    given = [ir.DoubleType() if kind == numba.float64 else _I64 for kind in types]
    entry = ir.Function(module, ir.FunctionType(_I64, given), ENTRY)
    code = ir.IRBuilder(entry.append_basic_block())
    args = [_unpacked(context, code, *both) for both in zip(types, entry.args, strict=True)]
    callee = context.declare_function(module, compiled.fndesc)
    _, value = context.call_conv.call_function(code, callee, result, types, args)
    returns = result != numba.void
    code.ret(context.cast(code, value, result, numba.int64) if returns else _I64(0))
    return [str(module), compiled.library.get_llvm_str()]


def _type_of(kind: Any) -> Any:
    """From a type as numba spells it, such as "int64[:]", or as `solvers.jit` describes one."""
    if isinstance(kind, np.dtype):
        return numba.from_dtype(kind)[::1]
    if isinstance(kind, tuple):
        return numba.types.NamedTuple([_type_of(field) for field in kind[1]], kind[0])
    return sigutils.normalize_signature(f"({kind},)")[0][0]


def _unpacked(context: Any, code: Any, kind: Any, given: Any) -> Any:
    """An argument as numba holds it."""

    def word(address: Any, offset: int) -> Any:
        return code.load(code.inttoptr(code.add(address, _I64(offset)), _I64.as_pointer()))

    if isinstance(kind, numba.types.NamedTuple):
        items = [word(given, _ITEMS + 8 * index) for index in range(len(kind))]
        fields = [_unpacked(context, code, *both) for both in zip(kind, items, strict=True)]
        return context.make_tuple(code, kind, fields)
    if not isinstance(kind, numba.types.Array):
        return given
    array = context.make_array(kind)(context, code)
    shape, strides = (
        [word(word(given, place), 8 * axis) for axis in range(kind.ndim)]
        for place in (_SHAPE, _STRIDES)
    )
    data = code.inttoptr(word(given, _DATA), array.data.type)
    size = context.get_abi_sizeof(context.get_data_type(kind.dtype))
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=_I64(size), meminfo=None
    )
    return array._getvalue()


class _Cache(FunctionCache):
    """numba's own cache raises if a file is damaged or the disk is full, in every later run."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # numba's own method first imports its whole compiler, and scipy with it, for a second.
            # Finished code needs only the memory allocator.
            rtsys.initialize(context)
            return self._load_overload(signature, context)
        except Exception:  # a damaged file can raise nearly anything
            return self._discard()

    def save_overload(self, signature: Any, result: Any) -> None:
        try:
            super().save_overload(signature, result)
        except Exception:
            # The index is written first, so it may now name a file that holds older code.
            self._discard()

    def _discard(self) -> None:
        with suppress(OSError):
            for path in Path(self.cache_path).glob(f"{self._impl.filename_base}.*"):
                path.unlink(missing_ok=True)


class _Announcer(event.Listener):
    """Passes on each step of numba's compiler."""

    def on_start(self, step: Any) -> None:
        announce(step.data["module"])

    def on_end(self, step: Any) -> None:
        pass


event.register("numba:run_pass", _Announcer())
