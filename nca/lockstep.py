"""Finding where two worlds that should be in step have come to differ."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from nca.world import World
from solvers.checksum import Words
from solvers.errors import Error


class Difference(NamedTuple):
    """One integer in which two worlds differ."""

    x: int
    y: int
    channel: str  # such as "mass:water", "energy", "hidden:liquid.down" or "door:closed"
    first: int
    second: int


def first_difference(first: World, second: World) -> Difference | None:
    """The first cell, row by row, in which two worlds differ, or None if there is none."""
    if not (isinstance(first, World) and isinstance(second, World)):
        raise Error("first_difference compares two worlds")
    if first.shape != second.shape:
        raise Error(f"the worlds have different shapes, {first.shape} and {second.shape}")
    both = _by_name(first.words()), _by_name(second.words())
    width, found = first.shape[1], []
    for order, name in enumerate(dict.fromkeys([*both[0], *both[1]])):
        planes = [_plane(words.get(name, []), first.shape) for words in both]
        (places,) = np.nonzero(planes[0] != planes[1])
        if len(places):
            y, x = divmod(int(places[0]), width)
            # Where matter differs, so do its energy and its flows. Name the matter.
            rank = y, x, not name.startswith("mass:"), order
            found.append((rank, Difference(x, y, name, *(int(p[places[0]]) for p in planes))))
    return min(found)[1] if found else None


def _by_name(words: Iterable[Words]) -> dict[str, list[Words]]:
    named: dict[str, list[Words]] = {}
    for some in words:
        named.setdefault(some.name, []).append(some)
    return named


def _plane(words: list[Words], shape: tuple[int, int]) -> np.ndarray:
    plane = np.zeros(shape, np.int64)
    for _, y, x, values in words:
        np.add.at(plane, (y, x), values)
    return plane.ravel()
