"""Training on several ranks."""

import os
import signal
from dataclasses import replace

import numpy as np
import pytest
import torch

import nca
from nca.distributed.ranks import RankLost, Ranks
from tests.support.launching import TINY, on_ranks
from training import replicas
from training.checkpoint import Checkpoint
from training.config import Config
from training.optimiser import Whitened
from training.trainer import train


def descend_by_hand():
    ranks = Ranks()
    shared, first_only, idle = (
        torch.nn.Parameter(torch.full((2,), ranks.rank + 1.0)) for _ in "abc"
    )
    optimiser, seen = torch.optim.SGD([shared, first_only, idle], lr=1), []
    with replicas.replicated(optimiser, ranks):
        loss = (shared * (2 + 4 * ranks.rank)).sum() + (0 if ranks.rank else 6 * first_only.sum())
        replicas.backward(loss, optimiser)
        optimiser.step()
        seen += [shared.tolist(), first_only.tolist(), idle.grad]
        optimiser.zero_grad()
        shared.grad = torch.tensor([10.0, 20.0]) * ranks.rank  # as a hand-written adjoint does
        optimiser.step()
        seen.append(shared.tolist())
    whitened = Whitened([shared])
    with replicas.replicated(whitened, ranks):
        whitened.descend(shared.sum() * (torch.nan if ranks.rank else 1))
    return [*seen, shared.tolist()]


def test_each_update_takes_the_mean_gradient_from_rank_0s_weights():
    # The last update is passed over on both ranks, for a gradient that is not finite on one.
    right = [[1 - 4, 1 - 4], [1 - 3, 1 - 3], None, [-3 - 5, -3 - 10], [-8, -13]]
    assert on_ranks(2, descend_by_hand) == [right, right]


def train_whole_and_then_die(folder):
    heard = []
    figures = train(Config.of(TINY), folder / "whole", report=lambda step, _: heard.append(step))
    with pytest.raises(nca.Error, match="already holds a run"):
        train(Config.of(TINY), folder / "whole")
    if Ranks().rank == 0:
        return heard, figures, train(Config.of(TINY), folder / "cut", report=die_at_step_3)
    with pytest.raises(RankLost, match=r"rank 1 of 2 gave up while .*has died"):
        train(Config.of(TINY), folder / "cut")
    return heard, figures


def die_at_step_3(step, _):
    if step == 3:
        os.kill(os.getpid(), signal.SIGKILL)


def resume(config, folder):
    return train(config, folder, resume=True)


def test_one_rank_logs_and_a_run_whose_rank_was_killed_resumes_to_the_same_model(tmp_path):
    _, (heard, figures) = on_ranks(2, train_whole_and_then_die, tmp_path, lost=[0])
    assert not heard and figures["conservation/drift"] == 0
    assert len(list((tmp_path / "whole").glob("events.*"))) == 1
    saved = Checkpoint.load(tmp_path / "cut")
    own, other = (saved.parts[name]["0.amounts"] for name in ("pool", "rank1:pool"))
    assert saved.step == 2 and not np.array_equal(own, other)

    on_ranks(2, resume, Config.of(TINY), tmp_path / "cut")
    whole, cut = (nca.Model.load(tmp_path / name / "model.npz") for name in ("whole", "cut"))
    assert whole == cut and cut.about["ranks"] == 2
    resume(Config.of(TINY, steps=5), tmp_path / "cut")
    assert "rank1:pool" not in Checkpoint.load(tmp_path / "cut").parts


@pytest.mark.slow
def test_a_run_of_one_process_goes_on_with_three(tmp_path):
    config = Config.of(TINY)
    train(config, tmp_path)
    on_ranks(3, resume, replace(config, steps=6), tmp_path)
    saved = Checkpoint.load(tmp_path)
    assert saved.step == 6 and {"rank1:pool", "rank2:replay"} <= saved.parts.keys()
