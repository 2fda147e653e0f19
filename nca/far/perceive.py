"""What the graph network sees of each region and each port.

It sees shapes, properties and differences, never a material's name or a side. So a mirrored map
looks the same to it, and a lake of any depth looks like one that it was trained on.
"""

from typing import NamedTuple

from solvers.graph.geometry import LENGTH_BITS
from solvers.graph.levels import Contents, Mouth, at_mouths, at_ports, settle
from solvers.graph.ops import Data, GraphOps
from solvers.ops import Array, total
from solvers.properties import WATER_DENSITY, Properties
from solvers.units import FULL, GAS_FULL, KELVIN, ONE, RATE_BITS, SHARE_BITS

FEATURE_BITS = 9  # features and activations count in 2^-9
FEATURE_TOP = 2047
REGION_FEATURES, PORT_FEATURES = 17, 27
LINK = "port.region"
_UNIT = 1 << FEATURE_BITS
_AIR = round(1.204 / WATER_DENSITY * ONE) << 8  # its density, with 8 more bits
_FALL = 4  # cells: about how far liquid falls in a step


class Percept(NamedTuple):
    """The state, described."""

    regions: Contents
    own: Contents  # for each port, its region's
    mouth: Mouth
    passing: Array  # the liquid that entered or left each region in the last step
    region_features: list[Array]
    port_features: list[Array]  # the first two say whether it faces down, and up


def perceive(ops: GraphOps, data: Data, properties: Properties) -> Percept:
    """Describe the state."""
    regions = settle(ops, data, properties)
    own = at_ports(ops, regions)
    mouth = at_mouths(ops, data, own, properties)
    passing = ops.collect(abs(data["port.current"]), LINK)
    of_regions = _of_regions(ops, data, regions, own, passing, properties)
    of_ports = _of_ports(ops, data, own, mouth, properties)
    return Percept(regions, own, mouth, passing, of_regions, of_ports)


def _of_regions(
    ops: GraphOps,
    data: Data,
    regions: Contents,
    own: Contents,
    passing: Array,
    properties: Properties,
) -> list[Array]:
    weights = [regions.shares[i] * properties.channels[i].density for i in properties.gases]
    gas_density = ops.scale(total(weights, passing * 0), 1, SHARE_BITS - 8)
    volume = data["region.volume"]
    drained = data["port.down"] * ops.minimum(ops.twin(own.room), data["port.width"] * _FALL * FULL)
    return [
        volume * (_UNIT // 32),
        (data["region.top"] - data["region.floor"]) * (_UNIT // 4),
        _squashed(ops, data["region.ledges"], 4),
        ops.minimum(ops.divide(regions.liquid, volume * FULL, 2 * _UNIT), FEATURE_TOP),
        ops.minimum(ops.divide(regions.powder, volume * FULL, 2 * _UNIT), FEATURE_TOP),
        _squashed(ops, regions.liquid, 2 * FULL),
        _squashed(ops, regions.powder, 2 * FULL),
        _squashed(ops, regions.room, 2 * FULL),
        _squashed(ops, regions.squeeze, 2 * ONE),
        _squashed(ops, ops.collect(drained, LINK), 8 * FULL),
        _squashed(ops, passing, 8 * FULL),
        _squashed(ops, regions.thickness, ONE // 16),
        _squashed(ops, ops.where(regions.liquid > 0, ONE - regions.density, 0), ONE // 8),
        _squashed(ops, gas_density - ops.minimum(regions.gas, 1) * _AIR, _AIR // 2),
        _squashed(ops, data["region.age"], 8 * ONE),
        _squashed(ops, data["region.age"], 200 * ONE),
        _squashed(ops, data["region.contacts"], 12),
    ]


def _of_ports(
    ops: GraphOps, data: Data, own: Contents, mouth: Mouth, properties: Properties
) -> list[Array]:
    def missed(lane: str) -> Array:
        """How far to one side of the opening the matter is moving."""
        at = ops.take(data[lane], LINK)
        halves = ops.maximum(data["port.from"] * ONE - at, at - data["port.to"] * ONE)
        return ops.scale(halves, _UNIT // 8, RATE_BITS)

    width = data["port.width"]
    floor, top = (ops.take(data[name], LINK) for name in ("region.floor", "region.top"))
    depth = _squashed(ops, mouth.depth, 2 * ONE)
    powder_depth = _squashed(ops, mouth.powder_depth, 2 * ONE)
    resistance = _squashed(ops, data["port.resistance"], 1 << LENGTH_BITS)
    heap = data["port.heap"] * (FULL >> LENGTH_BITS)
    loose = _squashed(ops, own.powder - heap, 4 * FULL)
    clearance = _squashed(ops, data["port.lintel"] * ONE - own.level, ONE)
    # How much of the opening is free of powder, or for a hole, how near the powder comes to it.
    bare = data["port.lintel"] * ONE - own.powder_level + data["port.down"] * (2 * ONE)
    # An absent liquid must not change this, so it is a mean and not one channel's part.
    layers = zip(properties.liquids, mouth.exposed, strict=True)
    lightness = total([x * (ONE - properties.channels[i].density) for i, x in layers], width * 0)
    return [
        data["port.down"] * _UNIT,
        data["port.up"] * _UNIT,
        width * (_UNIT // 4),
        ops.scale(data["port.share"], 2 * _UNIT, RATE_BITS),
        resistance,
        ops.twin(resistance),
        _squashed(ops, data["port.sill"] - floor, 2),
        _squashed(ops, top - data["port.lintel"], 2),
        ops.scale(data["port.rise"] - ops.twin(data["port.rise"]), _UNIT // 8, LENGTH_BITS),
        _squashed(ops, heap, 6 * FULL),
        loose,
        ops.twin(loose),
        depth,
        ops.twin(depth),
        clearance,
        ops.twin(clearance),
        _squashed(ops, ops.minimum(bare, ops.twin(bare)), ONE),
        powder_depth,
        ops.twin(powder_depth),
        _squashed(ops, mouth.pressure - ops.twin(mouth.pressure), 2 * ONE),
        _squashed(ops, data["port.momentum"], (width + 1) * FULL),
        _squashed(ops, data["port.current"], (width + 1) * FULL),
        _squashed(ops, data["port.wind"], (width + 1) * GAS_FULL),
        missed("region.liquid_lane"),
        missed("region.powder_lane"),
        _squashed(ops, own.temperature - ops.twin(own.temperature), 4 * KELVIN),
        _squashed(ops, ops.scale(lightness, 1, RATE_BITS), ONE // 4),
    ]


def _squashed(ops: GraphOps, x: Array, half: Array) -> Array:
    """From -2 to 2, and 1 where x is `half`."""
    return ops.divide(x, abs(x) + half, 2 * _UNIT)
