"""A sparse net in floats, as it is grown and pruned, and its integer form."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from nca.rules.sparse import BOUNDS, EXACT, MAX_SHIFT, UNIT_BITS, Net, Sum, Unit

OUT = "#0"  # the unit that gives the result. Every unit's name begins so, and no input's does.
Weights = dict[str, float]  # by source
Place = tuple[str, int]  # of a sum: its unit, and which of that unit's it is
_UNIT_COST, _INPUT_COST = 2.0, 0.5  # in weights: about what each adds to a kernel's time


class Pass(NamedTuple):
    """A graph's values on some inputs."""

    values: dict[str, np.ndarray]  # of each unit, and each input that it reads
    sums: dict[Place, np.ndarray]


@dataclass
class Graph:
    """Each unit's kind, and the weights of each of its sums."""

    units: dict[str, tuple[str, list[Weights]]] = field(
        default_factory=lambda: {OUT: ("sum", [{}])}
    )

    def copy(self) -> "Graph":
        """An independent one, of the units that the result depends on."""
        units = {name: self.units[name] for name in self.order()}
        return Graph(
            {name: (kind, [dict(x) for x in sums]) for name, (kind, sums) in units.items()}
        )

    def order(self, last: str = OUT) -> list[str]:
        """A unit and all that it depends on, each after its own sources."""
        found: dict[str, None] = {}

        def visit(name: str) -> None:
            if name in self.units and name not in found:
                for weights in self.units[name][1]:
                    for source in weights:
                        visit(source)
                found[name] = None

        visit(last)
        return list(found)

    def sums(self) -> Iterator[tuple[Place, Weights]]:
        """All that the result depends on."""
        for name in self.order():
            for index, weights in enumerate(self.units[name][1]):
                yield (name, index), weights

    def at(self, place: Place) -> Weights:
        """One sum's weights, to read or to change."""
        return self.units[place[0]][1][place[1]]

    def inputs(self) -> list[str]:
        """Those that it reads."""
        return list(dict.fromkeys(x for _, own in self.sums() for x in own if x not in self.units))

    def cost(self) -> float:
        """About its time in a kernel."""
        weights = sum(len(own) for _, own in self.sums())
        return weights + _UNIT_COST * (len(self.order()) - 1) + _INPUT_COST * len(self.inputs())

    def add(self, kind: str, *sums: Weights) -> str:
        """A new unit, which nothing reads yet."""
        name = f"#{1 + max(int(x[1:]) for x in self.units)}"
        self.units[name] = kind, [dict(x) for x in sums]
        return name

    def free(self) -> list[tuple[Place, str]]:
        """The weights to fit: all but one of each hinge and factor, whose scale is arbitrary."""
        found = []
        for place, own in self.sums():
            fixed = self.units[place[0]][0] in ("hinge", "product")
            largest = max(own, key=lambda x: abs(own[x]) * (x != "one")) if fixed and own else None
            found += [(place, source) for source in own if source != largest]
        return found

    def forward(self, read: Callable[[str], np.ndarray]) -> Pass:
        """`read` gives an input by its name."""
        values, sums = {name: read(name) for name in self.inputs()}, {}
        for name in self.order():
            kind, own = self.units[name]
            for index, weights in enumerate(own):
                sums[name, index] = np.zeros_like(read("one"))
                for source, weight in weights.items():
                    sums[name, index] += values[source] * weight
            x = sums[name, 0]
            values[name] = x * sums[name, 1] if kind == "product" else activated(kind, x)
        return Pass(values, sums)

    def backward(self, seen: Pass, slope: np.ndarray) -> dict[Place, np.ndarray]:
        """The slope against each sum, from that against the result, in its first few slots."""
        slopes, found, slots = {OUT: slope}, {}, slice(len(slope))
        for name in reversed(self.order()):
            (kind, own), x = self.units[name], seen.sums[name, 0][slots]
            if kind == "product":
                found[name, 0] = slopes[name] * seen.sums[name, 1][slots]
                found[name, 1] = slopes[name] * x
            elif kind == "sum":
                found[name, 0] = slopes[name]
            else:
                found[name, 0] = slopes[name] * ((x > 0) & (x < 1) if kind == "ramp" else x > 0)
            for index, weights in enumerate(own):
                for source in (x for x in weights if x in self.units):
                    slopes[source] = slopes.get(source, 0) + found[name, index] * weights[source]
        return found


def activated(kind: str, x: np.ndarray) -> np.ndarray:
    """What a unit of one sum gives."""
    return x if kind == "sum" else x.clip(0, 1) if kind == "ramp" else np.maximum(x, 0)


def in_integers(
    graph: Graph,
    name: str,
    place: Any,
    seen: Pass,
    scales: Mapping[str, float],
    bounds: Mapping[str, int],
) -> Net:
    """The net for a field. `scales` give each input's, and the result's, integer for 1.

    Each unit gets the scale that suits the values in `seen`.
    """
    inputs, scales, bounds, units = graph.inputs(), dict(scales), dict(bounds), []
    names = [*inputs, *graph.order()]
    for unit in graph.order():
        kind, own = graph.units[unit]
        peaks = [np.abs(activated(kind, seen.sums[unit, 0])).max()]
        if kind == "product":
            peaks = [np.abs(seen.sums[unit, i]).max() for i in range(2)]
        wanted = [2.0**UNIT_BITS / (1 if kind == "ramp" else float(x) or 1) for x in peaks]
        wanted = [scales[OUT]] if kind == "sum" else wanted
        for index, weights in enumerate(own if kind in ("hinge", "product") else ()):
            # A source that is alone and of a good size is taken as it is, which costs nothing.
            (source, weight), *others = weights.items() or [("one", 0.0)]
            if weight and not others and (weight > 0 or kind == "product"):
                as_it_is = scales[source] / weight
                good = 2**-4 < abs(as_it_is) / wanted[index] < 4
                wanted[index] = (
                    as_it_is if good and (as_it_is > 0 or kind == "product") else wanted[index]
                )
        sums = []
        for weights, scale in zip(own, wanted, strict=True):
            exact = [weight * scale / scales[x] for x, weight in weights.items()]
            sums.append(
                sum_of([names.index(x) for x in weights], exact, [*map(bounds.get, weights)])
            )
        units.append(Unit(kind, tuple(sums)))  # type: ignore[arg-type]
        scales[unit] = wanted[0] * (wanted[1] / 2**UNIT_BITS if kind == "product" else 1)
        bounds[unit] = BOUNDS.get(kind, 0)
    return Net(name, place, tuple(inputs), tuple(units))


def sum_of(sources: Sequence[int], weights: Sequence[float], bounds: Sequence[Any]) -> Sum:
    """With as many bits in its weights as keep it exact.

    Only a threshold can be too steep for that, and it is made as steep as can be.
    """
    worst = sum(abs(weight) * bound for weight, bound in zip(weights, bounds, strict=True))
    bits = min(math.floor(math.log2(0.99 * EXACT / max(worst, 1))), MAX_SHIFT)
    return Sum(tuple(sources), tuple(round(x * 2.0**bits) for x in weights), max(bits, 0))
