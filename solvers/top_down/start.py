"""The start of a top-down level, in which liquids and powders lie 1 m deep under air.

nca/export/c/text.c does the same sums in the same order, and so gets the same bits.
"""

from dataclasses import replace

import numpy as np

from solvers import readings, units
from solvers.material import capacity_of
from solvers.state import State, stack

DEPTH = 1.0  # m
COVER = "air"


def portions(headroom: float) -> tuple[int, float]:
    """The quanta of a liquid or a powder, and those of the air times its temperature."""
    held = round(units.FULL * DEPTH / headroom)
    return held, (units.FULL - held) / units.FULL * units.GAS_FULL * units.ROOM_TEMPERATURE


def shallow(state: State) -> State:
    """From cells that are each just full. The air is at one atmosphere, and as hot as its cell."""
    dense = readings.phase_total(state, "powder", "liquid") > 0
    if not dense.any():
        return state
    table, kelvin = state.materials, readings.temperature(state)
    state, (held, room) = stack([state], [table.named(COVER)]), portions(table.headroom)
    capacity = np.zeros(state.shape, np.int64)
    for amount, material in zip(state.amounts.swapaxes(0, 1), state.channels, strict=True):
        if material.phase != "gas":
            amount[amount > 0] = held
        elif material.name == COVER:
            amount[dense] = np.rint(room / kelvin[dense])
        capacity += amount * np.int64(capacity_of(material))
    energy = np.rint(capacity * (kelvin * 2.0 ** (units.ENERGY_BITS - units.CAPACITY_BITS)))
    return replace(state, energy=np.where(dense, energy.astype(np.int64), state.energy))
