"""Models of a user's rule: their arithmetic, their file, and a game's arrays in and out."""

import json
import zipfile

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import nca
from nca.engines.torch_engine import TorchEngine
from nca.network import Network
from nca.rules.description import Description
from nca.rules.frames import contents_of, read_frame, state_of, write_frame
from solvers import readings
from solvers.checksum import checksum
from solvers.engine import NumpyEngine
from solvers.fused.engine import FusedEngine
from solvers.ops import NumpyOps
from solvers.perception import curves
from solvers.state import stack
from solvers.stored import checked_state
from tests.support.layouts import FIXTURES
from tests.support.rule_models import WATER, random_rule_model
from training.rules.scenes import scene

FIXTURE = FIXTURES / "rule_model_v1.npz"


def start_for(model, seed=0, size=21):
    contents = scene(model.description, np.random.default_rng(seed), size, varied=True)
    inner = contents.cropped(slice(1, -1), slice(1, -1))  # so that matter meets the map's edge
    return state_of(model.description, inner)


def after(engine, ticks):
    engine.step(ticks)
    return stack([engine.state()])


def test_the_curves_follow_the_logarithm_and_the_power():
    x = np.unique(np.geomspace(1, 2**30 - 64, 5000).astype(np.int32))
    octaves = (curves.logarithm(NumpyOps(), x) / 1024 + 1) * 16
    assert np.abs(octaves - np.log2(x)).max() < 0.03
    x = np.arange(0, 24 << 12, 7, dtype=np.int32)
    assert curves.power_of_two(NumpyOps(), x) / 4096 == pytest.approx(2 ** (x / 4096), rel=0.005)


def same_bits_everywhere(model):
    state = start_for(model)
    wanted = checksum(after(NumpyEngine(state, model.on_numpy()), 3))
    assert wanted != checksum(state)
    assert checksum(after(FusedEngine(state, *model.on_kernel()), 3)) == wanted
    engine = TorchEngine(state, Network.from_model(model).physics(), torch.device("cpu"))
    assert checksum(after(engine, 3)) == wanted
    return wanted


def test_a_stored_model_gives_the_same_bits_in_numpy_torch_and_the_kernel():
    assert same_bits_everywhere(nca.Model.load(FIXTURE)) == "e8c733152ded2c29"


@pytest.mark.slow
@pytest.mark.parametrize(("view", "mirrored"), [(0, True), (3, True), (3, False)])
def test_every_view_gives_the_same_bits(view, mirrored):
    table = WATER | {"mass": {name: {"array": name} for name in ("sand", "water", "oil")}}
    same_bits_everywhere(random_rule_model(1, table, view, 1, mirrored))


@settings(max_examples=6)
@given(st.integers(0, 2**32), st.integers(0, 3))
def test_any_weights_lose_nothing_and_stay_within_the_limits(seed, view):
    model = random_rule_model(seed, view=view)
    state = start_for(model, seed, 14)
    end = checked_state(after(NumpyEngine(state, model.on_numpy()), 2))
    assert readings.totals(end) == readings.totals(state) and checksum(end) != checksum(state)


@pytest.mark.parametrize("mirrored", [True, False])
def test_a_mirrored_map_gives_the_mirrored_result_only_on_a_symmetric_model(mirrored):
    model, flip = (
        random_rule_model(2, view=2, mirrored=mirrored),
        (slice(None), slice(None, None, -1)),
    )
    state = start_for(model)
    plain, turned = (
        after(NumpyEngine(x, model.on_numpy()), 2) for x in (state, state.cropped(*flip))
    )
    assert (checksum(plain.cropped(*flip)) == checksum(turned)) == mirrored


def test_a_tick_is_its_substeps_in_a_row_and_an_empty_channel_changes_nothing():
    three, one = random_rule_model(3, substeps=3), random_rule_model(3, substeps=1)
    state = start_for(one)
    wider = stack([state], [state.materials[name] for name in ("sand", "oil", "hydrogen")])
    wanted = checksum(after(NumpyEngine(state, one.on_numpy()), 3))
    assert checksum(after(NumpyEngine(wider, three.on_numpy()), 1)) == wanted and three != one


def test_what_the_rule_does_not_move_stays_and_nothing_boils():
    model = random_rule_model(4, WATER)
    world = nca.World.from_text("~~:c\n....\n....", model=model, backend="torch", temperature=500)
    before = {name: world.mass(name) for name in ("water", "sand", "air", "carbon_dioxide")}
    world.step(2)
    assert [name for name, x in before.items() if (world.mass(name) != x).any()] == ["water"]
    assert not world.mass("steam").any()


def test_a_save_keeps_the_model_and_its_description(tmp_path):
    model = nca.Model.load(FIXTURE)
    frame = write_frame(model.description, contents_of(model.description, start_for(model)))
    world = nca.world_from(frame, FIXTURE)
    world.step(2)
    world.save(tmp_path / "game.save")
    loaded = nca.World.load(tmp_path / "game.save")
    for each in (world, loaded):
        each.step(2)
    assert loaded.checksum() == world.checksum()
    assert nca.frame_of(loaded)["water"].sum() == pytest.approx(frame["water"].sum(), rel=1e-12)


def test_a_games_own_axes_units_and_types_come_back_as_they_went_in():
    table = {
        "order": "XY",
        "y_axis": "up",
        "terrain": {
            "array": "Tile",
            "type": "uint8",
            "values": {"air": 0, "water": 7, "slate": "*"},
        },
        "mass": {"water": {"array": "Level", "full": 255, "type": "uint8"}},
        "temperature": {"array": "F", "unit": "Fahrenheit"},
    }
    frame = {
        "Tile": np.array([[1, 7, 0], [1, 1, 7]], np.uint8),  # two columns, from the floor up
        "Level": np.array([[0, 255, 0], [0, 0, 51]], np.uint8),
        "F": np.array([[32.0, 212, 0], [50, 50, 68]]),
    }
    world = nca.world_from(frame, random_rule_model(0, table))
    assert world.material().tolist() == [["vacuum", "water"], ["water", "slate"], ["slate"] * 2]
    assert world.mass("water")[[1, 0], [0, 1]] == pytest.approx([998.2, 199.64], rel=1e-5)
    assert world.temperature()[1:, 0] == pytest.approx([373.15, 273.15])
    back = nca.frame_of(world)
    for name in ("Tile", "Level"):
        assert back[name].dtype == np.uint8 and np.array_equal(back[name], frame[name])
    assert back["F"][1] == pytest.approx(frame["F"][1])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"mass": {"array": "m"}}, r"such as \[mass.water\]"),
        ({"mass": {"watter": {"array": "m"}}}, "did you mean 'water'"),
        ({"mass": {"granite": {"array": "m"}}}, "granite is a solid"),
        ({"mass": {"water": {"array": "wall"}}}, "'wall' is given two meanings"),
        ({"mass": {"water": {"array": "m", "full": 0}}}, "mass.water.full"),
        ({"mass": {"water": {"aray": "m"}}}, "did you mean 'array'"),
        ({"mass": {"water": "m"}}, "mass.water must be a table"),
        ({"mass": {}}, "nothing could change"),
        ({"terrain": {"array": "t", "values": {"1": "granite"}}}, "write granite = 1"),
        ({"terrain": {"array": "t", "values": {"ice": 1, "wood": [1]}}}, "1 to two materials"),
        ({"terrain": {"array": "t", "type": "object"}}, "terrain.type"),
        ({"temperature": {"array": "t", "range": [-5, 20]}}, "temperature.range"),
        ({"temperature": {"array": "t", "unit": "celcius"}}, "did you mean 'celsius'"),
    ],
)
def test_a_faulty_description_is_refused_by_its_key(change, message):
    with pytest.raises(nca.Error, match=message):
        Description(WATER | change)


@pytest.mark.parametrize(
    ("mass", "message"),
    [
        ([[0, 0], [0, np.nan]], "'mass' holds nan at x=1, y=1"),
        ([[0, 0], [9, 0]], "water at x=0, y=1 is 8983.8 kg"),
        ([[1, 0], [0, 0]], "water at x=0, y=0 .* can have 0 to 0"),
        ([[0, 0, 0]], "differ in shape"),
        ([0, 0], "must be 2-D numbers"),
    ],
)
def test_a_frame_that_a_world_cannot_hold_is_refused_by_its_cell(mass, message):
    description = Description(WATER)
    with pytest.raises(nca.Error, match=message):
        state_of(description, read_frame(description, {"wall": [[1, 0], [0, 0]], "mass": mass}))


def test_frames_need_a_model_of_a_rule():
    with pytest.raises(nca.Error, match="nca train --rule"):
        nca.frame_of(nca.World.from_text("~"))


@pytest.mark.parametrize(
    "damage",
    [
        lambda header: header.update(substeps=10**9),
        lambda header: header.update(description=[]),
        lambda header: header["heads"].pop("gas_side"),
        lambda header: header["heads"]["gas_side"].update(view=4),
        lambda header: header["heads"]["gas_side"].update(drives=[["level"]]),
        lambda header: header["heads"]["heat_side"].update(views=["fill"]),
    ],
)
def test_a_file_that_does_not_match_its_header_is_refused(tmp_path, damage):
    with zipfile.ZipFile(FIXTURE) as old, zipfile.ZipFile(tmp_path / "m.npz", "w") as new:
        header = json.loads(old.read("header.json"))
        damage(header)
        for name in old.namelist():
            new.writestr(name, json.dumps(header) if name == "header.json" else old.read(name))
    with pytest.raises(nca.Error, match="does not match its own description"):
        nca.Model.load(tmp_path / "m.npz")
