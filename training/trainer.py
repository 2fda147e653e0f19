"""The NCA's training loop."""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import torch

from nca.network import Factory
from solvers.errors import Error
from solvers.files import PathLike, replacing
from solvers.materials import as_materials
from solvers.state import State
from training import checkpoint, evaluate
from training.board import Board
from training.checkpoint import Checkpoint
from training.config import Config
from training.film import panels
from training.learner import Learner
from training.losses import unrolled_losses
from training.plugins import load_object
from training.pool import Pool
from training.samples import Replay, label, whole_maps
from training.scenes import busy_world, generator

MODEL, METRICS = "model.npz", "metrics.json"
# These change how long a run goes and what it records, so a resumed run may alter them.
_FREE = ("steps", "device", "threads", "checkpoint_every", "evaluate_every")

Report = Callable[[int, dict[str, float]], None]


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
    folder, threads = Path(out), torch.get_num_threads()
    factory = factory or (load_object(config.network) if config.network else None)
    torch.set_num_threads(config.threads)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(config.seed)
            return _Run(config, folder, factory, command).finish(resume, report)
    finally:
        torch.set_num_threads(threads)


class _Run:
    """Each step's random numbers come from the seed and the step, so a resumed run is exact."""

    def __init__(self, config: Config, folder: Path, factory: Factory | None, command: str) -> None:
        self.config, self.folder, self.command = config, folder, command
        self.learner = Learner(config, factory)
        self.pool, self.replay = Pool(config), Replay(self.learner.device)
        self.rule = self.learner.reference.rule()
        materials = as_materials(config.materials or None)
        self.held_out = busy_world(
            config.evaluate_size, 0, "validation", materials, config.heat_speed
        )
        self.answers: list[State] = []
        self.step = 0

    def finish(self, resume: bool, report: Report) -> dict[str, float]:
        config = self.config
        self._open(resume)
        board = Board(self.folder, self.step)
        try:
            figures = self._evaluate(board)
            board.settings(asdict(config), [f"held_out_{n}" for n in figures if "frozen" not in n])
            while self.step < config.steps:
                losses = self._learn()
                self.step += 1
                board.scalars(self.step, losses)
                if self.step % config.evaluate_every == 0 or self.step == config.steps:
                    figures = self._evaluate(board)
                if self.step % config.checkpoint_every == 0 and self.step < config.steps:
                    self._save({})
                report(self.step, losses | figures)
            self._save(figures)
        finally:
            board.close()
        return figures

    def _learn(self) -> dict[str, float]:
        config, learner = self.config, self.learner
        random = generator("train", config.seed, self.step, 0)
        torch.manual_seed(int(random.integers(2**32)))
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
        unrolled = unrolled_losses(learner.stepper, state, self.rule, config.unroll, learner.device)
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

    def _evaluate(self, board: Board) -> dict[str, float]:
        start, marks = self.held_out, evaluate.marks_up_to(self.config.evaluate_ticks)
        if not self.answers:
            self.answers = list(evaluate.rollout(self.learner.reference.start(start), marks))
        states = list(evaluate.rollout(self.learner.engine(start), marks))
        scores = {}
        for tick, found, right in zip(marks, states, self.answers, strict=True):
            scores[tick] = evaluate.score(found, right, start)
            pictures = evaluate.side_by_side(right, found, max(384 // start.shape[1], 1))
            image = panels(pictures, ("reference", "nca", "red: more, blue: less"))
            board.picture(self.step, f"reference_nca_difference/tick_{tick}", image)
        figures = evaluate.flattened(scores)
        figures["conservation/leaked"] = evaluate.leaked(states[-1], start)
        figures["conservation/drift"] = evaluate.drift(states[-1], start)
        board.scalars(self.step, figures, "held_out_")
        return figures

    def _open(self, resume: bool) -> None:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise Error(f"cannot write to {self.folder}: {error.strerror}") from None
        if not resume and any((self.folder / n).exists() for n in (checkpoint.NAME, MODEL)):
            raise Error(f"{self.folder} already holds a run: pass --resume, or another --out")
        if not (self.folder / checkpoint.NAME).exists():
            if (self.folder / MODEL).exists():
                raise Error(f"{self.folder} holds a model but no checkpoint to resume from")
            return self._save({})  # so that a run killed at once resumes with its own settings
        saved = Checkpoint.load(self.folder)
        for key, value in asdict(self.config).items():
            if key not in _FREE and saved.settings.get(key, value) != value:
                raise Error(
                    f"cannot resume: {key} was {saved.settings[key]!r}, and is now {value!r}"
                )
        checkpoint.restore_learner(self.learner.stepper, self.learner.optimiser, saved.parts)
        self.pool.restore(saved.parts.get("pool", {}))
        self.replay.restore(saved.parts.get("replay", {}))
        self.step = saved.step
        return None

    def _save(self, figures: dict[str, float]) -> None:
        learner, settings = self.learner, asdict(self.config)
        parts = checkpoint.learner_parts(learner.stepper, learner.optimiser)
        parts |= {"pool": self.pool.arrays(), "replay": self.replay.arrays()}
        Checkpoint(self.step, settings, parts).save(self.folder)
        if self.config.conserving and self.step:
            about = {"command": self.command, "step": self.step, "config": settings}
            learner.networks[0].save(self.folder / MODEL, {**about, "held_out": figures})
        if figures:
            with replacing(self.folder / METRICS) as file:
                file.write(json.dumps(figures, indent=1).encode())
