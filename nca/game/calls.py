"""What `World`'s calls have in common: masks, and the log."""

import inspect
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from nca.game.interrupts import Hold
from nca.game.log import INPUTS
from nca.game.places import unmasked
from solvers.errors import Error

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def takes_mask(method: Callable[..., Result]) -> Callable[..., Result]:
    """Let an (H, W) bool mask stand in for `x, y`."""
    signature = inspect.signature(method)

    @wraps(method)
    def call(world: Any, *args: Any, **options: Any) -> Result:
        args, options = unmasked(world.shape, args, options)
        try:
            signature.bind(world, *args, **options)
        except TypeError as error:
            raise Error(f"{method.__name__}: {error}; a mask must be an array of bools") from None
        return method(world, *args, **options)

    return call


def shared_input(method: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Mark a method that changes the future. It is never interrupted, and logged if it succeeds."""
    INPUTS.add(method.__name__)

    @wraps(method)
    def call(*args: Any, **options: Any) -> Result:
        world, log = args[0], args[0].log
        if log is not None:
            args, options = tuple(_lasting(args)), {k: _lasting(x) for k, x in options.items()}
        with Hold():
            result = method(*args, **options)
            if log is not None:
                log.note(world.tick, method.__name__, args[1:], options)
        return result

    return call


def _lasting(value: Any) -> Any:
    """A generator can be read only once, and both the method and the log need it."""
    is_sequence = isinstance(value, Iterator | list | tuple)
    return [_lasting(item) for item in value] if is_sequence else value
