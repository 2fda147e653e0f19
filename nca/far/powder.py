"""Powder moves on once there is more of it than the floor, and the powder beyond, can hold up."""

from nca.far.step import Step
from solvers.faces import Flows
from solvers.graph.geometry import HEAP_SLOPE, LENGTH_BITS
from solvers.graph.residual import passes
from solvers.ops import clip
from solvers.units import FULL

# With its gate wide open, a floor holds twice the heap that its shape suggests.
_HEAP_QUANTA = round(2 / HEAP_SLOPE * (FULL >> LENGTH_BITS))


def flows(step: Step) -> Flows:
    """What each port sends of each powder, and of the liquid that arriving powder pushes out."""
    ops, data, own, gates = step.ops, step.data, step.own, step.gates
    above = ops.maximum(own.powder - data["port.under"] * FULL, 0)
    heap = step.times(data["port.heap"] * _HEAP_QUANTA, own.repose, gates.hold)
    beyond = ops.where(step.down, ops.twin(own.powder), 2 * ops.twin(above))
    loose = own.powder - heap - step.times(beyond, gates.prop)
    pore = ops.twin(ops.maximum(step.volume * FULL - own.powder, 0))
    loose = clip(ops, loose, 0, ops.minimum(above, pore))
    flow = ops.where(
        (step.down | step.side) & passes(data, "powder"), step.gated(loose, gates.slide), 0
    )
    step.steer("region.powder_lane", step.regions.powder, flow)
    displaced = clip(ops, ops.twin(flow) - own.room, 0, own.liquid)
    return {
        **step.split(flow, step.properties.powders),
        **step.split(displaced, step.properties.liquids),
    }
