"""Model files, and the accuracy of the shipped one."""

import json
import zipfile

import numpy as np
import pytest

import nca
from nca.engines import Setup
from nca.heads import heads_from
from nca.model import shipped_model
from nca.network import Network
from solvers.files import ASSETS
from solvers.rule import classic
from tests.support.layouts import FIXTURES, random_model, random_state
from training import evaluate
from training.config import Config
from training.scenes import busy_world


def rewritten(tmp_path, header=None, drop="", extra=None):
    with (
        zipfile.ZipFile(FIXTURES / "model_v1.npz") as old,
        zipfile.ZipFile(tmp_path / "model.npz", "w", zipfile.ZIP_DEFLATED) as new,
    ):
        content = {name: old.read(name) for name in old.namelist() if name != drop}
        content["header.json"] = json.dumps(json.loads(content["header.json"]) | (header or {}))
        for name, data in (content | (extra or {})).items():
            new.writestr(name, data)
    return tmp_path / "model.npz"


@pytest.mark.parametrize(
    ("options", "golden"),
    [
        ({"engine": "reference"}, "d17148ac9e29510a"),
        ({"model": FIXTURES / "model_v1.npz"}, "53c9bd69db0aafc5"),
    ],
)
def test_every_machine_gets_these_checksums(options, golden):
    kelvin = 280.0 + 7 * np.arange(20).reshape(4, 5)
    world = nca.World.from_text("~~:c.\n~o:..\n.#._.\n..#..", temperature=kelvin, **options)
    world.step(100)
    assert world.checksum() == golden


def test_a_model_survives_its_file_and_the_torch_module(tmp_path):
    model = random_model(np.random.default_rng(0))
    Network.from_model(model).save(tmp_path / "model.npz", {"note": "kept"})
    again = nca.Model.load(tmp_path / "model.npz")
    assert again == model != shipped_model()
    assert again.about == {"note": "kept"}


def test_damage_anywhere_in_a_model_file_is_refused_or_harmless(tmp_path):
    whole = (FIXTURES / "model_v1.npz").read_bytes()
    model, refused = nca.Model.load(FIXTURES / "model_v1.npz"), 0
    for place in range(0, len(whole), 97):
        flipped = whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :]
        for damaged in (whole[:place], flipped):
            (tmp_path / "model.npz").write_bytes(damaged)
            try:
                assert nca.Model.load(tmp_path / "model.npz") == model
            except nca.Error:
                refused += 1
    assert refused > len(whole) // 97


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"header": {"version": 3}}, "version 3, newer"),
        ({"header": {"format": "nca-world checkpoint"}}, "holds a 'nca-world checkpoint'"),
        ({"header": {"heads": {"powder_side": {}}}}, "head powder_down: its table is missing"),
        ({"header": {"heads": 3}}, "heads must be a table"),
        ({"drop": "gas_side.0.bias.npy"}, r"gas_side\.0\.bias must be integers"),
        ({"extra": {"x.npy": bytes(2 << 20)}}, "unpacks to more than"),
    ],
)
def test_a_mismatched_model_file_is_refused(tmp_path, monkeypatch, change, cause):
    monkeypatch.setattr("nca.model_file.MAX_MODEL_BYTES", 1 << 20)
    with pytest.raises(nca.Error, match=cause):
        nca.World.from_text("~", model=rewritten(tmp_path, **change))


def test_a_pickle_in_a_model_file_is_never_loaded(tmp_path):
    np.save(tmp_path / "x.npy", np.array([{}], object))
    with pytest.raises(nca.Error, match="damaged"):
        nca.Model.load(rewritten(tmp_path, extra={"x.npy": (tmp_path / "x.npy").read_bytes()}))


def test_weights_too_large_for_exact_sums_are_refused():
    arrays = dict(shipped_model().arrays)
    arrays["liquid_side.1.weight"] = np.full_like(arrays["liquid_side.1.weight"], 2000)
    with pytest.raises(nca.Error, match=r"liquid_side\.1 are too large"):
        nca.Model(shipped_model().heads, arrays)


def test_the_shipped_model_is_small_and_comes_from_the_shipped_config():
    assert (ASSETS / "models" / "nca.npz").stat().st_size < 1_000_000
    trained, shipped = Config.of(shipped_model().about["config"]), Config.of()
    assert heads_from(trained.heads) == heads_from(shipped.heads) == shipped_model().heads
    assert Config.of(shipped_model().about["config"], heads=shipped.heads) == shipped


def test_the_nca_never_calls_the_rule(monkeypatch):
    for process in classic().processes:
        monkeypatch.setattr(process.flows.func, "__code__", (lambda *_, **__: 1 / 0).__code__)
    with pytest.raises(ZeroDivisionError):
        nca.World.from_text("~.", "reference").step()
    world = nca.World.from_state(random_state(np.random.default_rng(0), 6, 6), backend="torch")
    start = world.checksum()
    world.step(2)
    assert world.checksum() != start


# Per cent misplaced at ticks 100 and 1,000, as measured on the world below. test_figures.py holds
# the published figures, which are the means of three other worlds.
MEASURED = {
    "water": (0.33, 0.38),
    "sand": (0.065, 0.074),
    "oil": (0.36, 1.69),
    "carbon_dioxide": (0.29, 0.60),
    "air": (0.26, 0.37),
    "temperature": (1.01, 1.22),
}


@pytest.mark.slow
def test_the_shipped_model_follows_the_reference_on_an_unseen_world_four_times_as_wide():
    start, marks = busy_world(4 * Config.of().size, 100), [100, 1000]
    run = evaluate.compare(Setup.checked(), Setup.checked(engine="compiled"), start, marks)
    for name, measured in MEASURED.items():
        for tick, percent in zip(marks, measured, strict=True):
            assert 100 * evaluate.headline(name, run.scores[tick][name]) <= 2 * percent, name
    assert run.drift == run.leaked == 0
