"""The names "gas" and "liquid" select whatever is there, in proportion."""

import numpy as np
import pytest

import nca
from solvers.materials import shipped_materials
from tests.support.layouts import MOBILE, assert_balanced

INERT = shipped_materials().inert()
TANKS = [["", "granite", ""]]
MIX = {"sand": 100, "water": 300, "oil": 100, "air": 0.6, "carbon_dioxide": 0.2}
PHASES = {"liquid": ("water", "oil"), "gas": ("air", "carbon_dioxide")}
PHYSICS = [{}, {"physics": "inertial", "cell_size": 2}, {"physics": "top_down"}]


def tanks(engine="reference", masses=MIX, **options):
    """Two sealed cells. The left one holds the mix, and the right one nothing."""
    masses = {name: np.array([[kg, 0, 0]]) for name, kg in masses.items()}
    options = {"materials": INERT, "temperature": 330, "heat_speed": 0, **options}
    return nca.World.from_arrays(TANKS, masses, engine, **options)


def held(world, x):
    return {name: world.cell(x, 0).mass(name) for name in MIX}


def part_of(phase, share):
    wanted = {name: kg * share * (name in PHASES[phase]) for name, kg in MIX.items()}
    return pytest.approx(wanted, rel=2e-4)


@pytest.mark.parametrize("options", PHYSICS)
@pytest.mark.parametrize("phase", PHASES)
def test_a_pump_moves_one_phase_in_proportion_and_with_its_heat(phase, options):
    world, kg = tanks(**options), sum(MIX[name] for name in PHASES[phase])
    start, moved = world.totals(), world.pump((0, 0), (2, 0), phase, kg / 4)
    assert held(world, 2) == part_of(phase, 1 / 4)
    assert moved == pytest.approx(sum(held(world, 2).values()), rel=1e-7)
    assert world.cell(2, 0).temperature == pytest.approx(330)
    assert world.pump((0, 0), (2, 0), phase.title(), 1e9) == pytest.approx(kg * 3 / 4, rel=1e-4)
    assert [held(world, 0)[name] for name in PHASES[phase]] == [0, 0]
    assert world.pump((0, 0), (2, 0), phase, 1) == 0 and world.totals() == start


@pytest.mark.parametrize("phase", PHASES)
def test_take_and_remove_put_each_material_in_the_ledger(phase):
    world, kg = tanks(), sum(MIX[name] for name in PHASES[phase])
    start, parcel = world.totals(), world.take(0, 0, kg / 2, phase)
    assert {name: parcel.mass(name) for name in MIX} == part_of(phase, 1 / 2)
    assert world.remove(0, 0, phase, kg / 4) == pytest.approx(kg / 4, rel=1e-4)
    removed = {name: -world.ledger("remove")[name] * world.quantum(name) for name in MIX}
    assert removed == part_of(phase, 1 / 4)
    assert_balanced(world, start)


def test_a_full_outlet_holds_each_material_back_alike():
    world = tanks()
    world.add(2, 0, "sand", 3.9 * INERT["sand"].density)  # a tenth of a cell is left
    world.pump((0, 0), (2, 0), "liquid", 1e9)
    there = held(world, 2)
    assert there["water"] / there["oil"] == pytest.approx(3, rel=1e-3)
    assert sum(there[x] / INERT[x].density for x in ("water", "oil")) == pytest.approx(0.1, 1e-3)
    assert world.pump((0, 0), (1, 0), "gas", 1) == 0


def test_fixed_pumps_and_drains_keep_their_rates_through_a_save(any_engine, tmp_path):
    world = tanks(any_engine)
    world.reserve(MOBILE)
    start, twin, log = world.totals(), world.copy(), world.record()
    world.add_pump((0, 0), (2, 0), "gas", 0.1)
    world.add_drain(0, 0, "liquid", 50)
    world.step(14)
    twin.replay(log)
    world.save(tmp_path / "game.save")
    world = nca.World.load(tmp_path / "game.save")
    world.step(16), twin.step(16)
    assert [flow.total for flow in world.sources()] == pytest.approx([0.2, 100], rel=2e-4)
    assert held(world, 2) == part_of("gas", 1 / 4)
    drained = {name: -world.ledger("drain")[name] * world.quantum(name) for name in MIX}
    assert drained == part_of("liquid", 1 / 4) and world.checksum() == twin.checksum()
    assert_balanced(world, start)


def test_a_trickle_of_under_a_quantum_a_tick_keeps_its_rate_and_its_mix():
    world = tanks("compiled")
    world.reserve(MOBILE)
    drain = world.add_drain(0, 0, "liquid", 0.004)  # a quarter of a quantum
    world.step(1500)
    assert drain.total == pytest.approx(0.4, rel=0.01)
    assert world.ledger("drain")["oil"] * world.quantum("oil") == pytest.approx(-0.1, rel=0.02)


OWN = {"gas": {"phase": "liquid", "density": 740, "specific_heat": 2200, "conductivity": 0.1}}
OWN["gas"]["viscosity"] = 6e-4


def test_a_tables_own_gas_is_still_that_material():
    world = tanks(masses=MIX | {"gas": 50}, materials=INERT.changed(OWN))
    world.pump((0, 0), (2, 0), "gas", 10)
    world.add_pump((0, 0), (2, 0), "gas", 15)
    world.add_source(2, 0, "gas", 15)
    world.step()
    assert world.room(2, 0).masses == {"gas": pytest.approx(12, rel=1e-3)}
    assert list(world.take(0, 0, 1, "gas").masses) == ["gas"]
    assert set(world.take(0, 0, 1, "liquid").masses) == {"gas", "water", "oil"}


def test_what_cannot_honour_a_selector_says_so(tmp_path):
    world = tanks()
    with pytest.raises(nca.Error, match="name one material"):
        world.add(0, 0, "gas", 1)
    world.add_drain(0, 0, "gas", 1)
    world.save(tmp_path / "game.save")
    with pytest.raises(nca.Error, match="no material can take that name"):
        nca.World.load(tmp_path / "game.save", materials=INERT.changed(OWN))
