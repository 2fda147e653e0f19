"""Compiling with numba, with a cache on disk."""

from collections.abc import Callable
from typing import Any


def cached(decorator: Callable[..., Any], *args: Any, **options: Any) -> Callable[..., Any]:
    """A numba decorator that caches on disk, unless there is nowhere to write."""

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return decorator(*args, cache=True, **options)(function)
        except RuntimeError:
            return decorator(*args, **options)(function)

    return decorate
