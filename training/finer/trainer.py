"""Training an NCA that corrects a rule: through unrolled ticks, against the teacher's states."""

from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from nca.engines import Setup
from nca.engines.torch_engine import usable_device
from nca.heads import heads_from
from nca.network import Network
from nca.torch_ops import SmoothOps, tensors_of
from solvers import units
from solvers.engine import Stepping
from solvers.files import PathLike
from solvers.inertial.planes import VELOCITY
from solvers.properties import Properties
from solvers.staggered import STEPS, UNIT, behind, pair
from solvers.state import Fields, State, Terrain, stack
from solvers.top_down.liquid import CURRENT
from training.evaluate import rollout
from training.finer.config import FinerConfig
from training.finer.evaluate import marks_up_to
from training.finer.lessons import lesson
from training.finer.teacher import Teacher
from training.finer.unrolling import FusedTick
from training.optimiser import Whitened
from training.plugins import load_object
from training.run import Report, Run
from training.scenes import busy_in, generator

_OPS = SmoothOps()
# Smaller errors in amount and momentum count by their square. Every cell of a lake has a tiny one,
# whose sign is noise.
_KNEES = {VELOCITY: (0.08, 0.01), CURRENT: (0.003, 0.001)}
_CALM_AGES = (120, 400)  # ticks
_LOUD = 2.0**30  # a slope in each quantum is so small that float32 would lose it
_YOUNG = 8  # errors grow with time, so each tick's counts inversely to its age plus this


def train(
    config: FinerConfig,
    out: PathLike,
    resume: bool = False,
    report: Report = lambda step, figures: None,
    command: str = "",
) -> dict[str, float]:
    """Train into the folder `out`, and return the held-out figures."""
    return _Run.train(config, out, resume, report, command)


class _Run(Run):
    """A step depends on its number and the weights alone, so a checkpoint needs no scenes."""

    engine_name, reference_name = "nca", "teacher"
    marks = staticmethod(marks_up_to)

    def __init__(self, config: FinerConfig, folder: Path, command: str) -> None:
        super().__init__(config, folder, command)
        self.device = usable_device(config.device)
        factory = load_object(config.network) if config.network else None
        self.network = Network(heads_from(config.heads), factory).to(self.device)
        self.optimiser = Whitened(self.network.parameters())
        self.rule = Setup.checked(engine="compiled", physics=config.physics, threads=config.threads)
        self.fused: FusedTick | None = None
        self.lesson = lru_cache(config.pool)(self._lesson)

    @cached_property
    def held_out(self) -> State:
        world = {"materials": self.materials, "heat_speed": self.config.heat_speed}
        return busy_in(self.rule.kind, self.config.evaluate_size, 0, "validation", **world)

    def learn(self, random: np.random.Generator) -> dict[str, float]:
        config, newest = self.config, self.step // self.config.repeats
        rate = self.optimiser.schedule(self.step, config.steps, config.learning_rate)
        states = self.lesson(int(random.integers(max(newest + 1 - config.pool, 0), newest + 1)))
        lead = int(random.random() ** 1.5 * (config.lead + 1))
        calm = random.random() < config.calm_share
        engine = self.start(states[0], False)
        engine.step(int(random.integers(*_CALM_AGES)) if calm else lead)
        if calm:
            rule = self.rule.start(stack([engine.state()]))
            states, lead = list(rollout(rule, range(config.unroll + 1))), 0
        own = engine.state().with_planes(self.network.physics(*self.rule.cell).defaults)
        terrain, start = tensors_of(own, self.device, torch.float32)
        properties, errors = states[0].properties(), []
        ticks = range(lead + 1, lead + 1 + config.unroll)
        for tick, fields in zip(ticks, self._unrolled(terrain, start, properties), strict=False):
            _, wanted = tensors_of(states[tick], self.device, torch.float32)
            errors.append(
                torch.stack(_errors(fields, wanted, properties)) * (_YOUNG + 15) / (_YOUNG + tick)
            )
        losses = dict(zip(("matter", "momentum"), torch.stack(errors).mean(0), strict=True))
        losses["total"] = losses["matter"] + config.momentum_weight * losses["momentum"]
        self.optimiser.descend(losses["total"] * _LOUD, evenly=True)
        self.network.keep_exact()
        return {f"loss/{name}": x.item() for name, x in losses.items()} | {"learning_rate": rate}

    def start(self, state: State, reference: bool) -> Stepping:
        if reference:
            return Teacher(state, self.rule)
        threads, device = self.config.threads, self.config.device if self.network.custom else "cpu"
        physics = self.config.physics
        own = Setup.checked(physics=physics, model=self.network, threads=threads, device=device)
        return own.start(state)

    def write_model(self, path: Path, about: Mapping[str, Any]) -> None:
        self.network.save(path, about)

    def _unrolled(
        self, terrain: Terrain, fields: Fields, properties: Properties
    ) -> Iterator[Fields]:
        """The fields after each tick, with their gradients."""
        while self.device.type != "cpu":
            fields = self.network.tick(terrain, fields, properties).fields
            yield fields
        self.fused = self.fused or FusedTick(
            self.network, properties, self.config.threads, *self.rule.cell
        )
        solids, planes = torch.stack(list(terrain)), torch.stack(fields.planes())
        while True:
            planes = self.fused(solids, planes, properties)
            yield fields.holding(planes.unbind())

    def _lesson(self, number: int) -> list[State]:
        random = generator("train", self.config.seed, number, 1, *self.rank_seed)
        # The network learns flows alone, so nothing in a scene may melt or boil.
        return lesson(random, self.config, self.materials.inert(), self.rule)


def _errors(found: Fields, wanted: Fields, properties: Properties) -> list[torch.Tensor]:
    """The share of the liquid and powder that is misplaced, and the error in its momentum."""
    dense = properties.powders + properties.liquids
    amounts = [torch.stack([x.amounts[i] for i in dense]) / units.FULL for x in (found, wanted)]
    velocity = CURRENT if CURRENT[0].name in found.hidden else VELOCITY
    momenta = [
        torch.stack(
            [
                x + behind(_OPS, x, step)
                for x, step in zip(pair(own.hidden, velocity), STEPS, strict=True)
            ]
        )
        * (amount.sum(0) / (2 * UNIT))
        for own, amount in zip((found, wanted), amounts, strict=True)
    ]
    return [
        functional.smooth_l1_loss(x, y, reduction="sum", beta=knee) / (2 * amounts[1].sum())
        for (x, y), knee in zip((amounts, momenta), _KNEES[velocity], strict=True)
    ]
