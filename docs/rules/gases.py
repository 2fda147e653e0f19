"""Two gases in moles, which even out between neighbours, carry their heat along and conduct it."""

import numpy as np

HEAT_CAPACITY = {"o2": 20.0, "plasma": 200.0}  # J/(mol K)
CONDUCTION = 0.4
LEAST = 3e-4  # J/K: a cell with less keeps its temperature
FACES = ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:]))


def capacity_of(moles):
    return sum(moles[gas] * heat for gas, heat in HEAT_CAPACITY.items())


def step(cells):
    free, kelvin, capacity = cells["wall"] == 0, cells["T"], capacity_of(cells)
    ways, energy = np.ones(free.shape, np.int8), capacity * kelvin
    for a, b in FACES:
        ways[a] += free[b]
        ways[b] += free[a]
    moles = {gas: cells[gas].copy() for gas in HEAT_CAPACITY}
    for a, b in FACES:
        share = (free[a] & free[b]) / np.maximum(ways[a], ways[b])
        series = capacity[a] * capacity[b] / np.maximum(capacity[a] + capacity[b], 1e-9)
        joules = CONDUCTION * share * series * (kelvin[a] - kelvin[b])
        for gas, heat in HEAT_CAPACITY.items():
            moved = share * (cells[gas][a] - cells[gas][b])
            joules += heat * moved * np.where(moved > 0, kelvin[a], kelvin[b])
            moles[gas][a] -= moved
            moles[gas][b] += moved
        energy[a] -= joules
        energy[b] += joules
    capacity = capacity_of(moles)
    return moles | {"T": np.divide(energy, capacity, out=kelvin.copy(), where=capacity > LEAST)}
