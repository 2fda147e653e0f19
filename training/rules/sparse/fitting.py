"""Fit a field's graphs to some rows, and prune them.

With so few weights, Gauss-Newton reaches in a dozen steps a precision that gradient descent never
does, and its Hessian says which weights can go (Hassibi and Stork 1993).
"""

import math
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from training.rules.sparse.graph import OUT, Graph, Pass, Place
from training.rules.sparse.tables import Rows, Table

Graphs = dict[str, Graph]  # by place

KNEE = 0.1  # errors above this share of a row's scale count in proportion, not squared
FLOOR = 4e-3**2  # a loss below this is as good as none. That of a world that never moves is 1.
# The share of the loss that a weight must remove to be worth its time, and what each adds to that.
# The first are cheap, since many small parts may have to be found before any matters much.
_LENIENCE = 8
_PRICE, _RISE = 0.002, 1e-4


class Fit(NamedTuple):
    """Graphs, and how they do on a sample."""

    graphs: Graphs
    passes: dict[str, Pass]
    errors: np.ndarray
    slopes: dict[str, np.ndarray]
    losses: np.ndarray  # each row's
    loss: float

    @property
    def cost(self) -> float:
        """About their time in a kernel, in weights."""
        return sum(x.cost() for x in self.graphs.values())

    @property
    def price(self) -> float:
        """Of one more weight."""
        return _PRICE + _RISE * self.cost

    @property
    def score(self) -> float:
        """What growing and pruning make smaller."""
        return math.log(math.hypot(self.loss, FLOOR)) + (_PRICE + self.price) / 2 * self.cost


class Linear(NamedTuple):
    """A fit near its weights, with each row weighed so that plain least squares applies."""

    errors: np.ndarray
    slopes: dict[str, dict[Place, np.ndarray]]
    free: list[tuple[str, Place, str]]
    columns: np.ndarray  # (free, rows)


class Sample:
    """Some of a table's rows, each with a weight."""

    def __init__(
        self, table: Table, rows: Rows, chosen: np.ndarray | None = None, weights: object = 1
    ) -> None:
        self.table, self.rows = table, rows if chosen is None else rows.some(chosen)
        self.weights = np.full(len(self.rows.wanted), weights, np.float32) / len(self.rows.wanted)
        self.weights /= max(float(_losses(table.rows.wanted / table.rows.scale).mean()), 1e-12)

        def read(place: str, name: str, own: bool = False) -> np.ndarray:
            x = table.read(place, name, own)
            return x if chosen is None else x.take(chosen, axis=1)

        self.read = cache(read)

    @classmethod
    def whole(cls, table: Table, graphs: Graphs) -> "Sample":
        """All the rows, as leniently as these graphs need."""
        return cls(table, lenient(table.rows, cls(table, table.rows).run(graphs).errors))

    def hard(self, graphs: Graphs, count: int, random: np.random.Generator) -> "Sample":
        """Fewer rows with the same loss in the mean, of which half are where these graphs err."""
        losses = self.run(graphs).losses.astype(float) + 1e-12
        odds = (1 + losses / losses.mean()) / 2
        chosen = random.choice(len(odds), count, p=odds / odds.sum())
        return Sample(self.table, self.rows, chosen, 1 / odds[chosen])

    def run(self, graphs: Graphs) -> Fit:
        """The loss. A graph that overflows has an infinite one."""
        with np.errstate(over="ignore", invalid="ignore"):
            passes = {place: x.forward(partial(self.read, place)) for place, x in graphs.items()}
            errors, slopes = self.rows.errors({place: x.values[OUT] for place, x in passes.items()})
            losses = _losses(errors)
            loss = float(np.nan_to_num(losses.astype(float) @ self.weights, nan=np.inf))
        return Fit(graphs, passes, errors, slopes, losses, loss)

    def linear(self, fit: Fit) -> Linear:
        """The Jacobian."""
        weights = np.sqrt(self.weights / np.sqrt(1 + (fit.errors / KNEE) ** 2))
        slopes, free, columns = {}, [], []
        for place, graph in fit.graphs.items():
            slopes[place] = graph.backward(fit.passes[place], fit.slopes[place] * weights)
            for at, source in graph.free():
                slope = slopes[place][at]
                columns.append(
                    np.einsum("sr,sr->r", slope, fit.passes[place].values[source][: len(slope)])
                )
                free.append((place, at, source))
        return Linear(
            fit.errors * weights, slopes, free, np.array(columns, float).reshape(-1, len(weights))
        )

    def tuned(self, fit: Fit, steps: int) -> Fit:
        """After so many steps of Levenberg-Marquardt, or fewer if they gain next to nothing."""
        damping = 1e-4
        for _ in range(steps):
            near, before = self.linear(fit), fit.loss
            hessian, sizes = _scaled(near.columns)
            slope = near.columns @ near.errors / sizes
            for _ in range(5):
                step = np.linalg.solve(hessian + damping * np.eye(len(sizes)), -slope) / sizes
                if (tried := self.run(_moved(fit.graphs, near, step))).loss < before:
                    fit, damping = tried, max(damping / 10, 1e-9)
                    break
                damping *= 12
            if fit.loss > 0.998 * before - FLOOR / 1e5:
                break
        return fit

    def pruned(self, fit: Fit) -> Fit:
        """Without the weights that are not worth their time."""
        while True:
            near = self.linear(fit)
            hessian, sizes = _scaled(near.columns)
            inverse = np.linalg.inv(hessian + 1e-9 * np.eye(len(sizes)))
            weights = sizes * [fit.graphs[place].at(at)[source] for place, at, source in near.free]
            harms = weights**2 / inverse.diagonal()
            for index in np.argsort(harms)[:6]:
                if harms[index] > 8 * fit.price * (fit.loss + FLOOR):
                    return fit
                step = -inverse[index] * weights[index] / inverse[index, index] / sizes
                graphs, (place, at, source) = _moved(fit.graphs, near, step), near.free[index]
                del graphs[place].at(at)[source]
                tried = self.run({key: x.copy() for key, x in graphs.items()})
                if tried.score >= fit.score and tried.loss < 2 * fit.loss + FLOOR:
                    tried = self.tuned(tried, 2)
                if tried.score < fit.score:
                    fit = tried
                    break
            else:
                return fit


def lenient(rows: Rows, errors: np.ndarray) -> Rows:
    """With no scale near the usual error.

    So the large changes are learned first. Until they are, the quiet rows would veto every step.
    """
    usual = np.sqrt(np.mean((errors * rows.scale / rows.unit) ** 2))
    return rows._replace(scale=rows.scale + _LENIENCE * usual * rows.unit)


def _losses(errors: np.ndarray) -> np.ndarray:
    return np.asarray(2 * errors**2 / (np.sqrt(1 + (errors / KNEE) ** 2) + 1))


def _scaled(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The Hessian with ones on its diagonal, and each column's length."""
    hessian = columns @ columns.T
    sizes = np.sqrt(hessian.diagonal()) + 1e-12
    return hessian / sizes / sizes[:, None], sizes


def _moved(graphs: Graphs, near: Linear, step: np.ndarray) -> Graphs:
    graphs = {place: graph.copy() for place, graph in graphs.items()}
    for (place, at, source), change in zip(near.free, step.tolist(), strict=True):
        graphs[place].at(at)[source] += change
    return graphs
