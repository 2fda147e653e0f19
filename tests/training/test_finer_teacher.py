"""Learning from a finer teacher: its sums, the fused gradient, and the commands."""

import json

import numpy as np
import pytest
import torch

import nca
from nca.engines import Setup
from nca.network import Network
from nca.torch_ops import tensors_of
from solvers import readings
from solvers.state import stack
from tests.support.inertial import INERT
from training.cli import main
from training.finer.teacher import Teacher, coarsened, refined
from training.scenes import busy_world

RULE = Setup.checked(engine="reference", physics="inertial")


def test_smaller_cells_hold_the_same_kilograms_and_sum_back_to_the_same_world():
    state = RULE.started(busy_world(16, materials=INERT))
    fine = refined(state, 3)
    for material in state.channels:
        kilograms = readings.mass(fine, fine.materials[material.name]).sum()
        assert kilograms == pytest.approx(readings.mass(state, material).sum())
    back = coarsened(fine, state)
    assert (back.amounts == state.amounts).all()
    assert readings.temperature(back) == pytest.approx(readings.temperature(state))


def test_the_teachers_velocities_are_in_the_students_units():
    options = {"physics": "inertial", "cell_size": 3}
    world = nca.World.from_text("\n".join(["~"] * 3 + ["_"] * 5), "reference", **options)
    teacher = Teacher(world.state(), world.setup)
    teacher.step(8), world.step(8)
    falling, own = (
        world.setup.kind.velocity(x)[0, 1, 1, 0] for x in (teacher.state(), world.state())
    )
    assert falling == pytest.approx(own, rel=0.02) and own > 4


def test_the_teacher_drops_water_as_far_in_the_same_time():
    world = nca.World.from_text(
        "\n".join(["_~~_"] * 2 + ["____"] * 10), "reference", physics="inertial"
    )
    teacher = Teacher(world.state(), RULE)
    teacher.step(15)
    water = readings.mass(teacher.state(), world.materials["water"])[0].sum(axis=1)
    assert water @ np.arange(12) / water.sum() == pytest.approx(0.5 + 9.81 / 2, abs=0.4)


@pytest.mark.ci
def test_the_fused_tick_gives_torchs_values_and_gradients():
    from training.finer.unrolling import FusedTick

    network = Network.from_model(nca.Model.shipped("inertial"))
    start = busy_world(32, materials=INERT, without=["carbon_dioxide"])
    engine = RULE.start(start)
    engine.step(6)
    state = stack([engine.state()]).with_planes(network.physics(1.0, 0.0).defaults)
    terrain, fields = tensors_of(state, dtype=torch.float32)
    fused, properties = FusedTick(network, state.properties(), 1), state.properties()
    planes = torch.stack(fields.planes())
    for _ in range(2):
        planes = fused(torch.stack(list(terrain)), planes, properties)
        fields = network.tick(terrain, fields, properties).fields
    found, wanted = (
        torch.cat(
            [x.ravel() for x in torch.autograd.grad(water.square().sum(), network.parameters())]
        )
        for water in (planes[1], fields.amounts[1])
    )
    assert (planes[1] - fields.amounts[1]).abs().max() < 2**20 / 1000
    assert (found - wanted).norm() < 0.02 * wanted.norm()


@pytest.mark.ci
def test_a_short_run_resumes_exactly_and_its_model_runs(tmp_path, capsys):
    small = ["size=16", "batch=1", "lead=2", "unroll=2", "evaluate_size=16", "evaluate_ticks=5"]
    words = ["train", "--physics", "inertial", *(x for one in small for x in ("--set", one))]
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    assert main([*words, "--out", str(whole), "--steps", "2", "--set", "checkpoint_every=1"]) == 0
    with pytest.MonkeyPatch.context() as patch:
        from training.run import Run

        step = Run._step
        patch.setattr(Run, "_step", lambda run: 1 / 0 if run.step else step(run))
        with pytest.raises(ZeroDivisionError):
            main([*words, "--out", str(broken), "--steps", "2", "--set", "checkpoint_every=1"])
    assert main(["train", "--out", str(broken), "--resume"]) == 0
    model = nca.Model.load(whole / "model.npz")
    assert model == nca.Model.load(broken / "model.npz") != nca.Model.shipped("inertial")
    capsys.readouterr()
    asked = ["--size", "16", "--seeds", "2", "--ticks", "4,15", "--out", str(tmp_path / "all.png")]
    assert main(["eval", "--physics", "inertial", "--model", str(whole / "model.npz"), *asked]) == 0
    said = capsys.readouterr().out
    assert (
        all(x in said for x in ("water misplaced", "tick 4", "% ± "))
        and (tmp_path / "all.png").exists()
    )


@pytest.mark.slow
def test_the_benchmark_reports_cost_and_accuracy_and_draws_them(tmp_path, capsys):
    picture = tmp_path / "cost.png"
    assert (
        main(["bench", "--physics", "inertial", "--size", "24", "--json", "--out", str(picture)])
        == 0
    )
    rows = {(x["scene"], x["engine"]): x for x in json.loads(capsys.readouterr().out)["results"]}
    assert rows["busy", "teacher"]["misplaced_percent"]["30"] == 0 and picture.exists()
    assert rows["busy", "compiled"]["misplaced_percent"]["30"] > 0
