"""Mixtures, a second liquid that freezes to ice, and solids that come of heating."""

import numpy as np
import pytest

import nca
from solvers.materials import shipped_materials
from tests.support.conversions import FREER, LIQUID, SOLID
from tests.support.layouts import assert_balanced

TABLE = shipped_materials().changed(FREER)


def cell(name, kelvin, engine="reference", table=TABLE):
    """One full cell."""
    solid = table[name].phase == "solid"
    masses = {} if solid else {name: table[name].density}
    return nca.World.from_arrays(
        [[name * solid]], masses, engine, temperature=kelvin, materials=table
    )


def heated(world, joules):
    start = {k: n - world.ledger()[k] for k, n in world.totals().items()}
    world.add_heat(0, 0, joules)
    world.step(2)
    assert_balanced(world, start)
    assert world.ledger("phase_change")["energy"] == 0
    return {k: world.mass(k).sum() for k, n in world.totals().items() if n and k != "energy"}


def test_dirty_water_boils_into_steam_and_dirt():
    world = cell("dirty_water", 375)
    found = heated(world, 100 * 2.14e6)
    assert found == pytest.approx({"dirty_water": 910, "steam": 95, "dirt": 5}, rel=0.01)
    assert world.temperature()[0, 0] == pytest.approx(375, abs=0.1)


@pytest.mark.parametrize(("name", "kelvin"), [("milk", 273.15), ("dirty_water", 270)])
def test_a_second_liquid_freezes_to_ice_which_melts_to_water(name, kelvin):
    world, kg = cell(name, kelvin), TABLE[name].density
    found = heated(world, -kg / 2 * 333.6e3)
    assert found == pytest.approx({name: kg / 2, "ice": kg / 2}, rel=0.1 if kelvin < 273 else 0.01)
    assert world.temperature()[0, 0] == pytest.approx(kelvin, abs=0.1)
    assert heated(world, -kg * 250e3)["ice"] == pytest.approx(kg, rel=0.001)
    assert heated(world, kg * 600e3)["water"] == pytest.approx(kg, rel=0.001)


def test_a_lake_of_it_freezes_into_full_cells_of_ice():
    kelvin = np.array([[150], [273.2], [273.2], [273.2]])
    solid, milk = [["copper"], [""], [""], [""]], np.array([[0], [1030], [1030], [1030]])
    world = nca.World.from_arrays(
        solid, {"milk": milk}, "reference", "cpu", kelvin, None, TABLE, 1e6
    )
    world.add_heater(0, 0, -1e8)
    world.step(90)
    assert world.mass("ice")[1, 0] == pytest.approx(920, rel=0.15)


def test_a_liquid_may_set_into_a_solid_that_never_melts():
    rows = {"density": 2400, "specific_heat": 1000, "cooled_becomes": "concrete"}
    rows |= {"cooled_temperature": 280, "cooled_heat": 50e3}
    world = cell("slurry", 280, table=TABLE.changed({"slurry": LIQUID | rows}))
    assert heated(world, -1200 * 50e3) == pytest.approx({"slurry": 1200, "concrete": 1200}, 0.01)


def test_sand_melts_into_glass():
    world = cell("sand", 1950)
    assert heated(world, 400 * 150e3) == pytest.approx({"sand": 1200, "glass": 400}, rel=0.001)
    assert heated(world, 1300 * 150e3) == pytest.approx({"glass": 1600})
    assert world.material()[0, 0] == "glass"


@pytest.mark.parametrize("engine", ["reference", pytest.param("far", marks=pytest.mark.slow)])
def test_one_solid_becomes_another_and_is_a_wall_all_the_while(engine):
    world = cell("clay", 1200, engine)
    world.add_heat(0, 0, 900 * 100e3)
    world.step(24)
    assert world.material()[0, 0] == "clay" and world.mass("clay").sum() == pytest.approx(900, 1e-3)
    world.add_heat(0, 0, 1000 * 100e3)
    world.step(24)
    assert world.material()[0, 0] == "brick" and world.mass("brick").sum() == pytest.approx(1800)
    assert world.totals()["brick_rubble"] == world.ledger("phase_change")["energy"] == 0


def test_a_reaction_turns_one_solid_into_another():
    solid = [["", "wood", ""]]
    world = nca.World.from_arrays(solid, {}, "reference", temperature=800, materials=TABLE)
    world.step(40)
    assert world.material()[0, 1] == "charcoal"
    assert world.mass("charcoal").sum() == pytest.approx(200, rel=0.02)


def test_rubble_that_lies_about_does_not_set():
    world = cell("brick_rubble", 1300)
    world.add(0, 0, "water", 1, 1300)  # so that the cell converts
    world.step(3)
    assert not world.solid().any()


def test_a_solid_that_would_swell_past_a_cell_is_refused():
    rows = {"heated_becomes": "foam", "transition_temperature": 900, "latent_heat": 1e5}
    foam = SOLID | rows | {"density": 100, "heated_becomes": "fizz", "transition_temperature": 950}
    with pytest.raises(nca.Error, match="more foam than a cell can hold"):
        TABLE.changed({"foam": foam, "steel": rows, "fizz": LIQUID | {"density": 100}})


def test_such_a_table_goes_through_a_file_and_a_save(tmp_path):
    (tmp_path / "own.toml").write_bytes(
        b"\xef\xbb\xbf[Oil]\r\nheated_becomes = { Methane = 0.9, DIRT = 0.1 }\r\n\r\n"
        b"transition_temperature = 600\r\nlatent_heat = 3e5\r\n"
    )
    world = nca.World.from_text("o", "reference", temperature=601, materials=tmp_path / "own.toml")
    world.save(tmp_path / "own.save")
    world = nca.World.load(tmp_path / "own.save")
    world.step()
    assert world.mass("methane").sum() == pytest.approx(9 * world.mass("dirt").sum(), rel=0.02)
    assert world.mass("dirt").any()
