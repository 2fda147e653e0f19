"""Which cells may convert. It looks at each cell alone, so a tick can answer as it ends."""

from solvers.cells import heat_capacity, temperature_of
from solvers.conversion import vapour
from solvers.conversion.planes import FLAME, POWER
from solvers.material import ADMITS
from solvers.ops import Array, Ops, total
from solvers.properties import Properties
from solvers.state import Fields, Terrain


def candidates(ops: Ops, terrain: Terrain, fields: Fields, properties: Properties) -> Array:
    """Where some matter is past a threshold, or lies inside a solid that does not admit it.

    Also where there is or has just been a flame, and where a vapour is out of balance.
    """
    capacity = heat_capacity(ops, terrain, fields.amounts, properties)
    temperature = temperature_of(ops, fields.energy, capacity)
    found = temperature > terrain.hot
    for name, phase in properties.phases().items():
        held = total([fields.amounts[i] for i in phase], terrain.mass * 0)
        found = found | ((terrain.admits < ADMITS[name]) & (held > 0))
    for amount, channel in zip(fields.amounts, properties.channels, strict=True):
        beyond = (temperature > channel.hot) | (temperature < channel.cold)
        found = found | (beyond & (amount >= channel.least))
    if FLAME.name in fields.hidden:
        found = found | (fields.hidden[FLAME.name] + abs(fields.hidden[POWER.name]) > 0)
    if properties.volatiles and vapour.AMBIENT.name in fields.hidden:
        room = vapour.gas_room(ops, terrain, fields.amounts, properties)
        ambient = fields.hidden[vapour.AMBIENT.name]
        cell = vapour.Cell(fields.amounts, fields.energy, capacity, room, ambient)
        for volatile in properties.volatiles:
            at_surface = (ambient < 0) & (fields.amounts[volatile.channel] > 0)
            found = found | at_surface | (vapour.due(ops, cell, volatile) > 0)
    return found
