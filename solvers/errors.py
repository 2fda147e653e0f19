"""The one exception that users can cause, and checks of the plain values that they pass."""

import difflib
import math
import numbers
from collections.abc import Iterable


class Error(ValueError):
    """Bad input. The message is one line that names the cause and the place."""


def unknown(kind: str, name: object, known: Iterable[str]) -> Error:
    """The error for a name that is not among `known`, with the likely one or the whole list."""
    choices = list(known)
    close = difflib.get_close_matches(str(name), choices, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(choices)}"
    return Error(f"unknown {kind} {name!r}: {hint}")


def whole_number(name: str, value: object, low: int, high: float = math.inf) -> int:
    """`value`, if it is an integer from `low` to `high`."""
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        number = int(value)
        if low <= number <= high:
            return number
    span = f"{low} or more" if high == math.inf else f"from {low} to {high}"
    raise Error(f"{name} must be a whole number, {span}, not {value!r}")


def real_number(name: str, value: object, low: float, high: float, unit: str = "") -> float:
    """`value`, if it is a number from `low` to `high`. NaN never is."""
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if is_number and low <= value <= high:  # type: ignore[operator]
        return float(value)  # type: ignore[arg-type]
    span = f"{low:g} to {high:g} {unit}".strip()
    raise Error(f"{name} must be a number from {span}, not {value!r}")
