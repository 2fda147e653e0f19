"""Gradients in the amounts of empty cells.

A tick skips the faces that have nothing to move, so the derivative by an amount of exactly zero
would say that what is added there stays there. The useful one is one-sided: a trace that is added
goes where a trace would. So it is measured, and then carried along as a value of zero.
"""

import torch

from nca.torch_ops import SmoothOps
from solvers import units
from solvers.cells import describe
from solvers.faces import DIRECTIONS
from solvers.material import ADMITS
from solvers.process import Physics
from solvers.properties import Properties
from solvers.residual import divergence
from solvers.state import Fields, Terrain
from solvers.tick import Tick, run_stage

_OPS = SmoothOps()
_TRACE = 1.0  # quanta


def one_sided_tick(
    physics: Physics, terrain: Terrain, fields: Fields, properties: Properties
) -> Tick:
    """`solvers.tick.tick` on floats, with the same values."""
    for stage in physics.stages * physics.substeps:
        result = _stage(stage, terrain, fields, properties)
        fields = result.fields
    return result


def _stage(physics: Physics, terrain: Terrain, fields: Fields, properties: Properties) -> Tick:
    with torch.no_grad():
        cells = describe(_OPS, terrain, fields, properties)
        empty = [
            (getattr(cells, name) == 0) & (terrain.admits >= ADMITS[name])
            for name, phase in properties.phases().items()
            for _ in phase
        ]
        bits = units.ENERGY_BITS - units.CAPACITY_BITS - units.TEMPERATURE_BITS
        heats = [cells.temperature * (x.capacity * 2.0**bits) for x in properties.channels]
        leaving = _shares_leaving(physics, terrain, fields, properties, empty, heats)
    traces = [x * where for x, where in zip(fields.amounts, empty, strict=True)]
    rest = _with(fields, [-x for x in traces], heats)
    result = run_stage(_OPS, physics, terrain, rest, properties)

    def moved(x: torch.Tensor, shares: torch.Tensor) -> torch.Tensor:
        faces = zip(shares, DIRECTIONS.values(), strict=True)
        flows = [x * on - _OPS.shift(x, *step) * back for (on, back), step in faces]
        return x - divergence(_OPS, flows)

    amounts, energy = list(result.fields.amounts), result.fields.energy
    for channel, (trace, heat, shares) in enumerate(zip(traces, heats, leaving, strict=True)):
        amounts[channel] = amounts[channel] + moved(trace, shares)
        energy = energy + moved(trace * heat, shares)
    return result._replace(fields=Fields(tuple(amounts), result.fields.hidden, energy))


def _shares_leaving(
    physics: Physics,
    terrain: Terrain,
    fields: Fields,
    properties: Properties,
    empty: list[torch.Tensor],
    heats: list[torch.Tensor],
) -> torch.Tensor:
    """(channel, face, way, B, H, W): the share of a trace that crosses from `a`, and from `b`."""
    energy = fields.energy
    shares = energy.new_zeros(len(empty), len(DIRECTIONS), 2, *energy.shape)
    ys, xs = (torch.arange(side, device=energy.device) for side in energy.shape[1:])
    for colour in range(2):  # as on a chessboard, or the flows of two traces would cancel
        traces = [(where & ((ys[:, None] + xs) % 2 == colour)) * _TRACE for where in empty]
        flows = run_stage(_OPS, physics, terrain, _with(fields, traces, heats), properties).flows
        for face, step in enumerate(DIRECTIONS.values()):
            for channel, trace in enumerate(traces):
                share = flows[face][channel] / _TRACE
                shares[channel, face, 0] += share.clamp(0, 1) * (trace > 0)
                shares[channel, face, 1] += (-share).clamp(0, 1) * (_OPS.shift(trace, *step) > 0)
    return shares


def _with(fields: Fields, traces: list[torch.Tensor], heats: list[torch.Tensor]) -> Fields:
    """With more of each channel, at its cell's temperature."""
    amounts = tuple(x + trace for x, trace in zip(fields.amounts, traces, strict=True))
    energy = fields.energy + sum(x * heat for x, heat in zip(traces, heats, strict=True))
    return Fields(amounts, fields.hidden, energy)
