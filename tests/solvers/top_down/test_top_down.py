"""The top-down physics: against textbook results, and keeping the product's promises."""

import numpy as np
import pytest
import torch
from PIL import Image
from scipy import ndimage

import nca
from nca.engines import Setup
from nca.engines.torch_engine import TorchEngine
from solvers.checksum import checksum
from solvers.engine import NumpyEngine
from solvers.state import stack
from solvers.stored import checked_state
from solvers.tick import tick
from tests.support.inertial import (
    CHANNELS,
    INERT,
    RULE_AND_NCA,
    CheckedOps,
    assert_asleep,
    noisy_world,
    ruined_world,
)
from tests.support.layouts import random_map, world_of

G, WATER = 9.80665, 998.2
ABOVE = {"physics": "top_down"}


@pytest.fixture(params=RULE_AND_NCA)
def engine(request):
    return request.param


def holding(engine, masses, solid=None, **options):
    """Open cells of 1 m² with so many kilograms."""
    shape = np.broadcast_shapes(*map(np.shape, masses.values()))
    solid = np.full(shape, "") if solid is None else solid
    options = {"materials": INERT, "threads": 1, **ABOVE, **options}
    world = nca.World.from_arrays(solid, masses, engine, **options)
    world.reserve(CHANNELS)
    return world


def flooded(engine, depth, **options):
    return holding(engine, {"water": WATER * depth, "air": 1.204 * (3 - depth)}, **options)


def drawn(engine, rows, **options):
    world = world_of(
        np.array([list(row) for row in rows]), engine, materials=INERT, **ABOVE, **options
    )
    world.reserve(CHANNELS)
    return world


@pytest.mark.parametrize("depth", [0.5, 1, 3])
def test_a_dam_break_on_a_dry_smooth_bed_follows_ritter(engine, depth):
    x, wave = np.arange(120) - 49.5, np.sqrt(G * depth)
    world = flooded(engine, depth * (x < 0)[None], roughness=0)
    for seconds in (2, 4, 6):
        world.step(30)
        exact = (2 * wave - (x / seconds).clip(-wave, 2 * wave)) ** 2 / (9 * G)
        fan = (x > -wave * seconds) & (x < 2 * wave * seconds)
        assert abs(world.depth()[0] - exact)[fan].mean() < 0.04 * depth


def test_a_lake_over_rough_ground_with_islands_stays_exactly_still(engine):
    ground = np.random.default_rng(0).uniform(-1.5, 1.2, (20, 24))
    world = holding(engine, {"water": WATER * (0.8 - ground).clip(0)}, ground=ground)
    before = world.checksum()
    world.step(100)
    assert world.checksum() == before and (world.depth() == 0).sum() > 30


@pytest.mark.parametrize(
    "slope, manning, flow", [(0.005, 0.03, 1), (0.02, 0.05, 0.2), (0.002, 0.015, 2)]
)
def test_a_river_runs_at_mannings_depth(engine, slope, manning, flow):
    world = flooded(
        engine, np.zeros((1, 250)), ground=-slope * np.arange(250)[None], roughness=manning
    )
    world.add_source(0, 0, "water", WATER * flow)
    world.set_edge("right", "air")
    world.step(5000)
    assert world.depth()[0, 60:120] == pytest.approx((flow * manning / slope**0.5) ** 0.6, rel=0.15)


def test_a_river_fills_behind_a_dam_and_then_spills_over_it(engine):
    world = flooded(engine, np.zeros((1, 60)), ground=-0.02 * np.arange(60)[None])
    world.raise_ground(40, 0, 1.5)
    world.add_source(0, 0, "water", 0.5 * WATER)
    world.step(15 * 50)
    assert not world.depth()[0, 41:].any() and world.depth()[0, 39] > 0.7
    world.set_edge("right", "air")
    world.step(15 * 150)
    assert (world.depth() + world.ground())[0, 30] > world.ground()[0, 40]
    assert (world.velocity()[0] * world.depth())[0, 50] == pytest.approx(0.5, rel=0.1)


def test_a_spill_spreads_in_a_circle_and_comes_to_rest(engine):
    depth = np.zeros((31, 31))
    depth[13:18, 13:18] = 2
    world = flooded(engine, depth)
    world.step(30)
    wet = np.argwhere(world.depth() > 0.01) - 15
    assert np.hypot(*wet.T).max() == pytest.approx(wet.max(), rel=0.15)
    world.step(6000)
    assert np.ptp(world.depth()) < 0.005
    assert_asleep(world)


def test_lava_creeps_where_water_runs(engine):
    pool, reach = (np.arange(60) < 5)[None], {}
    for viscosity in (0.001, 100):
        table = INERT.changed({"water": {"viscosity": viscosity}})
        world = flooded(engine, 1.0 * pool, materials=table)
        world.step(150)
        reach[viscosity] = (world.depth() > 0.02).sum() - 5
    assert 2 < reach[100] < reach[0.001] / 3


def test_a_breach_empties_a_room_in_seconds_with_a_draught(engine):
    world = drawn(engine, ["." * 10 + "#_"[y == 3] + "_" * 5 for y in range(7)])
    world.set_edge("right", "space")
    before = world.mass("air").sum()
    world.step(15)
    assert world.cell(9, 3).velocity[0] > 3 and world.cell(9, 1).velocity[1] > 1
    world.step(15 * 14)
    assert world.mass("air")[:, :10].sum() < 0.1 * before


def test_heavy_gas_mixes_and_never_settles(engine):
    world = drawn(engine, ["c" * 4] * 4 + ["." * 4] * 4)
    world.step(9000)
    assert np.ptp(world.mass("carbon_dioxide")) < 0.01 * world.mass("carbon_dioxide").mean()


def test_liquid_that_rises_in_a_sealed_room_squeezes_its_air(engine):
    world = drawn(engine, ["......"] * 4)
    world.add_source(0, 0, "water", WATER * 24 * 1.5 / 60)
    world.step(15 * 60)
    assert world.pressure() == pytest.approx(2 * 101_325, rel=0.03)


@pytest.mark.parametrize("tilt", [0, 0.2])
def test_powder_slumps_to_its_angle_over_the_ground(engine, tilt):
    sand, ground = np.zeros((25, 25)), tilt * np.arange(25)[None].repeat(25, 0)
    sand[10:15, 10:15] = 9 * INERT["sand"].density
    world = holding(engine, {"sand": sand}, ground=ground)
    world.step(3000)
    heap = world.mass("sand") / INERT["sand"].density
    flank = ndimage.binary_erosion(heap > 0.05) & (heap < 0.7 * heap.max())
    angles = np.degrees(np.arctan(np.hypot(*np.gradient(heap + ground))))[flank]
    assert angles == pytest.approx(INERT["sand"].angle_of_repose, abs=4)


def test_heat_is_carried_by_a_flood(engine):
    depth = 1.0 * (np.arange(30) < 10)[None]
    world = flooded(engine, depth, temperature=293 + 60 * depth, heat_speed=0)
    world.step(90)
    assert world.temperature()[0, 25] > 340


@pytest.mark.parametrize("size, headroom", [(1, 3), (0.5, 8)])
@pytest.mark.parametrize("skips", [False, True])
def test_heat_conducts_by_the_metre(size, headroom, skips):
    cells = round(16 / size)
    wave = np.cos(np.pi * (np.arange(cells) + 0.5) / cells)[None]
    options = {"cell_size": size, "headroom": headroom, "heat_speed": 1e5, **ABOVE}
    world = nca.World.from_text("#" * cells, "reference", temperature=400 + 50 * wave, **options)
    world.skip(30, tolerance=0.001) if skips else world.step(30)
    rate = -np.log(((world.temperature() - 400) * wave).sum() / (50 * wave**2).sum()) / 2
    assert rate == pytest.approx(1e5 * 2.8 / 2.6e6 * (np.pi / 16) ** 2, rel=0.03)


def assert_no_direction_is_special(engine, symbols, ticks, **options):
    random = np.random.default_rng(0)
    grid = random_map(random, 13, 18, symbols)
    ground, kelvin = random.uniform(0, 0.7, grid.shape), random.uniform(240, 400, grid.shape)
    results = []
    for turned in (np.copy, np.transpose, np.fliplr, np.flipud):
        given = {"ground": turned(ground), "temperature": turned(kelvin), **ABOVE}
        world = world_of(turned(grid), engine, **given, **options)
        world.step(ticks)
        state = world.state()
        results.append([turned(x) for x in (*state.amounts[0], state.solid[0], state.energy[0])])
    assert all(np.array_equal(x, results[0]) for x in results[1:])
    return world


def test_turning_or_mirroring_a_map_does_just_that_to_the_result(engine):
    assert_no_direction_is_special(engine, "#...~~:oc_'+", 100, materials=INERT)


def test_freezing_and_boiling_have_no_special_direction_either():
    world = assert_no_direction_is_special("reference", "#.~~~", 12)
    assert world.mass("ice").any() and world.mass("steam").any()


@pytest.mark.parametrize("engine", RULE_AND_NCA[1:])
@pytest.mark.parametrize("make", [noisy_world, ruined_world])
def test_numpy_the_fused_kernel_and_torch_give_the_same_bits(engine, make):
    world = make(0, engine, **ABOVE)
    setup, state = world.setup, world.state()
    numpy = setup.model.on_numpy(*setup.cell) if engine == "nca" else setup.rule()
    tensors = setup.network().physics(*setup.cell) if engine == "nca" else setup.rule()
    engines = NumpyEngine(state, numpy), TorchEngine(state, tensors, torch.device("cpu"))
    found = set()
    for one in (*engines, setup.start(state)):
        one.step(6)
        found.add(checksum(stack([one.state()])))
    assert len(found) == 1 and checksum(state) not in found


@pytest.mark.parametrize("engine", RULE_AND_NCA[1:])
@pytest.mark.parametrize("cell_size, headroom", [(0.125, 32), (0.125, 1), (1, 3), (4, 1), (4, 32)])
def test_no_value_ever_leaves_its_range(engine, cell_size, headroom):
    random, most = np.random.default_rng(0), 256 * headroom
    ground = random.choice([0, 0, 0, 0.1, -most, most], (21, 37))
    options = {"cell_size": cell_size, "headroom": headroom, "ground": ground, **ABOVE}
    world = ruined_world(0, engine, roughness=random.choice([0, 0.25], (21, 37)), **options)
    setup, state = world.setup, world.state()
    physics = setup.model.on_numpy(*setup.cell) if engine == "nca" else setup.rule()
    terrain = type(state.terrain())(*(x.astype(np.int64) for x in state.terrain()))
    fields, plain = state.fields().mapped(lambda x: x.astype(np.int64)), NumpyEngine(state, physics)
    for _ in range(8 // physics.substeps):
        fields = tick(CheckedOps(), physics, terrain, fields, state.properties()).fields
        plain.step(1)
    assert np.array_equal(fields.planes(), plain.state().fields().planes())


@pytest.mark.parametrize("engine", RULE_AND_NCA[1:])
@pytest.mark.parametrize("seed", [0, *(pytest.param(x, marks=pytest.mark.slow) for x in (1, 2))])
def test_edits_at_the_limits_lose_nothing_and_calm_down(engine, seed):
    world = ruined_world(seed, engine, **ABOVE)
    start, totals = world.state(), world.totals()
    for _ in range(20):
        world.step(10)
        checked_state(world.state())  # so no depth is negative
    rooms, _ = ndimage.label(start.terrain().admits[0] > 0)
    for gained in (world.state().amounts - start.amounts)[0]:
        assert not np.bincount(rooms.ravel(), gained.ravel()).any()
    assert world.totals() == totals
    world.step(4000)
    kilograms = sum(world.mass(name) for name in CHANNELS)
    assert np.sqrt((np.square(world.velocity()).sum(0) * kilograms).sum() / kilograms.sum()) < 0.1


@pytest.mark.parametrize("engine", RULE_AND_NCA[1:])
def test_a_save_a_log_and_a_batch_go_on_bit_for_bit(engine, tmp_path):
    world = noisy_world(1, engine, roughness=0.1, ground=2, **ABOVE)
    start, log = world.copy(), world.record()
    world.raise_ground([5, 6], 5, [-0.5, 0.25])
    world.push(5, 5, 300, 0)
    world.step(10)
    world.save(tmp_path / "a.save")
    loaded = nca.World.load(tmp_path / "a.save")
    assert loaded.physics == "top_down" and loaded.ground()[5, 4:7] == pytest.approx(
        [2, 1.5, 2.25], abs=1e-5
    )
    batch = nca.Batch([start, loaded])
    start.replay(log)
    for one in (world, loaded, start, batch):
        one.step(10)
    assert world.checksum() == loaded.checksum() == start.checksum() == batch[1].checksum()
    with pytest.raises(nca.Error, match="keeps its cell size"):
        nca.World.load(tmp_path / "a.save", headroom=4)
    with pytest.raises(nca.Error, match="its own ground"):
        nca.World.load(tmp_path / "a.save", ground=0)


def test_a_text_maps_liquids_and_powders_lie_a_metre_deep_under_air():
    world = nca.World.from_text("~:.#", "reference", cell_size=0.5, headroom=4, **ABOVE)
    assert world.depth()[0] == pytest.approx([1, 0, 0, 0])
    assert world.mass("sand")[0, 1] == pytest.approx(world.materials["sand"].density / 4)
    assert world.pressure()[0, :3] == pytest.approx(101_325, rel=1e-4)
    assert world.room(0, 0).volume == 3 and world.room(0, 0).gas_volume == pytest.approx(2.5)


def test_a_push_gives_its_momentum():
    world = nca.World.from_text("~~~~~", "reference", **ABOVE)
    world.push(2, 0, 500, 0)
    kilograms = world.mass("water") + world.mass("air")
    assert (world.velocity()[0] * kilograms).sum() == pytest.approx(500, rel=1e-3)


@pytest.mark.parametrize("name", ["ground.npy", "grey.png", "deep.png", "rgb.bmp"])
def test_the_ground_is_read_from_an_array_or_a_grey_image(name, tmp_path):
    greys, path = np.array([[0, 51, 255]], np.uint8), tmp_path / name
    if name == "ground.npy":
        np.save(path, greys / 25.5 - 2)
    else:
        pixels = {"deep.png": greys * np.uint16(257), "rgb.bmp": np.dstack([greys] * 3)}
        Image.fromarray(pixels.get(name, greys)).save(path)
    span = None if name == "ground.npy" else (-2, 8)
    world = nca.World.from_text("...", "reference", ground=path, ground_range=span, **ABOVE)
    assert world.ground()[0] == pytest.approx([-2, 0, 8], abs=1e-5)


def test_pictures_show_depth_and_slopes_and_raised_ground_is_drawn_again():
    world = holding("reference", {"water": WATER * np.array([[0, 0, 0, 0, 0.3, 2.5]])})
    before = world.picture(1).astype(int)
    assert before[0, 5].sum() < before[0, 4].sum() and before[0, 4, 2] > before[0, 0, 2]
    world.changed_tiles()
    world.raise_ground(1, 0, 1)
    gained = (world.picture(1) - before).sum(axis=-1)[0]
    assert gained[0] > 20 and gained[2] < -20 and len(world.changed_tiles()) == 1


def above(**options):
    return nca.World.from_text("~.", "reference", **ABOVE, **options)


@pytest.mark.parametrize(
    "call, cause",
    [
        (lambda: Setup.checked(engine="far", **ABOVE), "nca, compiled"),
        (lambda: Setup.checked(engine="hybrid", **ABOVE), "nca, compiled"),
        (lambda: above(collapse=True), "side view"),
        (lambda: above().stress(), "side view"),
        (lambda: Setup.checked(model=nca.Model.shipped("inertial"), **ABOVE), "learned"),
        (lambda: above(headroom=0.5), "1 to 32"),
        (lambda: above(ground=[[0, 1000]]), "768"),
        (lambda: above(ground=np.zeros((2, 1))), "shape"),
        (lambda: above(ground=0, ground_range=(0, 1)), "grey image"),
        (lambda: above(ground=__file__), "neither"),
        (lambda: above(roughness=-1), "roughness"),
        (lambda: above().raise_ground(0, 0, 800), "768"),
        (lambda: nca.World.from_text("~", headroom=3), "top_down"),
        (lambda: nca.World.from_text("~", ground=0), "top_down"),
        (lambda: nca.World.from_text("~").depth(), "top_down"),
        (lambda: nca.World.from_text("~").raise_ground(0, 0, 1), "top_down"),
    ],
)
def test_what_does_not_exist_is_refused_with_what_does(call, cause):
    with pytest.raises(nca.Error, match=cause):
        call()
