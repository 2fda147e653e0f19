"""All the worlds' fields in SI units, from planes that are numpy arrays, or tensors on a device."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from nca.batch import loops
from nca.game.parcel import HEAT_SHIFT, Parcel
from solvers.faces import DIRECTIONS
from solvers.in_place import cells_of
from solvers.kinds import Kind
from solvers.material import Material, capacity_of
from solvers.state import State, solid_table
from solvers.units import ROOM_TEMPERATURE


def mass(state: State, material: Material) -> Any:
    """Kilograms."""
    if material in state.channels:
        quanta = state.amounts[:, state.channels.index(material)]
    else:
        quanta = state.solid_mass * (state.solid == state.materials.number(material.name))
    return _real(quanta) * material.quantum


def temperature(state: State, leaves: Mapping[int, Parcel]) -> Any:
    """Kelvin. Vacuum reads as its world's mean, in which the `leaves` of open doors count."""
    if not isinstance(state.energy, np.ndarray):
        return _temperature_on_device(state, leaves)
    kelvin, sums = np.empty(state.shape), np.empty((len(state.energy), 5), np.int64)
    loops.temperatures(cells_of(state), kelvin, sums)
    if sums[:, 0].any():
        means = []
        for index, (_, *halves) in enumerate(sums.tolist()):
            energy, capacity = (halves[0] << 32) + halves[1], (halves[2] << 32) + halves[3]
            if leaf := leaves.get(index):
                energy, capacity = energy + leaf.energy, capacity + leaf.capacity
            means.append((energy << HEAT_SHIFT) / capacity if capacity else ROOM_TEMPERATURE)
        np.copyto(kelvin, np.array(means)[:, None, None], where=kelvin == 0)
    return kelvin


def velocity(state: State, kind: Kind) -> Any:
    """Metres a second."""
    if isinstance(state.energy, np.ndarray):
        return kind.velocity(state)
    from nca.torch_ops import SmoothOps

    planes = {name: _real(getattr(state, name)) for name in ("amounts", "hidden", "energy")}
    state, steps = replace(state, **planes), list(DIRECTIONS.values())
    hidden = state.fields().hidden
    return kind.velocity(
        state, lambda name, axis: SmoothOps().shift(hidden[name], *(-x for x in steps[axis]))
    )


def _temperature_on_device(state: Any, leaves: Mapping[int, Parcel]) -> Any:
    """The host waits for nothing, so the mean is summed in floats."""
    energy = state.energy.double() * (1 << HEAT_SHIFT)
    capacity = energy.new_tensor(solid_table(state.materials)[0])[state.solid.long()]
    capacity = capacity * state.solid_mass
    for index, material in enumerate(state.channels):
        capacity += state.amounts[:, index].double() * capacity_of(material)
    all_energy, all_capacity = (x.sum((1, 2), keepdim=True) for x in (energy, capacity))
    for index, leaf in leaves.items():
        all_energy[index] += float(leaf.energy << HEAT_SHIFT)
        all_capacity[index] += float(leaf.capacity)
    mean = (all_energy / all_capacity).where(all_capacity > 0, ROOM_TEMPERATURE)
    return (energy / capacity).where(capacity > 0, mean)


def _real(values: Any) -> Any:
    """numpy turns integers into doubles by itself, and torch would take singles."""
    return values if isinstance(values, np.ndarray) else values.double()
