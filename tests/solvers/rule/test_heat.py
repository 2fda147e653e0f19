import numpy as np
import pytest
from scipy.special import erf

import nca
from tests.support.layouts import canvas, random_map, world_of

pytestmark = pytest.mark.scenario


def test_two_halves_of_granite_follow_the_erf_solution(engine):
    x = np.arange(40) - 19.5
    world = world_of(canvas(1, 40, "#"), engine, temperature=np.where(x < 0, 400.0, 300.0)[None])
    world.step(6000)
    diffusivity, seconds = 2.8 / (2600 * 1000), 6000 / 15 * 10_000
    exact = 350 - 50 * erf(x / (2 * np.sqrt(diffusivity * seconds)))
    assert world.temperature()[0] == pytest.approx(exact, abs=5 if engine == "nca" else 2)


@pytest.mark.parametrize("between", "#=%*:~oL.ch")
def test_heat_conducts_through_all_matter(engine, between):
    cold = {"*": 200, "L": 1474}.get(between, 300.0)  # so that nothing changes phase
    kelvin = cold + np.array([[70, 0, 0]])
    world = world_of([f"={between}="], engine, temperature=kelvin)
    world.step(300)
    assert world.temperature()[0, 2] > cold + 0.0007


@pytest.mark.parametrize("between", "_|")
def test_vacuum_and_the_perfect_insulator_pass_no_heat(engine, between):
    world = world_of([f"={between}="], engine, temperature=np.array([[900.0, 300, 300]]))
    world.step(300)
    assert world.temperature()[0, ::2] == pytest.approx([900, 300], abs=1e-9)
    assert np.isfinite(world.temperature()).all()


@pytest.mark.quick_on_wgpu
def test_heat_travels_with_moving_matter(engine):
    grid, kelvin = canvas(12, 1, "_"), np.full((12, 1), 280.0)
    grid[0], kelvin[0] = "~", 350
    world = world_of(grid, engine, temperature=kelvin, heat_speed=0)
    world.step(200)
    assert world.temperature()[-1, 0] == pytest.approx(350, abs=1e-3)


def test_no_temperature_leaves_its_starting_range_even_in_a_nearly_empty_cell(engine):
    random = np.random.default_rng(5)
    grid = random_map(random, 16, 16, "#=~o:.c" + "_" * 14)
    world = world_of(grid, engine, temperature=random.choice([340.0, 360.0], grid.shape))
    for _ in range(400):
        world.step()
        assert world.temperature() == pytest.approx(350, abs=10.5)


def test_a_tenth_of_a_kelvin_beside_a_huge_mass_evens_out(engine):
    solid = np.full((3, 3), "copper")
    solid[1, 1] = ""
    kelvin = np.where(solid == "", 300.1, 300)
    world = nca.World.from_arrays(solid, {"air": 1.2}, engine=engine, temperature=kelvin)
    world.step(200)
    assert np.ptp(world.temperature()) < 1e-3
