"""Lots: the whole numbers of quanta in which materials convert, with no mass left over.

Liquids count in quanta of volume and gases in quanta of moles, so their masses do not match. A lot
comes close, and then one quantum is adjusted to close the gap: water boils as 1 quantum to 333.
"""

import math
from collections.abc import Iterator, Mapping
from itertools import product

from solvers.material import Material, Shares

Lot = dict[str, int]  # quanta by material: negative for what is used up

_LARGEST = 1024  # quanta of a lot's coarsest material
_MOST_QUANTA = 1 << 20  # and of its finest
_LEAN = 0.005  # how far a lot's proportions may lie from those asked for
_GOOD, _FAIR = 1e-4, 2e-3  # of a quantum: a change to stop looking at, and the most to allow
_UNADJUSTED = 1e-6  # of a lot's mass: the most that may be left over when no quantum is free
_STRETCH = 2.5  # the most by which a new solid's quantum grows to match what it is made of
_YIELDS = ("solid", "gas", "powder", "liquid")  # the order in which quanta give way


class Quanta:
    """Each material's quantum in kilograms, adjusted so that every lot found so far balances."""

    def __init__(self, table: Mapping[str, Material]) -> None:
        self._table = table
        self._free = {name: material.quantum for name, material in table.items()}
        # Each quantum as a sum of multiples of the free ones. A lot takes one of those away.
        self._forms = {name: {name: 1.0} for name in table}

    def __getitem__(self, name: str) -> float:
        return math.fsum(self._free[free] * x for free, x in self._forms[name].items())

    def transition(self, old: str, shares: Shares) -> Lot | None:
        """The smallest lot in which one material becomes others.

        A solid takes the quantum of its partner if it can, so that no crumb is ever left over.
        """
        new = shares[0][0]
        solids = [x for x in (old, new) if self._table[x].phase == "solid" and x in self._forms[x]]
        if len(shares) > 1 or not solids:
            return self.balanced({old: -1.0, **dict(shares)}, math.inf, _FAIR)
        ratio = self[old] / self[new]
        lot = {old: -1, new: max(round(ratio), 1)}
        if solids[0] == new and ratio * _STRETCH < 1:
            lot[old] = -round(1 / ratio)
        self._tie(lot, solids[0])
        return lot

    def balanced(self, masses: Mapping[str, float], most: float, good: float = _GOOD) -> Lot | None:
        """A small lot in these proportions, with up to `most` kg of the first, if there is one."""
        pivot = self._pivot(masses)
        if pivot and self._table[pivot].phase == "solid":
            good = 2 * _LEAN  # a solid's quantum is its own: only the count in a full cell changes
        sizes = {name: self[name] for name in masses}
        best, least = None, max(_FAIR, good) if pivot else _UNADJUSTED
        for lot in _candidates(masses, sizes, most):
            left = abs(math.fsum(count * sizes[name] for name, count in lot.items()))
            if pivot:
                left /= abs(self._terms(lot)[pivot]) * self._free[pivot]
            else:
                left /= math.fsum(abs(count) * sizes[name] for name, count in lot.items()) / 2
            if left < least:
                best, least = lot, left
                if left <= (good if pivot else 1e-12):
                    break
        if best and pivot:
            self._tie(best, pivot)
        return best

    def _terms(self, counts: Mapping[str, float]) -> dict[str, float]:
        """The mass that some quanta add up to, as multiples of the free quanta."""
        terms: dict[str, float] = {}
        for name, count in counts.items():
            for free, multiple in self._forms[name].items():
                terms[free] = terms.get(free, 0.0) + count * multiple
        return terms

    def _pivot(self, masses: Mapping[str, float]) -> str | None:
        """A free quantum that weighs on the balance. A loop of conversions may leave none."""
        terms = self._terms({name: kg / self[name] for name, kg in masses.items()})
        whole = math.fsum(kg for kg in masses.values() if kg > 0)
        weighty = [free for free, x in terms.items() if abs(x) * self._free[free] > whole / 20]
        return min(weighty, key=lambda free: _YIELDS.index(self._table[free].phase), default=None)

    def _tie(self, lot: Lot, pivot: str) -> None:
        terms = self._terms(lot)
        own = terms.pop(pivot)
        for form in self._forms.values():
            if multiple := form.pop(pivot, 0.0):
                for free, x in terms.items():
                    form[free] = form.get(free, 0.0) - multiple * x / own


def _candidates(masses: Mapping[str, float], sizes: dict[str, float], most: float) -> Iterator[Lot]:
    """Lots of growing size. The finest material makes up the balance, and the next may lean."""
    counts = {name: kg / sizes[name] for name, kg in masses.items()}
    *order, finest = sorted(counts, key=lambda name: abs(counts[name]))
    first, leaning = next(iter(masses)), order[1:][-2:]
    for size in range(1, _LARGEST + 1):
        exact = {name: x / abs(counts[order[0]]) * size for name, x in counts.items()}
        if abs(exact[first]) * sizes[first] > most or abs(exact[finest]) > _MOST_QUANTA:
            return
        near = {name: round(x) for name, x in exact.items()}
        reaches = [min(int(_LEAN * abs(near[name])), 3) for name in leaning]
        for leans in product(*(sorted(range(-r, r + 1), key=abs) for r in reaches)):
            lot = near | {name: near[name] + x for name, x in zip(leaning, leans, strict=True)}
            lot[finest] = round(
                -math.fsum(lot[name] * sizes[name] for name in order) / sizes[finest]
            )
            if all(abs(lot[name] - x) <= 2 * _LEAN * abs(x) for name, x in exact.items()):
                yield lot
