"""Doors, standing flows and open edges in the shaders, as a host writes them."""

import json
from contextlib import suppress

import numpy as np
import pytest

import nca
from nca.export import export
from tests.support.exports import kettle, require_adapter, use_numpy
from tests.support.inertial import CHANNELS, INERT, noisy_world

DOORS, FLOWS, DOOR_WORDS, FLOW_WORDS = 0, 1, 7, 13  # as the export's README gives them
WANTED, NOW, MOVED = 1, 2, 10
ALIGHT = 65_536
slow, ci = pytest.mark.slow, pytest.mark.ci


@pytest.fixture(autouse=True)
def oracle(monkeypatch):
    use_numpy(monkeypatch)


class Game:
    """An export on the device, and the same world in Python."""

    def __init__(self, world, folder, language="wgsl"):
        require_adapter(*[] if language == "wgsl" else ["glslangValidator"])
        from nca.engines.wgpu_engine import usable_device
        from nca.printers.shaders.host import opened

        export(world, language, folder, ticks=0)
        self.world, self.host, self.doors = world, opened(folder, usable_device()), world.doors()
        self.head = len(self.host.layout["planes"]) * world.shape[0] * world.shape[1]

    def words(self, index, count=1):
        return np.frombuffer(self.host.read("state", 4 * index, 4 * count), "<u4").tolist()

    def record(self, table, index):
        start = self.head + self.words(self.head + 2 * table + 1)[0]
        return start + index * (DOOR_WORDS, FLOW_WORDS)[table]

    def set_door(self, index, is_open):
        """Returns whether Python did it. Doors of one tick must come in their order."""
        self.host.write(
            "state", np.array([is_open], "<u4"), 4 * (self.record(DOORS, index) + WANTED)
        )
        with suppress(nca.Error):
            self.world.set_door(self.doors[index].x, self.doors[index].y, is_open)
            return True
        return False

    def step(self, ticks=1):
        self.host.step(ticks)
        self.world.step(ticks)
        assert self.host.checksum() == self.world.checksum()


def colony(seed, physics):
    """Crowded with fixtures of every kind, from a trickle to a torrent."""
    world, random = noisy_world(seed, "compiled", physics=physics), np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    for _ in range(150):
        x, y, u, v = random.integers(0, [37, 21, 37, 21]).tolist()
        name, rate = pick(*CHANNELS), pick(0, 1e-4, 0.31, 777.7, 1e5, 1e25)
        anything = pick(name, name, "gas", "liquid", "hydrogen")
        call, *arguments = pick(
            *[("add_door", x, y, pick(None, "granite", "airflow_tile", "mesh_tile"))] * 2,
            ("add_source", x, y, name, rate, pick(1, 293.15, 300.5, 6000)),
            ("add_drain", x, y, anything, rate),
            ("add_pump", (x, y), pick((u, v), (u, v), (x, y)), anything, rate),
            ("add_heater", x, y, rate * pick(-1e4, 1e4)),
        )
        with suppress(nca.Error):
            getattr(world, call)(*arguments)
    for door in world.doors()[::3]:
        door.open()
    world.set_edge("top", "space")
    world.set_edge("left", {"air": 8e4, "carbon_dioxide": 3e3}, 250, 9 * (physics == "inertial"))
    world.step(2)
    return world


@slow
@pytest.mark.parametrize(
    ("physics", "language"),
    [
        pytest.param("classic", "wgsl", marks=ci),
        *(("inertial", "wgsl"), ("top_down", "wgsl"), ("classic", "glsl"), ("classic", "hlsl")),
    ],
)
def test_a_colony_whose_doors_swing_at_random_has_pythons_checksum(tmp_path, physics, language):
    for seed in range(2):
        game, random = Game(colony(seed, physics), tmp_path, language), np.random.default_rng(seed)
        game.step(0)
        for _ in range(12):
            for index in np.flatnonzero(random.random(len(game.doors)) < 0.4):
                game.set_door(index, not game.doors[index].is_open)
            game.step()
        flows = game.world.snapshot().books.flows.values()
        assert sum(flow.moved != 0 for flow in flows) > 20
        for index, flow in enumerate(flows):
            low, high = game.words(game.record(FLOWS, index) + MOVED, 2)
            assert high << 32 | low == flow.moved % 2**64


@ci
def test_a_door_that_cannot_close_stays_open_and_undoes_what_it_pushed(tmp_path):
    world = nca.World.from_text("#####\n#_#_#\n#####", "compiled", materials=INERT)
    world.reserve(CHANNELS)
    world.add_door(2, 1).open()
    world.add([1, 2, 3], 1, "water", [900, 700, 900])
    world.add(2, 1, "sand", 100)
    game = Game(world, tmp_path)
    assert not game.set_door(0, False)
    game.step()
    assert game.words(game.record(DOORS, 0) + WANTED, 2) == [1, 1]


@slow
def test_a_door_that_melts_is_gone(tmp_path):
    world = kettle()
    world.dig([3, 4, 5], 3)
    world.add_door(3, 3, "ice")
    world.add_door(5, 3, "ice").open()
    world.add_heater(3, 3, 2e9)
    game = Game(world, tmp_path)
    for _ in range(25):
        game.step()
    assert len(world.doors()) == 1 and game.words(game.record(DOORS, 0) + NOW) == [2]


@slow
@pytest.mark.parametrize("language", ["wgsl", "glsl"])
def test_a_match_that_the_host_writes_starts_a_fire_and_a_puddle_evaporates(tmp_path, language):
    options = {"physics": "inertial", "fire": True, "evaporation": True}
    world = nca.World.from_text("........\n" * 4 + ".....#~#\n########", temperature=340, **options)
    world.build([1, 2, 3], 4, "wood")
    world.set_edge("top", "air")
    game = Game(world, tmp_path, language)
    game.step(2)
    assert not world.burning().any()
    flame = game.host.layout["planes"].index("hidden:fire.flame")
    game.host.write("state", np.array([ALIGHT], "<u4"), 4 * ((flame * 6 + 4) * 8 + 1))
    world.set_plane(1, 4, "fire.flame", ALIGHT)
    for _ in range(12):
        game.step(10)
    assert world.burning()[4, 2] > 0 and world.totals()["smoke"] > 0 and world.totals()["steam"] > 0


def test_only_a_world_with_fixtures_spends_dispatches_on_them(tmp_path):
    world, ticks = nca.World.from_text("#~", "compiled", materials=INERT), []
    for _ in range(2):
        export(world, "wgsl", tmp_path, ticks=0)
        layout = json.loads((tmp_path / "layout.json").read_text())
        ticks.append(layout["tick"])
        world.add_heater(0, 0, 1)
    assert ticks[1] == layout["tick_with_fixtures"] == ["doors", "flows", "edges", *ticks[0]]


@ci
def test_a_sources_heat_is_rounded_twice_as_a_double_rounds_it(tmp_path):
    game = Game(nca.World.from_text("~", "compiled", materials=INERT), tmp_path)
    from nca.printers.shaders.host import Host

    random, count = np.random.default_rng(0), 8192
    capacity = random.integers(1, 2**49, count) >> random.integers(0, 49, count) | 1
    kelvin = np.exp(random.uniform(0, np.log(6000), count))
    at_a_half = (np.floor(capacity * kelvin / 1024) + 0.5) * 1024 / capacity
    nudged = at_a_half + random.integers(-2, 3, count) * np.spacing(at_a_half)
    kelvin = np.where(np.arange(count) % 4, np.clip(nudged, 1, 6000), kelvin)
    run = """fn run(group: vec3u, local: vec3u) {
        let i: u32 = 4u * (group.x * 256u + local.y * 16u + local.x);
        let found: vec2u = energy_at(vec2u(io[i], io[i + 1u]), vec2u(io[i + 2u], io[i + 3u]));
        io[i] = found.x; io[i + 1u] = found.y;
    }
    fn unused("""
    shader = (tmp_path / "flows.wgsl").read_text().replace("fn run(", run)
    host = Host(game.host.device, game.host.layout, {"read.wgsl": shader})
    host.write("io", np.column_stack([capacity, kelvin.view(np.int64)]))
    host.run(["read"], count)
    found = np.frombuffer(host.read("io", 0, 16 * count), "<i8")[::2]
    assert np.array_equal(found, np.rint(capacity * kelvin / 1024))
