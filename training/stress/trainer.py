"""The mesh network's training loop."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nca.engines.torch_engine import usable_device
from nca.overlays import coloured
from nca.stress.network import MeshNetwork
from nca.stress.perceive import UNIT, described, squashed
from solvers.stress.mesh import Mesh, mesh_of
from solvers.stress.rigid import forces_between
from training.animation import panels
from training.board import Board
from training.optimiser import Whitened
from training.run import Run
from training.scenes import generator
from training.stress import evaluate, scenes
from training.stress.config import StressConfig

_SURE = 0.004  # the least doubt, about 1% of a ratio
_TELLING = 0.3, 3.0  # nodes whose ratio lies between these count in full
_OTHERS = 0.2  # and the rest for this much


class _Example(NamedTuple):
    mesh: Mesh
    flows: np.ndarray
    table: np.ndarray
    ratios: np.ndarray  # each node's worst


class _Run(Run):
    def __init__(self, config: StressConfig, folder: Path, command: str) -> None:
        super().__init__(config, folder, command)
        self.network = MeshNetwork(config.layout).to(usable_device(config.device))
        self.optimiser = Whitened(self.network.parameters())
        self.examples: dict[int, _Example] = {}

    def learn(self, random: np.random.Generator) -> dict[str, float]:
        config, percepts, answers = self.config, [], []
        rate = self.optimiser.schedule(self.step, config.steps, config.learning_rate)
        for index in random.integers(config.scenes, size=config.batch).tolist():
            example, scale = self._example(index), config.heaviest ** random.random()
            percepts.append(described(*example[:3], scale))
            answers.append(example.ratios * scale)
        middle, doubt = self.network(percepts)
        ratios, doubt = np.concatenate(answers), doubt + _SURE
        telling = np.where((ratios > _TELLING[0]) & (ratios < _TELLING[1]), 1, _OTHERS)
        right, weights = (middle.new_tensor(x) for x in (squashed(ratios) / UNIT, telling))
        # The estimate learns the median, and the doubt how far off that is, on average.
        error = (middle - right).abs()
        losses = {"estimate": error, "doubt": 0.02 * (error.detach() / doubt + doubt.log())}
        losses = {name: (x * weights).sum() / (weights.sum() + 1) for name, x in losses.items()}
        losses["total"] = losses["estimate"] + losses["doubt"]
        self.optimiser.descend(losses["total"])
        self.network.keep_exact()
        return {f"loss/{name}": x.item() for name, x in losses.items()} | {"learning_rate": rate}

    def write_model(self, path: Path, about: Mapping[str, Any]) -> None:
        self.network.to_model(self.config.caution, about).save(path)

    def _example(self, index: int) -> _Example:
        if index not in self.examples:
            random = generator("train", self.config.seed, index, 3)
            problem = scenes.varied(random, self.config.size, self.materials)
            mesh, table = mesh_of(*problem), problem.structure.table
            worst = np.zeros(len(mesh.nodes) + 1)
            np.maximum.at(worst, mesh.labels, problem.solved())
            self.examples[index] = _Example(mesh, forces_between(mesh, table), table, worst[:-1])
        return self.examples[index]

    @cached_property
    def _unseen(self) -> list[tuple[scenes.Problem, np.ndarray]]:
        size, seeds = self.config.evaluate_size, range(self.config.evaluate_scenes)
        states = (scenes.mine(generator("validation", x), size, self.materials) for x in seeds)
        return [(problem, problem.solved()) for problem in map(scenes.Problem.of, states)]

    def _evaluate(self, board: Board) -> dict[str, float]:
        network = evaluate.methods(self.network.to_model(self.config.caution))["network"]
        tallies = [evaluate.tally(one, right, network(one)) for one, right in self._unseen]
        scores = evaluate.summary(tallies)
        figures = {f"stress/{name}": scores[name] for name in ("missed", "sent", "error")}
        board.scalars(self.step, figures, "held_out_")
        problem, right = self._unseen[0]
        solid = problem.structure.solid[..., None] > 0
        images = [coloured(x, "stress") * solid for x in (right, network(problem)[0])]
        board.picture(self.step, "solver_network", panels(images, ("solver", "network")))
        return figures


train = _Run.train
