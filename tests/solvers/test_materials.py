import math

import numpy as np
import pytest

import nca
from solvers.materials import shipped_materials
from solvers.properties import properties_of
from tests.support.layouts import FIXTURES

TABLE = (FIXTURES / "materials_v1.toml").read_text()


def load(tmp_path, content):
    (tmp_path / "table.toml").write_bytes(content.encode() if isinstance(content, str) else content)
    return nca.Materials.load(tmp_path / "table.toml")


def test_a_version_1_table_adds_to_the_shipped_one_and_changes_it():
    world = nca.World.from_text("Y#", materials=FIXTURES / "materials_v1.toml")
    assert world.mass("liquid_honey").tolist() == [[1420, 0]]
    assert world.temperature()[0, 0] == pytest.approx(300)
    assert (world.materials["granite"].conductivity, world.materials["granite"].density) == (
        0,
        2600,
    )
    assert shipped_materials()["granite"].conductivity == 2.8


@pytest.mark.parametrize(
    "saved",
    [
        TABLE.replace("\n", "\r\n").encode("utf-8-sig"),
        TABLE.encode("utf-16"),
        TABLE.replace("symbol", "Symbol").replace("[granite]", "[GRANITE]"),
        TABLE.replace('"liquid"', '"Liquid"').replace("[liquid_honey]", '["Liquid Honey"]'),
        TABLE.replace("version = 1", "# caf\xe9").encode("cp1252"),
        TABLE.replace("colour", "color"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, saved):
    assert dict(load(tmp_path, saved)) == dict(load(tmp_path, TABLE))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[water]\ndensity = -1", "'water': density .* not -1"),
        ("[water]\ndensity = nan", "'water': density"),
        ("[water]\ndensity = '1000'", "'water': density"),
        ("[water]\ndensity = true", "'water': density"),
        ("[water]\ndensty = 900", "'water': .*did you mean 'density'"),
        ("[water]\nspecific_heat = 90000", "'water': density and specific_heat"),
        ("[air]\nmolar_mass = 28.96", "'air': molar_mass .* kg/mol"),
        ("[sand]\nangle_of_repose = 89", "'sand': angle_of_repose"),
        ("[oil]\nsymbol = '~'", "'oil': symbol '~' already stands for 'water'"),
        ("[oil]\ncolour = 'brown'", "'oil': colour"),
        ("[goo]\ndensity = 1", "'goo': phase is missing"),
        ("[goo]\nphase = 'plasma'", "'goo': unknown phase"),
        ("[goo]\nphase = 'solid'\ndensity = 900", "'goo': specific_heat is missing"),
        ("[energy]\nphase = 'gas'", "reserved"),
        ("goo = 3", "'goo': expected a table"),
        ("[oil]\n[Oil]", "twice"),
        ("\n", "is empty"),
        ("[oil", "not valid TOML"),
        ("version = 2", "version 2, newer"),
    ],
)
def test_a_wrong_value_names_the_material_and_the_field(tmp_path, content, cause):
    with pytest.raises(nca.Error, match=cause):
        load(tmp_path, content)


def test_shipped_gases_have_their_handbook_densities():
    table = shipped_materials()
    for name, density in {"oxygen": 1.331, "carbon_dioxide": 1.839, "hydrogen": 0.0838}.items():
        assert table[name].density == pytest.approx(density, rel=0.01)


def test_equally_dense_liquids_do_not_layer():
    table = shipped_materials().changed({"oil": {"density": 998.2}})
    for text in ("o\n~", "~\no"):
        world = nca.World.from_text(text, "reference", materials=table)
        start = world.material()
        world.step(100)
        assert np.array_equal(world.material(), start)


@pytest.mark.parametrize("degrees", [0, 15, 34, 60])
def test_the_portable_tangent_is_the_tangent(degrees):
    sand = shipped_materials().changed({"sand": {"angle_of_repose": degrees}})["sand"]
    (channel,) = properties_of([sand], 1).channels
    assert channel.repose == round(math.tan(math.radians(degrees)) * 2**16)


def test_a_table_that_was_changed_with_numpy_numbers_saves(tmp_path):
    inputs = shipped_materials().rows["reactions"]["oil_fire"]["inputs"] | {"oil": np.array(1.0)}
    fire = {"rate": np.float32(0.5), "inputs": inputs}
    rows = {"water": {"viscosity": np.int64(20)}, "reactions": {"oil_fire": fire}}
    world = nca.World.from_text("~", "reference", materials=shipped_materials().changed(rows))
    fire["inputs"]["oil"] = 7  # the table has its own copy
    world.save(tmp_path / "game.save")
    table = nca.World.load(tmp_path / "game.save").materials
    assert table["water"].viscosity == 20 and table == world.materials


def gas_of(joules_per_mole_kelvin):
    row = {"phase": "gas", "molar_mass": 0.12, "conductivity": 0.02}
    return {"plasma": row | {"specific_heat": joules_per_mole_kelvin / 0.12}}


def test_a_gas_of_200_joules_a_mole_and_kelvin_warms_as_it_should():
    table = shipped_materials().changed(gas_of(200))
    world = nca.World.from_arrays([[""]], {"plasma": 1.2}, "reference", materials=table)
    world.add_heat(0, 0, 10 * 200 * 50)  # ten moles, by 50 K
    assert world.temperature()[0, 0] == pytest.approx(293.15 + 50, abs=0.01)
    with pytest.raises(nca.Error, match="molar_mass and specific_heat"):
        shipped_materials().changed(gas_of(205))


def test_the_fullest_and_hottest_cell_that_a_table_allows_fits_its_energy_and_a_save(tmp_path):
    rows = gas_of(204.4) | {"water": {"density": 25_000, "specific_heat": 320}}
    rows["mesh_tile"] = {"density": 10_000, "specific_heat": 400}
    table = shipped_materials().inert().changed(rows)
    masses = {"water": [[4 * 25_000]], "plasma": [[1024 * table["plasma"].density]]}
    world = nca.World.from_arrays(
        [["mesh_tile"]], masses, "reference", temperature=6000, materials=table
    )
    assert 0.97 * 2**52 < world.totals()["energy"] < 2**52
    world.save(tmp_path / "game.save")
    assert nca.World.load(tmp_path / "game.save").checksum() == world.checksum()


def test_a_row_keeps_its_fields_in_whatever_case_its_phase_was_typed():
    table = shipped_materials().changed({"oil": {"phase": "Liquid"}})
    assert table.changed({"oil": {"viscosity": 3}})["oil"].density == 850


@pytest.mark.parametrize("rows", [None, ["water"], {"water": {"phase": np.zeros(3)}}])
def test_changes_that_are_no_table_are_refused(rows):
    with pytest.raises(nca.Error, match=r"expected a table|phase must be a name"):
        shipped_materials().changed(rows)
