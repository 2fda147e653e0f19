"""A scenario's worlds. On `hybrid`, the seam between zone and far field runs through the action.

A seam lies between blocks, and most scenes are smaller than one block. So on `hybrid` a scene is
set in a frame of perfect insulator, which like the map's edge passes neither matter nor heat.
"""

from contextlib import contextmanager

import numpy as np

import nca
from tests.support.layouts import text_of

BLOCK = 8  # cells a side
TURN = 36  # ticks that a scene with no seam spends on each side: three steps of the far field
FRAME, FRAME_SYMBOL = "perfect_insulator", "|"


class Worlds:
    """Makes worlds on one engine.

    On `hybrid`, the seam runs just before column `seam_x`, or just above row `seam_y`. The side
    before it is exact, or the side after it if `swapped`. A scene of one cell has no place for a
    seam: given neither, it is handed from zone to far field and back, every `TURN` ticks.
    """

    def __init__(self, engine, swapped=False):
        self.engine, self.swapped = engine, swapped
        self.inside = np.s_[:, :]  # where the latest scene lies in its frame

    def from_text(self, rows, seam_x=None, seam_y=None, temperature=None, **options):
        grid = np.array([list(row) for row in rows])
        frame = self._frame(grid.shape, seam_x, seam_y)
        text, kelvin = text_of(frame.around(grid, FRAME_SYMBOL)), frame.around(temperature, 300)
        world = nca.World.from_text(text, self.engine, temperature=kelvin, **options)
        return self._focused(world, frame, insulated=FRAME_SYMBOL in grid)

    def from_arrays(self, solid, masses, seam_x=None, seam_y=None, temperature=None, **options):
        solid = np.array(solid, object)
        frame = self._frame(solid.shape, seam_x, seam_y)
        world = nca.World.from_arrays(
            frame.around(solid, FRAME),
            {name: frame.around(kg, 0) for name, kg in masses.items()},
            self.engine,
            temperature=frame.around(temperature, 300),
            **options,
        )
        return self._focused(world, frame, insulated=FRAME in solid)

    def running(self, rows, **options):
        """A world whose engine has started."""
        world = self.from_text(rows, **options)
        world.step()
        return world

    def _frame(self, shape, seam_x, seam_y):
        return Frame(shape, seam_x, seam_y) if self.engine == "hybrid" else Frame(shape, 0, 0)

    def _focused(self, world, frame, insulated):
        if self.engine != "hybrid":
            return world
        self.inside = frame.inside
        world.focus(frame.circles(self.swapped))
        return Framed(world, frame, self.swapped, insulated) if frame.needed else world


class Frame:
    """The margins that bring a scene's seam onto a boundary between blocks."""

    def __init__(self, shape, seam_x, seam_y):
        height, width = shape
        self.in_turns = seam_x is None and seam_y is None
        self._x, self._y = width if self.in_turns else seam_x or 0, seam_y or 0
        self.top, self.left = -self._y % BLOCK, -self._x % BLOCK
        self._margins = (self.top, 0), (self.left, int(self.in_turns))
        self._shape = self.top + height, self.left + width + self.in_turns
        self.inside = np.s_[self.top : self.top + height, self.left : self.left + width]
        self.needed = self._shape != shape

    def around(self, plane, value):
        """An (H, W) array in the frame. A number or None holds for any shape, and stays."""
        return np.pad(plane, self._margins, constant_values=value) if np.ndim(plane) else plane

    def circles(self, after):
        """A focus on each block before the seam, or on each after it."""
        rows, columns = (range(0, side, BLOCK) for side in self._shape)
        first_x, first_y = self.left + self._x, self.top + self._y
        return [
            (x, y, 0) for y in rows for x in columns if after == (x >= first_x and y >= first_y)
        ]


class Framed:
    """A world in a frame, with the scene's own coordinates, arrays and totals."""

    _PLANES = ("mass", "temperature", "pressure", "solid", "material")
    _COUNTS = ("totals", "ledger")
    _AT_A_PLACE = (
        *("dig", "build", "add", "remove", "take", "put", "add_heat", "cell", "room", "watch"),
        *("add_door", "add_source", "add_drain", "add_heater"),
    )
    _BETWEEN_PLACES = ("pump", "add_pump")
    _WITH_NO_PLACE = (
        *("setup", "materials", "quantum", "checksum", "state", "save"),
        *("doors", "sources", "unwatch"),
    )

    def __init__(self, world, frame, swapped, insulated):
        self._world, self._frame, self._swapped = world, frame, swapped
        self._hidden = None if insulated else FRAME

    def step(self, ticks=1):
        world = self._world
        for _ in range(ticks):
            world.step()
            if self._frame.in_turns and world.tick % TURN == 0:
                self._swapped = not self._swapped
                world.focus(self._frame.circles(self._swapped))

    def events(self):
        left, top = self._frame.left, self._frame.top
        return [event._replace(x=event.x - left, y=event.y - top) for event in self._world.events()]

    def __getattr__(self, name):
        member, moved = getattr(self._world, name), self._moved
        if name in self._PLANES:
            return lambda *args: member(*args)[self._frame.inside]
        if name in self._COUNTS:
            return lambda *args: {k: n for k, n in member(*args).items() if k != self._hidden}
        if name in self._AT_A_PLACE:
            return lambda *args, **options: member(*moved(*args), **options)
        if name in self._BETWEEN_PLACES:
            return lambda source, to, *args: member(moved(*source), moved(*to), *args)
        if name in self._WITH_NO_PLACE:
            return member
        raise AttributeError(f"{name} does not know of the frame: put the seam on a multiple of 8")

    def _moved(self, first, *rest):
        """Arguments that begin with a mask, or with x and y."""
        if np.ndim(first) == 2:
            return self._frame.around(first, False), *rest
        return np.add(first, self._frame.left), np.add(rest[0], self._frame.top), *rest[1:]


@contextmanager
def seam_required(monkeypatch, worlds):
    """Fail unless `hybrid` stepped some of the scene's cells one by one, and some as regions."""
    seen, step = set(), nca.World.step

    def noting(world, ticks=1):
        if world.engine == "hybrid" and len(seen) < 2:
            seen.update(np.unique(world.exact()[worlds.inside]).tolist())
        step(world, ticks)

    monkeypatch.setattr(nca.World, "step", noting)
    yield
    assert True in seen, "no cell of the scene was exact, so this tested only `far`"
    assert False in seen, "no cell of the scene was far, so this tested only `compiled`"
