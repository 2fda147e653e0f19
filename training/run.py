"""The frame of a training run, for any model: its folder, checkpoints, evaluations and records."""

import json
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch

from nca.distributed.ranks import Ranks
from solvers.engine import Stepping
from solvers.errors import Error
from solvers.files import PathLike, replacing
from solvers.materials import Materials, as_materials
from solvers.state import State
from training import checkpoint, evaluate, replicas
from training.animation import panels
from training.board import Board
from training.checkpoint import Arrays, Checkpoint
from training.scenes import busy_world, generator

MODEL, METRICS = "model.npz", "metrics.json"

Report = Callable[[int, dict[str, float]], None]


@contextmanager
def seeded(seed: int, threads: int) -> Iterator[None]:
    """Set torch's random numbers and threads, and put the caller's back afterwards."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(before)


class Run(ABC):
    """Each step's random numbers come from the seed and the step, so a resumed run is exact.

    Under `torchrun` each rank has random numbers of its own, and rank 0 alone scores, logs and
    saves. `learn` must then update `optimiser` equally often on every rank.
    """

    engine_name: str  # for `_evaluate`
    reference_name = "reference"
    marks = staticmethod(evaluate.marks_up_to)
    network: Any  # a torch module
    optimiser: Any  # a torch optimiser

    def __init__(self, config: Any, folder: Path, command: str) -> None:
        self.config, self.folder, self.command = config, folder, command
        self.answers: list[State] = []
        self.step = 0
        self.ranks = Ranks(config.device)
        # The end of each seed. Rank 0 draws what a process that is alone would.
        self.rank_seed = (self.ranks.rank,) if self.ranks.rank else ()

    @classmethod
    def train(
        cls,
        config: Any,
        out: PathLike,
        resume: bool = False,
        report: Report = lambda step, figures: None,
        command: str = "",
        **options: Any,
    ) -> dict[str, float]:
        """Train into the folder `out`, with a `report` of each step. Returns held-out figures."""
        with seeded(config.seed, config.threads):
            return cls(config, Path(out), command, **options).finish(resume, report)

    @cached_property
    def materials(self) -> Materials:
        """The table that the config names, or the shipped one."""
        return as_materials(self.config.materials or None)

    @cached_property
    def held_out(self) -> State:
        """The world that it is scored on."""
        size, speed = self.config.evaluate_size, self.config.heat_speed
        return busy_world(size, 0, "validation", self.materials, speed)

    @abstractmethod
    def learn(self, random: np.random.Generator) -> dict[str, float]:
        """Take one step, and return its losses."""

    def start(self, state: State, reference: bool) -> Stepping:
        """For `_evaluate`: an engine for the automaton to imitate, or for the present weights."""
        raise NotImplementedError

    def parts(self) -> dict[str, Arrays]:
        """All that a checkpoint must hold. A run that keeps scenes adds those."""
        return checkpoint.learner_parts(self.network, self.optimiser)

    def restore(self, parts: Mapping[str, Arrays]) -> None:
        """The reverse of `parts`."""
        checkpoint.restore_learner(self.network, self.optimiser, parts)

    def write_model(self, path: Path, about: Mapping[str, Any]) -> None:
        """Write the model, if this run makes one."""
        self.network.to_model(about).save(path)

    def finish(self, resume: bool, report: Report) -> dict[str, float]:
        """Train to the end, and return the held-out figures."""
        config, ranks = self.config, self.ranks
        self._open(resume)
        logs = nullcontext() if ranks.rank else closing(Board(self.folder, self.step))
        with logs as board, replicas.replicated(self.optimiser, ranks):
            figures = self._scored(board)
            if board:
                tags = [f"held_out_{name}" for name in figures if "frozen" not in name]
                board.settings(asdict(config), tags)
            while self.step < config.steps:
                began = time.perf_counter()
                losses = self._step()
                pace = self._pace(time.perf_counter() - began)
                if self.step % config.evaluate_every == 0 or self.step == config.steps:
                    figures = self._scored(board)
                if board:
                    board.scalars(self.step, losses | pace | self._layer_norms())
                if self.step % config.checkpoint_every == 0 and self.step < config.steps:
                    self._save({})
                if board:
                    report(self.step, losses | figures)
            self._save(figures)
        return figures

    def _step(self) -> dict[str, float]:
        """Learn, and return each loss's mean over the ranks."""
        random = generator("train", self.config.seed, self.step, 0, *self.rank_seed)
        torch.manual_seed(int(random.integers(2**32)))
        own = {name: float(x) for name, x in self.learn(random).items()}
        self.step += 1
        each = self.ranks.share(f"ending step {self.step}", own)
        replicas.align(self.optimiser, self.ranks)
        return {name: fmean(x[name] for x in each if name in x) for name in own}

    def _pace(self, seconds: float) -> dict[str, float]:
        """Of the step that has just ended: its throughput, and its gradients before clipping."""
        norms, self.optimiser.norms = self.optimiser.norms, []
        figures = {"throughput/steps_per_second": 1 / seconds}
        if norms:
            figures["throughput/gradients_per_second"] = len(norms) * self.ranks.size / seconds
            figures |= {"gradient_norm/mean": fmean(norms), "gradient_norm/largest": max(norms)}
        return figures

    def _layer_norms(self) -> dict[str, float]:
        """Of the step's last gradient, as it was applied."""
        squares: dict[str, float] = defaultdict(float)
        for name, weights in self.network.named_parameters() if self.optimiser.state else ():
            if weights.grad is not None:
                squares[name.rpartition(".")[0] or name] += weights.grad.norm().item() ** 2
        return {f"gradient_norm_by_layer/{name}": x**0.5 for name, x in squares.items()}

    def _scored(self, board: Board | None) -> dict[str, float]:
        """The held-out figures, from the one rank that has a board."""
        with self.ranks.together("scoring the model"):
            figures = {name: float(x) for name, x in self._evaluate(board).items()} if board else {}
        return self.ranks.share("sharing the scores", figures)[0]

    def _evaluate(self, board: Board) -> dict[str, float]:
        start, marks = self.held_out, self.marks(self.config.evaluate_ticks)
        ticks = sorted({*marks, *evaluate.curve_up_to(marks[-1])})
        if not self.answers:
            self.answers = list(evaluate.rollout(self.start(start, True), ticks))
        states = list(evaluate.rollout(self.start(start, False), ticks))
        scores, names = {}, (self.reference_name, self.engine_name)
        for tick, found, right in zip(ticks, states, self.answers, strict=True):
            scores[tick] = evaluate.score(found, right, start, self.engine_name == "far")
            if tick in marks:
                pictures = evaluate.side_by_side(right, found, max(384 // start.shape[1], 1))
                image = panels(pictures, (*names, "red: more, blue: less"))
                board.picture(self.step, f"{'_'.join(names)}_difference/tick_{tick}", image)
        board.curves(self.step, scores)
        figures = evaluate.flattened({tick: scores[tick] for tick in marks})
        figures["conservation/leaked"] = evaluate.leaked(states[-1], start)
        figures["conservation/drift"] = evaluate.drift(states[-1], start)
        board.scalars(self.step, figures, "held_out_")
        return figures

    def _open(self, resume: bool) -> None:
        with self.ranks.together("opening the run"):
            found = self._restored(resume)
        if len(set(self.ranks.share("comparing checkpoints", self.step if found else -1))) > 1:
            raise Error(f"cannot resume: {self.folder} must be one folder that every rank can read")
        if not found:
            self._save({})  # so that a run killed at once resumes with its own settings

    def _restored(self, resume: bool) -> bool:
        """Go on from the folder's checkpoint, if there is one."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise Error(f"cannot write to {self.folder}: {error.strerror}") from None
        if not resume and any((self.folder / n).exists() for n in (checkpoint.NAME, MODEL)):
            raise Error(f"{self.folder} already holds a run: pass --resume, or another --out")
        if not (self.folder / checkpoint.NAME).exists():
            if (self.folder / MODEL).exists():
                raise Error(f"{self.folder} holds a model but no checkpoint to resume from")
            return False
        saved = Checkpoint.load(self.folder)
        self.config.check_resumes(saved.settings)
        self.restore(replicas.own_parts(saved.parts, self.parts(), self.ranks.rank))
        self.step = saved.step
        return True

    def _save(self, figures: dict[str, float]) -> None:
        parts = replicas.collected(self.parts(), self.ranks)
        with self.ranks.together("saving"):
            if not self.ranks.rank:
                self._write(parts, figures)

    def _write(self, parts: Mapping[str, Arrays], figures: dict[str, float]) -> None:
        settings = asdict(self.config)
        Checkpoint(self.step, settings, parts).save(self.folder)
        if self.step:
            about = {"command": self.command, "step": self.step, "config": settings}
            about |= {"ranks": self.ranks.size} if self.ranks.size > 1 else {}
            self.write_model(self.folder / MODEL, {**about, "held_out": figures})
        if figures:
            with replacing(self.folder / METRICS) as file:
                file.write(json.dumps(figures, indent=1).encode())
