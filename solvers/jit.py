"""Compiling with numba, with a cache on disk that can never stop a run."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.ccallback import CFunc


def compiled(function: Callable[..., Any]) -> Any:
    """The decorator of every hand-written loop: compile on first use, and release the GIL."""
    return _with_cache(numba.njit(nogil=True, error_model="numpy")(function), function)


def cached(decorator: Callable[..., Any], *args: Any, **options: Any) -> Callable[..., Any]:
    """`numba.njit` or `numba.cfunc`, with the cache. Given a signature, it compiles at once."""

    def decorate(function: Callable[..., Any]) -> Any:
        if decorator is numba.cfunc:
            signature = numba.core.sigutils.normalize_signature(*args)
            result = _with_cache(CFunc(function, signature, {}, options), function)
            result.compile()
            return result
        result = _with_cache(decorator(**options)(function), function)
        for signature in args:
            result.compile(signature)
            result.disable_compile()
        return result

    return decorate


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
