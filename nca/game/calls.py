"""What `World`'s calls have in common: masks, the log, and the short way for one cell."""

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
Method = TypeVar("Method", bound=Callable[..., Any])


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


def shortened(short: Callable[..., Any]) -> Callable[[Method], Method]:
    """First try `short(core, ...)`, which needs no `Hold`, or else returns `NotImplemented`."""

    def decorate(method: Any) -> Any:
        is_input = method.__name__ in INPUTS

        @wraps(method)
        def call(world: Any, /, *args: Any, **options: Any) -> Any:
            try:
                if is_input and world.log is not None:
                    with Hold():
                        result = short(world._core, *args, **options)
                        if result is not NotImplemented:
                            world.log.note(world.tick, method.__name__, args, options)
                else:
                    result = short(world._core, *args, **options)
            except TypeError:  # the arguments are others than it takes, such as a mask
                result = NotImplemented
            return method(world, *args, **options) if result is NotImplemented else result

        return call

    return decorate


def _lasting(value: Any) -> Any:
    """A generator can be read only once, and both the method and the log need it."""
    is_sequence = isinstance(value, Iterator | list | tuple)
    return [_lasting(item) for item in value] if is_sequence else value
