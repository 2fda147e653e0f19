"""States that come from files: checking one, and moving one to another material table."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from solvers import readings, units
from solvers.build import check_size
from solvers.errors import Error, real_number
from solvers.materials import ADMITS, Material, Materials
from solvers.process import Physics
from solvers.properties import channel_order
from solvers.state import State, solid_table

# The planes of every save that does not name its own.
FIRST_PLANES = ("liquid.down", "liquid.side", "gas.down", "gas.side")
_MOST_CAPACITY = 8e6  # J/K in one solid; `materials` allows a full cell no more
MOST_HELD = 4.5e7  # J/K in one cell: with more, its energy could overflow


def checked_state(state: State) -> State:
    """The state, if it is within every limit that the kernels rely on."""
    if state.solid.ndim != 3:
        raise Error("its cells are not a map")
    batch, height, width = state.shape
    check_size(height, width)
    real_number("heat_speed", state.heat_speed, 0, units.MAX_HEAT_SPEED)
    layout = {
        "solid": (np.uint8, ()),
        "solid_mass": (np.int32, ()),
        "amounts": (np.int32, (len(state.channels),)),
        "hidden": (np.int32, (len(state.plane_names),)),
        "energy": (np.int64, ()),
    }
    for name, (dtype, planes) in layout.items():
        array = getattr(state, name)
        if array.dtype != dtype or array.shape != (batch, *planes, height, width):
            raise Error(f"its {name} has the wrong shape or type")
    if len(set(state.plane_names)) < len(state.plane_names):
        raise Error("two of its planes have one name")
    mobile = {material for material in state.channels if material.phase != "solid"}
    if state.channels != tuple(sorted(mobile, key=channel_order)[: units.MAX_CHANNELS]):
        raise Error("its channels are out of order")
    solids = [True, *(material.phase == "solid" for material in state.materials.values())]
    if not np.array(solids + [False] * 256)[state.solid].all():
        raise Error("a cell's solid is not in its table")
    capacity, _, admits = (row[state.solid] for row in solid_table(state.materials))
    solid_capacity = capacity * 2.0**-units.CAPACITY_BITS * state.solid_mass
    held = readings.heat_capacity(state)
    hottest = held * units.STORED_TEMPERATURES[1] * 2**units.ENERGY_BITS
    faults = {
        "a solid's mass": (state.solid_mass < 0)
        | ((state.solid_mass > 0) != (state.solid > 0))
        | (solid_capacity > 1.001 * _MOST_CAPACITY * np.where(admits > 0, 0.5, 4)),
        "the liquid and powder": readings.phase_total(state, "powder", "liquid") > units.MAX_FILL,
        "the heat capacity": held > MOST_HELD,
        "the gas": readings.phase_total(state, "gas") > units.MAX_GAS,
        "the energy": (state.energy < 0) | (state.energy > hottest + units.MAX_CRUMBS),
        "a plane": (state.hidden.clip(-units.MAX_PLANE, units.MAX_PLANE) != state.hidden).any(1),
    }
    for material, amount, shut in _shut_out(state):
        faults[f"the {material.name}"] = (amount < 0) | ((amount > 0) & shut)
    _refuse(faults)
    return state


def _shut_out(state: State) -> Iterator[tuple[Material, np.ndarray, np.ndarray]]:
    """Each channel, its amounts, and the cells in which none of it can ever be."""
    admits = solid_table(state.materials)[-1][state.solid]
    named = {name for conversion in state.materials.conversions for name, _ in conversion.lot}
    converts = np.array([False, *(name in named for name in state.materials)])
    for amount, material in zip(state.amounts.swapaxes(0, 1), state.channels, strict=True):
        # A solid may hold what it froze round, or what formed in it.
        shut = (admits < ADMITS[material.phase]) & ~converts[state.solid]
        yield material, amount, shut & ((admits == 0) | (material.name not in named))


def fitted(state: State, physics: Physics) -> State:
    """A state that has a physics' planes, if they are within their bounds."""
    planes = zip(physics.planes, state.hidden.swapaxes(0, 1), strict=True)
    _refuse({f"the plane {x.name}": (own < x.low) | (own > x.high) for x, own in planes})
    return state


def _refuse(faults: Mapping[str, np.ndarray]) -> None:
    for what, wrong in faults.items():
        if wrong.any():
            _, y, x = np.unravel_index(wrong.argmax(), wrong.shape)
            raise Error(f"{what} at x={x}, y={y} is past its limits")


def converted(state: State, table: Materials) -> State:
    """The same kilograms, to the nearest quantum, at the same temperatures.

    `table` must hold the state's materials first, and in their order. The fumes within a solid
    that can no longer burn are dropped.
    """
    for old in readings.present(state):
        if table[old.name].phase != old.phase:
            raise Error(f"{old.name} was saved as a {old.phase}, not a {table[old.name].phase}")
    ratios = {name: old.quantum / table[name].quantum for name, old in state.materials.items()}

    def rescaled(quanta: np.ndarray, ratio: np.ndarray | float) -> np.ndarray:
        return np.minimum(np.rint(quanta * ratio), 2**31 - 1).astype(np.int32)

    channels = tuple(sorted((table[m.name] for m in state.channels), key=channel_order))
    amounts = np.zeros_like(state.amounts)
    for index, old in enumerate(state.channels):
        place = channels.index(table[old.name])
        amounts[:, place] = rescaled(state.amounts[:, index], ratios[old.name])
    masses = rescaled(state.solid_mass, np.array([0, *ratios.values()])[state.solid])
    new = replace(state, materials=table, channels=channels, solid_mass=masses, amounts=amounts)
    for material, amount, shut in _shut_out(new):
        if material.phase == "gas":
            amount[shut] = 0
    before, after = readings.heat_capacity(state), readings.heat_capacity(new)
    growth = np.divide(after, before, out=np.ones_like(after), where=before > 0)
    try:
        return checked_state(replace(new, energy=np.rint(state.energy * growth).astype(np.int64)))
    except Error as error:
        raise Error(f"the save does not fit that material table: {error}") from None
