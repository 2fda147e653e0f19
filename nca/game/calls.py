"""What every call that changes a world has in common: masks, and the log."""

import inspect
from collections.abc import Callable, Iterator
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

from nca.game.core import Core
from nca.game.places import unmasked
from solvers.errors import Error

if TYPE_CHECKING:
    from nca.lockstep import Log

INPUTS: set[str] = set()  # the methods that a log may name

Result = TypeVar("Result")


class Calls:
    """The base of `World`'s groups of methods."""

    _core: Core
    _log: "Log | None" = None


def takes_mask(method: Callable[..., Result]) -> Callable[..., Result]:
    """Let an (H, W) bool mask stand in for `x, y`."""
    signature = inspect.signature(method)

    @wraps(method)
    def call(self: Calls, *args: Any, **options: Any) -> Result:
        args, options = unmasked(self._core.shape, args, options)
        try:
            signature.bind(self, *args, **options)
        except TypeError as error:
            raise Error(f"{method.__name__}: {error}; a mask must be an array of bools") from None
        return method(self, *args, **options)

    return call


Method = TypeVar("Method", bound=Callable[..., Any])


def shared_input(method: Method) -> Method:
    """Mark a method that changes the future, so that it is logged whenever it succeeds."""
    INPUTS.add(method.__name__)

    @wraps(method)
    def call(self: Calls, *args: Any, **options: Any) -> Any:
        if self._log is None:
            return method(self, *args, **options)
        args, options = tuple(map(_lasting, args)), {k: _lasting(x) for k, x in options.items()}
        result = method(self, *args, **options)
        self._log.note(self._core.books.tick, method.__name__, args, options)
        return result

    return cast(Method, call)


def _lasting(value: Any) -> Any:
    """A generator can be read only once, and both the method and the log need it."""
    return (
        [_lasting(item) for item in value] if isinstance(value, Iterator | list | tuple) else value
    )
