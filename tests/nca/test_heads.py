"""One kind of head serves every model: any view, any substeps, any number of hidden values."""

import numpy as np
import pytest
import torch

import nca
from nca.heads import heads_from
from nca.model import shipped_model
from nca.network import Network
from solvers import readings
from solvers.checksum import checksum
from solvers.engine import NumpyEngine
from solvers.rule import classic
from solvers.stored import checked_state
from tests.support.layouts import random_map, text_of
from training.run import seeded

SEEN = {"views": ["fill"], "own": ["hidden"], "differences": ["amount"], "around": ["open"]}
WHOLE_PHASE = SEEN | {"drives": ["excess", "level"], "trades": ["mixing"]}
EACH_CHANNEL = SEEN | {"views": ["fill", "share"], "drives": ["level_share", "push", "blend"]}


def model_of(head, hidden=3):
    head = head | {"view": 1, "hidden": hidden, "widths": [5]}
    with seeded(0, 1):
        network = Network(heads_from({"liquid_down": head, "liquid_side": head}), substeps=2)
    with torch.no_grad():
        for net in network.nets.values():
            net[-1].weight.mul_(4)
            net[-1].bias.fill_(0.2)
    return network.to_model()


def world_of(model, flip=False, **options):
    grid = random_map(np.random.default_rng(0), 9, 14, "#__~~o")
    table = nca.World.from_text("~").materials.inert()
    text = text_of(grid[:, ::-1] if flip else grid)
    return nca.World.from_text(text, model=model, materials=table, **options)


def in_numpy(model, ticks, flip=False):
    engine = NumpyEngine(world_of(model, flip).state(), model.on_numpy())
    engine.step(ticks)
    return engine.state()


both = pytest.mark.parametrize("head", [WHOLE_PHASE, EACH_CHANNEL], ids=["phase", "channels"])


@both
@pytest.mark.parametrize("backend", ["torch", pytest.param("fused", marks=pytest.mark.ci)])
def test_several_hidden_values_give_one_checksum_and_survive_a_save(head, backend, tmp_path):
    model = model_of(head)
    world = world_of(model, backend=backend)
    start = world.totals()
    world.step(3)
    assert all(world.plane(f"liquid.side{i}").any() for i in ("", ".1", ".2"))
    world.save(tmp_path / "game.save")
    loaded = nca.World.load(tmp_path / "game.save", backend=backend)
    loaded.step(3)
    assert loaded.checksum() == checksum(in_numpy(model, 6))
    assert readings.totals(checked_state(loaded.state())) == start


@both
def test_every_hidden_value_bears_on_the_flow(head):
    worlds = [world_of(model_of(head), backend="torch") for _ in range(2)]
    worlds[0].set_plane(~worlds[0].solid(), "liquid.down.2", 200_000)
    for world in worlds:
        world.step()
    assert not np.array_equal(*(world.mass("water") for world in worlds))


@both
def test_a_mirrored_map_gives_the_mirrored_result(head):
    plain, turned = (in_numpy(model_of(head), 6, flip) for flip in (False, True))
    assert np.array_equal(plain.amounts[..., ::-1], turned.amounts)
    assert not np.array_equal(plain.amounts, world_of(model_of(head)).state().amounts)


def test_the_shipped_weights_can_run_in_substeps():
    shipped = shipped_model()
    twice = nca.Model(shipped.heads, shipped.arrays, substeps=2)
    assert checksum(in_numpy(twice, 2)) == checksum(in_numpy(shipped, 4))


def test_a_drives_name_has_one_meaning_in_every_process():
    meanings = {}
    for process in classic().processes:
        for name, drive in {**process.perception.drives, **process.perception.trades}.items():
            assert meanings.setdefault(name, drive.value.__code__) is drive.value.__code__, name
    assert {"level", "level_share", "room", "room_share"} <= meanings.keys()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"drives": ["level", "level_share"]}, "either all on its whole phase"),
        ({"drives": []}, "it needs drives"),
        ({"hidden": 0}, "unknown entry in own"),
        ({"hidden": 33}, "hidden must be a whole number from 0 to 32"),
        ({"views": ["share"]}, "share needs drives on single channels"),
        ({"view": 1, "differences": []}, "needs a difference"),
        ({"lead": "energy"}, "unknown lead"),
        ({"veiw": 1}, "did you mean 'view'"),
    ],
)
def test_a_faulty_head_is_refused_by_its_cause(change, cause):
    with pytest.raises(nca.Error, match=f"head liquid_down: .*{cause}"):
        heads_from({"liquid_down": WHOLE_PHASE | change, "liquid_side": WHOLE_PHASE})
