"""Sparse models of a user's rule: what they conserve, their ledger, their file and exports."""

import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nca
from nca.export import export
from nca.heads import RuleHead
from nca.rules.description import Description
from nca.rules.moves import Move
from nca.rules.sparse import Net, Sum, Unit
from solvers import readings
from solvers.stored import checked_state
from solvers.trace.schedule import schedule
from solvers.trace.step import MAX_REACH, trace_any
from tests.support.exports import checksum_after, require_adapter, use_numpy
from tests.support.layouts import FIXTURES, extreme_state
from tests.support.rule_models import SPARSE, WATER, random_sparse_model, sparse_world
from training.rules.sparse.search import layout_of

FIXTURE = FIXTURES / "sparse_model_v2.npz"
EVERY_KIND = pytest.mark.parametrize("kind", SPARSE)


@pytest.fixture
def in_numpy(monkeypatch):
    use_numpy(monkeypatch)


def by_hand(table, *nets, moves=()):
    """Each net is a field, a place, and the weight of each input."""
    made = [
        Net(field, place, tuple(x), (Unit("sum", (Sum(tuple(range(len(x))), (*x.values(),), 0),)),))
        for field, place, x in nets
    ]
    description = Description(table)
    head = RuleHead("rule", "cell", (), layout=layout_of(description), nets=(*made,), moves=moves)
    return nca.Model((head,), {}, {}, 1, description)


@EVERY_KIND
@settings(max_examples=4)
@given(seed=st.integers(0, 2**32))
def test_any_weights_change_only_the_totals_that_are_declared_open(kind, seed):
    with pytest.MonkeyPatch.context() as patch:
        use_numpy(patch)
        world = sparse_world(random_sparse_model(seed, kind), seed, 14)
        before, start, cold, hot = world.totals(), world.checksum(), *_range(world)
        world.step(3)
    after, open_ = world.totals(), {"sources": {"water", "energy"}, "grains": {"energy"}}
    checked_state(world.state())
    assert {x for x in before if before[x] != after[x]} <= open_.get(kind, set())
    assert world.ledger("rule") == {x: after[x] - before.get(x, 0) for x in after}
    assert world.checksum() != start
    if kind != "grains":
        assert cold - 0.5 < _range(world)[0] <= _range(world)[1] < hot + 0.5


def _range(world):
    kelvin = world.temperature()[readings.heat_capacity(world.state())[0] > 1]
    return kelvin.min(), kelvin.max()


@pytest.mark.ci
@pytest.mark.parametrize("kind", ["sources", "heat"])
def test_a_net_on_every_input_fits_within_a_kernels_margins(kind):
    table = SPARSE[kind] | {"given": ["bed"], "other": ["age"], "quantum": {"age": 1}}
    layout = layout_of(Description(table))
    places = [(net.field, net.place) for net in random_sparse_model(0, kind).heads[0].nets]
    places = dict.fromkeys([*places, ("mass0", "cell"), ("kept1", "cell")])
    nets = [(field, at, dict.fromkeys(layout.inputs(at, field), 3)) for field, at in places]
    model = by_hand(table, *nets)
    for outputs in trace_any(model.on_kernel()[0], model.materials):
        assert schedule(outputs).reach <= MAX_REACH


def test_a_sink_is_in_the_ledger_apart_from_edits_and_stops_at_nothing(in_numpy):
    table = WATER | {"mass": {"water": {"array": "mass", "full": 1, "conserved": False}}}
    model = by_hand(table, ("mass0", "cell", {"one": -(2**18)}))  # a quarter of a cell a tick
    world = nca.world_from({"wall": [[0, 1, 0]], "mass": [[1, 0, 0.25]]}, model)
    world.step(2)
    world.add(2, 0, "water", 2**19 * world.quantum("water"), temperature=350)
    batch = nca.Batch([world, world])
    batch.step()
    for found in (batch[1], world):
        found.step(3 - found.tick)
        assert nca.frame_of(found)["mass"].tolist() == [[0.25, 0, 0.25]]
        assert found.ledger("rule")["water"] == -5 * 2**18 and found.ledger("add")["water"] == 2**19
        assert found.temperature()[0, 2] == pytest.approx(350, abs=0.01)


def test_a_source_fills_a_world_that_had_none_and_no_other_liquid(in_numpy):
    table = WATER | {"mass": {"water": {"array": "mass", "conserved": False}}}
    model = by_hand(table, ("mass0", "cell", {"one": 100}))
    world = nca.World.from_arrays([["", "granite"]], {"oil": 10}, model=model)
    oil = world.totals()["oil"]
    world.step(3)
    assert (world.totals()["water"], world.totals()["oil"]) == (300, oil)


def test_a_free_temperature_lives_in_empty_cells_too_and_feels_a_heater(in_numpy):
    table = WATER | {"temperature": {"array": "T", "conserved": False}}
    model = by_hand(table, ("kelvin", "cell", {"one": 2**15}))  # a kelvin a tick
    world = nca.world_from({"wall": [[0, 1]], "mass": [[0, 0]], "T": [[400, 300]]}, model)
    world.add_heat(1, 0, 26e6)  # ten kelvin, in a cubic metre of granite
    world.step(5)
    assert nca.frame_of(world)["T"][0] == pytest.approx([405, 315], abs=0.01)


def test_a_grain_slides_diagonally_with_its_heat_and_sinks_through_water(in_numpy):
    table = SPARSE["grains"] | {"temperature": {"array": "kelvin"}}
    model = by_hand(table, moves=(Move(2, 1, 0, (1, 3)), Move(2, 1, -1, (1,))))
    frame = {"ids": [[0, 2, 2], [0, 1, 3]], "kelvin": [[300, 350, 320], [300, 300, 280]]}
    world = nca.world_from(frame, model)
    world.step()
    assert nca.frame_of(world)["ids"].tolist() == [[0, 0, 3], [2, 1, 2]]
    assert world.temperature()[[1, 1, 0], [0, 2, 2]] == pytest.approx([350, 320, 280])


def test_a_stored_model_keeps_its_bits_and_a_save_keeps_its_arrays(tmp_path, in_numpy):
    world = sparse_world(nca.Model.load(FIXTURE))
    bed = nca.frame_of(world)["bed"]
    world.step(2)
    world.save(tmp_path / "game.save")
    loaded = nca.World.load(tmp_path / "game.save")
    assert checksum_after(loaded, 1) == checksum_after(world, 1) == "51634dda3da6e193"
    assert loaded.ledger("rule") == world.ledger("rule") and loaded.ledger("rule")["water"]
    frame = nca.frame_of(loaded)
    assert np.array_equal(frame["bed"], bed) and bed.any() and frame["Age!"].any()
    assert np.array_equal(loaded.plane("rule.bed") * 2.0**-20, bed) and not loaded.velocity().any()


@pytest.mark.ci
@EVERY_KIND
def test_numpy_torch_and_the_kernel_give_the_same_bits(kind, monkeypatch):
    model = random_sparse_model(1, kind)
    found = {checksum_after(sparse_world(model, backend=x), 4) for x in ("fused", "torch")}
    use_numpy(monkeypatch)
    assert found == {checksum_after(sparse_world(model), 4)}


@pytest.mark.slow
@EVERY_KIND
def test_nothing_overflows_at_the_limits_of_every_quantity(kind, monkeypatch):
    model, state = random_sparse_model(2, kind), extreme_state(np.random.default_rng(0), 20, 30)
    state = replace(state, materials=state.materials.inert())
    state = replace(state, channels=tuple(state.materials[x.name] for x in state.channels))
    world = nca.World.from_state(state, model=model)
    fused = checksum_after(world, 4)
    use_numpy(monkeypatch)
    world.step(4)
    checked_state(world.state())
    assert world.checksum() == fused


@pytest.mark.slow
@EVERY_KIND
def test_shaders_give_the_same_bits(kind, in_numpy):
    require_adapter()
    model = random_sparse_model(1, kind)
    assert checksum_after(sparse_world(model, device="wgpu"), 4) == checksum_after(
        sparse_world(model), 4
    )


@pytest.mark.parametrize("kind", ["sources", "grains"])
def test_onnx_runtime_gives_each_nets_result_exactly(tmp_path, kind):
    onnx, _ = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    from nca.export.onnx.selftest import self_test

    export(sparse_world(random_sparse_model(1, kind)), "onnx", tmp_path)
    onnx.checker.check_model(onnx.load(tmp_path / "nca.onnx"), full_check=True)
    outputs = json.loads((tmp_path / "vectors.json").read_text())["outputs"]
    assert self_test(tmp_path) == 0 and len(np.unique([*outputs.values()])) > 20


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda x: x["nets"][0]["inputs"].__setitem__(1, "mass0.gapp"), "did you mean"),
        (
            lambda x: x["nets"][0]["units"][0]["sums"][0]["weights"].__setitem__(0, 2**53),
            "too large",
        ),
        (lambda x: x["nets"][0]["units"][0]["sums"][0]["sources"].__setitem__(0, 9), "later unit"),
        (lambda x: x["nets"][0]["units"].pop(), "ends in a sum"),
        (lambda x: x["nets"].append(x["nets"][0]), "cannot have this net"),
        (lambda x: x["moves"].append({"mover": 2, "dy": 1, "dx": 0, "into": [0]}), "into a wall"),
        (lambda x: x["moves"].append({"mover": 2, "dy": 1, "dx": 0, "into": [2]}), "another kind"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, damage, message):
    with zipfile.ZipFile(FIXTURE) as old, zipfile.ZipFile(tmp_path / "m.npz", "w") as new:
        header = json.loads(old.read("header.json"))
        damage(header["heads"]["rule_cell"])
        new.writestr("header.json", json.dumps(header))
    with pytest.raises(nca.Error, match=message):
        nca.Model.load(tmp_path / "m.npz")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"given": ["mass"]}, "'mass' is given two meanings"),
        ({"given": ["bed"], "quantum": {"bad": 1}}, "did you mean 'bed'"),
        ({"mass": {"sand": {"whole": True}}}, "needs its own array, or .* terrain.values"),
        ({"mass": {"sand": {"array": "s", "whole": True, "conserved": False}}}, "only move"),
        ({"mass": {"sand": {"array": "s", "whole": "yes"}}}, "true or false"),
    ],
)
def test_a_faulty_description_is_refused_by_its_key(change, message):
    with pytest.raises(nca.Error, match=message):
        Description(WATER | change)
