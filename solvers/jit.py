"""Hand-written loops, compiled by numba on first use and cached on disk.

A `compiled` loop may allocate and return arrays, and needs numba in every run. A `native` one may
not, and once it is cached needs none. So a tick and an edit are made of those.
"""

import ctypes
import hashlib
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from numbers import Number
from types import ModuleType
from typing import Any

_NUMBERS = {int: ("int64", ctypes.c_int64), float: ("float64", ctypes.c_double)}


def compiled(function: Callable[..., Any]) -> Any:
    """A loop that is compiled for the arguments that it is given, and releases the GIL."""
    from solvers.numba_backend import cached_loop

    # numba renews a cached function when its own file changes, but not when a function that it
    # calls does, or a constant that it reads. It names the cache's files after the function.
    function.__qualname__ += f"_{source_digest(sys.modules[function.__module__])}"
    return cached_loop(function)


def native(function: Callable[..., Any]) -> Any:
    """A loop for Python to call, which returns a whole number or nothing, and never raises.

    Its parameters are `int`, `float`, an array that is `Annotated` with numba's name for its type
    or with the dtype of its records, or a `NamedTuple` of arrays. Nothing checks the arrays.
    """
    return Native(function, ctypes.PYFUNCTYPE)


def native_without_gil(function: Callable[..., Any]) -> Any:
    """The same, for one that takes so long that other threads should run meanwhile."""
    return Native(function, ctypes.CFUNCTYPE)


def inner(function: Callable[..., Any]) -> Any:
    """A function that only native loops call."""
    return Inner(function)


def instruction(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """A function for any loop to call, which `write(builder, *whole_numbers)` writes in LLVM."""
    return lambda write: Inner(write, result)


class Inner:
    """numba asks for its type as it compiles a caller, and is imported only then."""

    def __init__(self, function: Callable[..., Any], result: Any = None) -> None:
        self.__module__, self.__doc__ = function.__module__, function.__doc__
        self.py_func, self._result = function, result

    @cached_property
    def _numba_type_(self) -> Any:
        from solvers.numba_backend import bare_loop, instruction_type

        if self._result is not None:
            return instruction_type(self.py_func, self._result)
        self._loop = bare_loop(self.py_func)  # its type does not keep it alive
        return self._loop._numba_type_


class Native(Inner):
    """Python can call it too."""

    def __init__(self, function: Callable[..., Any], prototype: Any) -> None:
        super().__init__(function)
        self._prototype = prototype
        self._digest = source_digest(sys.modules[function.__module__])

    def __call__(self, *args: Any) -> int:
        return self.code(*args)

    @cached_property
    def code(self) -> Callable[..., int]:
        """From the cache, or else compiled now."""
        from solvers import machine_code

        hints = [x.annotation for x in inspect.signature(self.py_func).parameters.values()]
        kinds = [_NUMBERS.get(x) or (_kind_of(x), ctypes.py_object) for x in hints]
        name = f"{self.py_func.__module__}.{self.py_func.__name__}"
        digest = f"{self._digest}{kinds}{object.__basicsize__}"
        if not (address := machine_code.cached(name, digest)):
            from solvers.numba_backend import modules_of

            modules = modules_of(self.py_func, [kind for kind, _ in kinds])
            address = machine_code.compile_modules(name, digest, modules)
        return self._prototype(ctypes.c_int64, *(passed for _, passed in kinds))(address)


def _kind_of(hint: Any) -> Any:
    """An array's annotation, or a named tuple's class with those of its fields."""
    if hasattr(hint, "__metadata__"):
        return hint.__metadata__[0]
    return hint, [_kind_of(field) for field in hint.__annotations__.values()]


@cache
def source_digest(module: ModuleType) -> str:
    """Of a module's source, its numbers, and the source of what it imports."""
    parts, origins = [], {module: None}
    for name, value in list(vars(module).items()):
        origin = inspect.getmodule(value)
        is_loop = hasattr(value, "py_func")  # `Inner` names its function as numba does
        if isinstance(value, Number):
            parts.append(f"{name}={value}")
        elif origin and origin is not module and is_loop:
            parts.append(source_digest(origin))
        elif origin and not name.startswith("__"):
            origins[origin] = None
    for origin in origins:
        with suppress(OSError, TypeError):  # built in, or frozen into a game's executable
            parts.append(inspect.getsource(origin))
    return hashlib.sha256("".join(parts).encode()).hexdigest()[:12]
