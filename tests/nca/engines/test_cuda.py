"""The fused CUDA kernels without a GPU: their very source runs on the CPU, and NVRTC builds it."""

import ctypes
import json
import math

import numpy as np
import pytest
import torch

import nca
from nca.engines import Setup, cuda_driver, nvrtc
from nca.engines.cuda_engine import CudaEngine
from nca.printers.cuda.program import H100, Program, Target, arithmetic
from nca.printers.simulation import Simulation
from tests.support.cuda import GEFORCE, built_for_cpu, require_nvrtc
from tests.support.devices import (
    assert_a_batch_is_its_worlds,
    assert_follows_the_cpu,
    hard_divisions,
)
from tests.support.exports import checksum_after, hot_noise, kettle, own_rule, use_numpy
from tests.support.inertial import ruined_world
from tests.support.layouts import extreme_state, random_model
from tests.support.rule_models import WATER, random_rule_model
from training.cli import main
from training.gpu_check import checks
from training.gpu_check.runner import ALONE
from training.scenes import busy_world

slow, ci = pytest.mark.slow, pytest.mark.ci
SMALL = Target((7, 5), 32 << 10, False)  # so that a tick is cut in other places


def on(*targets):
    return pytest.mark.parametrize("emulated_gpu", targets, indirect=True)


@pytest.fixture(autouse=True)
def oracle(monkeypatch):
    use_numpy(monkeypatch)


def assert_same_bits(make, ticks):
    assert checksum_after(make(device="cuda"), ticks) == checksum_after(make(), ticks)


@pytest.mark.parametrize(
    "physics", [pytest.param("classic", marks=ci), pytest.param("inertial", marks=slow)]
)
def test_it_follows_the_cpu_through_edits_doors_and_conversions(emulated_gpu, tmp_path, physics):
    assert_follows_the_cpu("cuda", tmp_path, "explicit", physics=physics)


@pytest.mark.ci
def test_a_batch_gives_what_its_worlds_give_alone(emulated_gpu):
    """Five lie in rows of two, so tiles straddle worlds and one place is empty."""
    assert_a_batch_is_its_worlds([kettle(device="cuda") for _ in range(5)])


def test_a_step_of_many_ticks_waits_once_and_keeps_the_accounts(emulated_gpu, monkeypatch):
    cpu, gpu = kettle(), kettle(device="cuda")
    gpu.step()
    waits = []
    for name in ("_words", "_gather", "_take_tally", "wait"):
        own = getattr(CudaEngine, name)
        monkeypatch.setattr(CudaEngine, name, lambda *x, own=own: waits.append(own) or own(*x))
    gpu.step(12)
    assert len(waits) == 1
    cpu.step(13)
    assert (gpu.tick, gpu.checksum(), gpu.ledger()) == (13, cpu.checksum(), cpu.ledger())


@pytest.mark.parametrize(
    ("engine", "emulated_gpu"),
    [
        pytest.param("nca", H100, marks=ci),
        pytest.param("compiled", H100, marks=slow),
        pytest.param("nca", GEFORCE, marks=slow),
        pytest.param("compiled", SMALL, marks=slow),
    ],
    indirect=["emulated_gpu"],
)
def test_the_inertial_physics_at_the_limits_of_every_quantity(emulated_gpu, engine):
    assert_same_bits(lambda **options: ruined_world(0, engine, **options), 6)


@on(
    pytest.param(GEFORCE, marks=ci), pytest.param(H100, marks=slow), pytest.param(SMALL, marks=slow)
)
def test_any_weights_at_the_limits_of_every_quantity(emulated_gpu):
    random = np.random.default_rng(0)
    model = random_model(random)
    for shape in (1, 1), (1, 70), (61, 2), (50, 60):
        state = extreme_state(random, *shape)
        assert_same_bits(lambda s=state, **x: nca.World.from_state(s, model=model, **x), 8)


@slow
@pytest.mark.parametrize("physics", ["classic", "inertial"])
@pytest.mark.parametrize("engine", ["nca", "compiled"])
def test_every_phase_from_frozen_to_molten(emulated_gpu, engine, physics):
    assert_same_bits(lambda **x: hot_noise(0, engine, 45, 70, physics=physics, **x), 12)


@slow
@pytest.mark.parametrize("view", [None, 0, 3])
def test_a_batch_of_a_users_own_rule_which_sees_further(emulated_gpu, view):
    model = [] if view is None else [random_rule_model(0, WATER, view, substeps=3)]
    batch = nca.Batch([own_rule(*model, device="cuda")] * 4)
    batch.step(5)
    assert {world.checksum() for world in batch} == {checksum_after(own_rule(*model), 5)}


@pytest.mark.parametrize("target", [H100, GEFORCE])
def test_division_is_exact_at_every_size(tmp_path, target):
    run = """extern "C" void run(u64 *row, int count) {
        for (; count--; row += 4) {
            row[0] = portion(row[0], row[1], row[2]).bits();
            row[1] = widened(divide(row[3], row[2])).bits();
            row[2] = root(row[2] * 4 - 1);
        }
    }"""
    source = f'#include "cuda_device.hpp"\n{arithmetic(target)}\n{run}'
    rows, right = hard_divisions()
    found = np.array(rows, np.int64)
    ctypes.CDLL(built_for_cpu(source, tmp_path)).run(ctypes.c_void_p(found.ctypes.data), len(rows))
    assert found[:, :2].tolist() == right
    assert found[:, 2].tolist() == [math.isqrt(4 * whole - 1) for _, _, whole, _ in rows]


@ci
def test_the_kernels_build_for_an_h100_and_their_limits_are_reported(capsys):
    require_nvrtc()
    assert main(["bench", "--kernels", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    for row in result["results"]:
        assert 0 < row["registers"] * row["threads"] <= 1 << 16 and row["shared_kib"] <= 227
        assert row["spilled_bytes"] < row["instructions"] / 20
    # Seven channels, and two words of energy, are read and written at the least.
    classic, inertial = result["limits"]["classic"], result["limits"]["inertial"]
    assert 2 * 4 * 9 < classic["bytes"] < inertial["bytes"]
    assert classic["by_memory"] > 1e10 and inertial["by_memory"] > 1e9


@slow
@pytest.mark.parametrize("physics", ["classic", "inertial"])
def test_the_kernels_build_for_a_geforce(physics):
    require_nvrtc()
    setup = nca.World.from_text("~", physics=physics).setup
    simulation = Simulation.of(setup.automaton(), setup.model, setup.started(busy_world(64)))
    for kernel in Program.of(simulation, GEFORCE).tick:
        built = nvrtc.built(kernel.source, GEFORCE.capability, logged=True)
        assert built.cubin.startswith(b"\x7fELF") and kernel.name.encode() in built.cubin
        assert kernel.shared_bytes <= GEFORCE.shared_bytes
        assert not kernel.cut or built.spilled_bytes < built.instructions / 20


def test_what_nvrtc_refuses_is_a_clear_error():
    require_nvrtc()
    with pytest.raises(nca.Error, match=r'backend="torch".*architecture'):
        nvrtc.built("", (1, 0))


def test_what_the_driver_refuses_is_a_clear_error(emulated_gpu):
    with pytest.raises(nca.Error, match="cuModuleLoadData failed: bad image"):
        cuda_driver.gpu(0).load(b"no cubin", "kernel", 0)


def test_a_world_too_large_for_the_gpu_is_refused(emulated_gpu, monkeypatch):
    def zeros(*_, **__):
        raise torch.OutOfMemoryError

    world = kettle(device="cuda")
    monkeypatch.setattr(torch, "zeros", zeros)
    with pytest.raises(nca.Error, match=r"665 cells need .* GB"):
        world.step(3)
    assert (world.tick, world.checksum()) == (0, kettle().checksum())


@slow
def test_gpu_checks_fused_part_passes_and_sees_a_lost_tick(emulated_gpu, monkeypatch):
    monkeypatch.setattr(checks, "_TICKS", 2)
    monkeypatch.setattr(checks, "_SMALL_SIDE", 16)
    setup, own = Setup.checked(device="cuda"), CudaEngine._run
    lines = list(checks.against_the_cpu(setup, 32, 160))
    shapes = [line.partition(":")[0] for line in lines[lines.index(ALONE) + 1 :]]
    assert shapes == ["1 x 32x32", "1 x 160x160", "24 x 16x16"]
    for lost, cause in (2, "accounts are not the CPU's"), (1, "last cells are not the CPU's"):
        monkeypatch.setattr(CudaEngine, "_run", lambda x, n, lost=lost: own(x, n - (n == lost)))
        with pytest.raises(nca.Error, match=cause):
            list(checks.against_the_cpu(setup, 32, 64))
