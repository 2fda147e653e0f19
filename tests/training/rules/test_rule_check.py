"""The check before training, on rules whose leaks, reach and materials are known."""

import runpy

import numpy as np
import pytest

import nca
from nca.rules.description import Description
from tests.support.layouts import ROOT
from training.cli import main
from training.rules.check import check
from training.rules.config import RuleConfig
from training.rules.function import Function
from training.rules.recording import Recording
from training.settings import read_settings

EXAMPLES = ROOT / "docs" / "rules"
GAS = {"terrain": {"array": "wall"}, "mass": {"air": {"array": "air", "full": 1}}}
GAS_TOML = 'terrain.array = "wall"\nmass.air = { array = "air", full = 1 }\n'
SIDES = ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:]))


def diffuse(cells, sweeps=1, rates=(0.2, 0.2)):
    air, free = cells["air"], cells["wall"] == 0
    for _ in range(sweeps):
        before, air = air, air.copy()
        for a, b in SIDES:
            gap = (before[a] - before[b]) * (free[a] & free[b])
            flow = gap * np.where(gap > 0, *rates)
            air[a] -= flow
            air[b] += flow
    return {**cells, "air": air}


def checked(step, table=GAS, **settings):
    return check(Function(step), RuleConfig.of(table, size=20, **settings))


def recorded(frames=8, sweeps=1, seed=0):
    random = np.random.default_rng(seed)
    wall = random.random((20, 24)) < 0.1
    run = [{"wall": wall, "air": random.random(wall.shape) * ~wall}]
    for _ in range(frames - 1):
        run.append(diffuse(run[-1], sweeps))
    return {"wall": wall, "air": np.array([frame["air"] for frame in run], np.float32)}


def recording_of(tmp_path, **arrays):
    np.savez(tmp_path / "frames.npz", **arrays)
    return Recording(tmp_path / "frames.npz", Description(GAS))


def test_a_sound_rule_passes_and_its_symmetry_is_found():
    even, uneven = checked(diffuse), checked(lambda cells: diffuse(cells, rates=(0.2, 0.1)))
    assert (even.leaks, even.reach, even.substeps, even.warnings) == ({}, 1, 1, [])
    assert "leaks: none" in even.lines() and even.mirrored and not uneven.mirrored


def test_a_leak_is_reported_with_its_size():
    findings = checked(lambda cells: {"air": diffuse(cells)["air"] * 0.999})
    assert findings.leaks == {"air": pytest.approx(-0.001)}
    assert "LEAK: the rule loses 0.1% of its air a tick" in findings.lines()[1]


def test_sweeps_are_counted_and_steps_or_a_wider_view_are_offered():
    findings = checked(lambda cells: diffuse(cells, 4))
    assert (findings.reach, findings.view, findings.substeps) == (4, 0, 4)
    assert "--view 0 --substeps 4, or --view 1 --substeps 2" in findings.lines()[2]
    wide = checked(lambda cells: diffuse(cells, 4), substeps=2)
    assert (wide.view, wide.sees) == (1, 4) and "try --substeps 4" in wide.lines()[3]


@pytest.mark.parametrize("sweeps", [1, 3, 8])
def test_sweeps_are_counted_from_a_recording_alone(tmp_path, sweeps):
    findings = check(recording_of(tmp_path, **recorded(sweeps=sweeps)), RuleConfig.of(GAS))
    assert (findings.reach, findings.substeps, findings.leaks) == (sweeps, sweeps, {})


def test_a_rule_that_is_random_or_counts_for_ever_gets_a_warning():
    def remembering(cells):
        return {
            **diffuse(cells, rates=[0.1 + 0.1 * cells["age"].any()] * 2),
            "age": cells["age"] + 1,
        }

    (warning,) = checked(lambda cells: diffuse(cells, rates=np.random.random(2) / 5)).warnings
    assert "is random" in warning
    assert "depends on age" in checked(remembering, GAS | {"other": ["age"]}).warnings[0]


def test_a_heat_rules_specific_heats_are_measured_and_a_leak_of_heat_is_seen():
    rule, table = runpy.run_path(str(EXAMPLES / "heat.py")), read_settings(EXAMPLES / "heat.toml")
    findings = checked(rule["step"], table)
    materials, names = findings.description.materials, [row[0] for row in rule["ELEMENTS"][1:]]
    found = np.array([materials[name].specific_heat for name in names])
    assert found / found[0] == pytest.approx(rule["SPECIFIC_HEAT"][1:], rel=1e-3)
    assert findings.processes == ["heat"] and "leaks: none" in findings.lines()
    cooling = checked(lambda cells: {"kelvin": rule["step"](cells)["kelvin"] - 0.01}, table)
    assert "of the heat that it moves" in cooling.lines()[1]


def mixing(heats):
    """Two gases that spread and carry their heat along, with these J/K in a unit of each."""

    def step(cells):
        free, kelvin = cells["wall"] == 0, cells["kelvin"]
        after = {name: cells[name].copy() for name in heats}
        energy = sum(cells[name] * heat for name, heat in heats.items()) * kelvin
        for a, b in SIDES:
            for name, heat in heats.items():
                flow = 0.2 * (cells[name][a] - cells[name][b]) * (free[a] & free[b])
                carried = flow * heat * np.where(flow > 0, kelvin[a], kelvin[b])
                for x, amount in ((after[name], flow), (energy, carried)):
                    x[a] -= amount
                    x[b] += amount
        capacity = sum(after[name] * heat for name, heat in heats.items())
        return after | {"kelvin": np.divide(energy, capacity, kelvin.copy(), where=capacity > 0)}

    return step


@pytest.mark.parametrize("ratio", [1 / 15, 2, 10, 1000])
def test_gases_keep_their_ratio_of_heat_capacities_or_the_check_says_that_they_cannot(ratio):
    masses = {name: {"array": name, "full": 1} for name in ("oxygen", "hydrogen")}
    table = GAS | {"mass": masses, "temperature": {"array": "kelvin"}}
    findings = checked(mixing({"oxygen": 1, "hydrogen": ratio}), table)
    first, second = (m.density * m.specific_heat for m in findings.description.masses)
    assert "leaks: none" in findings.lines()
    if ratio < 1000:
        assert second / first == pytest.approx(ratio, rel=1e-3) and not findings.warnings
    else:
        assert "farther apart than a world's can" in findings.warnings[0]


def drifting(cells, cause="bed"):
    """Air moves down the slope of another array, from each cell to its neighbours only."""
    air, free = cells["air"].copy(), cells["wall"] == 0
    for a, b in SIDES:
        slope = np.tanh(cells[cause][a] - cells[cause][b]) * (free[a] & free[b])
        flow = 0.2 * slope * np.where(slope > 0, cells["air"][a], cells["air"][b])
        air[a] -= flow
        air[b] += flow
    return {**cells, "air": air}


def block_on_a_rough_bed(side, random):
    air = np.zeros((side, side))
    air[2:-2, 2:-2] = random.uniform(0.5, 1)
    return {"wall": np.zeros(air.shape, int), "air": air, "bed": 300 + random.random(air.shape)}


@pytest.mark.parametrize(
    ("step", "table"),
    [
        (drifting, {"other": ["bed"]}),
        (drifting, {"temperature": {"array": "bed"}}),
        (lambda cells: {**cells, "air": diffuse(cells)["air"] * 0.9}, {}),
    ],
    ids=["another array", "the temperature", "a leak"],
)
def test_what_changes_an_even_region_from_within_is_no_reach(tmp_path, step, table):
    config = RuleConfig.of(GAS | table, size=20)
    findings = check(Function(step, block_on_a_rough_bed), config)
    assert (findings.reach, findings.substeps) == (1, 1)
    run = [block_on_a_rough_bed(20, np.random.default_rng(0))]
    for _ in range(5):
        run.append(step(run[-1]))
    np.savez(tmp_path / "run.npz", **{name: [x[name] for x in run] for name in run[0]})
    findings = check(Recording(tmp_path / "run.npz", Description(GAS | table)), config)
    assert (findings.reach, findings.substeps) == (1, 1)


def test_grains_that_fall_three_cells_a_tick_get_three_steps():
    def step(cells):
        sand, free = cells["sand"], cells["wall"] == 0
        for _ in range(3):
            falls = sand[:-1] * (sand[1:] == 0) * free[1:]
            sand[:-1] -= falls
            sand[1:] += falls

    masses = {"sand": {"array": "sand", "full": 1, "type": "uint8"}}
    findings = checked(step, GAS | {"mass": masses, "other": ["unused"], "order": "xy"})
    assert (findings.reach, findings.substeps) == (3, 3)


def test_every_layout_of_a_recording_gives_the_same_pairs(tmp_path):
    first, second = recorded(seed=1), recorded(seed=2)
    walls, air = (np.array([first[name], second[name]]) for name in ("wall", "air"))
    flat = {"wall": walls.repeat(8, axis=0), "air": air.reshape(16, 20, 24)}
    (tmp_path / "dump").mkdir()
    for name, x in flat.items():
        np.save(tmp_path / "dump" / name, np.asfortranarray(x.astype(">f8")))
    for recording in (
        recording_of(tmp_path, wall=walls, air=air),
        recording_of(tmp_path, **flat, tick=np.arange(16) % 8 + 500),
        Recording(tmp_path / "dump", Description(GAS)),
    ):
        pairs, held_out = recording.split()
        assert np.array_equal([after["air"] for _, after in pairs], first["air"][1:])
        assert np.array_equal([frame["air"] for frame in held_out.frames], second["air"])


def test_gaps_and_edits_are_never_learned_from_nor_is_what_is_held_out(tmp_path):
    arrays = recorded(12)
    arrays["air"][3:] *= 1.5
    recording = recording_of(tmp_path, **arrays, tick=[0, 1, 2, 3, 4, 5, 9, 10, 11, 12, 13, 14])
    pairs, held_out = recording.split()
    starts = [(arrays["air"] == before["air"]).all(axis=(1, 2)).argmax() for before, _ in pairs]
    assert (starts, held_out.ticks, recording.edits) == ([0, 1, 3, 4, 6, 7, 8, 9], [0, 1], 1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: {"wall": x["wall"], "Air": x["air"]}, "did you mean 'Air'"),
        (lambda x: x | {"air": x["air"][0]}, r"must be \(frames, H, W\)"),
        (lambda x: x | {"wall": np.zeros((3, 20, 24))}, "but others start with"),
        (lambda x: x | {"air": x["air"].astype(object)}, "not a .npz of plain number arrays"),
        (lambda x: x | {"air": x["air"] + np.inf}, "frame 0 of a run: .* holds inf"),
        (lambda x: x | {"tick": [1, 2]}, "a whole number for each of 8 frames"),
        (lambda x: x | {"tick": np.arange(8) * 2}, "each one tick after the last"),
    ],
)
def test_a_faulty_recording_is_refused(tmp_path, change, message):
    with pytest.raises(nca.Error, match=message):
        recording_of(tmp_path, **change(recorded())).split()


@pytest.mark.parametrize(
    ("source", "description", "message"),
    [
        ("def step(c):\n  return c['nope']", GAS_TOML, "failed at line 2: KeyError: 'nope'"),
        ("def step(c:", GAS_TOML, "SyntaxError"),
        ("def step(c): return c['air']", GAS_TOML, "expected a dict of arrays, not ndarray"),
        ("def step(c): return {'air': c['air'][1:]}", GAS_TOML, "differ in shape"),
        ("def step(c): pass", GAS_TOML, "changes none of the masses"),
        ("step = 3", GAS_TOML, "is not a function"),
        ("", "substep = 2\n" + GAS_TOML, "mine.toml: unknown setting 'substep'"),
        ("", None, "mine.toml is missing"),
    ],
)
def test_a_users_mistake_is_one_line_and_writes_nothing(
    tmp_path, capsys, source, description, message
):
    (tmp_path / "mine.py").write_text(source)
    if description:
        (tmp_path / "mine.toml").write_text(description)
    assert main(["train", "--rule", f"{tmp_path}/mine.py:step", "--out", f"{tmp_path}/run"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and not (tmp_path / "run").exists()
