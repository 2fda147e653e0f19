"""What every run on a user's own rule shares: its held-out trial, and its model file."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from nca.engines import Setup
from solvers.state import State
from training import evaluate
from training.animation import panels
from training.board import Board
from training.rules import scoring
from training.rules.check import Findings, Teacher
from training.rules.config import RuleConfig
from training.rules.function import Function
from training.rules.scoring import Trial
from training.run import Run
from training.scenes import generator


def held_out_trial(teacher: Teacher, findings: Findings, config: RuleConfig) -> Trial:
    """One that is never learned from. The rule runs it only once."""
    description, ticks = findings.description, config.evaluate_ticks
    if isinstance(teacher, Function):
        start = teacher.start(description, generator("validation", 0), config.evaluate_size, False)
        trial = Trial.of_function("", description, teacher, start, ticks)
    else:
        trial = Trial.of_stretch(description, teacher.split()[1], ticks)
    known = cache(lambda marks: list(trial.answers(marks)))
    return trial._replace(answers=lambda marks: iter(known(tuple(marks))))


class RuleRun(Run):
    """Its `network` is what a world takes as `model=`."""

    engine_name = "nca"

    def __init__(
        self, config: RuleConfig, folder: Path, command: str, findings: Findings, trial: Trial
    ) -> None:
        super().__init__(config, folder, command)
        self.findings, self.trial = findings, trial

    def setup(self) -> Setup:
        """For the present weights."""
        return Setup.checked(model=self.network, threads=self.config.threads)

    def write_model(self, path: Path, about: Mapping[str, Any]) -> None:
        self.network.save(path, {**about, "check": self.findings.summary()})

    def _evaluate(self, board: Board) -> dict[str, float]:
        marks, held = self.trial.marks(), self.trial.ticks
        curve = [tick for tick in evaluate.curve_up_to(held[-1]) if tick in held]

        def show(tick: int, right: State, found: State) -> None:
            if tick not in marks:
                return
            pictures = evaluate.side_by_side(right, found, max(384 // right.shape[1], 1))
            image = panels(pictures, ("your rule", "nca", "red: more, blue: less"))
            board.picture(self.step, f"rule_nca_difference/tick_{tick}", image)

        trial = self.trial.measured_at(sorted({*marks, *curve}))
        result = scoring.compare(self.setup(), self.findings.description, trial, show=show)
        board.curves(self.step, result.scores)
        figures = evaluate.flattened({tick: result.scores[tick] for tick in marks})
        figures |= {"conservation/leaked": result.leaked, "conservation/drift": result.drift}
        board.scalars(self.step, figures, "held_out_")
        return figures
