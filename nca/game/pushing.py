"""`World.push`: an impulse on the mobile matter in some cells."""

from typing import Any

import numpy as np

from nca.game.core import Core
from nca.game.parcel import MOST
from nca.game.places import places_in
from solvers import readings
from solvers.errors import Error
from solvers.inertial.grid import UNIT
from solvers.material import ADMITS
from solvers.state import solid_table, stack

_AXES = ((1, 0), (0, 1))  # (dx, dy)


def push(core: Core, x: Any, y: Any, px: Any, py: Any) -> None:
    """A cell's two faces on an axis each take half, and move half of each cell beside them."""
    grid, places = core.setup.kind.grid, places_in(core.shape, x, y)
    if not grid:
        raise Error('push needs physics="inertial": the classic physics has no momentum to add to')
    impulses = places.values("px", px, -MOST, MOST), places.values("py", py, -MOST, MOST)
    (height, width), pushed = core.shape, places.each()
    around = [(x + dx, y + dy) for x, y in pushed for dx, dy in ((0, 0), *_AXES, (-1, 0), (0, -1))]
    near = [(x, y) for x, y in dict.fromkeys(around) if 0 <= x < width and 0 <= y < height]
    if not near:
        return
    xs, ys = np.array(near).T
    cells, index = stack([core.read(ys, xs)]), {place: i for i, place in enumerate(near)}
    kilograms = readings.phase_mass(cells, "powder", "liquid", "gas").ravel().tolist()
    passable = solid_table(cells.materials)[-1][cells.solid.ravel()] >= ADMITS["gas"]
    planes = {name: plane[0, 0] for name, plane in cells.fields().hidden.items()}
    for (x, y), *own in zip(pushed, *impulses, strict=True):
        here = index[x, y]
        for impulse, (dx, dy), plane in zip(
            own, _AXES, ("velocity.side", "velocity.down"), strict=True
        ):
            for owner, other in ((x, y), (x + dx, y + dy)), ((x - dx, y - dy), (x, y)):
                pair = [index[place] for place in (owner, other) if place in index]
                if impulse and kilograms[here] and len(pair) == 2 and passable[pair].all():
                    gain = impulse / (kilograms[pair[0]] + kilograms[pair[1]]) / grid.speed
                    velocity = int(planes[plane][pair[0]]) + round(min(max(gain, -2), 2) * UNIT)
                    planes[plane][pair[0]] = min(max(velocity, -UNIT), UNIT)
                    planes["bed"][here] = 0
    core.write(ys, xs, cells)
