"""The coarse step, spread over its ticks.

The network looks at the regions as a step begins, and does an equal part of its work in each tick
but the last two. One of those conducts heat, and the other moves matter. Both check the proposal
against the regions as they are by then, so whatever changed a region meanwhile can do no harm.
"""

from collections.abc import Callable, Mapping

import numpy as np

from nca.far.model import FarModel
from nca.far.step import AGE, FLOWS, LANES
from solvers.graph import heat, residual
from solvers.graph.coarse import Coarse
from solvers.graph.geometry import Arrays
from solvers.graph.kernel import FusedJob, Job
from solvers.graph.ops import NumpyGraphOps, Program
from solvers.graph.scan import BOND_STRIDES
from solvers.properties import Properties
from solvers.state import State

# (a program, or None for the model's network; its arrays; properties) -> a job
Backend = Callable[[Program | None, Mapping[str, np.ndarray], Properties], Job]


def fused_backend(model: FarModel, threads: int = 1) -> Backend:
    """Compiled kernels on the CPU."""
    network, weights = model.on_kernel()
    return lambda own, arrays, known: FusedJob(own or network, arrays, known, weights, threads)


def torch_backend(model: FarModel, device: str) -> Backend:
    """Eager torch, on any device."""
    from nca.far.network import FarNetwork, TorchJob
    from nca.torch_engine import usable_device

    place = usable_device(device)
    network = FarNetwork.from_model(model).to(place).requires_grad_(False).proposer()
    return lambda own, arrays, known: TorchJob(own or network, arrays, known, place)


class Field:
    """The programs of the far field, bound to one world's arrays."""

    def __init__(
        self, state: State, coarse: Coarse, energy: np.ndarray, stride: int, backend: Backend
    ) -> None:
        """`energy` is the plane that holds the solids' energy, with rows `coarse.pitch` apart."""
        self.coarse, self.stride = coarse, stride
        self.period = int(np.lcm(stride, max(BOND_STRIDES)))  # ticks until all repeats
        static, properties = coarse.graph.arrays, coarse.properties
        self.flows = np.zeros((len(FLOWS), len(static["port.region"])), np.int64)
        self.ages = np.zeros(len(static["region.volume"]), np.int64)
        self.seen = coarse.held.copy()  # as this step began
        self.exact_regions = np.zeros(len(static["region.volume"]), np.int8)
        self.exact_cells = np.zeros(energy.shape, np.int8)
        self._energy, self._contacts = energy.reshape(-1), static["contact.cell"]

        self.inputs: Arrays = {
            **static,
            AGE: self.ages,
            **dict(zip(FLOWS, self.flows, strict=True)),
            **dict(zip(coarse.names(), self.seen, strict=True)),
        }
        self._network = backend(None, self.inputs, properties)
        mass, capacity, conductivity = (x[0] for x in state.terrain())
        self._present = {
            **static,
            **self._network.outputs,
            **dict(zip(coarse.names(), coarse.held, strict=True)),
            "region.exact": self.exact_regions,
            "cell.exact": self.exact_cells.reshape(-1),
            "cell.energy": self._energy,
        }
        self._exchange = backend(heat.exchanging(stride), self._present, properties)
        self._move = backend(residual.move, self._present, properties)
        self._bonds = heat.bonds_of(state, coarse.pitch)
        solids = {
            "cell.capacity": coarse.widened(mass.astype(np.int64) * capacity).reshape(-1),
            "cell.conductivity": coarse.widened(conductivity).reshape(-1),
        }
        self._conduct = backend(
            heat.conduct, self._present | solids | self._bonds.arrays, properties
        )

    @property
    def parts(self) -> int:
        """The ticks of a step in which the network runs."""
        return self.stride - 2

    def look(self) -> None:
        """Begin a step."""
        self.seen[:] = self.coarse.held

    def think(self, part: int) -> None:
        """Do one part of the network's work. It reads nothing that the cells or a focus change."""
        self._network.run(part, self.parts)

    def exchange(self) -> Arrays:
        """Conduct to and from the regions. Returns their new values, for `keep`."""
        self._exchange.run()
        gained = self._exchange.outputs["contact.heat"]
        heat.deposit(self._energy, self._contacts, gained, 0, len(gained))
        return {"region.heat": self._exchange.outputs["region.heat"]}

    def move(self) -> Arrays:
        """End a step. Returns the regions' new values, for `keep`."""
        self._move.run()
        proposed = self._network.outputs
        for row, name in zip(self.flows, FLOWS, strict=True):
            row[:] = proposed[name]
        self.ages[:] = proposed[AGE]
        return self._move.outputs | {name: proposed[name] for name in LANES}

    def keep(self, values: Arrays) -> None:
        """Give the regions new values."""
        for name, new in values.items():
            self._present[name][:] = new

    def conduct(self, tick: int) -> None:
        """Conduct between the solids whose turn it is."""
        ends = self._bonds.arrays["bond.cell"]
        for start, end in self._bonds.due(tick):
            self._conduct.run_on(start, end)
            heat.deposit(self._energy, ends, self._conduct.outputs["bond.heat"], start, end)

    def correction(self, model: FarModel, held: np.ndarray) -> float:
        """The share of the matter that a step from `held` proposes to move, and may not."""
        data = {name: x.astype(np.int64) for name, x in self.inputs.items()}
        data |= dict(zip(self.coarse.names(), held, strict=True))
        data["region.exact"] = np.zeros_like(data["region.volume"])
        ops, properties = NumpyGraphOps(data), self.coarse.properties
        data |= model.on_numpy()(ops, data, properties)
        rounds = residual.rounds(ops, data, properties)
        wanted = sum(int(np.maximum(data[f"port.flow.{i}"], 0).sum()) for i in rounds[0].flows)
        legal = sum(int(x.sum()) for moved in rounds for x in moved.flows.values())
        return (wanted - legal) / max(wanted, 1)
