"""Grow a field's graphs by the one weight or unit that helps most for its cost.

It is the forward pass of regression splines (Friedman 1991), but a unit may read other units, and
every weight and knot is fitted again after each addition.
"""

from collections.abc import Callable, Iterator
from itertools import combinations_with_replacement, pairwise
from typing import NamedTuple

import numpy as np

from nca.rules.readings import NEAR
from training.rules.sparse.fitting import FLOOR, Fit, Graphs, Linear, Sample
from training.rules.sparse.graph import OUT, Place, Weights, activated

_KNOTS = 4  # for each value that may bend
_GLANCE = 1200  # rows on which every candidate is scored
_SHORTLIST = 500  # of those, and as many that gate nothing, are scored on all rows
_TRIED = 6  # and so many are fitted
_FIELDS = ("mass", "kelvin", "kept")
_STEEPER = 6
_BUNDLE = 8  # the most weights that are added at once


class Shape(NamedTuple):
    """A new value: a sum, a hinge or a ramp of one, or its product with one more source."""

    kind: str
    weights: Weights
    times: str = ""

    @property
    def cost(self) -> float:
        """As `Graph.cost` counts it."""
        return len(self.weights) + 3 * (self.kind != "sum")


class Site(NamedTuple):
    """The sum that it would be added to, perhaps times a factor."""

    at: Place
    factor: Weights | None = None


class Candidate(NamedTuple):
    """One addition."""

    place: str
    site: Site
    shape: Shape

    @property
    def cost(self) -> float:
        """As `Graph.cost` counts it."""
        return self.shape.cost + (len(self.site.factor) + 3 if self.site.factor else 0)

    def add_to(self, graphs: Graphs) -> None:
        """With a weight of zero, unless that would close a loop."""
        graph, (kind, weights, times) = graphs[self.place], self.shape
        if any(self.site.at[0] in graph.order(source) for source in weights):
            return
        if kind != "sum":
            weights = {graph.add(kind, weights, *[{times: 1.0}] * bool(times)): 1.0}
        if self.site.factor:
            weights = {graph.add("product", self.site.factor, weights): 1.0}
        for source in weights:
            graph.at(self.site.at).setdefault(source, 0.0)


def grown(
    sample: Sample,
    fit: Fit,
    allowed: Callable[[str], bool],
    smooth: bool,
    random: np.random.Generator,
) -> Fit:
    """The best of a few additions, fitted and pruned. It may be worse than what there was.

    A `smooth` one is a term of a polynomial.
    """
    near = sample.linear(fit)
    listed = [_shortlist(sample, fit, near, place, allowed, smooth, random) for place in fit.graphs]
    candidates = [candidate for some, _ in listed for candidate in some]
    columns = np.concatenate([x for _, x in listed])
    # Only what the present weights cannot do counts.
    lengths, errors = np.einsum("cr,cr->c", columns, columns), near.errors
    if near.free:
        basis = np.linalg.qr(near.columns.T)[0].astype(np.float32)
        columns -= columns @ basis @ basis.T
        errors = errors - basis @ (errors @ basis)
    costs = np.array([x.cost for x in candidates])
    plain = np.array([x.cost == 1 or (smooth and x.site.at[0] == OUT) for x in candidates])
    choices = [[i] for i in _distinct(columns, lengths, errors, costs * fit.price, fit.loss)]
    bundle = _bundle(columns[plain], lengths[plain], errors, costs[plain], fit)
    choices += [np.flatnonzero(plain)[bundle].tolist()] * (len(bundle) > 1)
    trials = []
    for chosen in choices:
        graphs = {place: graph.copy() for place, graph in fit.graphs.items()}
        for index in chosen:
            candidates[index].add_to(graphs)
        trials.append(graphs)
    fits = [sample.tuned(sample.run(graphs), 6) for graphs in (*trials, *_steeper(fit.graphs))]
    return sample.pruned(sample.tuned(min(fits, key=lambda x: x.score, default=fit), 25))


def _steeper(graphs: Graphs) -> Iterator[Graphs]:
    """With one ramp nearer to a threshold. Few rows lie on it, so fitting is slow to see that."""
    for place, graph in graphs.items():
        for name in (x for x in graph.order() if graph.units[x][0] == "ramp"):
            changed = {key: x.copy() for key, x in graphs.items()}
            own = changed[place].at((name, 0))
            own |= {source: _STEEPER * weight for source, weight in own.items()}
            own["one"] = own.get("one", 0.0) - (_STEEPER - 1) / 2
            yield changed


def _gains(columns: np.ndarray, lengths: np.ndarray, errors: np.ndarray) -> np.ndarray:
    left = np.einsum("cr,cr->c", columns, columns)
    return np.asarray((columns @ errors) ** 2 / (left + 1e-6 * lengths + 1e-30))


def _distinct(
    columns: np.ndarray, lengths: np.ndarray, errors: np.ndarray, costs: np.ndarray, loss: float
) -> list[int]:
    """The most promising, of which no two do nearly the same."""
    left = np.maximum(loss - _gains(columns, lengths, errors), 0)
    order = np.argsort(np.log(left + FLOOR) + costs)[:200]
    units = columns[order] / (np.linalg.norm(columns[order], axis=1, keepdims=True) + 1e-30)
    chosen: list[int] = []
    for index, unit in enumerate(units):
        if len(chosen) < _TRIED and np.abs(units[chosen] @ unit).max(initial=0) < 0.9:
            chosen.append(index)
    return list(order[chosen].tolist())


def _bundle(
    columns: np.ndarray, lengths: np.ndarray, errors: np.ndarray, costs: np.ndarray, fit: Fit
) -> list[int]:
    """Orthogonal matching pursuit."""
    chosen: list[int] = []
    loss = fit.loss
    while len(chosen) < _BUNDLE and len(columns):
        gains = _gains(columns, lengths, errors)
        best = int((gains / np.sqrt(costs)).argmax())
        if gains[best] < 2 * costs[best] * fit.price * (loss + FLOOR):
            break
        unit = columns[best] / np.linalg.norm(columns[best])
        columns = columns - np.outer(columns @ unit, unit)
        errors, loss = errors - unit * (errors @ unit), max(loss - gains[best], 0)
        chosen.append(best)
    return chosen


def _shortlist(
    sample: Sample,
    fit: Fit,
    near: Linear,
    place: str,
    allowed: Callable[[str], bool],
    smooth: bool,
    random: np.random.Generator,
) -> tuple[list[Candidate], np.ndarray]:
    """Candidates in one graph, with the column that each would add to the Jacobian."""
    graph, seen, slopes = fit.graphs[place], fit.passes[place], near.slopes[place]
    slots, units = len(slopes[OUT, 0]), graph.order()[:-1]
    values = {
        name: sample.read(place, name, True) for name in filter(allowed, sample.table.names[place])
    }
    values |= {name: seen.values[name][:slots] for name in (*graph.inputs(), *units)}
    close = [x for x in values if x.partition(".")[2] in NEAR and not x.startswith(("one", "pair"))]
    bendable = [({name: 1.0}, values[name]) for name in dict.fromkeys(close + graph.inputs())]
    bendable += [(own, seen.sums[at][:slots]) for at, own in graph.sums() if len(own) > 1]
    sites = [(Site(at), slope) for at, slope in slopes.items()]
    sites += [
        (Site((OUT, 0), own), slopes[OUT, 0] * x)
        for own, x in bendable
        if "one" not in own or len(own) > 1
    ]
    # Each shape is a kind of unit on `x` × rate + offset.
    shapes = [(Shape("sum", {name: 1.0}), x, 1.0, 0.0) for name, x in values.items()]
    own_cell = [x for x in close if x.endswith((".here", ".a", ".b")) and x.startswith(_FIELDS)]
    for one, other in combinations_with_replacement(own_cell if smooth else (), 2):
        shapes.append((Shape("product", {one: 1.0}, other), values[one] * values[other], 1.0, 0.0))
    counts = np.abs(slopes[OUT, 0][:, :_GLANCE]) > 0
    blame = np.abs(slopes[OUT, 0] * near.errors).ravel().astype(float) + 1e-30
    wrong = random.choice(blame.size, 200, p=blame / blame.sum())
    for own, x in () if smooth else bendable:
        for kind, rate, offset in _bends(x[:, :_GLANCE][counts], x.ravel()[wrong], random):
            weights = {source: weight * rate for source, weight in own.items()}
            weights |= {"one": weights.get("one", 0.0) + offset} if offset else {}
            shapes.append((Shape(kind, weights), x, rate, offset))

    def value(index: int, rows: slice = slice(None)) -> np.ndarray:
        shape, x, rate, offset = shapes[index]
        return x[:, rows] if shape.times else activated(shape.kind, x[:, rows] * rate + offset)

    rows = slice(_GLANCE)
    gains = _glance(
        np.array([x[:, rows] for _, x in sites]),
        np.array([value(index, rows) for index in range(len(shapes))]),
        near.errors[rows],
    )
    needs = {name: set(graph.order(name)) for name in units}
    for name in units:
        loops = [any(name in needs.get(x, ()) for x in shape.weights) for shape, *_ in shapes]
        gains[np.ix_([site.at[0] == name for site, _ in sites], loops)] = -1
    # A glance overlooks what is nearly like the present weights, so single weights all go on.
    single = gains[: len(slopes), : len(values)]
    single[single >= 0] = np.inf
    count = min(_SHORTLIST + single.size, int((gains > 0).sum()))
    best = np.argpartition(-gains.ravel(), max(count - 1, 0))[:count]
    own_best = np.argsort(-gains[0])[: _SHORTLIST // 2]  # the first site is the result itself
    pairs = [divmod(x, len(shapes)) for x in np.union1d(best, own_best).tolist()]
    columns = np.empty((len(pairs), len(near.errors)), np.float32)
    for column, (site, shape) in zip(columns, pairs, strict=True):
        np.einsum("sr,sr->r", sites[site][1], value(shape), out=column)
    return [Candidate(place, sites[site][0], shapes[shape][0]) for site, shape in pairs], columns


def _bends(
    x: np.ndarray, wrong: np.ndarray, random: np.random.Generator
) -> Iterator[tuple[str, float, float]]:
    """Hinges either way and ramps, at knots that differ from call to call.

    Half are spread over all the values, and half over those in the rows that are `wrong`.
    """
    values = np.unique(x)
    if len(values) < 3:
        return
    shares = (np.arange(_KNOTS) + random.random()) / _KNOTS
    shares[0] *= 0.2  # a threshold lies at the edge of the rows that miss it
    picks = [own[(shares * (len(own) - 1)).astype(int)] for own in (values, np.sort(wrong))]
    knots = np.unique(picks).tolist()
    for knot in [*knots, *[0.0] * bool(values[0] < 0 < values[-1])]:
        yield from (("hinge", 1.0, -knot), ("hinge", -1.0, knot))
    for low, high in pairwise([*knots, float(values[-1])]):
        if high - low > 1e-4:
            yield "ramp", 1 / (high - low), -low / (high - low)
            yield "ramp", -1 / (high - low), high / (high - low)


def _glance(sites: np.ndarray, shapes: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """(sites, shapes): about the loss that each pair would remove, if nothing else changed."""

    def products(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.asarray(a.reshape(len(a), -1) @ b.reshape(len(b), -1).T)

    lengths = whole = products(sites**2, shapes**2)
    if sites.shape[1] > 1:  # what flows in through one face mostly flows out through the other
        lengths = whole + 2 * products(
            sites[:, ::2] * sites[:, 1::2], shapes[:, ::2] * shapes[:, 1::2]
        )
    return np.asarray(
        products(sites * errors, shapes) ** 2 / (np.abs(lengths) + 1e-4 * whole + 1e-30)
    )
