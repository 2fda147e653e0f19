"""The GPU path: on CUDA where there is one, and by other means everywhere."""

import numpy as np
import pytest
import torch

import nca
from nca.engines import torch_engine
from nca.engines.torch_engine import TorchEngine
from nca.model import shipped_model
from nca.network import Network
from solvers.checksum import checksum
from solvers.process import Physics, face_planes
from solvers.state import stack
from tests.support.layouts import extreme_state, random_model, random_state
from training.config import Config
from training.scenes import busy_world
from training.trainer import train

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")


def torch_engine_on(device, state, **options):
    physics = Network.from_model(shipped_model()).frozen(torch.device(device)).physics()
    return TorchEngine(state, physics, torch.device(device), **options)


def fused_checksum(state, ticks, **options):
    world = nca.World.from_state(state, **options)
    world.step(ticks)
    return world.checksum()


def test_a_step_never_reads_a_value_on_the_host():
    """A tensor on the meta device has no values, so any read would raise."""
    state = stack([random_state(np.random.default_rng(seed), 9, 12) for seed in range(2)])
    engine = torch_engine_on("meta", state)
    engine.step(2)
    assert {(x.device.type, x.shape) for x in engine.fields.planes()} == {("meta", (2, 9, 12))}


def test_a_step_compiles_as_one_graph():
    state, graphs = random_state(np.random.default_rng(0), 9, 12), []

    def backend(graph, example):
        graphs.append(graph)
        return graph

    engine = torch_engine_on("cpu", state)
    step = torch.compile(engine.tick, fullgraph=True, backend=backend)
    with torch.no_grad():
        fields = step(step(step(engine.fields)))
    assert len(graphs) == 1
    assert sum("conv2d" in str(node.target) for node in graphs[0].graph.nodes) >= 16
    found = state.with_fields(fields.mapped(lambda x: x.numpy()))
    assert checksum(found) == fused_checksum(state, 3)


def test_a_compiler_that_changes_the_result_is_not_used(monkeypatch):
    monkeypatch.setattr(torch, "compile", lambda *_, **__: lambda _, fields: fields)
    state = random_state(np.random.default_rng(0), 9, 12)
    with pytest.warns(UserWarning, match="changed the result"):
        engine = torch_engine_on("cpu", state, compiled=True)
    engine.step(3)
    assert checksum(engine.state()) == fused_checksum(state, 3)


def test_the_callers_autocast_does_not_change_the_bits():
    state = random_state(np.random.default_rng(0), 9, 12)
    with torch.autocast("cpu", torch.bfloat16):
        assert fused_checksum(state, 5, backend="torch") == fused_checksum(state, 5)


def test_inexact_convolutions_are_refused(monkeypatch):
    exact = torch.nn.functional.conv2d
    monkeypatch.setattr(torch.nn.functional, "conv2d", lambda x, w: exact(x.bfloat16().float(), w))
    with pytest.raises(nca.Error, match="not exact"):
        torch_engine._check_arithmetic.__wrapped__(torch.device("cpu"))


@pytest.mark.parametrize(
    ("device", "cause"), [("cuda:99", "is missing"), ("tpu", "unknown device")]
)
def test_a_missing_device_is_a_clear_error(device, cause):
    with pytest.raises(nca.Error, match=cause):
        nca.World.from_text("~.", device=device)


@needs_cuda
@pytest.mark.filterwarnings("error:running eagerly")
@pytest.mark.parametrize("wild", [False, True])
def test_cuda_gives_the_cpus_checksum(wild):
    random = np.random.default_rng(0)
    state = extreme_state(random, 64, 64) if wild else busy_world(64)
    model = random_model(random) if wild else None
    on_gpu = fused_checksum(state, 100, model=model, device="cuda")
    assert on_gpu == fused_checksum(state, 100, model=model)


@needs_cuda
def test_cuda_steps_without_synchronising():
    state = busy_world(64)
    engine = torch_engine_on("cuda", state)
    torch.cuda.set_sync_debug_mode("error")
    try:
        engine.step(5)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert checksum(engine.state()) == fused_checksum(state, 5)


@needs_cuda
def test_training_runs_on_cuda(tmp_path):
    figures = train(Config.of(steps=10, device="cuda", evaluate_ticks=100), tmp_path)
    assert figures["water/tick_100"] < figures["water/tick_100_frozen"] / 4


@pytest.mark.filterwarnings("error:running eagerly")
def test_any_number_of_worlds_run_compiled_and_none_compiles_in_a_step(monkeypatch):
    graphs, compile = [], torch.compile

    def backend(graph, example):
        graphs.append(graph)
        return graph

    monkeypatch.setattr(
        torch, "compile", lambda f, **options: compile(f, backend=backend, **options)
    )
    # So that it is quick, nothing moves: the planes are zero, as in a world without liquid.
    still = Physics((nca.Process("liquid", face_planes("liquid")),))
    for count in range(1, torch._dynamo.config.recompile_limit + 3):
        state = nca.World.from_text("#" * (count + 1)).state()
        TorchEngine(state, still, torch.device("cpu"), compiled=True).step(3)
        assert len(graphs) == count


def test_constants_that_the_nca_would_ignore_are_warned_of(recwarn, tmp_path):
    slow = nca.Constants(gravity=np.float32(0), fall=np.int64(0))
    nca.World.from_text("~", "compiled", constants=slow).save(tmp_path / "slow.save")
    nca.World.from_text("~", constants=nca.Constants())
    assert not recwarn and nca.World.load(tmp_path / "slow.save").setup.constants.fall == 0
    with pytest.warns(UserWarning, match="constants have no effect on the nca engine"):
        nca.World.from_text("~", constants=slow)
    with pytest.warns(UserWarning, match="constants have no effect on the nca engine"):
        nca.World.load(tmp_path / "slow.save", "nca")
