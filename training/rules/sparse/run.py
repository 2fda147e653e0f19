"""A run that searches for a sparse model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from nca.engines import Setup
from solvers.errors import Error
from training import evaluate
from training.checkpoint import Arrays
from training.optimiser import Whitened
from training.rules import scoring
from training.rules.check import Findings
from training.rules.config import RuleConfig
from training.rules.run import RuleRun
from training.rules.scoring import Trial
from training.rules.sparse.search import Progress, Search
from training.scenes import generator

PART = "search"  # of a checkpoint
_GOOD = 0.02  # a held-out error under which a dense network is not worth its time


def tried(search: Search, findings: Findings, config: RuleConfig, trial: Trial) -> list[Progress]:
    """Each step of a search, or none if its model turns out not to be good."""
    steps = [Progress()]
    for step in range(config.steps):
        if not search.is_done(steps[-1]):
            random = generator("train", config.seed, step, 0)
            steps.append(search.step(steps[-1], random, config.steps - step))
    setup = Setup.checked(model=search.model(steps[-1]), threads=config.threads)
    scores = scoring.compare(setup, findings.description, trial).scores
    errors = [evaluate.headline(name, x) for row in scores.values() for name, x in row.items()]
    return [] if any(error > _GOOD for error in errors) else steps[1:]


class SparseRun(RuleRun):
    """Once the search is done, the steps that are left do nothing."""

    def __init__(
        self,
        config: RuleConfig,
        folder: Path,
        command: str,
        findings: Findings,
        trial: Trial,
        search: Search,
        known: Sequence[Progress] = (),
    ) -> None:
        """`known` is what its first steps will find."""
        super().__init__(config, folder, command, findings, trial)
        self._search, self._known, self._progress = search, known, Progress()
        self.network = search.model(self._progress)
        self.optimiser = Whitened([torch.nn.Parameter(torch.zeros(1))])  # it has no gradients

    def learn(self, random: np.random.Generator) -> dict[str, float]:
        if self.step < len(self._known):
            self._progress = self._known[self.step]
        else:
            self._progress = self._search.step(
                self._progress, random, self.config.steps - self.step
            )
        progress, self.network = self._progress, self._search.model(self._progress)
        figures = {f"loss/{name}": error for name, error in progress.errors.items()}
        size = {
            "size/weights": sum(x.size for x in progress.nets),
            "size/moves": len(progress.moves),
        }
        return {"loss/total": sum(figures.values()), **figures, **size}

    def parts(self) -> dict[str, Arrays]:
        return {PART: {"progress": self._progress.packed()}}

    def restore(self, parts: Mapping[str, Arrays]) -> None:
        try:
            self._progress = Progress.unpacked(parts[PART]["progress"])
        except (KeyError, ValueError):
            raise Error("cannot resume: the checkpoint is of another rule") from None
        self.network = self._search.model(self._progress)

    def write_model(self, path: Path, about: Mapping[str, Any]) -> None:
        replace(self.network, about={**about, "check": self.findings.summary()}).save(path)
