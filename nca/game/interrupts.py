"""Ctrl-C waits until a world is whole.

Python runs a signal's handler between any two steps of the main thread, and the handler may raise.
In the middle of a tick or an edit that would leave half of it done, and inside a call to numba it
becomes a `SystemError`. So every handler is set aside meanwhile, and is called afterwards.
"""

# `signal` wraps these two in enums, which would make a `Hold` cost more than a small tick.
from _signal import getsignal, signal  # type: ignore[import-not-found]
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from signal import valid_signals
from threading import current_thread, main_thread
from types import FrameType
from typing import Any, ParamSpec, Self, TypeVar

from solvers.compiling import listening

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_SIGNALS = sorted(map(int, valid_signals()))


class Hold:
    """In this `with` block, signals wait. Within another, or on another thread, it does nothing."""

    def __init__(self) -> None:
        self.waiting: dict[int, FrameType | None] = {}  # by signal: where it arrived
        self._handlers: dict[int, Callable[..., Any]] = {}

    def __call__(self, number: int, frame: FrameType | None) -> None:
        """The handler that stands in for the others."""
        self.waiting[number] = frame

    def __enter__(self) -> Self:
        if current_thread() is main_thread():
            found = zip(_SIGNALS, map(getsignal, _SIGNALS), strict=True)
            self._handlers = {n: x for n, x in found if callable(x) and not isinstance(x, Hold)}
            try:
                for number in self._handlers:
                    signal(number, self)
            except BaseException:  # from a handler that was not set aside yet
                self.__exit__()
                raise
        return self

    def __exit__(self, *_: object) -> None:
        try:
            for number, handler in self._handlers.items():
                if getsignal(number) is self:
                    signal(number, handler)
            for number in list(self.waiting):
                self._handlers[number](number, self.waiting.pop(number))
        except BaseException:  # one handler has raised, and the others are still due
            self.__exit__()
            raise

    def release(self) -> None:
        """The world is whole just now: call the handlers of the signals that are waiting."""
        if self.waiting:
            self.__exit__()
            self.__enter__()

    @contextmanager
    def unless_compiling(self) -> Iterator[None]:
        """A block whose work can be thrown away. If a signal waits on a compiler, it ends."""

        class Stop(BaseException):
            """No `Exception`, which the compiler would catch."""

        def listen(_: str) -> None:
            if self.waiting and current_thread() is main_thread():
                raise Stop

        with suppress(Stop), listening(listen):
            yield


def uninterrupted(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Run a function in a `Hold`."""

    @wraps(function)
    def call(*args: Arguments.args, **options: Arguments.kwargs) -> Result:
        with Hold():
            return function(*args, **options)

    return call
