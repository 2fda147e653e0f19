"""Reactions from the material table, and the checks on what it declares."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nca
from solvers.materials import shipped_materials
from tests.support.layouts import assert_balanced

pytestmark = pytest.mark.scenario

BURNS = {"ignition_temperature": 500, "heat": 16e6, "rate": 1}
WOOD_FIRE = {
    "inputs": {"wood": 1, "oxygen": 1.185},
    "outputs": {"carbon_dioxide": 1.63, "steam": 0.555},
    **BURNS,
}


def with_reactions(**rows):
    return shipped_materials().changed({"reactions": rows})


def pool(worlds, kelvin, gas="oxygen"):
    """A full cell of oil under three of gas."""
    masses = {"oil": np.array([[0, 0, 0, 850.0]]).T, gas: np.array([[1.3, 1.3, 1.3, 0]]).T}
    return worlds.from_arrays([[""]] * 4, masses, seam_y=3, temperature=kelvin)


def all_mass(world):
    return math.fsum(n * world.quantum(k) for k, n in world.totals().items() if k != "energy")


def test_oil_burns_in_oxygen_and_goes_out_when_that_is_gone(worlds):
    world = pool(worlds, 600)
    start, mass = world.totals(), all_mass(world)
    world.step(500)
    burnt = -world.ledger("reaction")["oil"] * world.quantum("oil")
    assert burnt == pytest.approx(3.9 / 3.422, rel=0.02)
    assert world.mass("carbon_dioxide").sum() == pytest.approx(3.138 * burnt, rel=0.01)
    rise = 42e6 * burnt / (850 * 1900)
    assert world.temperature()[-1, 0] - 600 == pytest.approx(rise, rel=0.05)
    world.step(200)
    out = world.totals()
    world.step(50)
    assert world.totals() == out and all_mass(world) == pytest.approx(mass, rel=1e-14)
    assert_balanced(world, start)


@pytest.mark.parametrize(("kelvin", "gas"), [(560, "oxygen"), (900, "air")])
def test_oil_needs_both_heat_and_oxygen(worlds, kelvin, gas):
    world = pool(worlds, kelvin, gas)
    start = world.totals()
    world.step(30)
    assert world.totals() == start


def test_a_reaction_keeps_to_its_rate(worlds):
    masses = {"oil": 300, "oxygen": 20}
    world = worlds.from_arrays([[""]], masses, temperature=600)
    world.step(60)
    assert 300 - world.mass("oil").sum() == pytest.approx(0.5 * 4, rel=0.02)


def test_a_users_solid_fuel_burns_away_from_its_surface(worlds, tmp_path):
    (tmp_path / "fire.toml").write_text(
        "[wood]\ndensity = 2\n[Reactions.'Wood Fire']\n"
        "inputs = { Wood = 1, oxygen = 1.185 }\n"
        "outputs = { 'carbon dioxide' = 1.63, steam = 0.555 }\n"
        "ignition_temperature = 500\nheat = 1e6\nrate = 1\n"
    )
    world = worlds.from_arrays(
        [[""], ["wood"]],
        {"oxygen": 8},
        seam_y=1,
        temperature=600,
        materials=tmp_path / "fire.toml",
    )
    start, mass = world.totals(), all_mass(world)
    world.step(200)
    assert world.totals()["wood"] == 0 and not world.solid().any()
    assert world.mass("carbon_dioxide").sum() == pytest.approx(2 * 1.63, rel=0.02)
    assert all_mass(world) == pytest.approx(mass, rel=1e-14)
    assert_balanced(world, start)


def test_a_reaction_may_make_a_solid_and_take_heat(worlds):
    sets = {"inputs": {"sand": 5, "water": 1}, "outputs": {"concrete": 6}, "rate": 100}
    table = with_reactions(setting={**sets, "ignition_temperature": 280, "heat": -1e5})
    masses = {"sand": 1000, "water": 200}
    world = worlds.from_arrays([[""]], masses, materials=table)
    start = world.totals()
    world.step(100)
    assert world.solid().all()
    assert world.temperature()[0, 0] == pytest.approx(280, abs=0.1)  # and there it stopped
    heat = (1000 * 830 + 200 * 4184) * 13.15
    assert world.mass("concrete").sum() == pytest.approx(heat / 1e5 * 1.2, rel=0.1)
    assert_balanced(world, start)


def test_a_rate_of_zero_turns_a_shipped_reaction_off():
    assert not [
        c for c in with_reactions(oil_fire={"rate": 0}).conversions if c.cause == "reaction"
    ]


@settings(max_examples=40)
@given(st.data())
def test_every_lot_balances_its_mass_and_keeps_its_proportions(data):
    names = ["sand", "water", "oil", "lava", "air", "oxygen", "hydrogen", "methane", "steam"]
    chosen = data.draw(st.permutations(names))[: data.draw(st.integers(2, 5))]
    cut = data.draw(st.integers(1, len(chosen) - 1))
    sides = [
        {name: data.draw(st.floats(0.1, 9)) for name in x} for x in (chosen[:cut], chosen[cut:])
    ]
    inputs, outputs = ({k: kg / sum(x.values()) for k, kg in x.items()} for x in sides)
    table = with_reactions(own={"inputs": inputs, "outputs": outputs, **BURNS, "rate": 1000})
    for conversion in table.conversions:
        masses = [count * table[name].quantum for name, count in conversion.lot]
        assert abs(math.fsum(masses)) <= 1e-6 * max(masses)
    own = {k: abs(n) * table[k].quantum for k, n in table.conversions[10].lot}
    for name, share in (inputs | outputs).items():
        assert 2 * own[name] / sum(own.values()) == pytest.approx(share, rel=0.025)
    for name, material in shipped_materials().items():
        assert table[name].density == pytest.approx(material.density, rel=0.005)


def test_the_shipped_table_and_common_fuels_balance_to_the_last_bit():
    hydrogen = {"inputs": {"hydrogen": 1, "oxygen": 7.936}, "outputs": {"steam": 8.936}, **BURNS}
    table = with_reactions(wood_fire=WOOD_FIRE, hydrogen_fire=hydrogen)
    for conversion in table.conversions:
        masses = [count * table[name].quantum for name, count in conversion.lot]
        assert abs(math.fsum(masses)) <= 1e-15 * max(masses)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"outputs": {"carbon_dioxide": 2.2}}, "does not balance: 2.185 kg go in, and 2.2 kg"),
        ({"outputs": {"smoke": 2.185}}, "unknown material 'smoke'"),
        ({"outputs": {"oxygen": 2.185}}, "both an input and an output"),
        ({"outputs": {"brick": 2, "glass": 0.185}}, "one solid"),
        ({"inputs": {"oxygen": 1.185, "wood": 1}}, "must be the first input"),
        ({"inputs": {"wood": -1, "oxygen": 3.185}}, "inputs.wood must be a number"),
        ({"inputs": ["wood"]}, "kilograms by name"),
        ({"rate": 1e-5}, "give it a rate of 0.007"),
        ({"heat": "hot"}, "heat must be a number"),
        ({"ignition": 500}, "did you mean 'ignition_temperature'|choose from"),
    ],
)
def test_a_wrong_reaction_is_refused_by_name(change, cause):
    with pytest.raises(nca.Error, match=f"reaction 'fire': .*({cause})"):
        with_reactions(fire=WOOD_FIRE | change)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ({"oil": {"heated_becomes": "methane"}}, "'oil': transition_temperature is missing"),
        ({"water": {"heated_becomes": "stem"}}, "'water': .*did you mean 'steam'"),
        ({"water": {"heated_becomes": "mesh_tile"}}, "can only be built"),
        ({"water": {"heated_becomes": "water"}}, "cannot become itself"),
        ({"water": {"heated_becomes": {"steam": 0.9, "dirt": 0.2}}}, "add up to 1, not 1.1"),
        ({"water": {"heated_becomes": {"brick": 0.9, "glass": 0.1}}}, "one solid"),
        ({"water": {"evaporates": "no"}}, "evaporates must be true or false"),
        ({"brick": {"cooled_becomes": "ice"}}, "a solid changes only when it is heated"),
        ({"oil": {"cooled_becomes": "ice", "cooled_temperature": 280}}, "ice lasts only to 273"),
        ({"water": {"cooled_heat": 1e5}}, "gives off 333600 J/kg .*leave cooled_heat out"),
        ({"water": {"transition_temperature": 250}}, "'ice': .*lasts only to 250 K"),
        ({"oil": {"cooled_becomes": "wood"}}, 'wood needs heated_becomes = "oil"'),
        ({"ice": {"latent_heat": 334}}, "'ice': latent_heat .* J/kg"),
        ({"ice_rubble": shipped_materials().rows["gravel"]}, "ice's own rubble"),
        ({"reactions": 3}, "reactions.NAME"),
    ],
)
def test_a_wrong_phase_change_is_refused_by_name(rows, cause):
    with pytest.raises(nca.Error, match=cause):
        shipped_materials().changed(rows)
