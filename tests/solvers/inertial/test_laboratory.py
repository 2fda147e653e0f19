"""The inertial physics against experiments and textbook results, on every engine."""

import math

import numpy as np
import pytest

import nca
from tests.support.inertial import CHANNELS, INERT, RULE_AND_NCA, assert_asleep

G, ATMOSPHERE = 9.80665, 101_325.0
# Martin and Moyce (1952): time, and the front's distance from the back wall in column widths.
DAM_BREAK = {1.19: 1.44, 1.43: 1.67, 1.63: 1.89, 1.83: 2.11, 1.98: 2.33, 2.20: 2.56, 2.32: 2.78}
DAM_BREAK |= {2.51: 3.00, 2.65: 3.22, 2.83: 3.44, 2.98: 3.67, 3.11: 3.89, 3.33: 4.11}


class Lab:
    """Builds scenes for one engine."""

    def __init__(self, engine):
        self.engine = engine

    def world(self, grid, channels=CHANNELS, **options):
        text = "\n".join("".join(row) for row in grid)
        options = {"materials": INERT, "threads": 1, **options}
        world = nca.World.from_text(text, self.engine, physics="inertial", **options)
        world.reserve(channels)
        return world


@pytest.fixture(params=RULE_AND_NCA)
def lab(request):
    return Lab(request.param)


def grid_of(width, height, fill="."):
    return np.full((height, width), fill)


def volume(world, material="water"):
    """Cubic metres in each cell."""
    return world.mass(material) / world.materials[material].density


def seconds(world, count):
    world.step(round(15 * count))


def assert_at_rest(world):
    assert_asleep(world)
    assert not world.velocity().any()


def dam(lab, **options):
    grid = grid_of(64, 30)
    grid[6:, :12] = "~"
    return lab.world(grid, **options)


@pytest.mark.parametrize("cell_size", [1, pytest.param(0.5, marks=pytest.mark.ci)])
def test_a_dam_break_keeps_pace_with_the_laboratory(lab, cell_size, request):
    if (lab.engine, cell_size) == ("nca", 0.5):
        reason = "on cells that it never trained on, its front starts 1.22 times as far out"
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    world = dam(lab, cell_size=cell_size)
    for time, front in DAM_BREAK.items():
        world.step(round(15 * time / math.sqrt(2 * G / (12 * cell_size))) - world.tick)
        depth = volume(world).sum(axis=0) / cell_size**2
        assert 0.85 <= (np.flatnonzero(depth > 0.25).max() + 1) / 12 / front <= 1.2


def test_a_tank_sloshes_at_the_period_of_linear_wave_theory(lab):
    length, depth, mode = 32, 10, np.cos(np.pi * (np.arange(32) + 0.5) / 32)
    water = (depth + 0.8 * mode - np.arange(15, -1, -1)[:, None]).clip(0, 1)
    masses = {"water": 998.2 * water, "air": 1.204 * (1 - water)}
    solid = np.full(water.shape, "")
    world = nca.World.from_arrays(solid, masses, lab.engine, materials=INERT, physics="inertial")
    world.reserve(CHANNELS)
    period = 2 * math.pi / math.sqrt(G * math.pi / length * math.tanh(math.pi * depth / length))
    heights = []
    for _ in range(round(15 * 1.4 * period)):
        heights.append(volume(world).sum(axis=0) @ mode)
        world.step()
    crest = len(heights) // 2 + np.argmax(heights[len(heights) // 2 :])
    assert crest / 15 == pytest.approx(period, rel=0.06)
    assert heights[crest] >= 0.6 * heights[0]


def test_a_hole_under_eight_metres_of_water_makes_torricellis_jet(lab):
    grid = grid_of(64, 24)
    grid[2:, 40], grid[3:, :40] = "#", "~"
    hole = 11  # its middle lies 8.5 m down at first
    grid[hole, 40] = "."
    world = lab.world(grid)
    seconds(world, 2)
    before = volume(world)[:, :40].sum()
    seconds(world, 1.5)
    after = volume(world)[:, :40].sum()
    head = (before + after) / 2 / 40 - (24 - hole - 0.5)
    fallen = volume(world)[hole + 6, 41:]
    reach = fallen @ (np.arange(len(fallen)) + 0.5) / fallen.sum()
    discharge = (before - after) / 1.5 / math.sqrt(2 * G * head)
    assert head == pytest.approx(8, abs=0.3)
    assert 0.55 <= discharge <= 0.85
    assert reach >= 7


def test_a_diving_bell_keeps_its_air_by_boyles_law(lab):
    grid = grid_of(30, 24)
    grid[6:] = "~"
    grid[11, 11:19], grid[11:18, [11, 18]], grid[12:18, 12:18] = "#", "#", "."
    world = lab.world(grid)
    world.set_edge("top", "air")
    seconds(world, 60)
    water = volume(world)
    air = 36 - water[12:18, 12:18].sum()
    depth = water[:, :8].sum() / 8 - (24 - 12 - air / 6)  # of the water's surface in the bell
    pressure = ATMOSPHERE + 998.2 * G * depth
    assert depth == pytest.approx(8, abs=1)
    assert air == pytest.approx(36 * ATMOSPHERE / pressure, rel=0.15)
    assert world.pressure()[12, 14] == pytest.approx(pressure, rel=0.03)


def test_a_primed_siphon_empties_its_tank_down_to_the_inlet(lab):
    grid = grid_of(40, 30)
    grid[6:15, :12], grid[15, :15], grid[3:21, 12:15] = "~", "#", "#"
    grid[3:12, 9:13] = "#"
    grid[4:12, 10], grid[4, 10:14], grid[4:21, 13] = "~", "~", "~"
    grid[5:12, 11] = "#"
    world = lab.world(grid)
    seconds(world, 90)
    level = 15 - volume(world)[:15, :9].sum() / 9  # in rows from the top; the inlet is at 12
    assert 11.5 <= level <= 13.5


def trap(lab, depth, width):
    """Air on the left, space on the right, and between them a wall that dips into a pool."""
    grid = grid_of(width + 5, 2 * depth + 14)
    top = depth + 10
    grid[:, width + 1 :], grid[top:, : width - 2], grid[top:, width + 3 :] = "_", "#", "#"
    grid[top:, width - 2 : width + 3], grid[: top + depth, width] = "~", "#"
    grid[top + depth + 2 :] = "#"
    return lab.world(grid), (0, 0), (width + 4, 0)


def test_a_shallow_water_trap_blows_through_and_then_seals(lab):
    world, air, space = trap(lab, 2, 8)
    seconds(world, 120)
    held = world.cell(*air).pressure - world.cell(*space).pressure
    assert world.cell(*space).pressure > 20_000 and abs(held) < 30_000


def test_a_deep_water_trap_holds_an_atmosphere(lab):
    world, air, space = trap(lab, 15, 60)
    seconds(world, 120)
    assert world.cell(*air).pressure - world.cell(*space).pressure > 0.97 * ATMOSPHERE


def test_a_lake_200_deep_keeps_its_level(lab):
    grid = grid_of(8, 210)
    grid[10:] = "~"
    world = lab.world(grid)
    for _ in range(20):
        seconds(world, 5)
        assert volume(world)[:12].sum() / 8 == pytest.approx(2, abs=1)


def test_a_pump_packs_little_more_into_a_full_sealed_tank(lab):
    grid = grid_of(20, 12, "~")
    grid[:2], grid[:, 10], grid[2, 10:] = ".", "#", "#"
    grid[:2, 10:] = "#"
    world = lab.world(grid)
    before = world.mass("water")[:, 11:].sum()
    world.add_pump((2, 10), (15, 8), "water", 2000)
    seconds(world, 60)
    assert 1 < world.mass("water")[:, 11:].sum() / before < 1.05


def test_a_room_vents_to_space_in_seconds(lab):
    grid = grid_of(16, 6)
    grid[:, 10], grid[:, 11:], grid[3, 10] = "#", "_", "_"
    world = lab.world(grid)
    world.set_edge("right", "space")
    before = world.mass("air")[:, :10].sum()
    seconds(world, 5)
    assert world.mass("air")[:, :10].sum() <= 0.1 * before


def mean_row(world, material):
    mass = world.mass(material).sum(axis=1)
    return mass @ (np.arange(len(mass)) + 0.5) / mass.sum()


@pytest.mark.parametrize("material", ["oil", "snow", "wood_rubble", "sand"])
def test_light_things_float_and_sand_sinks(lab, material):
    grid = grid_of(16, 16)
    grid[5:] = "~"
    world, block = lab.world(grid, [] if material != "oil" else CHANNELS), np.zeros((16, 16), bool)
    block[9:12, 5:9] = True
    world.dig(block)
    world.add(block, material, world.materials[material].density)
    world.reserve(CHANNELS[1:] if material != "oil" else [])
    seconds(world, 60)
    assert mean_row(world, material) > 14.5 if material == "sand" else mean_row(world, material) < 6


def test_poured_sand_heaps_at_its_angle_of_repose(lab):
    world = lab.world(grid_of(48, 20))
    source = world.add_source(24, 6, "sand", 1600)
    seconds(world, 100)
    source.remove()
    seconds(world, 30)
    height = volume(world, "sand").sum(axis=0)
    slope = math.degrees(math.atan(np.median(np.diff(height[14:24]))))
    assert slope == pytest.approx(34, abs=4)


def test_a_flood_carries_a_heap_of_sand_along(lab):
    grid = grid_of(48, 10)
    grid[9, 11:17], grid[8, 13:15] = ":", ":"
    world = lab.world(grid)

    def middle():
        sand = world.mass("sand").sum(axis=0)
        return sand @ np.arange(48) / sand.sum()

    seconds(world, 10)
    start, moved = middle(), 0
    world.add_source(0, 8, "water", 998.2)
    world.set_edge("right", "air")
    while world.tick < 15 * 130 and moved < 1:
        seconds(world, 1)
        moved = middle() - start
    assert moved >= 1


def test_water_that_is_hotter_below_overturns(lab):
    kelvin = np.where(np.arange(16) < 8, 293.0, 353.0)[:, None].repeat(16, axis=1)
    world = lab.world(grid_of(16, 16, "~"), temperature=kelvin)
    seconds(world, 60)
    assert world.temperature()[-1].mean() - world.temperature()[0].mean() < 6


@pytest.mark.parametrize("fluid, watts", [(".", 5e3), ("~", 1e7)])
def test_a_heater_on_the_floor_warms_the_ceiling_most(lab, fluid, watts):
    world = lab.world(grid_of(20, 10, fluid))
    world.add_heater(4, 9, watts)
    seconds(world, 60)
    assert world.temperature()[0].mean() > world.temperature()[-1].mean()


def gases(lab, fractions):
    masses = {name: INERT[name].density * x for name, x in fractions.items()}
    solid = np.full((24, 6), "")
    world = nca.World.from_arrays(solid, masses, lab.engine, materials=INERT, physics="inertial")
    world.reserve(CHANNELS[:3])
    return world


@pytest.mark.ci
def test_oxygen_and_nitrogen_stay_mixed(lab):
    world = gases(lab, {"oxygen": 0.21, "nitrogen": 0.79})
    seconds(world, 600)
    oxygen, nitrogen = volume(world, "oxygen"), volume(world, "nitrogen")
    assert abs(oxygen / (oxygen + nitrogen) - 0.21).max() < 0.01


@pytest.mark.parametrize("gas, row, ends", [("carbon_dioxide", 2, 22), ("hydrogen", 18, 2)])
def test_carbon_dioxide_pools_and_hydrogen_rises(lab, gas, row, ends):
    poured = np.zeros((24, 6))
    poured[row : row + 4, 1:4] = 1
    world = gases(lab, {gas: poured, "air": 1 - poured})
    seconds(world, 120)
    assert mean_row(world, gas) == pytest.approx(ends, abs=2)


@pytest.mark.ci
def test_a_blast_throws_sand_and_water_outward(lab):
    grid = grid_of(64, 40)
    grid[32:, :32], grid[32:, 32:] = ":", "~"
    world = lab.world(grid)
    world.add(31, 35, "air", 500)
    start = world.totals()
    seconds(world, 1)
    thrown = [volume(world, name)[:28].sum() for name in ("sand", "water")]
    assert min(thrown) > 3
    seconds(world, 120)
    assert all(world.totals()[name] == start[name] for name in ("sand", "water"))
    assert (abs(world.velocity()) * (volume(world) > 0.5)).max() < 1


@pytest.mark.ci
def test_a_dam_break_is_level_and_asleep_by_tick_6000(lab):
    world = dam(lab)
    world.step(6000)
    assert np.ptp(volume(world).sum(axis=0)) < 0.02
    assert_at_rest(world)


STILL = {
    "a pond": ["........", "#~~~~~~#", "#~~~~~~#"],
    "a pond in a vacuum": ["________", "~~~~____", "~~~~~~~~", "~~~~~~~~"],
    "a U-tube": ["..#..", "~~#..", "~~#..", "~~#~~", "~~~~~"],
    "oil on water": ["........", "oooo~~~~", "~~~~oooo", "~~~~~~~~"],
    "a beach": ["............", "::..........", "::::~~~~~~~~", "::::::~~~~~~"],
    "a heap": ["...::...", "...::...", "...::...", "...::..."],
    "two gases": ["cccc....", "cccc....", "........", "........"],
    "a bell": ["........", "~~~~~~~~", "~~####~~", "~~#..#~~", "~~#..#~~", "~~~~~~~~"],
    "a full tank": ["~~~~", "~~~~", "~~~~"],
    "water on tiles": ["........", "~~~#~~~.", "'''#+++.", "........"],
}


@pytest.mark.parametrize("name", STILL)
def test_a_still_scene_comes_exactly_to_rest(lab, name):
    world = lab.world(STILL[name])
    world.step(6000)
    assert_at_rest(world)


@pytest.mark.parametrize("sides", [["all"], ["left", "right"], ["top"]])
def test_still_air_between_open_edges_stays_at_rest(lab, sides):
    world = lab.world(grid_of(24, 60))
    for side in sides:
        world.set_edge(side, "air")
    for _ in range(10):
        seconds(world, 3)
        assert abs(world.velocity()).max() < 0.005
    assert_at_rest(world)
    assert world.pressure()[-2, 5] - world.pressure()[1, 5] == pytest.approx(
        57 * 1.204 * G, rel=0.02
    )


@pytest.mark.parametrize(
    "wind", [10, *(pytest.param(x, marks=pytest.mark.ci) for x in (3, 20, -10))]
)
def test_wind_blows_through_at_its_speed(lab, wind):
    world = lab.world(grid_of(40, 12))
    world.set_edge("left", "air", wind=wind)
    world.set_edge("right", "air")
    seconds(world, 30)
    assert world.velocity()[0, :, 5:35] == pytest.approx(wind, rel=0.06)
    assert world.pressure()[:, 1:] == pytest.approx(ATMOSPHERE, rel=0.05)
