"""The one exception that users can cause, and checks of the plain values that they pass."""

import difflib
import math
import numbers
import reprlib
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np


class Error(ValueError):
    """Bad input. The message is one line that names the cause and the place."""


@contextmanager
def within(place: object) -> Iterator[None]:
    """Puts the place in front of any refusal, such as a file's name or a row of a table."""
    try:
        yield
    except Error as error:
        raise type(error)(f"{place}: {error}") from None


def plain(value: Any) -> Any:
    """One of numpy's numbers or strings as Python's own. Anything else stays as it is."""
    single = isinstance(value, np.generic | np.ndarray) and value.ndim == 0
    return value.item() if single else value


class _Brief(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlevel, self.maxstring, self.maxother = 2, 80, 80

    def repr1(self, x: Any, level: int) -> str:
        x = plain(x)
        if isinstance(x, np.ndarray):
            return f"an array of shape {x.shape}"
        if isinstance(x, int) and abs(x) >= 10**self.maxlong:  # repr refuses the longest
            return f"about {'-' * (x < 0)}10^{math.log10(abs(x)):.0f}"
        return super().repr1(x, level).replace("\n", " ")


def shown(value: object) -> str:
    """A user's value for a message: its repr, on one short line however large or deep it is."""
    return _Brief().repr(value)


def unknown(kind: str, name: object, known: Iterable[str]) -> Error:
    """The error for a name that is not among `known`, with the likely one or the whole list."""
    choices = list(known)
    close = difflib.get_close_matches(name if isinstance(name, str) else shown(name), choices, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(choices)}"
    return Error(f"unknown {kind} {shown(name)}: {hint}")


def whole_number(name: str, value: object, low: int, high: float = math.inf) -> int:
    """`value` as an int, if it is whole and from `low` to `high`. Use the result: 2.0 gives 2."""
    number = _number(name, value)
    if low <= number <= high and math.isfinite(number) and number == int(number):
        return int(number)
    span = f"{low} or more" if high == math.inf else f"from {low} to {high}"
    raise Error(f"{name} must be a whole number, {span}, not {shown(value)}")


def real_number(name: str, value: object, low: float, high: float, unit: str = "") -> float:
    """`value` as a float, if it is a number from `low` to `high`. NaN never is."""
    number = _number(name, value)
    if low <= number <= high:
        return float(number)
    span = f"{low:g} to {high:g} {unit}".strip()
    raise Error(f"{name} must be a number from {span}, not {shown(value)}")


def _number(name: str, value: object) -> Any:
    """What is no number becomes NaN, which lies in no range."""
    number: Any = plain(value)
    if isinstance(number, bool) or not isinstance(number, numbers.Real):
        return math.nan
    if sys.float_info.max < abs(number) < math.inf:  # type: ignore[operator]
        raise Error(f"{name} is too large a number: {shown(value)}")
    return number
