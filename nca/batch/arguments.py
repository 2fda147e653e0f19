"""The arguments of a batch's calls, which have an entry for each world."""

from typing import Any, NamedTuple

import numpy as np

from nca.game.places import array_of
from solvers.errors import Error, whole_number


class Entries(NamedTuple):
    """One cell in each of some distinct worlds."""

    worlds: np.ndarray
    xs: np.ndarray
    ys: np.ndarray

    def among(self, chosen: np.ndarray) -> "Entries":
        """Some of them."""
        return Entries(*(values[chosen] for values in self))

    def each(self) -> list[tuple[int, int, int]]:
        """(world, x, y)."""
        return list(zip(self.worlds.tolist(), self.xs.tolist(), self.ys.tolist(), strict=True))


def per_world(count: int, **given: Any) -> tuple[tuple[int, ...], list[np.ndarray]]:
    """The shape of an edit's result, and each argument as (worlds, edits of each)."""
    arrays = {name: _on_host(name, value) for name, value in given.items()}
    turns = next((x.shape[1] for x in arrays.values() if x.ndim == 2 and x.shape[1] != 1), 1)
    spread = []
    for name, array in arrays.items():
        spread.append(np.empty((count, turns), array.dtype))
        table = array[:, None] if array.ndim == 1 else array
        if array.shape not in ((), (count,), (count, turns), (count, 1), (1, turns)):
            raise Error(
                f"{name} has shape {array.shape}, but needs one entry for each of {count} worlds"
                + (f", or {turns} for each" if turns != 1 else "")
            )
        spread[-1][...] = table
    several = any(array.ndim == 2 for array in arrays.values())
    return (count, turns) if several else (count,), spread


def indices_in(given: Any, count: int) -> list[int]:
    """Distinct worlds, from an index, a list of them or a mask."""
    array = _on_host("the index", given)
    if array.dtype == bool and array.shape == (count,):
        return np.flatnonzero(array).tolist()
    if array.ndim > 1 or (array.dtype == bool and array.ndim):
        raise Error(f"the index has shape {array.shape}, but the batch has {count} worlds")
    numbers = (whole_number("the index", x, -count, count - 1) for x in array.ravel().tolist())
    return sorted({number % count for number in numbers})


def _on_host(name: str, given: Any) -> np.ndarray:
    """A tensor may be on any device. It is known by its methods, so that torch is not imported."""
    return array_of(name, given.detach().cpu() if hasattr(given, "detach") else given)
