"""Random play, which holds all that is hand-written in the C export to Python."""

from ctypes import byref, c_double, c_int, c_int64, create_string_buffer

import numpy as np
import pytest

import nca
from nca.export import c_save
from nca.export.c.native import NativeWorld, Total
from nca.game.ledger import CAUSES, SIDES
from tests.support.layouts import MOBILE

OK, NO_MEMORY, OUTSIDE, BAD_NUMBER, BAD_MATERIAL, NOT_CARRIED = range(6)
NOT_FOUND, BAD_MAP, OTHER_PHYSICS = 8, 9, 13
NONE, ANY_GAS, ANY_LIQUID = -1, -2, -3
TEMPERATURE, PRESSURE, VELOCITY_X, VELOCITY_Y, FILL, DEPTH, GROUND = range(-10, -17, -1)
BURNING, MAIN_MATERIAL, SOLID_MATERIAL = range(-17, -20, -1)
EVENT = np.dtype([("tick", "i8"), ("value", "f8"), ("where", "i4", 3), ("quantity", "i4")])
MEASURES = ("volume", "gas_volume", "pressure", "temperature")
ROOM = np.dtype([("measures", "f8", 4), ("cells", "i4"), ("first_x", "i4"), ("outline", "i4", 4)])
WIDTH, HEIGHT = 12, 9  # of the corner that is played in


def saved(native):
    space = create_string_buffer(native.save(None, 0))
    native.save(space, len(space))
    return space.raw


def assert_same(native, world, ticks):
    """A save holds the cells, the fixtures, the watches, their events and the whole ledger."""
    native.step(ticks)
    world.step(ticks)
    assert native.checksum() == world.checksum()
    assert saved(native) == c_save(world)


def read(native, quantity):
    values = np.full((native.height(), native.width()), np.nan)
    assert native.read(0, 0, *values.shape[::-1], quantity, values.ctypes, native.width()) == OK
    return values


def changed_tiles(native, kelvin=np.inf, capacity=99):
    found = np.zeros((capacity, 4), np.int32)
    return [*map(tuple, found[: native.changed_tiles(kelvin, found.ctypes, capacity)].tolist())]


class Play:
    """The same random calls on both sides must fail alike, and return and leave the same."""

    def __init__(self, library, world, seed):
        self.library, self.world, self.random = library, world, np.random.default_rng(seed)
        self.native, self.names = NativeWorld(library, c_save(world)), list(world.materials)
        self.numbers = {name: number for number, name in enumerate(self.names)} | {
            **{"gas": ANY_GAS, "liquid": ANY_LIQUID, None: NONE},
            **{"temperature": TEMPERATURE, "pressure": PRESSURE},
        }
        self.pocket, self.succeeded, self.raised = nca.Parcel(), set(), 0

    def run(self, moves, folder):
        refused = 0
        for _ in range(moves):
            refused += not self.move()
            assert_same(self.native, self.world, int(self.random.random() < 0.15))
            luck = self.random.random()
            if luck < 0.1:
                kelvin = self.pick(np.inf, 0, 50)
                assert changed_tiles(self.native, kelvin) == self.world.changed_tiles(kelvin)
            elif luck < 0.13:
                self.compare_events()
            elif luck < 0.16:  # both go on from C's save
                (folder / "game.bin").write_bytes(save := saved(self.native))
                self.native = NativeWorld(self.library, save)
                self.world = nca.World.load(folder / "game.bin", materials=self.world.materials)
            elif luck < 0.17:
                self.compare_reads()
        assert 0 < refused < moves / 2
        self.compare_events()
        self.compare_reads()
        self.compare_rooms()
        self.compare_books()

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def move(self):
        """Returns whether it was made."""
        self.parcels = np.zeros((99, len(self.names) + 1), np.int64)
        self.amounts, self.number = np.zeros(99), c_int()
        call, ours, theirs, *own_name = self.pick(*self.calls())
        own_name = own_name[0] if own_name else call
        status = getattr(self.native, own_name)(*theirs)
        try:
            result = getattr(self.world, call)(*ours)
        except nca.Error:
            assert status != OK, (call, ours)
            return False
        assert status == OK, (call, ours)
        self.succeeded.add(own_name)
        for index, one in enumerate(
            result if own_name.endswith("cells") and result is not None else [result]
        ):
            if isinstance(one, nca.Parcel):
                *quanta, energy = self.parcels[index].tolist()
                assert one == nca.Parcel(
                    dict(zip(self.world.materials.values(), quanta, strict=True)), energy
                )
                self.pocket = one if call == "put" else self.pocket + one
            elif isinstance(one, float):
                assert self.amounts[index] == one, (call, ours)
            elif isinstance(one, int | nca.Source):
                assert self.number.value == getattr(one, "number", one)
        wind = self.pick(-3.3, 0.8, 20)
        if own_name == "open_edge" and self.native.set_wind(theirs[0], wind) == OK:
            self.world.set_edge(*ours, wind=wind)
        return True

    def calls(self):
        """Python's name and arguments, then C's arguments, and its name if that differs."""
        pick, world, numbers = self.pick, self.world, self.numbers
        x, y, u, v = self.random.integers(0, [WIDTH, HEIGHT] * 2).tolist()
        name = pick(*MOBILE, "lava", "steam", "gas", "gas", "liquid", "liquid")
        solid = pick("granite", "ice", "wood", "airflow_tile", "mesh_tile")
        quantity = pick("temperature", "pressure", "water", "air", solid)
        m, s, q = numbers[name], numbers[solid], numbers[quantity]
        kg, kelvin = pick(0, 1e-5, 0.7, 300.3, 1e9, 1e30), pick(1, 250.5, 400, 6000)
        joules, is_open = pick(-1e20, -50.1, 1e4, 1e20), pick(True, False)
        px, py, metres = pick(0, -0.3, 900, 1e20), pick(0, 2.5, -4e3), pick(-0.37, 1.1, 1e4)
        door = pick((x, y), *((d.x, d.y) for d in world.doors()))
        flow = pick(99, *(source.number for source in world.sources()))
        side, pascals = pick(0, 1, 2, 3), (c_double * len(self.names))()
        pascals[numbers["steam"]] = kg
        cell, watch = world.cell(x, y), pick(*range(1, 6))
        level = getattr(cell, quantity) if q < 0 else cell.mass(quantity)
        level *= pick(0.9999, 1.0001)
        quanta = [self.pocket.quanta.get(material, 0) for material in world.materials.values()]
        pocket = (c_int64 * (len(quanta) + 1))(*quanta, self.pocket.energy)
        parcels, amounts, number = self.parcels.ctypes, self.amounts.ctypes, byref(self.number)
        edits = [  # that have a form for many cells, less the cell
            ("dig", (), (parcels,)),
            *[("build", (solid, kelvin), (s, kelvin))] * 2,
            ("take", (kg,), (kg, NONE, parcels)),
            ("take", (kg, name), (kg, m, parcels)),
            ("add", (name, kg, kelvin), (m, kg, kelvin, amounts)),
            ("remove", (name, kg), (m, kg, amounts)),
            ("add_heat", (joules,), (joules, amounts)),
            ("ignite", (), ()),
            ("push", (px, py), (px, py)),
            ("raise_ground", (metres,), (metres,)),
        ]
        brush = self.brush(x, y)
        (xs, ys), cells = brush.T, (brush.ctypes, len(brush))
        return [
            *((call, (x, y, *ours), (x, y, *theirs)) for call, ours, theirs in edits),
            *((call, (xs, ys, *a), (*cells, *b), f"{call}_cells") for call, a, b in edits),
            *[("put", (x, y, self.pocket), (x, y, pocket, parcels))] * 2,
            *[("pump", ((x, y), (u, v), name, kg), (x, y, u, v, m, kg, amounts))] * 2,
            ("add_door", (x, y), (x, y, NONE)),
            ("add_door", (x, y, solid), (x, y, s)),
            *[("set_door", (*door, is_open), (*door, is_open))] * 3,
            ("add_source", (x, y, name, kg, kelvin), (x, y, m, kg, kelvin, number)),
            ("add_drain", (x, y, name, kg), (x, y, m, kg, number)),
            ("add_pump", ((x, y), (u, v), name, kg), (x, y, u, v, m, kg, number)),
            ("add_heater", (x, y, joules), (x, y, joules, number)),
            ("set_rate", (flow, joules), (flow, joules)),
            ("remove_source", (flow,), (flow,)),
            (
                "set_edge",
                (SIDES[side], {"steam": kg}, kelvin),
                (side, pascals, kelvin),
                "open_edge",
            ),
            ("set_edge", (SIDES[side], "wall"), (side,), "close_edge"),
            ("watch", (x, y, quantity, level), (x, y, q, True, level, number)),
            ("watch", (x, y, quantity, None, level), (x, y, q, False, level, number)),
            ("unwatch", (watch,), (watch,)),
        ]

    def brush(self, x, y):
        """Cells near one, in any order, and some twice. They may be open ones, or stray outside."""
        cells = self.random.integers(0, 3, (self.pick(1, 4, 25), 2)) + np.array([x, y])
        if self.pick(True, True, False):
            cells = np.minimum(cells, [WIDTH - 1, HEIGHT - 1])
            is_open = ~self.world.cell(*cells.T).solid
            cells = cells[is_open] if is_open.any() else cells
        return np.ascontiguousarray(cells, np.int32)

    def compare_events(self):
        right = self.world.events()
        found = np.zeros(len(right) + 1, EVENT)
        assert self.native.events(found.ctypes, len(found)) == len(right)
        for (tick, value, where, quantity), event in zip(found.tolist(), right, strict=False):
            assert (tick, *where, value) == (*event[:4], event.value)
            assert quantity == self.numbers[event.quantity]
        self.raised += len(right)

    def compare_reads(self):
        native, world = self.native, self.world
        names = np.array([*self.names, "vacuum"])

        def each(call, *more):
            return np.reshape([call(x, y, *more) for y, x in np.ndindex(world.shape)], world.shape)

        def mass(phase):
            return sum(world.mass(m.name) for m in world.materials.values() if m.phase == phase)

        fields = {
            TEMPERATURE: world.temperature(),
            PRESSURE: world.pressure(),
            **dict(zip((VELOCITY_X, VELOCITY_Y), world.velocity(), strict=True)),
            **{self.numbers[phase]: mass(phase) for phase in ("gas", "liquid")},
            FILL: sum(
                world.mass(m.name) / (m.quantum * m.full)
                for m in world.materials.values()
                if m.phase in ("powder", "liquid")
            ),
        }
        if world.fire:
            fields[BURNING] = world.burning()
        if world.physics == "top_down":
            fields |= {DEPTH: world.depth(), GROUND: world.ground()}
        for quantity, right in fields.items():
            assert read(native, quantity) == pytest.approx(right, rel=1e-12, abs=1e-12), quantity
        for call, quantity in (
            (native.temperature, TEMPERATURE),
            (native.pressure, PRESSURE),
            (native.solid, SOLID_MATERIAL),
            (native.material_at, MAIN_MATERIAL),
        ):
            assert np.array_equal(each(call), read(native, quantity))
        assert np.array_equal(each(native.mass, self.numbers["water"]), world.mass("water"))
        assert np.array_equal(each(native.solid) != NONE, world.solid())
        assert np.array_equal(names[each(native.material_at)], world.material())
        assert np.sum(each(native.door) == 1) == sum(door.is_open for door in world.doors())

    def compare_rooms(self):
        native, right = self.native, self.world.rooms()
        rooms, labels = np.zeros(len(right) + 1, ROOM), np.zeros(self.world.shape, np.int32)
        assert native.rooms(rooms.ctypes, len(right), labels.ctypes) == len(right)
        assert np.array_equal(labels == NONE, self.world.solid())
        masses, gases = np.zeros((2, len(self.names)))
        for index, room in enumerate(right):
            cells, last = np.zeros_like(room.cells, np.int32), room.cells[-1].tolist()
            assert native.room_cells(*last, cells.ctypes, len(cells)) == rooms[index]["cells"]
            assert np.array_equal(cells, room.cells)
            assert np.array_equal(np.argwhere(labels == index)[:, ::-1], cells)
            assert native.room_at(*last, rooms[-1:].ctypes, masses.ctypes, gases.ctypes) == OK
            outline = [*cells.min(axis=0), *(np.ptp(cells, axis=0) + 1)]
            for found in rooms[index], rooms[-1]:
                assert found["measures"] == pytest.approx([getattr(room, x) for x in MEASURES])
                assert (found["first_x"], *found["outline"]) == (cells[0, 0], *outline)
            for found, wanted in (masses, room.masses), (gases, room.gases):
                assert found.tolist() == [wanted.get(name, 0) for name in self.names]

    def compare_books(self):
        native, world, listed = self.native, self.world, np.zeros(999, np.int32)
        doors = [number for door in world.doors() for number in (door.x, door.y)]
        assert listed[: 2 * native.doors(listed.ctypes, 400)].tolist() == doors
        numbers = listed[: native.sources(listed.ctypes, 999)].tolist()
        for number, source in zip(numbers, world.sources(), strict=True):
            assert native.source_total(number, byref(moved := c_double())) == OK
            assert (number, moved.value) == (source.number, pytest.approx(source.total, rel=1e-12))
        for call, arguments, right in (
            (native.totals, (), world.totals()),
            (native.ledger, (len(CAUSES),), world.ledger()),
            (native.ledger, (CAUSES.index("dig"),), world.ledger("dig")),
        ):
            call(*arguments, totals := (Total * (len(self.names) + 1))())
            found = [(x.high << 64) + x.low for x in totals]
            assert found == [right.get(x, 0) for x in (*self.names, "energy")]
