"""The NCA's training loop."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from nca.network import Factory
from solvers.engine import Stepping
from solvers.files import PathLike
from solvers.state import State
from training.checkpoint import Arrays
from training.config import Config
from training.learner import Learner
from training.losses import unrolled_losses
from training.plugins import load_object
from training.pool import Pool
from training.run import Report, Run
from training.samples import Replay, label, whole_maps


def train(
    config: Config,
    out: PathLike,
    resume: bool = False,
    factory: Factory | None = None,
    report: Report = lambda step, figures: None,
    command: str = "",
) -> dict[str, float]:
    """Train into the folder `out`, and return the held-out figures.

    `factory` builds your own module, as `config.network` does. `report` hears of each step.
    """
    factory = factory or (load_object(config.network) if config.network else None)
    return _Run.train(config, out, resume, report, command, factory=factory)


class _Run(Run):
    engine_name = "nca"

    def __init__(self, config: Config, folder: Path, command: str, factory: Factory | None) -> None:
        super().__init__(config, folder, command)
        self.learner = Learner(config, factory)
        self.network, self.optimiser = self.learner.stepper, self.learner.optimiser
        self.pool, self.replay = Pool(config, self.rank_seed), Replay(self.learner.device)
        self.rule = self.learner.reference.rule()

    def learn(self, random: np.random.Generator) -> dict[str, float]:
        config, learner = self.config, self.learner
        rate = learner.schedule(self.step)
        state = self.pool.draw(self.step, random, learner.advance)
        labelled = label(state, learner.heads, self.rule)
        if learner.networks[0].custom:
            maps = whole_maps(labelled, learner.device)
        else:
            maps = {}
            self.replay.add(labelled, random)

        def on_faces() -> dict[str, torch.Tensor]:
            return learner.face_losses(maps or self.replay.draw(config.faces, random))

        for _ in range(config.fits):
            learner.descend(torch.stack(list(on_faces().values())).sum())
        faces = on_faces()
        unrolled = unrolled_losses(
            learner.stepper.tick, state, self.rule, config.unroll, learner.device
        )
        loss = config.unroll_weight * (unrolled["matter"] + unrolled["heat"])
        loss = loss + config.correction_weight * unrolled["correction"]
        if config.fits:
            loss = loss + torch.stack(list(faces.values())).sum()
        learner.descend(loss)
        return {
            "loss/total": loss.item(),
            "loss/unrolled_matter": unrolled["matter"].item(),
            "loss/unrolled_heat": unrolled["heat"].item(),
            **{f"loss/{name}": value.item() for name, value in faces.items()},
            "residual/correction": unrolled["correction"].item(),
            "learning_rate": rate,
        }

    def start(self, state: State, reference: bool) -> Stepping:
        return self.learner.reference.start(state) if reference else self.learner.engine(state)

    def parts(self) -> dict[str, Arrays]:
        return super().parts() | {"pool": self.pool.arrays(), "replay": self.replay.arrays()}

    def restore(self, parts: Mapping[str, Arrays]) -> None:
        super().restore(parts)
        self.pool.restore(parts.get("pool", {}), tuple(self.learner.networks[0].physics().defaults))
        self.replay.restore(parts.get("replay", {}))

    def write_model(self, path: Path, about: Mapping[str, Any]) -> None:
        if self.config.conserving:
            self.learner.networks[0].save(path, about)
