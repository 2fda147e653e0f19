"""Solids that let gas or liquid through, in the far field.

To the graph, such tiles are open regions whose openings admit less. While a region is coarse, its
tiles' own heat is set aside, and they exchange none.
"""

import numpy as np

from solvers.graph.jit import compiled
from solvers.graph.refinement import CELLS, Regions, list_cells
from solvers.materials import ADMITS

OPEN = ADMITS["powder"]


@compiled
def set_aside(
    regions: Regions,
    chosen: np.ndarray,
    amounts: np.ndarray,
    energy: np.ndarray,
    solid_capacity: np.ndarray,
    aside: np.ndarray,
) -> None:
    """Move the tiles' share of the energy out of the chosen regions' cells."""
    places = np.zeros((2, CELLS), np.int64)
    for region in chosen:
        for i in range(list_cells(regions, region, places) if regions.admits[region] < OPEN else 0):
            y, x, fluid = places[0, i], places[1, i], 0
            for channel in range(len(amounts)):
                fluid += amounts[channel, y, x] * regions.capacity[channel]
            kept = int(energy[y, x] * (fluid / (fluid + solid_capacity[y, x])))
            aside[y, x], energy[y, x] = energy[y, x] - kept, kept


@compiled
def give_back(regions: Regions, chosen: np.ndarray, energy: np.ndarray, aside: np.ndarray) -> None:
    """The reverse of `set_aside`."""
    places = np.zeros((2, CELLS), np.int64)
    for region in chosen:
        for i in range(list_cells(regions, region, places) if regions.admits[region] < OPEN else 0):
            y, x = places[0, i], places[1, i]
            energy[y, x], aside[y, x] = energy[y, x] + aside[y, x], 0
