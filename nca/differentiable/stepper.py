"""One step of a physics on floats, and its gradient."""

from dataclasses import replace
from typing import Any

import torch

from nca.differentiable.checkpoints import Tensors
from nca.differentiable.porous import porous
from nca.differentiable.start import Start
from nca.empty_cells import one_sided_tick
from nca.torch_ops import SmoothOps
from solvers.cells import heat_capacity
from solvers.conversion.candidates import candidates
from solvers.material import ADMITS
from solvers.process import Physics
from solvers.properties import Properties, mapped
from solvers.state import Fields, Terrain
from solvers.tick import tick
from solvers.units import TRACE

# A rule skips a face across which nothing differs, though a small change would flow through it. So
# the gradient is taken a hair away, on a chessboard whose colours swap in each step.
_AMOUNT_NUDGE = 1e-9  # of each
_ENERGY_NUDGE = 2e-6  # of it: at 10 K, more than the one unit within which temperatures are equal
_FACE_NUDGE = 1e-3  # units of a plane
_PROBE = 1024.0  # quanta: an empty cell's gradient is that of adding so many, a litre of liquid


class DoubleOps(SmoothOps):
    """Nothing rounds, so nothing needs a dead zone, in which the gradient would be lost."""

    number, dead_zones = torch.float64, False


OPS = DoubleOps()


def with_held_heat(terrain: Terrain, fields: Fields, properties: Properties, sign: int) -> Fields:
    """The same values. Energy's gradient gains, or loses, the heat that a larger capacity holds.

    Steps hand energy on without it. Their gradients are taken at slightly other amounts, and that
    part, which is hundreds of kelvin's worth, would not cancel.
    """
    amounts = [amount.detach() for amount in fields.amounts]
    capacity = heat_capacity(OPS, terrain, amounts, properties)
    kelvin = (fields.energy / capacity.clamp(min=1)).detach()
    return fields._replace(energy=fields.energy + sign * kelvin * (capacity - capacity.detach()))


class PhysicsStepper:
    """A `checkpoints.Stepper`. It notes whether anything has passed a threshold of conversion."""

    def __init__(self, physics: Physics, start: Start, kind: str) -> None:
        self._physics, self._start = replace(physics, substeps=1), start
        # The classic rule hurries the last quanta out of a cell, and their gradients would grow
        # without end. So there, so thin a phase counts as absent, and every absent one is probed.
        is_classic, amounts = kind == "classic", enumerate(start.fields.amounts)
        self._thinnest = 2 * TRACE if is_classic else 1
        self._probed = [i for i, amount in amounts if is_classic or amount.requires_grad]
        self.constants = [*start.terrain, *([] if start.openness is None else [start.openness])]
        mapped(lambda x: self.constants.extend([x] * torch.is_tensor(x)), start.properties)
        self.converts: Any = False
        device, (_, height, width) = start.terrain.mass.device, start.state.shape
        ys, xs = torch.arange(height, device=device), torch.arange(width, device=device)
        self._chessboard = (ys[:, None] + xs).remainder(2).double() * 2 - 1

    def step(self, number: int, planes: Tensors, constants: Tensors) -> Tensors:
        physics, terrain, properties = self._unpacked(constants)
        fields = tick(OPS, physics, terrain, self._start.fields.holding(planes), properties).fields
        if self._start.state.materials.conversions:
            anywhere = terrain._replace(admits=terrain.mass * ADMITS["powder"])
            self.converts = candidates(OPS, anywhere, fields, properties).any() | self.converts
        return fields.planes()

    def linearised(self, number: int, planes: Tensors, constants: Tensors) -> Tensors:
        physics, terrain, properties = self._unpacked(constants)
        fields = self._start.fields.holding(planes)
        nearby = self._nearby(terrain, fields, properties, (-1) ** number).planes()
        fields = fields.holding(
            [x - x.detach() + y.detach() for x, y in zip(planes, nearby, strict=True)]
        )
        fields = with_held_heat(terrain, fields, properties, 1)
        fields = one_sided_tick(physics, terrain, fields, properties, OPS, _PROBE, self._probed)[0]
        return with_held_heat(terrain, fields, properties, -1).planes()

    @torch.no_grad()
    def _nearby(
        self, terrain: Terrain, fields: Fields, properties: Properties, sign: int
    ) -> Fields:
        """The state at which the gradient is taken. In a mix, each has a quantum at least."""
        way, hidden, amounts = self._chessboard * sign, dict(fields.hidden), list(fields.amounts)
        for plane in (x for x in self._physics.planes if x.face):
            hidden[plane.name] = hidden[plane.name] + way * _FACE_NUDGE
        for phase in properties.phases().values():
            factor = (1 + way * _AMOUNT_NUDGE) * (sum(amounts[i] for i in phase) >= self._thinnest)
            for i in phase:
                amounts[i] = amounts[i].clamp(min=1) * factor
        old, new = (heat_capacity(OPS, terrain, x, properties) for x in (fields.amounts, amounts))
        energy = fields.energy * new / old.clamp(min=1) * (1 + way * _ENERGY_NUDGE)
        return Fields(tuple(amounts), hidden, energy)

    def _unpacked(self, constants: Tensors) -> tuple[Physics, Terrain, Properties]:
        start, given = self._start, iter(constants)
        terrain, physics = Terrain(*(next(given) for _ in start.terrain)), self._physics
        if start.openness is not None:
            physics = porous(OPS, physics, next(given))
        properties = mapped(lambda x: next(given) if torch.is_tensor(x) else x, start.properties)
        return physics, terrain, properties
