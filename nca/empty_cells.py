"""Gradients in the amounts of empty cells.

A tick skips the faces that have nothing to move, so the derivative by an amount of exactly zero
would say that what is added there stays there. The useful one is one-sided: a trace that is added
goes where a trace would. So it is measured, and then carried along as a value of zero.
"""

from collections.abc import Collection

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


def one_sided_tick(
    physics: Physics,
    terrain: Terrain,
    fields: Fields,
    properties: Properties,
    ops: SmoothOps = _OPS,
    quanta: float = 1.0,
    channels: Collection[int] | None = None,
) -> Tick:
    """`solvers.tick.tick` on floats, with the same values.

    A trace is so many `quanta`. It is followed in these `channels`, or by default in all.
    """
    followed = range(len(fields.amounts)) if channels is None else channels
    for stage in physics.stages * physics.substeps:
        result = _stage(ops, stage, terrain, fields, properties, quanta, followed)
        fields = result.fields
    return result


def _stage(
    ops: SmoothOps,
    physics: Physics,
    terrain: Terrain,
    fields: Fields,
    properties: Properties,
    quanta: float,
    followed: Collection[int],
) -> Tick:
    with torch.no_grad():
        cells = describe(ops, terrain, fields, properties)
        empty = [
            (getattr(cells, name) == 0) & (terrain.admits >= ADMITS[name]) & (i in followed)
            for name, phase in properties.phases().items()
            for i in phase
        ]
        bits = units.ENERGY_BITS - units.CAPACITY_BITS - units.TEMPERATURE_BITS
        heats = [cells.temperature * (x.capacity * 2.0**bits) for x in properties.channels]
        leaving = _shares_leaving(ops, physics, terrain, fields, properties, empty, heats, quanta)
    traces = [x * where for x, where in zip(fields.amounts, empty, strict=True)]
    rest = _with(fields, [-x for x in traces], heats)
    result = run_stage(ops, physics, terrain, rest, properties)

    def moved(x: torch.Tensor, shares: torch.Tensor) -> torch.Tensor:
        faces = zip(shares, DIRECTIONS.values(), strict=True)
        flows = [x * on - ops.shift(x, *step) * back for (on, back), step in faces]
        return x - divergence(ops, flows)

    amounts, energy = list(result.fields.amounts), result.fields.energy
    for channel, (trace, heat, shares) in enumerate(zip(traces, heats, leaving, strict=True)):
        amounts[channel] = amounts[channel] + moved(trace, shares)
        energy = energy + moved(trace * heat, shares)
    return result._replace(fields=Fields(tuple(amounts), result.fields.hidden, energy))


def _shares_leaving(
    ops: SmoothOps,
    physics: Physics,
    terrain: Terrain,
    fields: Fields,
    properties: Properties,
    empty: list[torch.Tensor],
    heats: list[torch.Tensor],
    quanta: float,
) -> torch.Tensor:
    """(channel, face, way, B, H, W): the share of a trace that crosses from `a`, and from `b`."""
    energy = fields.energy
    shares = energy.new_zeros(len(empty), len(DIRECTIONS), 2, *energy.shape)
    ys, xs = (torch.arange(side, device=energy.device) for side in energy.shape[1:])
    # As on a chessboard, or the flows of two traces would cancel.
    for colour in range(2 if any(where.any() for where in empty) else 0):
        traces = [(where & ((ys[:, None] + xs) % 2 == colour)) * quanta for where in empty]
        flows = run_stage(ops, physics, terrain, _with(fields, traces, heats), properties).flows
        for face, step in enumerate(DIRECTIONS.values()):
            for channel, trace in enumerate(traces):
                share = flows[face][channel] / quanta
                shares[channel, face, 0] += share.clamp(0, 1) * (trace > 0)
                shares[channel, face, 1] += (-share).clamp(0, 1) * (ops.shift(trace, *step) > 0)
    return shares


def _with(fields: Fields, traces: list[torch.Tensor], heats: list[torch.Tensor]) -> Fields:
    """With more of each channel, at its cell's temperature."""
    amounts = tuple(x + trace for x, trace in zip(fields.amounts, traces, strict=True))
    energy = fields.energy + sum(x * heat for x, heat in zip(traces, heats, strict=True))
    return Fields(amounts, fields.hidden, energy)
