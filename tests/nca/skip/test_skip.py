"""`World.skip`: its physics, its books and its log."""

import json

import numpy as np
import pytest
from scipy import linalg

import nca
from nca.skip import methods
from solvers import readings
from solvers.cells import describe
from solvers.materials import shipped_materials
from solvers.ops import NumpyOps
from solvers.skip import implicit
from solvers.skip.conduction import conduction_of, faces_of
from solvers.skip.residual import settle
from solvers.stored import checked_state
from tests.support.layouts import (
    FIXTURES,
    assert_balanced,
    canvas,
    extreme_state,
    random_map,
    random_state,
    running,
    world_of,
)

GRANITE = 2600 * 1000  # J/K a cell
DIFFUSIVITY = 2.8 / GRANITE * 10_000 / 15  # cells² a tick
SOLVERS = ["explicit", "implicit"]
every_method = pytest.mark.parametrize("method", [*SOLVERS, "operator"])


def rms(difference):
    return np.sqrt(np.mean(np.square(difference)))


def solids(seed=0, shape=(9, 13), engine="reference"):
    random = np.random.default_rng(seed)
    grid = random_map(random, *shape, "######==%_")
    return world_of(grid, engine, temperature=random.uniform(280, 400, shape))


@pytest.mark.parametrize(
    ("method", "error"), [("auto", 0.01), ("implicit", 0.01), ("operator", 0.15)]
)
def test_a_wave_of_temperature_decays_as_fourier_says(method, error):
    wave = np.cos(np.pi * 3 * (np.arange(48) + 0.5) / 48) * np.ones((20, 1))
    world = world_of(canvas(20, 48, "#"), "reference", temperature=300 + 40 * wave)
    world.skip(10_000, method)
    change = 40 * wave * (np.exp(-DIFFUSIVITY * (np.pi * 3 / 48) ** 2 * 10_000) - 1)
    assert world.tick == 10_000
    assert rms(world.temperature() - 300 - 40 * wave - change) < error * rms(change)


@pytest.mark.parametrize("method", SOLVERS)
def test_a_skip_ends_where_stepping_does_heaters_included(method):
    stepped, skipped = solids(), solids()
    for world in (stepped, skipped):
        y, x = np.argwhere(world.material() == "granite")[[3, 30]].T
        world.add_heater(x[0], y[0], 3e6 + 0.1)
        world.add_heater(x[1], y[1], -1e6)
    start = stepped.temperature()
    stepped.step(300)
    skipped.skip(300, method)
    assert rms(skipped.temperature() - stepped.temperature()) < 0.01 * rms(
        skipped.temperature() - start
    )
    assert skipped.ledger("heater") == stepped.ledger("heater")
    assert [x.total for x in skipped.sources()] == [x.total for x in stepped.sources()]
    assert skipped.snapshot().books.flows == stepped.snapshot().books.flows


@pytest.mark.parametrize("ticks", [1, 40, 10_000, 3_000_000])
def test_both_solvers_match_the_matrix_exponential_to_their_tolerance(ticks):
    problem = conduction_of(solids(1).state())
    faces, count = faces_of(problem), problem.capacity.size
    down, side = (x[faces.width : -faces.width] for x in faces[:2])
    joined = np.diag(down[: -faces.width], faces.width) + np.diag(side[:-1], 1)
    laplacian = np.diag((joined + joined.T).sum(1)) - joined - joined.T
    rates = laplacian / np.maximum(problem.capacity.reshape(count, 1), 1)
    right = linalg.expm(-ticks * rates) @ problem.temperature.ravel()
    for method in SOLVERS:
        for tolerance in (0.1, 0.01, 0.001):
            found = methods.by_solver(
                method, problem, faces, ticks, tolerance, lambda: None
            ).temperature
            frozen = rms(problem.temperature.ravel() - right)
            assert rms(found.ravel() - right) < 1.5 * tolerance * frozen, (method, tolerance)


def test_each_implicit_scheme_is_as_good_as_it_claims():
    x = np.geomspace(0.05, 1e6, 400)
    for error, length, weights in implicit.SCHEMES:
        left = sum(w / (1 + length * x) ** (n + 1) for n, w in enumerate(weights))
        assert (abs(left - np.exp(-x)) <= error * (1 - np.exp(-x))).all()
        assert sum(weights) == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("make", [random_state, extreme_state])
def test_a_skip_sees_the_cells_that_a_tick_sees(make):
    state = make(np.random.default_rng(0), 12, 15)
    cells = describe(NumpyOps(), state.terrain(), state.fields(), state.properties())
    problem = conduction_of(state)
    assert np.array_equal(problem.capacity, cells.capacity[0] / 2**24)
    watts = cells.conductivity[0] / 2**16 * state.heat_speed / 15
    assert problem.conductivity == pytest.approx(watts, rel=1e-4, abs=state.heat_speed * 5e-5)
    assert problem.temperature == pytest.approx(readings.temperature(state, 0)[0])


@every_method
def test_what_vacuum_or_a_perfect_insulator_seals_off_exchanges_nothing(method):
    solid = np.full((10, 21), "granite", object)
    solid[:, 6], solid[:, 13] = "", "perfect_insulator"
    kelvin = np.full(solid.shape, 900.0)
    kelvin[:, :6], kelvin[:5, 14:] = 200, 400
    world = nca.World.from_arrays(solid, engine="reference", temperature=kelvin)
    before = world.state().energy[0].copy()
    world.skip(100_000, method)
    after = world.state().energy[0]
    assert np.array_equal(after[:, :14], before[:, :14])
    assert after[:, 14:].sum() == before[:, 14:].sum()
    assert np.ptp(world.temperature()[:, 14:]) < 100


@pytest.mark.parametrize("seed", range(8))
def test_no_proposal_makes_or_loses_energy_or_passes_a_limit(seed):
    random = np.random.default_rng(seed)
    state = (random_state, extreme_state)[seed % 2](random, *random.integers(1, 14, 2))
    problem = conduction_of(state)
    shape, filled = problem.capacity.shape, problem.capacity > 0
    proposed = random.choice([np.nan, np.inf, -np.inf, -5, 0, 300, 1e4, 1e300], shape)
    offered = {0: 10**30, filled.size // 2: -(10**13)} if seed > 3 else {}
    energy, given = settle(state.energy[0], problem, faces_of(problem), proposed, offered)
    assert sum(energy.ravel().tolist()) - sum(state.energy.ravel().tolist()) == sum(given.values())
    assert not energy[~filled].any()
    after = checked_state(state.with_fields(state.fields()._replace(energy=energy[None])))
    if not offered:
        kelvin, before = readings.temperature(after)[0][filled], problem.temperature[filled]
        assert before.min() - 0.3 <= kelvin.min() and kelvin.max() <= before.max() + 0.3


def test_every_engine_skips_and_goes_on_with_its_matter_where_it_was(any_engine, tmp_path):
    grid = canvas(16, 24)
    grid[10:], grid[8:10, :12], grid[12, 4:20] = "#", "~", "="
    world = running(grid, any_engine, temperature=np.linspace(280, 360, 24) * np.ones((16, 1)))
    start, water, spread = world.totals(), world.mass("water"), world.temperature()[10:].std()
    world.skip(50_000)
    assert np.array_equal(world.mass("water"), water) and world.totals() == start
    assert world.temperature()[10:].std() < 0.6 * spread
    world.save(tmp_path / "slept.save")
    loaded = nca.World.load(tmp_path / "slept.save")
    for each in (world, loaded):
        each.step(12)
    assert (loaded.tick, loaded.checksum()) == (50_013, world.checksum())
    assert_balanced(world, start)


@every_method
def test_a_heater_warms_a_sealed_block_by_its_watts(method):
    world = world_of(canvas(6, 6, "#"), "reference")
    heater, start = world.add_heater(2, 2, 1e5), world.totals()
    world.skip(90_000, method)
    assert heater.total == pytest.approx(1e5 * 6000, rel=1e-9)
    assert world.temperature().mean() == pytest.approx(293.15 + 6e8 / (36 * GRANITE))
    assert_balanced(world, start)


@pytest.mark.parametrize("method", ["explicit", "implicit"])
@pytest.mark.parametrize(
    "watts", [(1e6, -3e7), (3e7, -3e7), (-2e5, -3e7), (1e9, 1e6), (1e9, -1e9), (1e12, 1e9)]
)
def test_a_heater_at_a_limit_gives_only_what_its_neighbours_draw(method, watts):
    stepped = nca.World.from_text("====", "compiled", materials=shipped_materials().inert())
    for x, power in zip((0, 3), watts, strict=True):
        stepped.add_heater(x, 0, 100 * power)
    skipped, start = stepped.copy(), stepped.totals()
    stepped.step(400)
    skipped.skip(400_000, method, tolerance=0.001)
    # A tick's heater tops its cell up before the tick's conduction.
    assert skipped.temperature()[0, 1:3] == pytest.approx(stepped.temperature()[0, 1:3], 0.15, 10)
    assert_balanced(skipped, start)


def test_the_operator_refuses_a_heater_that_would_reach_a_limit():
    world = nca.World.from_text("####", "reference")
    world.add_heater(3, 0, -3e7)
    before = world.checksum()
    with pytest.raises(nca.Error, match=r"heater at \(3, 0\)"):
        world.skip(20_000, "operator")
    assert world.checksum() == before


@pytest.mark.parametrize("method", ["explicit", "implicit"])
def test_heaters_stop_at_the_limits_of_temperature_and_give_vacuum_nothing(method):
    world = nca.World.from_text("==_==_##", "reference", materials=shipped_materials().inert())
    heaters = [world.add_heater(x, 0, watts) for x, watts in [(0, 1e30), (2, 1e6), (3, -1e9)]]
    start = world.totals()
    world.skip(20_000, method)
    kelvin = world.temperature()[0]
    assert (kelvin[:2] > 5990).all() and (kelvin[3:5] < 2).all()
    assert heaters[1].total == 0 and kelvin[6:] == pytest.approx(293.15)
    assert sum(x.total for x in heaters) == pytest.approx(world.ledger()["energy"] / 2**14)
    assert_balanced(world, start)


def test_matter_waits_and_ice_melts_once_stepping_resumes():
    world = nca.World.from_text(
        "..\n*=\n==", "reference", temperature=[[270] * 2, [263, 600], [600] * 2]
    )
    spring, start = world.add_source(0, 0, "oil", 1.0), world.totals()
    world.watch(0, 1, "temperature", above=273.15)
    world.skip(50_000)
    assert world.totals() == start and spring.total == 0
    assert [(x.tick, x.x, x.y) for x in world.events()] == [(50_000, 0, 1)]
    world.step(20)
    assert world.totals().get("ice", 0) < start["ice"] and spring.total > 0
    assert_balanced(world, start)


def test_the_longest_skip_evens_a_region_out():
    world = world_of(
        canvas(20, 30, "#"), "reference", temperature=np.linspace(250, 350, 600).reshape(20, 30)
    )
    world.skip(10**10)
    assert world.temperature() == pytest.approx(300, abs=0.01)


def played():
    world = solids(2)
    log = world.record()
    world.add_heater(1, 1, 2e5)
    for method in methods.METHODS:
        world.skip(3000, method)
        world.step()
    return world, log


def test_a_log_replays_every_method_without_running_the_operator(tmp_path, monkeypatch):
    world, log = played()
    log.save(tmp_path / "night.log")
    monkeypatch.delattr(methods, "by_operator")
    other = solids(2)
    other.replay(nca.Log.load(tmp_path / "night.log"))
    assert (other.tick, other.checksum()) == (12_004, world.checksum())
    json.dumps(log.entries)


def test_a_log_from_another_machine_gives_the_same_bits():
    world = solids(2)
    world.replay(nca.Log.load(FIXTURES / "skip_v1.log"))
    assert world.checksum() == "ba1485a2a61d6472"


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((-1,), {}, "ticks must be a whole number"),
        ((2.5,), {}, "ticks must be a whole number"),
        ((10**11,), {}, "ticks must be a whole number"),
        ((10, "implict"), {}, "did you mean 'implicit'"),
        ((10,), {"tolerance": 0}, "tolerance must be a number"),
        ((10,), {"model": "mine.npz"}, 'needs method="operator"'),
        ((10, "operator"), {"model": "absent.npz"}, "absent.npz"),
        ((10, "operator"), {"model": FIXTURES / "model_v1.npz"}, "not a 'nca-world skip model'"),
        ((10, "operator"), {"model": 3}, "a path or a SkipModel"),
        ((10, "operator"), {"recorded": "not base 64"}, "is damaged"),
        ((10, "operator"), {"recorded": "eJwDAAAAAAE="}, "not of this map"),
    ],
)
def test_a_bad_skip_is_refused_and_changes_nothing(arguments, options, message):
    world = solids()
    before = world.checksum()
    with pytest.raises(nca.Error, match=message):
        world.skip(*arguments, **options)
    assert (world.tick, world.checksum()) == (0, before)
