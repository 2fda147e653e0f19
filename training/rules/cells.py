"""The loss on single cells. No flow is known, but a cell's four flows must add up to its change."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from nca.heads import Head
from nca.network import Clamp, Network
from nca.perceive import features, percept, sights
from nca.rules.frames import state_of
from nca.update import NEUTRAL_GATE, OCTAVES
from solvers import units
from solvers.cells import describe
from solvers.faces import DIRECTIONS, faces_of, stirring
from solvers.ops import NumpyOps
from solvers.perception.curves import INPUT_TOP
from solvers.perception.sight import Sight
from training.rules.dataset import Example

_KEPT = 49_152  # cells for each process
_ADDED = 256  # of them, from each example
_GAUGES = ("level_share", "excess_share", "room_share", "own")  # these say how much could move
_LEAST_MATTER = 0.003  # of a full cell: errors are not magnified past this scale
_LEAST_KELVIN = 3e-4  # the same for heat; float32 rounds at a tenth of it
_KNEE = 0.01  # errors above this share of the scale count in proportion, not squared
# The cost of a gated drive that adds nothing, so that none is opened only for another to cancel.
_THRIFT = 0.01


class Replay:
    """The cells of the last few dozen steps, one row each.

    A row holds, for the faces below, above, to the right and to the left: the features, the drives,
    and the least and the most that can flow. It ends with what the cell lost, and its scale.
    """

    def __init__(self, network: Network) -> None:
        self._network = network
        self._heads: dict[str, list[Head]] = {}
        for head in network.heads:
            self._heads.setdefault(head.process, []).append(head)
        self._tables = {
            process: torch.zeros(_KEPT, 2 + sum(2 * _width(head) for head in heads))
            for process, heads in self._heads.items()
        }
        self.exact = False  # whether to round as the integer model does, at twice the cost
        self._counts = dict.fromkeys(self._heads, 0)

    def add(self, example: Example, random: np.random.Generator) -> None:
        """Keep some cells: half of them picked evenly, and half by how much they changed."""
        assert self._network.description
        state = state_of(self._network.description, example.before, strict=False)
        ops, properties = NumpyOps(), state.properties()
        cells = describe(ops, state.terrain(), state.fields(), properties)
        faces = faces_of(ops, cells, {})
        for process, heads in self._heads.items():
            both = [sights(ops, *pair, properties) for pair in zip(heads, faces, strict=True)]
            for pair in zip(*both, strict=True):
                planes, usable = [], np.zeros(state.shape, bool)
                for head, sight in zip(heads, pair, strict=True):
                    flows = _flows(head, sight)
                    planes.append([*(x / INPUT_TOP for x in features(head, sight)), *flows])
                    free = flows[-1] > flows[-2]
                    usable |= free | ops.shift(free, *_back(head.direction))
                if process == "heat":
                    lost, scale, still = _heat_lost(example, cells.capacity[0])
                    usable &= still
                else:
                    material = state.channels[sight.channel]
                    before, after = (x.kilograms[material] for x in example[:2])
                    lost = (before - after) / material.quantum
                    gauges = np.concatenate(list(map(_gauge, heads, planes)))
                    scale = gauges.sum(axis=0) + _LEAST_MATTER * material.full
                lost /= self._network.substeps
                chosen = _picked(usable[0] & example.whole, lost, _ADDED // len(both[0]), random)
                self._keep(process, _rows(planes, lost, scale, *chosen))

    def loss(self, count: int, random: np.random.Generator) -> dict[str, torch.Tensor]:
        """For each process, how far some cells' flows are from adding up."""
        losses = {}
        for process, heads in self._heads.items():
            filled = min(max(self._counts[process], 1), _KEPT)
            rows = self._tables[process][torch.from_numpy(random.integers(filled, size=count))]
            *parts, ends = rows.split([*(2 * _width(head) for head in heads), 2], dim=1)
            wanted, scale = ends[:, 0], ends[:, 1].clamp(min=1)
            flows, wasted = zip(*map(self._flow, heads, parts), strict=True)
            (down, up), (right, left) = (flow.unbind(1) for flow in flows)
            if process == "heat":  # rates span many powers of ten, and each one matters
                scale = scale + wanted.abs() + torch.cat(flows, 1).detach().abs().sum(1)
            errors = (down - up + right - left - wanted) / scale
            losses[process] = functional.smooth_l1_loss(errors, errors.detach() * 0, beta=_KNEE)
            if process != "heat":
                losses[process] = losses[process] + _THRIFT * (sum(wasted) / scale).mean()
        return losses

    def arrays(self) -> dict[str, np.ndarray]:
        """For a checkpoint."""
        rows = {p: table[: self._counts[p]].numpy() for p, table in self._tables.items()}
        return rows | {f"{p}.count": np.array(count) for p, count in self._counts.items()}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        """The reverse of `arrays`."""
        for process, table in self._tables.items():
            table[: len(arrays[process])] = torch.tensor(arrays[process])
            self._counts[process] = int(arrays[f"{process}.count"])

    def _keep(self, process: str, rows: np.ndarray) -> None:
        places = (self._counts[process] + torch.arange(len(rows))) % _KEPT
        self._tables[process][places] = torch.from_numpy(rows)
        self._counts[process] += len(rows)

    def _flow(self, head: Head, rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """(cells, 2) flows through the far face and the near one, and what was gated in vain."""
        seen, values, limits = rows.reshape(-1, _width(head)).split(
            [head.inputs, head.outputs, 2], 1
        )
        gates = Clamp.apply(self._outputs(head, seen), 0, 1)
        if head.process == "heat":
            gates = torch.exp2((gates - NEUTRAL_GATE) * OCTAVES)
        terms = values * gates
        flow = Clamp.apply(terms.sum(1), *limits.unbind(1))
        wasted = terms.abs().sum(1) - flow.abs()
        return flow.view(-1, 2), wasted.view(-1, 2).sum(1)

    def _outputs(self, head: Head, x: torch.Tensor) -> torch.Tensor:
        net: Any = self._network.nets[head.name]
        if self.exact:
            return net(x.T[None, :, None])[0, :, 0].T
        for dense in net:
            x = functional.linear(x, dense.weight, dense.bias)
            if not dense.last:
                step = 2.0**-dense.layer.output_bits
                x = functional.hardtanh(x, 0, dense.layer.output_top * step)
        return x


def _width(head: Head) -> int:
    return head.inputs + head.outputs + 2


def _back(direction: str) -> tuple[int, int]:
    dy, dx = DIRECTIONS[direction]
    return -dy, -dx


def _flows(head: Head, sight: Sight) -> list[np.ndarray]:
    """The drives as flows, and then the least and the most that can flow."""
    seen, (_, a, b, _), where = percept(head, sight), sight.face, head.declared.where
    if seen.held:
        flows = [*seen.drives, -seen.held[1], seen.held[0]]
    else:
        kelvin = (a.temperature - b.temperature) / units.KELVIN
        most = stirring(sight.ops, a.capacity, b.capacity) * np.abs(kelvin)
        flows = [seen.drives[0] * kelvin, -most, most]
    return [x * where(sight.face) for x in flows] if where else flows


def _gauge(head: Head, planes: list[np.ndarray]) -> np.ndarray:
    values = zip(head.drives, planes[head.inputs :], strict=False)
    size = sum(np.abs(x) for name, x in values if name in _GAUGES) / 4
    return np.asarray(size + NumpyOps().shift(size, *_back(head.direction)))


def _heat_lost(example: Example, capacity: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The energy that each cell lost, its scale, and where no matter took any of it along."""
    before, after = example.before, example.after
    per_kelvin = capacity * 2.0 ** (units.ENERGY_BITS - units.CAPACITY_BITS)
    still = [np.isclose(x, after.kilograms[m], 1e-6, 0) for m, x in before.kilograms.items()]
    lost = (before.kelvin - after.kelvin) * per_kelvin
    return lost, _LEAST_KELVIN * per_kelvin, np.logical_and.reduce(still)


def _picked(
    usable: np.ndarray, lost: np.ndarray, count: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    ys, xs = np.nonzero(usable)
    if not len(ys):
        return ys, xs
    size = np.sqrt(np.abs(lost[ys, xs])) + 1e-9
    chosen = random.choice(len(ys), min(count, len(ys)), p=(1 / len(ys) + size / size.sum()) / 2)
    return ys[chosen], xs[chosen]


def _rows(
    planes: list[list[np.ndarray]],
    lost: np.ndarray,
    scale: np.ndarray,
    ys: np.ndarray,
    xs: np.ndarray,
) -> np.ndarray:
    columns = []
    for own, (dy, dx) in zip(planes, DIRECTIONS.values(), strict=True):
        stacked = np.concatenate(own, dtype=np.float32)
        on_map = (ys >= dy) & (xs >= dx)
        columns += [stacked[:, ys, xs], stacked[:, ys - dy, xs - dx] * on_map]
    return np.concatenate([*columns, [lost[ys, xs], scale[ys, xs]]], dtype=np.float32).T.copy()
