"""Run a group of scenes on with the fused kernels, far sooner than torch could."""

import numpy as np

from nca.far.model import FarModel
from nca.far.step import AGE, FLOWS, LANES
from solvers.graph import heat, residual
from solvers.graph.geometry import Arrays
from solvers.graph.kernel import FusedJob
from training.far.lessons import Lesson


class Skipper:
    """The far field's step, with the rock held still."""

    def __init__(self, lesson: Lesson, stride: int) -> None:
        self._lesson, self._stride = lesson, stride
        self._graph = {
            name: x.astype(np.int64 if name == "contact.capacity" else np.int32)
            for name, x in lesson.graph.items()
        }

    def run(self, model: FarModel, kept: Arrays, rock: np.ndarray, steps: int) -> Arrays:
        """The `held`, `flows` and `ages` of a rollout, some steps later."""
        if not steps:
            return kept
        properties = self._lesson.first.properties()
        kept = {name: np.rint(x).astype(np.int64) for name, x in kept.items()}
        amounts = [f"region.amount.{i}" for i in range(len(properties.channels))]
        rows = [*kept["held"], *kept["flows"], *kept["ages"]]
        state = dict(zip([*amounts, "region.heat", *LANES, *FLOWS, AGE], rows, strict=True))
        network, weights = model.on_kernel()
        proposer = FusedJob(network, self._graph | state, properties, weights)
        given = self._graph | proposer.outputs | state
        given["region.exact"] = np.zeros(kept["held"].shape[1], np.int8)
        given |= {"cell.exact": np.zeros(len(rock), np.int8), "cell.energy": rock.astype(np.int64)}
        exchange = FusedJob(heat.exchanging(self._stride), given, properties)
        move = FusedJob(residual.move, given, properties)
        for _ in range(steps):
            for job in (proposer, exchange, move):
                job.run()
                for name in state.keys() & job.outputs.keys():
                    state[name][:] = job.outputs[name]
        return kept
