"""The search for one field's graphs. Growth is greedy, so it is tried several times over."""

from dataclasses import dataclass, field, replace

import numpy as np

from nca.rules.readings import NEAR
from training.rules.sparse.fitting import FLOOR, Fit, Graphs, Sample
from training.rules.sparse.graph import OUT, Graph
from training.rules.sparse.growth import grown
from training.rules.sparse.tables import Table

_ROWS = 3000  # in each sample of the table
_DERIVED = ("total", "share", "pressure", "ways", "part.here", "part.spread", "part.mix")
_PATIENCE = 3  # additions in a row that gain nothing, after which a try is over
_FEWEST_TRIES, _MOST_TRIES = 5, 16  # the first, if the best fit is as good as exact


@dataclass(frozen=True)
class Tries:
    """The best graphs so far, and the try in hand."""

    best: dict[str, Graph] = field(default_factory=dict)
    graphs: dict[str, Graph] = field(default_factory=dict)
    count: int = 0  # of those that are over
    stalls: int = 0
    near: bool = True  # whether this one keeps to the nearest inputs
    banned: str = ""  # an input that it must do without
    over: bool = False


def continued(table: Table, tries: Tries, random: np.random.Generator) -> tuple[Tries, Fit]:
    """After one more addition. Also returns the best graphs' fit to the whole table."""
    graphs = tries.graphs or {place: Graph() for place in table.target.places}
    pool = Sample.whole(table, graphs)
    sample = pool.hard(graphs, _ROWS, random)
    tuned = sample.pruned(sample.tuned(sample.run(graphs), 10))

    smooth = not tries.count  # with fewer choices, it finds a polynomial exactly

    def allowed(name: str) -> bool:
        way = name.partition(".")[2]
        if smooth and name.startswith(_DERIVED):
            return False
        return name != tries.banned and (not tries.near or way in NEAR or way.startswith("to_"))

    tried = [
        tuned,
        *([grown(sample, tuned, allowed, smooth, random)] if tuned.loss > FLOOR / 300 else []),
    ]
    # Each is judged on the whole table, most of which it was not fitted to.
    old, *new = (pool.run(x) for x in (graphs, *(x.graphs for x in tried)))
    now = min(old, *new, key=lambda fit: fit.score)
    plain = Sample(table, table.rows)
    best = min(
        (plain.run(x) for x in (now.graphs, tries.best or graphs)), key=lambda fit: fit.score
    )
    stalls = (tries.stalls + 1) * (now.score > old.score - (0.1 if smooth else 0.004))
    tries = replace(tries, best=best.graphs, graphs=now.graphs, stalls=stalls)
    if stalls < _PATIENCE:
        return tries, best
    exact = best.loss < FLOOR
    enough = 1 if exact and best.cost < 8 else _FEWEST_TRIES if exact else _MOST_TRIES
    return replace(_next(tries, random), over=tries.count + 1 >= enough), best


def _next(tries: Tries, random: np.random.Generator) -> Tries:
    """The third try goes on with every input. The others start anew, or cut into the best."""
    count, best = tries.count + 1, tries.best
    graphs: Graphs = {place: graph.copy() for place, graph in best.items()}
    inputs = [x for graph in best.values() for x in graph.inputs() if x != "one"]
    if count == 2 or (count > 2 and not inputs):
        return Tries(best, graphs, count, near=False)
    if count == 1:
        return Tries(best, {}, count)
    if count % 3 == 1:
        banned = str(random.choice(["", *inputs]))
        return Tries(best, {}, count, near=random.random() < 0.7, banned=banned)
    units = [x for graph in best.values() for x in graph.order() if x != OUT]
    lost = str(random.choice(inputs + units))
    for graph in graphs.values():
        for _, weights in list(graph.sums()):
            weights.pop(lost, None)
    return Tries(best, {place: x.copy() for place, x in graphs.items()}, count, 0, False, lost)
