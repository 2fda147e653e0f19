"""A run that trains a dense network on a user's own rule."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from nca.network import Network
from nca.update import NEUTRAL_GATE
from solvers.engine import Stepping
from solvers.errors import Error
from solvers.state import State, stack
from training.checkpoint import Arrays
from training.optimiser import Whitened
from training.rules.cells import Replay
from training.rules.check import Findings, Teacher
from training.rules.config import RuleConfig
from training.rules.dataset import RecordedPairs, ScenePool
from training.rules.design import heads_for
from training.rules.function import Function
from training.rules.run import RuleRun
from training.rules.scoring import Trial
from training.rules.unrolled import tick_loss

_SOURCE = "lessons"  # the name in a checkpoint of where the examples come from
_RELIEF = 0.2  # the share of a difference in overfill that flows, at first
_WARM_START = 0.2  # the share of a run with substeps that is fitted on single cells
_EXACT_FROM = 0.9  # the share of a run after which those fits round as the integer model does
_UNROLLED_RATE = 0.3  # of it: a whole tick is one scene, and a noisier guide than many cells


class DenseRun(RuleRun):
    """It has two heads for each process that the rule has."""

    def __init__(
        self,
        config: RuleConfig,
        folder: Path,
        command: str,
        findings: Findings,
        trial: Trial,
        teacher: Teacher,
    ) -> None:
        super().__init__(config, folder, command, findings, trial)
        description = findings.description
        self.network = Network(
            heads_for(findings, config.widths), None, findings.substeps, description
        )
        groups = []
        for head in self.network.heads:
            net: Any = self.network.nets[head.name]
            heat = head.process == "heat"
            net[-1].bias.data.fill_(NEUTRAL_GATE if heat else 0.02)
            net[-1].weight.data.mul_(0.2)
            if "excess_share" in head.drives:  # an incompressible rule has nothing to teach it
                net[-1].bias.data[head.drives.index("excess_share")] = _RELIEF
            groups += [{"params": [dense.weight, dense.bias], "joined": True} for dense in net]
        self.optimiser = Whitened(groups)
        self.replay = Replay(self.network)

        self.source: ScenePool | RecordedPairs
        if isinstance(teacher, Function):
            self.source = ScenePool(teacher, findings, config)
        else:
            self.source = RecordedPairs(teacher, findings, config)

    def learn(self, random: np.random.Generator) -> dict[str, float]:
        config, findings = self.config, self.findings
        # A cell's change is its flows' sum only within one substep, and only for conducted heat.
        fitting = (
            findings.substeps * findings.horizon == 1 or self.step < _WARM_START * config.steps
        )
        examples = self.source.draw(
            self.step, random, self._advance, 1 if fitting else findings.horizon
        )
        carried = "heat" in findings.processes and bool(findings.moving)
        unrolling = not fitting or (carried and findings.substeps == 1)
        peak = config.learning_rate * (1.0 if fitting else _UNROLLED_RATE)
        rate = self.optimiser.schedule(self.step, config.steps, peak)
        losses: dict[str, torch.Tensor] = {}
        if fitting:
            for example in examples:
                self.replay.add(example, random)
            self.replay.exact = self.step >= _EXACT_FROM * config.steps
            for _ in range(config.fits):
                losses = self._descend(self.replay.loss(config.cells, random))
        for index in range(config.unrolls if unrolling else 0):
            whole = tick_loss(self.network, examples[(2 * index + self.step % 2) % len(examples)])
            cells = self.replay.loss(config.cells, random) if fitting else {}
            losses = self._descend(cells | {f"unrolled_{name}": x for name, x in whole.items()})
        self.network.keep_exact()
        figures = {f"loss/{name}": value.item() for name, value in losses.items()}
        return {"loss/total": sum(figures.values()), **figures, "learning_rate": rate}

    def start(self, state: State, reference: bool = False) -> Stepping:
        return self.setup().start(state)

    def parts(self) -> dict[str, Arrays]:
        parts = super().parts()
        return parts | {_SOURCE: self.source.arrays(), "replay": self.replay.arrays()}

    def restore(self, parts: Mapping[str, Arrays]) -> None:
        super().restore(parts)
        try:
            self.source.restore(parts.get(_SOURCE, {}))
            self.replay.restore(parts["replay"])
        except (KeyError, RuntimeError):
            raise Error("cannot resume: the checkpoint is of another rule") from None

    def _advance(self, state: State, ticks: int) -> State:
        engine = self.start(state)
        engine.step(ticks)
        return stack([engine.state()])

    def _descend(self, losses: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        self.optimiser.descend(torch.stack(list(losses.values())).sum())
        return losses
