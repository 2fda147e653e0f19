"""The GPU path: on CUDA where there is one, and by other means everywhere."""

import math
import re
import shutil
from collections import Counter
from contextlib import nullcontext
from fractions import Fraction

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import nca
from nca.engines import torch_engine
from nca.engines.torch_engine import TorchEngine
from nca.model import shipped_model
from nca.network import Network
from nca.torch_ops import GpuOps
from solvers.checksum import checksum
from solvers.materials import shipped_materials
from solvers.process import Physics, face_planes
from solvers.state import stack
from tests.support.cuda import require
from tests.support.devices import hard_divisions
from tests.support.exports import kettle, use_numpy
from tests.support.layouts import extreme_state, random_model, random_state
from training.gpu_check import checks
from training.scenes import busy_world

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")
both_physics = pytest.mark.parametrize(
    "physics", ["classic", pytest.param("inertial", marks=pytest.mark.slow)]
)


class Recording(TorchDispatchMode):
    """Stands for a CUDA graph: it notes each operation, and writes to no tensor until a replay."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = args[0] if function._schema.is_mutable else function(*args, **kwargs or {})
        if not function.is_view:
            self.calls.append((function, args, kwargs or {}, result))
        return result

    def replay(self):
        for function, args, kwargs, result in self.calls:
            result.copy_(function(*args, **kwargs))


def torch_engine_on(device, state, **options):
    physics = Network.from_model(shipped_model()).frozen(torch.device(device)).physics()
    return TorchEngine(state, physics, torch.device(device), **options)


def fused_checksum(state, ticks, **options):
    world = nca.World.from_state(state, **options)
    world.step(ticks)
    return world.checksum()


@pytest.mark.ci
@both_physics
def test_a_gpus_tick_reads_nothing_has_no_float64_and_copies_only_its_results(physics):
    """A tensor on the meta device has no values, so any read would raise."""
    world, meta = kettle(physics=physics), torch.device("meta")
    network = world.setup.network().frozen(meta)
    engine = TorchEngine(stack([world.state()] * 2), network.physics(), meta)
    with Recording() as recording:
        engine.step(1)
    kinds = {result.dtype for *_, result in recording.calls}
    assert kinds == {torch.bool, torch.int32, torch.int64, torch.float32}
    names = Counter(function.__name__ for function, *_ in recording.calls)
    assert names["convolution.default"] >= 4 and not names["clone.default"]
    assert names["copy_.default"] == len(engine.fields.planes()) + 1  # and the flags


def test_a_gpus_arithmetic_is_exact_at_every_size():
    ops, (rows, right) = GpuOps(), hard_divisions()
    x, part, whole, near = torch.tensor(rows).T
    assert torch.stack([ops.portion(x, part, whole), ops.divide(near, whole)], 1).tolist() == right
    squares = (whole % 2**26 + 1) ** 2
    for y in whole * 4 - 1, squares, squares - 1:
        assert ops.root(y).tolist() == [math.isqrt(n) for n in y.tolist()]
    for bits in 0, 1, 16, 40:
        wanted = [int(Fraction(-5 * (n >> 3), 2**bits)) for n in near.tolist()]
        assert ops.scale(near >> 3, -5, bits).tolist() == wanted


@both_physics
def test_replayed_graphs_follow_the_cpu_through_edits_and_conversions(monkeypatch, physics):
    """Only the capturing is replaced. As a real graph does, it keeps to the tensors that it saw."""
    start = TorchEngine.__init__

    def captured(engine, *arguments, **options):
        start(engine, *arguments, **options)
        engine._ops = GpuOps()
        with engine._pinned():
            engine._capture()
        engine._tick = None

    for name in ("device", "Stream", "stream", "graph_pool_handle"):
        monkeypatch.setattr(torch.cuda, name, lambda *_: nullcontext())
    monkeypatch.setattr(torch.cuda, "CUDAGraph", Recording)
    monkeypatch.setattr(torch.cuda, "graph", lambda graph, *_, **__: graph)
    checksums = []
    for patch in use_numpy, lambda x: x.setattr(TorchEngine, "__init__", captured):
        with monkeypatch.context() as own:
            patch(own)
            world = kettle(physics=physics, backend="torch")
            world.step(3)
            world.dig([3, 4, 5], 3)
            world.step(2)
            checksums.append((world.checksum(), world.ledger("phase_change")))
    assert checksums[0] == checksums[1] and checksums[0][1]


@pytest.mark.slow
@pytest.mark.filterwarnings("error:running eagerly")
def test_the_real_inductor_gives_the_same_bits_with_no_float64_and_no_copy():
    from torch._inductor.utils import run_and_get_code

    require(shutil.which("c++"), "there is no C++ compiler")
    state = nca.World.from_text("~~~\n~#~\n#~~").state()
    # In scalar code, since finding out which vectors the CPU has takes as long again.
    with torch._inductor.config.patch({"fx_graph_cache": False, "cpp.vec_isa_ok": False}):
        engine, (code,) = run_and_get_code(torch_engine_on, "cpu", state, compiled=True)
    plain = torch_engine_on("cpu", state)
    for each in engine, plain:
        each.step(3)
    assert checksum(engine.state()) == checksum(plain.state()) != checksum(state)
    assert "convolution(" in code and not re.search(r"float64|\.copy_\(|\.clone\(", code)


def test_a_compiler_that_changes_the_result_is_not_used(monkeypatch):
    monkeypatch.setattr(torch, "compile", lambda *_, **__: lambda *_: None)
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
@pytest.mark.parametrize("backend", ["fused", "torch"])
@pytest.mark.parametrize("wild", [False, True])
def test_cuda_gives_the_cpus_checksum(wild, backend):
    random = np.random.default_rng(0)
    state = extreme_state(random, 64, 64) if wild else busy_world(64)
    model = random_model(random) if wild else None
    on_gpu = fused_checksum(state, 100, model=model, device="cuda", backend=backend)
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
def test_training_runs_on_cuda():
    assert list(checks.training())  # it raises if the model has learned too little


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
    monkeypatch.setattr("torch._dynamo.config.recompile_limit", 1)
    for count in 1, 2:
        state = nca.World.from_text(
            "#" * (count + 1), materials=shipped_materials().inert()
        ).state()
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
