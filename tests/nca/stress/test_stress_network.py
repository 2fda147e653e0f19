"""The mesh, its rigid pieces, and the network that estimates stress from them."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import ndimage

import nca
from nca.stress import exact
from nca.stress.model import HEAVIEST, StressModel
from nca.stress.network import MeshNetwork
from nca.stress.perceive import UNIT, perceive, squashed, unsquashed
from solvers.materials import shipped_materials
from solvers.stress import field, tree
from solvers.stress import mesh as m
from solvers.stress.rigid import forces_between
from solvers.stress.structure import LOOSE
from tests.support.layouts import FIXTURES, canvas, world_of
from training.cli import main
from training.scenes import generator
from training.stress import evaluate, scenes
from training.stress.config import StressConfig
from training.stress.trainer import train

TINY = {"size": 32, "scenes": 8, "batch": 4, "evaluate_size": 48, "evaluate_scenes": 1}
TINY |= {"layout": {"width": 8, "message": 4, "rounds": 1}}

pytestmark = pytest.mark.ci  # its loops take long to compile


def problem_of(grid):
    return scenes.Problem.of(world_of(grid, "reference").state())


def unseen(seed, size):
    return scenes.Problem.of(scenes.mine(generator("test", seed), size, shipped_materials()))


def ledge(length):
    grid = canvas(40, 70)
    grid[:, :20] = grid[10, : 20 + length] = "#"
    return grid


@pytest.mark.parametrize("seed", range(6))
def test_nodes_are_connected_pieces_and_every_one_is_in_balance(seed):
    random = generator("test", seed)
    whole = scenes.varied(random, 70, shipped_materials())
    solid = whole.structure.solid[: 70 - seed, : 37 + 5 * seed].copy()
    structure = exact.held_part(whole.structure._replace(solid=solid))[0]
    loads = random.standard_normal((2, *solid.shape)).astype(np.float32) * (structure.solid > 0)
    mesh = m.mesh_of(structure, loads)
    assert ((mesh.labels >= 0) == (structure.solid > 0)).all()
    for node, box in enumerate(ndimage.find_objects(mesh.labels + 1)):
        own = mesh.labels[box] == node
        assert ndimage.label(own)[1] == 1 == len(np.unique(structure.solid[box][own]))

    flows, (tails, heads) = forces_between(mesh, structure.table), mesh.edges[:, :2].T
    down, line = mesh.edges[:, m.DOWN] > 0, mesh.edges[:, m.LINE]
    middle = mesh.edges[:, m.FIRST] + mesh.edges[:, m.WIDTH] / 2
    flows[:, 2] += np.where(down, middle, line) * flows[:, 1]  # about the map's corner
    flows[:, 2] -= np.where(down, line, middle) * flows[:, 0]
    x, y, right, weight = mesh.nodes[:, [m.X, m.Y, m.PUSH_X, m.PUSH_Y]].T
    left = np.vstack([np.stack([right, weight, x * weight - y * right], 1), np.zeros(3)])
    np.subtract.at(left, tails, flows)
    np.add.at(left, heads, flows)
    assert abs(left[:-1]).max() < 1e-3
    assert left[-1, :2] == pytest.approx(loads.sum((1, 2)), abs=1e-2)


def test_the_mesh_is_fine_on_a_ledge_and_coarse_in_rock_and_gives_beam_theory():
    problem = problem_of(ledge(30))
    percept = perceive(*problem)
    cells = percept.mesh.nodes[percept.mesh.labels, m.CELLS]
    assert (cells[10, 24:48] == 2).all() and cells[20, 8] == 256
    beams = unsquashed(percept.features[:, 0])[percept.mesh.labels]
    assert beams[10, 24] == pytest.approx(problem.solved()[10, 24], rel=0.02)


def test_ratios_survive_the_networks_scale():
    ratios = np.geomspace(0.02, 100, 50)
    assert unsquashed(squashed(ratios)) == pytest.approx(ratios, rel=0.025)


def test_torch_and_whole_numbers_agree_and_no_order_of_adding_changes_a_bit():
    model, percept = StressModel.shipped(), perceive(*unseen(0, 64))
    network, found = MeshNetwork(model.layout), exact.estimated(model, percept)
    network.load_state_dict({f"layers.{k}": torch.tensor(x) for k, x in model.floats.items()})
    middle = network([percept, percept])[0].detach().numpy()[-len(found.ratios) :]
    assert abs(np.maximum(middle, 0) - squashed(found.ratios) / UNIT).mean() < 0.01

    in_doubles = replace(model)
    vars(in_doubles)["floats"] = {name: x.astype(float) for name, x in model.floats.items()}
    assert (exact.estimated(in_doubles, percept).highest == found.highest).all()


def test_a_stored_model_gives_the_same_bits_everywhere():
    model, grid = StressModel.load(FIXTURES / "stress_model_v1.npz"), ledge(17)
    grid[30:, 20:], grid[24:30, 20:60], grid[20:30, 60] = "#", "~", "="
    found = exact.estimated(model, perceive(*problem_of(grid)))
    assert int(squashed(found.highest) @ np.arange(len(found.highest))) == 129189


def test_the_shipped_network_finds_what_would_break_on_unseen_maps():
    each = [evaluate.compare(StressModel.shipped(), unseen(seed, 256)) for seed in range(2)]
    network, rigid = (
        evaluate.summary([x[way] for x in each]) for way in ("network", "rigid pieces")
    )
    assert network["structures"] > 20 and network["missed"] < 0.03
    assert network["sent"] < 0.15 and network["error"] < 0.6 * rigid["error"]


@pytest.mark.parametrize("text", [".", "#", "..\n#.", "...\n.#.\n..."])
def test_the_network_takes_maps_with_next_to_nothing_in_them(text):
    world = nca.World.from_text(text, "reference")
    assert world.stress("network") == pytest.approx(world.stress(), abs=0.1)


def test_a_large_far_field_draws_the_networks_stress_and_never_solves(monkeypatch):
    grid = ledge(30)
    grid[30, 40] = "#"
    monkeypatch.setattr(field, "EXACT_CELLS", 100)
    assert (world_of(grid, "compiled").stress_overlay() == world_of(grid, "far").stress()).all()
    monkeypatch.delattr(tree.Tree, "solve")
    world = world_of(grid, "far")
    shown = world.stress_overlay()
    assert shown[10, 20:24].max() > 1 > shown[10, 46] and shown[30, 40] == LOOSE
    assert (world.picture(1, "stress", False) != world.picture(1))[10, 20].any()


def test_the_network_chooses_where_to_solve_and_only_the_solver_breaks(tmp_path):
    def first_break(length, screen):
        grid = canvas(96, 96)
        grid[:, :52] = grid[10, : 52 + length] = "#"
        world = world_of(grid, "reference", collapse=True, screen=screen)
        world.step(3)
        return min((event.tick for event in world.events()), default=np.inf), world

    assert first_break(30, "network")[0] < first_break(30, "coarse")[0] < np.inf
    layers = {name: x * 0 for name, x in StressModel.shipped().arrays.items()}
    layers["out"][-1] = 4 * UNIT
    replace(StressModel.shipped(), arrays=layers).save(tmp_path / "alarmist.npz")
    tick, world = first_break(5, tmp_path / "alarmist.npz")
    assert tick == np.inf and world._core.inspector.memory()["fine"][:, :3].all()

    world.save(tmp_path / "game.save")
    loaded, plain = (nca.World.load(tmp_path / "game.save", screen=x) for x in (None, "Coarse"))
    for one in (world, loaded, plain):
        one.dig(20, 50)
        one.step(4)
    assert world.checksum() == loaded.checksum() != plain.checksum()


def test_bad_screens_methods_and_models_are_refused():
    model = StressModel.shipped()
    with pytest.raises(nca.Error, match="screen must be"):
        nca.World.from_text("#", screen="netwrok")
    with pytest.raises(nca.Error, match="stress model"):
        nca.World.from_text("#", screen=FIXTURES / "model_v1.npz")
    with pytest.raises(nca.Error, match="method"):
        nca.World.from_text("#").stress("guess")
    with pytest.raises(nca.Error, match="too large to add up exactly"):
        replace(model, arrays=model.arrays | {"out": model.arrays["out"] * 0 + HEAVIEST // 8})
    with pytest.raises(nca.Error, match="'lift' is missing"):
        replace(model, arrays={k: x for k, x in model.arrays.items() if k != "lift"})


def test_training_learns_resumes_exactly_and_is_evaluated(tmp_path, capsys):
    config, losses = StressConfig.of(TINY, steps=40, checkpoint_every=20), []

    def note(step, figures):
        losses.append(figures["loss/estimate"])

    def kill(step, figures):
        if step == 25:
            raise KeyboardInterrupt

    train(replace(config, learning_rate=0.0), tmp_path / "idle", report=note)
    train(config, tmp_path / "whole", report=note)
    assert np.mean(losses[-10:]) < 0.85 * np.mean(losses[30:40])
    with pytest.raises(KeyboardInterrupt):
        train(config, tmp_path / "broken", report=kill)
    assert main(["train", "--out", str(tmp_path / "broken"), "--resume"]) == 0
    whole, broken = (StressModel.load(tmp_path / x / "model.npz") for x in ("whole", "broken"))
    assert all((whole.arrays[name] == x).all() for name, x in broken.arrays.items())
    assert list(tmp_path.glob("whole/events.*"))

    capsys.readouterr()
    model = str(tmp_path / "whole" / "model.npz")
    assert main(["eval", "mountain", "--stress", "--model", model, "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)["mountain"]
    assert rows["full solve"]["structures"] > 0 == rows["coarse solve"]["missed"]
    assert rows["full solve"]["error"] == 0 < rows["network"]["error"]
