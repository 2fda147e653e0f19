"""The mesh network on whole numbers, so that every machine gets the same bits.

They are held in float32, and no sum passes 2²⁴ of its smallest step. So a matrix product is exact
in whatever order a library adds it up.
"""

from typing import NamedTuple

import numpy as np

from nca.stress.message_passing import estimate
from nca.stress.model import StressModel
from nca.stress.perceive import SHARES, TOP, UNIT, Level, Percept, mean_by, perceive, unsquashed
from solvers.jit import compiled
from solvers.stress.mesh import Mesh, X, Y
from solvers.stress.structure import LOOSE, TILE, Structure, tiles_over
from solvers.stress.support import held_part


class Estimate(NamedTuple):
    """Stress over strength at the worst cell of each node of a mesh."""

    mesh: Mesh
    ratios: np.ndarray
    highest: np.ndarray  # what each may be, by the model's `caution`

    def field(self) -> np.ndarray:
        """(H, W) `ratios`, and 0 off the mesh."""
        return np.append(self.ratios, 0.0)[self.mesh.labels]

    def by_tile(self) -> np.ndarray:
        """The most that each of the solver's tiles may hold."""
        scores, nodes = np.zeros(tiles_over(self.mesh.labels.shape)), self.mesh.nodes
        tiles = tuple((nodes[:, axis] // TILE).astype(np.intp) for axis in (Y, X))
        np.maximum.at(scores, tiles, self.highest)
        return scores


def estimated(model: StressModel, percept: Percept) -> Estimate:
    """Run the network."""
    out = estimate(_IntegerOps(model), model.layout, percept.features, percept.levels).astype(float)
    middle = percept.features[:, 0] + out[:, 0]
    highest = np.minimum(middle + model.caution * abs(out[:, 1]), TOP)
    return Estimate(percept.mesh, np.minimum(unsquashed(middle), LOOSE), unsquashed(highest))


def screen(model: StressModel, structure: Structure, loads: np.ndarray) -> np.ndarray:
    """`Estimate.by_tile`, for a structure that is all held up."""
    return estimated(model, perceive(structure, loads)).by_tile()


def stress_ratio(model: StressModel, structure: Structure, loads: np.ndarray) -> np.ndarray:
    """An estimate of `solvers.stress.field.stress_ratio`."""
    held, loose = held_part(structure)
    ratios = estimated(model, perceive(held, loads)).field()
    ratios.flat[loose] = LOOSE
    return ratios


class _IntegerOps:
    def __init__(self, model: StressModel) -> None:
        self._layers = model.floats

    def dense(
        self, name: str, x: np.ndarray, rectified: bool = False, plus: np.ndarray | None = None
    ) -> np.ndarray:
        layer = self._layers[name]
        out = x @ layer[:-1]
        # Long rows of biases let the loop run on whole vectors, however narrow the layer is.
        biases, added = np.tile(layer[-1], 64), out[:0] if plus is None else plus
        _finish(out.reshape(-1), biases, added.reshape(-1), np.float32(0 if rectified else -TOP))
        return out

    def messages(
        self, nodes: np.ndarray, ends: np.ndarray, edges: np.ndarray, level: Level
    ) -> np.ndarray:
        sides = np.zeros((4 * len(nodes), edges.shape[1]), np.float32)
        _send(ends, edges, level.ends, level.sides, level.shares, sides)
        return np.hstack([nodes, np.rint(sides, out=sides).reshape(len(nodes), 4 * edges.shape[1])])

    def pooled(self, nodes: np.ndarray, level: Level) -> np.ndarray:
        return mean_by(nodes, level.parents, level.weights, level.nodes)


@compiled
def _finish(out: np.ndarray, biases: np.ndarray, plus: np.ndarray, low: np.float32) -> None:
    top, unit = np.float32(TOP), np.float32(UNIT)
    for start in range(0, len(out), len(biases)):
        own, added = out[start : start + len(biases)], plus[start : start + len(biases)]
        for i in range(len(own)):
            own[i] = np.rint(own[i] + biases[i] * unit)
        for i in range(len(added)):
            own[i] += added[i]
        for i in range(len(own)):
            x = own[i] if own[i] > low else low
            own[i] = x if x < top else top


@compiled
def _send(
    ends: np.ndarray,
    edges: np.ndarray,
    nodes: np.ndarray,
    sides: np.ndarray,
    shares: np.ndarray,
    out: np.ndarray,
) -> None:
    size, top, zero = edges.shape[1], np.float32(TOP), np.float32(0)
    for edge in range(len(edges)):
        tail, head, own = ends[nodes[edge, 0]], ends[nodes[edge, 1], size:], edges[edge]
        for i in range(size):
            x = own[i] + tail[i] + head[i]
            x = x if x > zero else zero
            own[i] = x if x < top else top
        for end in range(2):
            side, share = out[sides[edge, end]], shares[edge, end] * np.float32(1 / SHARES)
            for i in range(size):
                side[i] += share * own[i]
