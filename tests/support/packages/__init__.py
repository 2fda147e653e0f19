"""Random play for the packages. Python plays first, and play.js and Play.cs then play the same.

A move is a line of words. An answer is a line of numbers, or "refused", and then the checksum.
"""

import numpy as np
import pytest

import nca
from nca.game.ledger import CAUSES, SIDES

QUANTITIES = ("temperature", "pressure", "velocity_x", "velocity_y", "water")


class Referee:
    """Each method is a move, and returns what the packages must print for it."""

    def __init__(self, world):
        self.world, self.names, self.pocket = world, list(world.materials), nca.Parcel()

    def answer(self, move, *values):
        try:
            own = getattr(self, move, None) or getattr(self.world, move)
            found = list(self._numbers(own(*values)))
        except nca.Error:
            found = ["refused"]
        return [*found, self.world.checksum()]

    def _numbers(self, value):
        if isinstance(value, nca.Parcel):
            yield from (value.quanta.get(m, 0) for m in self.world.materials.values())
            yield value.energy
        elif isinstance(value, list | tuple | np.ndarray):
            for item in value:
                yield from self._numbers(item)
        elif hasattr(value, "number"):
            yield value.number
        elif isinstance(value, int | float | np.number | np.bool_):
            yield value * 1

    def _field(self, name):
        if name.startswith("velocity"):
            return self.world.velocity()["xy".index(name[-1])]
        return self.world.mass(name) if name in self.names else getattr(self.world, name)()

    def _kept(self, parcel):
        self.pocket += parcel
        return parcel

    def dig(self, x, y):
        return self._kept(self.world.dig(x, y))

    def take(self, x, y, kg, material):
        return self._kept(self.world.take(x, y, kg, material))

    def put(self, x, y):
        self.pocket = self.world.put(x, y, self.pocket)
        return self.pocket

    def pump(self, x, y, u, v, *more):
        return self.world.pump((x, y), (u, v), *more)

    def add_pump(self, x, y, u, v, *more):
        return self.world.add_pump((x, y), (u, v), *more)

    def many(self, move, cells, *more):
        return getattr(self.world, move)(*np.reshape(cells, (-1, 2)).T, *more)

    def open_edge(self, side, gas, pascals, kelvin, wind):
        self.world.set_edge(side, {gas: pascals}, kelvin, wind)

    def close_edge(self, side):
        self.world.set_edge(side, "wall")

    def watch(self, x, y, quantity, is_above, level):
        return self.world.watch(x, y, quantity, **{"above" if is_above else "below": level})

    def events(self):
        return [(e.tick, e.watch, e.x, e.y, e.value) for e in self.world.events()]

    def reload(self):
        return self.world.tick

    def fixtures(self):
        doors = [(door.x, door.y, door.is_open) for door in self.world.doors()]
        return doors, [(source.number, source.total) for source in self.world.sources()]

    def cell(self, x, y):
        cell = self.world.cell(x, y)
        number = self.names.index(cell.material) if cell.material in self.names else -1
        masses = [cell.mass(name) for name in self.names]
        kinds = number, number if cell.solid else -1
        watts = self.world.burning()[y, x]
        return sum(masses), cell.mass("water"), cell.temperature, cell.pressure, watts, kinds

    def read(self, quantity, x, y, width, height):
        """As doubles, as floats, and its first cell alone."""
        values = self._field(quantity)[y : y + height, x : x + width]
        return values, values.astype(np.float32).astype(float), values[0, 0]

    def plane(self, x, y, name, value):
        self.world.set_plane(x, y, name, value)
        return self.world.plane(name)[y, x]

    def room(self, x, y):
        if room := self.world.room(x, y):
            shares = room.masses.get("water", 0), room.gases.get("steam", 0)
            return room.volume, room.gas_volume, room.pressure, room.temperature, shares, room.cells
        return None

    def rooms(self):
        rooms, labels = self.world.rooms(), np.full(self.world.shape, -1)
        for number, room in enumerate(rooms):
            labels[room.cells[:, 1], room.cells[:, 0]] = number
        boxes = [
            (r.cells.min(0), np.ptp(r.cells, axis=0) + 1, r.cells[0, 0], len(r.cells))
            for r in rooms
        ]
        return boxes, labels

    def books(self, cause):
        accounts = self.world.totals(), self.world.ledger(), self.world.ledger(cause)
        return [[x.get(name, 0) for name in (*self.names, "energy")] for x in accounts]


def played(world, seed, count):
    """Random moves on a world of ice, water, steam, wood and air, as text, and their answers."""
    random, referee, lines, answers = np.random.default_rng(seed), Referee(world), [], []

    def pick(*choices):
        return choices[random.integers(len(choices))]

    for _ in range(count):
        x, y, u, v = random.integers(0, [8, 6, 8, 6]).tolist()
        cells = random.integers(0, 8, 2 * pick(1, 2, 5)).tolist()
        name, anything = pick("water", "steam", "air", "ice"), pick("water", "gas", "liquid")
        kg, kelvin = pick(0, 1e-3, 0.7, 300.3, 1e9, -1), pick(1, 250.5, 400)
        joules, side = pick(-1e20, -50.1, 1e7), pick(*SIDES)
        door = pick((x, y), *((d.x, d.y) for d in world.doors()))
        flow = pick(99, *(source.number for source in world.sources()))
        edits = (
            *(("dig",), ("build", pick("ice", "wood"), kelvin)),
            ("take", kg, pick(None, anything)),
            *(("add", name, kg, kelvin), ("remove", anything, kg), ("add_heat", joules)),
            *(("push", kg, -joules / 1e9), ("raise_ground", pick(-0.2, 0.3)), ("ignite",)),
        )
        edit = pick(*edits)
        move = pick(
            *[(edit[0], pick(x, x, x, -1), y, *edit[1:]), ("many", edit[0], cells, *edit[1:])] * 7,
            *(("put", x, y), ("pump", x, y, u, v, anything, kg)),
            *(("add_door", x, y, pick(None, "ice")), *[("set_door", *door, pick(0, 1))] * 2),
            *(("add_source", x, y, name, kg, kelvin), ("add_drain", x, y, anything, kg)),
            *(("add_pump", x, y, u, v, anything, kg), ("add_heater", x, y, joules)),
            *(("set_rate", flow, kg), ("remove_source", flow), ("fixtures",)),
            ("open_edge", side, "air", 9e4, 400, pick(0, 7) * (world.physics == "inertial")),
            *(("close_edge", side), ("unwatch", pick(1, 2, 99)), ("events",)),
            ("watch", x, y, "temperature", pick(0, 1), world.cell(x, y).temperature),
            ("watch", x, y, "water", 1, 100),
            *(("cell", x, y), ("room", x, y), ("rooms",), ("books", pick(*CAUSES))),
            ("read", pick(*QUANTITIES), x, y, 1 + u, 1 + v),
            ("read", "burning", 0, 0, *world.shape[::-1]),
            ("plane", x, y, pick("nothing", *world.state().plane_names[:1]), pick(0, 5)),
            *(("reload",), ("step", 1), ("step", 2)),
        )
        lines.append(" ".join(str(word).replace(" ", "").strip("[]") for word in move))
        answers.append(referee.answer(*move))
    assert 0 < sum(answer[0] == "refused" for answer in answers) < count / 2
    burning = [x for line, x in zip(lines, answers, strict=True) if line.startswith("read burning")]
    assert any(max(answer[:-1]) > 0 for answer in burning)
    return lines, answers


def assert_answers(printed, lines, answers):
    """Whole numbers must be equal, and the others as near as a float can be."""
    for line, found, right in zip(lines, printed.splitlines(), answers, strict=True):
        assert len(found.split()) == len(right) and found.endswith(right[-1]), (line, found, right)
        for word, value in zip(found.split(), right, strict=True):
            if isinstance(value, float):
                assert float(word) == pytest.approx(value, rel=2e-7, abs=1e-12), line
            else:
                assert word == str(value), (line, found, right)
