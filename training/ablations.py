"""The designs that this project passed over, so that their cost can be measured.

They neither conserve locally nor give the same bits twice, so they run only here, in floats.
"""

from collections.abc import Sequence

import torch
from torch import nn

from nca.network import Network
from nca.torch_ops import SmoothOps, tensors_of
from solvers import units
from solvers.cells import Cells, describe
from solvers.faces import DIRECTIONS, stirring
from solvers.properties import Properties
from solvers.proposal import Proposal, propose
from solvers.state import Fields, State, Terrain
from solvers.tick import Tick

_OPS = SmoothOps()


class Ablated(nn.Module):
    """A tick with no residual pass.

    With one network, a face has one flow. With two, each cell predicts its own change: the first
    says what crosses its lower and right faces, the second its upper and left, and nothing makes
    two neighbours agree. Overdrawn cells are set to zero, and `rescale` then mends each total.
    """

    def __init__(self, networks: Sequence[Network], rescale: bool) -> None:
        super().__init__()
        self.networks, self.rescale = nn.ModuleList(networks), rescale
        self._automata = [network.physics() for network in networks]

    def tick(self, terrain: Terrain, fields: Fields, properties: Properties) -> Tick:
        """As `Network.tick`, on floats."""
        cells = describe(_OPS, terrain, fields, properties)
        proposals = [propose(_OPS, run, cells, fields.hidden, properties) for run in self._automata]
        transfers = [_transfers(cells, proposal, properties) for proposal in proposals]
        planes = []
        for index, old in enumerate([*fields.amounts, fields.energy]):
            lost = sum(face[index] for face in transfers[0])
            down, side = (face[index] for face in transfers[-1])
            new = (old - lost + _OPS.shift(down, -1, 0) + _OPS.shift(side, 0, -1)).clamp(min=0)
            if self.rescale:
                before, after = (x.double().sum((1, 2), keepdim=True) for x in (old, new))
                new = new * (before / after.clamp(min=1)).float()
            planes.append(new)
        proposal = proposals[0]
        return Tick(
            Fields(tuple(planes[:-1]), proposal.hidden, planes[-1]), proposal, proposal.flows
        )


class AblatedEngine:
    """Runs an `Ablated` as a `solvers.engine.Stepping`, rounding to quanta only when read."""

    def __init__(self, state: State, stepper: Ablated, device: torch.device) -> None:
        self._start, self._stepper = state, stepper
        self._terrain, self._fields = tensors_of(state, device, torch.float32)

    @torch.no_grad()
    def step(self, ticks: int) -> None:
        properties = self._start.properties()
        for _ in range(ticks):
            self._fields = self._stepper.tick(self._terrain, self._fields, properties).fields

    def state(self) -> State:
        fields = self._fields.mapped(lambda x: x.nan_to_num(0.0).round().cpu())
        narrow = fields.mapped(lambda x: x.clamp(-units.MAX_GAS, units.MAX_GAS).int().numpy())
        energy = fields.energy.clamp(0, 2.0**51).long().numpy()
        return self._start.with_fields(narrow._replace(energy=energy))


def _transfers(
    cells: Cells, proposal: Proposal, properties: Properties
) -> list[list[torch.Tensor]]:
    """For each face, the flow of each channel and then of energy."""
    kelvin = cells.temperature / units.KELVIN
    to_energy = 2.0 ** (units.ENERGY_BITS - units.CAPACITY_BITS)
    faces = []
    for flows, conductance, step in zip(
        proposal.flows, proposal.conductances, DIRECTIONS.values(), strict=True
    ):
        beyond = _OPS.shift(kelvin, *step)
        stable = stirring(_OPS, cells.capacity, _OPS.shift(cells.capacity, *step))
        heat = conductance.clamp(max=stable) * (kelvin - beyond)
        for flow, channel in zip(flows, properties.channels, strict=True):
            heat = heat + flow * (channel.capacity * to_energy) * torch.where(
                flow > 0, kelvin, beyond
            )
        faces.append([*flows, heat])
    return faces
