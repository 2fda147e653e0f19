"""The skipping operator's training loop."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib import colormaps

from nca.engines.torch_engine import usable_device
from nca.skip.operator import HeatOperator, inputs_of
from training.animation import panels
from training.board import Board
from training.optimiser import Whitened
from training.run import Run
from training.scenes import generator
from training.skip import scenes
from training.skip.config import SkipConfig

_HELD_OUT = 6  # scenes of each kind
_FAINTEST = 1e-3  # K: a scene that changes by less than this teaches nothing


class _Run(Run):
    def __init__(self, config: SkipConfig, folder: Path, command: str) -> None:
        super().__init__(config, folder, command)
        self.device = usable_device(config.device)
        self.network = HeatOperator(config.layout).to(self.device)
        self.optimiser = Whitened(self.network.parameters())

    def learn(self, random: np.random.Generator) -> dict[str, float]:
        config = self.config
        rate = self.optimiser.schedule(self.step, config.steps, config.learning_rate)
        examples = [self._example(random) for _ in range(config.batch)]
        fields, ticks, change, counted = (
            torch.tensor(np.array(x), device=self.device) for x in zip(*examples, strict=True)
        )
        wrong = self.network(*fields.unbind(1), ticks) - fields[:, 0] - change
        error, frozen = ((x[:, None] * counted).flatten(2).norm(dim=2) for x in (wrong, change))
        solids, matter = (error / (frozen + _FAINTEST * config.size)).mean(0)
        total = solids + config.fluid_weight * matter
        self.optimiser.descend(total)
        losses = {"total": total, "solids": solids, "all_matter": matter}
        return {f"loss/{name}": x.item() for name, x in losses.items()} | {"learning_rate": rate}

    def _example(self, random: np.random.Generator) -> tuple[Any, ...]:
        """The operator's fields and span, the right change, and the solid and the filled cells."""
        config, size = self.config, self.config.size
        times = 2 if random.random() < config.magnified and size % 2 == 0 else 1
        scene = scenes.varied(random, size // times, self.materials, config.heat_speed).finer(times)
        ticks = round(config.shortest * (config.longest / config.shortest) ** random.random())
        problem = scene.problem()
        change = scenes.answer(problem, ticks * times**2) - problem.temperature
        counted = [scene.state.solid[0] > 0, problem.capacity > 0]
        return inputs_of(problem), np.float32(ticks * times**2), change.astype(np.float32), counted

    def _evaluate(self, board: Board) -> dict[str, float]:
        config, figures = self.config, {}
        for kind, make in scenes.KINDS.items():
            for name, times, count in ((kind, 1, _HELD_OUT), (f"{kind}_twice_as_fine", 2, 1)):
                shares = []
                for seed in reversed(range(count)):
                    random, size = generator("validation", seed), config.evaluate_size
                    scene = make(random, size, self.materials, config.heat_speed).finer(times)
                    problem, ticks = scene.problem(), config.evaluate_ticks * times**2
                    right, found = scenes.answer(problem, ticks), self.network.solve(problem, ticks)
                    shares.append(
                        scene.error(found, right) / scene.error(problem.temperature, right)
                    )
                figures[f"temperature/{name}"] = float(np.mean(shares))
                changes = [x - problem.temperature for x in (right, found)]
                board.picture(self.step, f"reference_operator_difference/{name}", _drawn(*changes))
        board.scalars(self.step, figures, "held_out_")
        return figures


def _drawn(right: np.ndarray, found: np.ndarray) -> np.ndarray:
    """Both changes and their difference, on one scale."""
    most, zoom = max(float(np.quantile(abs(right), 0.99)), _FAINTEST), max(256 // len(right), 1)
    images = [
        colormaps["RdBu_r"](0.5 + x / most / 2, bytes=True)[..., :3].repeat(zoom, 0).repeat(zoom, 1)
        for x in (right, found, found - right)
    ]
    return panels(images, (f"the change, red: +{most:.1f} K", "operator", "difference"))


train = _Run.train
