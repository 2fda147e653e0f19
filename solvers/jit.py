"""Compiling with numba, with a cache on disk that can never stop a run."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from numbers import Number
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.ccallback import CFunc
from numba.extending import is_jitted


def compiled(function: Callable[..., Any]) -> Any:
    """The decorator of every hand-written loop: compile on first use, and release the GIL."""
    # numba renews a cached function when its own file changes, but not when a function that it
    # calls does, or a constant that it reads. It names the cache's files after the function.
    function.__qualname__ += f"_{source_digest(sys.modules[function.__module__])}"
    return _with_cache(numba.njit(nogil=True, error_model="numpy")(function), function)


def c_function(function: Callable[..., Any], result: Any, *arguments: Any) -> Any:
    """Compile now, for these numba types, to a function with an `address` that C could call."""
    callback = _with_cache(CFunc(function, (arguments, result), {}, {}), function)
    callback.compile()
    return callback


@cache
def source_digest(module: ModuleType) -> str:
    """Of a module's source, its numbers, and the source of what it imports."""
    parts, origins = [], {module: None}
    for name, value in list(vars(module).items()):
        origin = inspect.getmodule(value)
        if isinstance(value, Number):
            parts.append(f"{name}={value}")
        elif origin and origin is not module and is_jitted(value):
            parts.append(source_digest(origin))
        elif origin and not name.startswith("__"):
            origins[origin] = None
    for origin in origins:
        with suppress(OSError, TypeError):  # built in, or frozen into a game's executable
            parts.append(inspect.getsource(origin))
    return hashlib.sha256("".join(parts).encode()).hexdigest()[:12]


def _with_cache(compiler: Any, function: Callable[..., Any]) -> Any:
    with suppress(RuntimeError):  # there is nowhere to write
        compiler._cache = _Cache(function)
    return compiler


class _Cache(FunctionCache):
    """numba's own cache raises if a file is damaged or the disk is full, in every later run."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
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
