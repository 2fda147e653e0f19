"""News of what is being compiled, for whoever shows progress or may want to give up."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Listener = Callable[[str], object]
_listeners: list[Listener] = []


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Tell a listener what is being compiled, again and again, on the thread that compiles."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def announce(name: str) -> None:
    """Say that something is being compiled. A listener may raise, to give that up."""
    for listener in [*_listeners]:
        listener(name)
