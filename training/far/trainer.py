"""The far field's training loop."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from nca.engines import Setup
from nca.far.network import FarNetwork
from nca.torch_engine import usable_device
from solvers.archive import read_archive, write_archive
from solvers.checksum import checksum
from solvers.engine import Stepping
from solvers.errors import Error
from solvers.files import PathLike
from solvers.state import State
from training import checkpoint
from training.checkpoint import Arrays
from training.far import lessons
from training.far.config import FarConfig
from training.far.rollout import Rollouts
from training.far.start import initialise
from training.optimiser import Whitened
from training.run import Report, Run, seeded

LABELS = "labels"  # the folder of a run that holds the reference's answers; it may be deleted
_FORMAT, _FORMAT_VERSION, _MAX_BYTES = "nca-world far labels", 1, 4 << 30


def train(
    config: FarConfig,
    out: PathLike,
    resume: bool = False,
    report: Report = lambda step, figures: None,
    command: str = "",
) -> dict[str, float]:
    """Train into the folder `out`, and return the held-out figures. `report` hears of each step."""
    with seeded(config.seed, config.threads):
        return _Run(config, Path(out), command).finish(resume, report)


class _Run(Run):
    engine_name = "far"

    def __init__(self, config: FarConfig, folder: Path, command: str) -> None:
        super().__init__(config, folder, command)
        self.device = usable_device(config.device)
        self.network = FarNetwork(config.network_layout())
        parameters = initialise(self.network, config.blind)
        self.network.to(self.device)
        self.optimiser = Whitened(parameters)
        self.groups: dict[int, Rollouts] = {}  # each is labelled when it is first needed
        self.saved: dict[str, Arrays] = {}

    def learn(self, random: np.random.Generator) -> dict[str, float]:
        config = self.config
        rate = self.optimiser.schedule(self.step, config.steps, config.learning_rate)
        group = self._group(self.step % config.all_groups)
        group.move_on(self.network.to_model(), random)
        losses = group.losses(self.network.proposer())
        self.optimiser.descend(losses["total"])
        for layer in self.network.layers.values():
            layer.keep_exact()
        figures = {f"loss/{name}": value.item() for name, value in losses.items()}
        figures["residual/correction"] = figures.pop("loss/correction")
        return figures | {"learning_rate": rate}

    def start(self, state: State, reference: bool) -> Stepping:
        if reference:
            return Setup.checked(engine="compiled", threads=self.config.threads).start(state)
        return Setup.checked(engine="far", model=self.network.to_model()).start(state)

    def parts(self) -> dict[str, Arrays]:
        groups = {f"group_{index}": own.arrays() for index, own in self.groups.items()}
        return self.saved | groups | checkpoint.learner_parts(self.network, self.optimiser)

    def restore(self, parts: Mapping[str, Arrays]) -> None:
        checkpoint.restore_learner(self.network, self.optimiser, parts)
        self.saved = {name: part for name, part in parts.items() if name.startswith("group_")}

    def write_model(self, path: Path, about: Mapping[str, Any]) -> None:
        self.network.to_model(about).save(path)

    def _group(self, index: int) -> Rollouts:
        if index not in self.groups:
            scenes = lessons.scenes_of(self.config, index)
            lesson = lessons.lesson_of(
                scenes, self._labels(scenes, self.config.labelled_steps(index))
            )
            self.groups[index] = Rollouts(lesson, self.config, self.device)
            if f"group_{index}" in self.saved:
                self.groups[index].restore(self.saved[f"group_{index}"])
        return self.groups[index]

    def _labels(self, scenes: list[State], steps: int) -> dict[str, np.ndarray]:
        """From the run's folder if they are there, so that a resumed run need not label again."""
        config = self.config
        stride = config.layout["stride"]
        what = [steps * stride, stride, config.heat_speed, *map(checksum, scenes)]
        path = self.folder / LABELS / f"{zlib.crc32(json.dumps(what).encode()):08x}.npz"
        try:
            header, labels = read_archive(path, _FORMAT, _FORMAT_VERSION, _MAX_BYTES)
            if header.get("of") == what:
                return labels
        except Error:
            path.parent.mkdir(exist_ok=True)
        labels = lessons.label(scenes, steps, config)
        write_archive(path, _FORMAT, _FORMAT_VERSION, {"of": what}, labels)
        return labels
