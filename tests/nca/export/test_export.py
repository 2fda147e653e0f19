"""The ONNX export, and what every export refuses."""

import json

import numpy as np
import pytest
import torch

import nca
from nca.export import export
from nca.model import shipped_model
from nca.network import Network
from tests.support.exports import kettle, needs_compiler, own_rule, use_numpy
from tests.support.layouts import random_model
from training.cli import main


@pytest.fixture(autouse=True)
def oracle(monkeypatch):
    use_numpy(monkeypatch)


@pytest.mark.parametrize("weights", ["shipped", "random", "own rule", "inertial", "top_down"])
def test_onnx_runtime_gives_torchs_gates_exactly(tmp_path, weights):
    onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    from nca.export.onnx.selftest import self_test

    random = np.random.default_rng(0)
    models = {"shipped": shipped_model(), "random": random_model(random)}
    models |= {name: nca.Model.shipped(name) for name in ("inertial", "top_down")}
    model = models.get(weights) or own_rule().setup.model
    physics = model.heads[0].PHYSICS
    export(nca.World.from_text("~", model=model, physics=physics), "onnx", tmp_path)
    graph = onnx.load(tmp_path / "nca.onnx")
    onnx.checker.check_model(graph, full_check=True)
    assert [(x.domain, x.version) for x in graph.opset_import] == [("", 15)]
    assert {node.op_type for node in graph.graph.node} == {"Conv", "Floor", "Clip", "Mul"}
    assert {x.data_type for x in graph.graph.initializer} == {onnx.TensorProto.FLOAT}

    features = {h.name: random.integers(-1024, 1025, (3, h.inputs, 17, 9)) for h in model.heads}
    inputs = {f"{name}_features": (x / 1024).astype(np.float32) for name, x in features.items()}
    found = runtime.InferenceSession(tmp_path / "nca.onnx").run(None, inputs)
    network = Network.from_model(model)
    for head, gates in zip(model.heads, found, strict=True):
        with torch.no_grad():
            right = network.gates(None, head, torch.tensor(features[head.name]).unbind(1))
        assert np.array_equal(gates * 65536, torch.stack(right, 1))
    assert sum(len(np.unique(gates)) for gates in found) > 1000

    assert self_test(tmp_path) == 0
    vectors = json.loads((tmp_path / "vectors.json").read_text())
    vectors["outputs"][f"{model.heads[-1].name}_gates"][0][0][0][0] += 2**-16
    (tmp_path / "vectors.json").write_text(json.dumps(vectors))
    assert self_test(tmp_path) == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--target", "wgls"], "did you mean 'wgsl'"),
        (["--target", "c", "--engine", "hybrid"], "far field"),
        (["--target", "onnx", "--engine", "compiled"], "no network"),
        (["--target", "c", "--carry", "granite"], "granite is a solid"),
        (["--target", "glsl", "--carry", "watr"], "did you mean 'water'"),
        (["--target", "c", "--ticks", "-1"], "--ticks"),
        (["--target", "c", "--map", "nowhere"], "nowhere"),
    ],
)
def test_a_bad_export_is_one_line_and_writes_nothing(tmp_path, capsys, arguments, cause):
    assert main(["export", "--out", str(tmp_path / "out"), *arguments]) == 2
    error = capsys.readouterr().err
    assert cause in error and error.count("\n") == 1 and not (tmp_path / "out").exists()


def test_what_an_export_leaves_out_is_refused(tmp_path):
    with pytest.raises(nca.Error, match="collapse"):
        export(nca.World.from_text("#~", collapse=True), "c", tmp_path)
    custom = Network(shipped_model().heads, lambda i, o: torch.nn.Conv2d(i, o, 1))
    with pytest.raises(nca.Error, match="own module"):
        export(nca.World.from_text("#~", model=custom), "onnx", tmp_path)
    assert not list(tmp_path.iterdir())


def test_an_export_is_the_same_each_time_and_leaves_the_world_and_other_files_alone(tmp_path):
    world, mine = kettle(), tmp_path / "game.c"
    mine.write_text("mine")
    first = [path.read_bytes() for path in export(world, "c", tmp_path, ticks=3)]
    assert [path.read_bytes() for path in export(world, "c", tmp_path, ticks=3)] == first
    assert (world.checksum(), mine.read_text()) == (kettle().checksum(), "mine")
    with pytest.raises(nca.Error, match="is a file"):
        export(world, "c", mine / "inside")


@needs_compiler
@pytest.mark.slow
def test_the_benchmark_times_every_export_that_can_run_here(capsys, monkeypatch):
    monkeypatch.undo()
    assert main(["bench", "--export", "--size", "48", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    timed = {(x["scene"], x["engine"], x["target"].split()[0]) for x in report["results"]}
    assert timed >= {(scene, x, "c") for scene in ("busy", "at rest") for x in ("nca", "compiled")}
    assert all(x["speed_up"] > 0 for x in report["results"])
    assert sum("two threads" in note for note in report["notes"]) == 2
    assert len(timed) + sum("left out" in note for note in report["notes"]) == 6


@pytest.mark.parametrize("command", ["export --target onnx --out out --map", "strips"])
def test_a_command_without_collapse_says_so_and_can_turn_a_saves_off(
    command, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    nca.World.from_text("#~", collapse=True).save("game.save")
    for words, status, notice in (
        ("game.save", 2, True),
        ("game.save --no-collapse", 0, False),
        ("mountain", 0, True),
    ):
        assert main(f"{command} {words} --ticks 0".split()) == status
        assert ("--no-collapse" in capsys.readouterr().err) == notice
