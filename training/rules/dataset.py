"""Where the ticks to learn from come from: scenes that the model runs, or a recording."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from nca.rules.frames import Contents, Frame, contents_of, read_frame, state_of, write_frame
from solvers.errors import Error
from solvers.state import ARRAYS, State
from training.rules.check import Findings
from training.rules.config import RuleConfig
from training.rules.function import Function
from training.rules.recording import Recording
from training.scenes import generator

Advance = Callable[[State, int], State]

_SCENES = 2  # in each step
_TICKS = 2  # of the rule on each: one from the model's state, and one from its own


class Example(NamedTuple):
    """One tick of the rule, or several."""

    before: Contents
    after: Contents
    whole: np.ndarray  # the cells that had all that they depend on within the piece
    ticks: int = 1


def new_scene(rule: Function, findings: Findings, size: int, random: np.random.Generator) -> Frame:
    """One to learn from."""
    description = findings.description
    frame = rule.start(description, random, size)
    if findings.compresses and random.random() < 0.25:
        # Large maps hold lakes far deeper than a training scene.
        contents, squeeze = read_frame(description, frame), random.uniform(1, 1.8)
        for material in description.masses.keys() - {*description.whole, *description.unconserved}:
            contents.kilograms[material] *= squeeze
        written = write_frame(description, contents)
        frame |= {name: x for name, x in written.items() if name not in description.kept}
    return frame


def add_noise(
    contents: Contents, findings: Findings, noise: float, random: np.random.Generator
) -> None:
    """To the masses, in place."""
    description, noise = findings.description, noise * random.choice([0, 0.1, 1, 5])
    for material in (m for m in description.masses if m not in description.whole):
        kilograms = contents.kilograms[material]
        kilograms *= np.exp(random.normal(0, noise, kilograms.shape))
        if material.phase != "gas" and not findings.compresses:  # it may not cope with more
            kilograms.clip(max=material.density, out=kilograms)


class ScenePool:
    """Scenes of all ages. The model runs them on, so the rule is asked about the model's states."""

    def __init__(self, rule: Function, findings: Findings, config: RuleConfig) -> None:
        self._rule, self._description, self._config = rule, findings.description, config
        self._findings = findings
        self._states: dict[int, State] = {}
        self._starts: dict[int, Frame] = {}  # these keep the arrays that a state does not
        self._ages = np.zeros((config.pool, 3), np.int64)  # each one's age, lifetime and seed

    def draw(
        self, step: int, random: np.random.Generator, advance: Advance, ticks: int
    ) -> list[Example]:
        """This step's examples, each of so many ticks."""
        description, examples = self._description, []
        for turn in range(step * _SCENES, (step + 1) * _SCENES):
            frame = self._visit(turn % self._config.pool, random, advance)
            for _ in range(_TICKS):
                before = read_frame(description, frame)
                for seed in random.integers(2**32, size=ticks).tolist():
                    frame = self._rule.step(description, frame, seed)
                whole = np.ones(before.solid.shape, bool)
                examples.append(Example(before, read_frame(description, frame), whole, ticks))
        return examples

    def arrays(self) -> dict[str, np.ndarray]:
        """For a checkpoint."""
        states = self._states.items()
        return {"ages": self._ages} | {f"{i}.{n}": getattr(s, n) for i, s in states for n in ARRAYS}

    def restore(self, arrays: Mapping[str, Any]) -> None:
        """The reverse of `arrays`."""
        self._ages = arrays["ages"].copy()
        for index in np.flatnonzero(self._ages[:, 1]).tolist():
            self._begin(index)
            planes = {name: arrays[f"{index}.{name}"] for name in ARRAYS}
            self._states[index] = replace(self._states[index], **planes)

    def _visit(self, index: int, random: np.random.Generator, advance: Advance) -> Frame:
        age, lifetime, _ = self._ages[index]
        if age >= lifetime:
            lifetime = round(10 * (self._config.oldest / 10) ** random.random())
            self._ages[index] = 0, lifetime, random.integers(2**62)
            self._begin(index)
            return self._starts[index]
        # The hops grow, so that every scale of time gets the same attention.
        ticks = int(random.integers(1, 5 + 2 * age))
        self._states[index] = advance(self._states[index], ticks)
        self._ages[index, 0] += ticks
        contents = contents_of(self._description, self._states[index])
        add_noise(contents, self._findings, self._config.noise, random)
        return self._starts[index] | write_frame(self._description, contents)

    def _begin(self, index: int) -> None:
        description, random = self._description, generator("train", int(self._ages[index, 2]))
        self._starts[index] = frame = new_scene(
            self._rule, self._findings, self._config.size, random
        )
        self._states[index] = state_of(description, read_frame(description, frame), strict=False)


class RecordedPairs:
    """The pairs of a recording. Half are picked evenly, and half by how much happens in them."""

    def __init__(self, recording: Recording, findings: Findings, config: RuleConfig) -> None:
        self._description, self._margin = findings.description, max(findings.sees, 2)
        self._size = max(config.size, 4 * self._margin)
        self._pairs = {ticks: recording.split(ticks)[0] for ticks in {1, findings.horizon}}
        self._odds = {}
        for ticks, pairs in self._pairs.items():
            action = np.sqrt([_action(*self._read(pair)).sum() for pair in pairs])
            if not action.any():
                raise Error(f"nothing changes in the frames of {recording.name} to learn from")
            self._odds[ticks] = (action > 0) / (action > 0).sum() / 2 + action / action.sum() / 2

    def draw(
        self, step: int, random: np.random.Generator, advance: Advance, ticks: int
    ) -> list[Example]:
        """This step's examples, each of so many ticks."""
        pairs = self._pairs[ticks]
        chosen = random.choice(len(pairs), _SCENES * _TICKS, p=self._odds[ticks])
        return [self._piece(*self._read(pairs[i]), random)._replace(ticks=ticks) for i in chosen]

    def arrays(self) -> dict[str, np.ndarray]:
        """A checkpoint needs nothing of it."""
        return {}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        """The reverse of `arrays`."""

    def _read(self, pair: tuple[Frame, Frame]) -> tuple[Contents, Contents]:
        before, after = (read_frame(self._description, frame) for frame in pair)
        return before, after

    def _piece(self, before: Contents, after: Contents, random: np.random.Generator) -> Example:
        """A square round a cell that changed."""
        centre = random.choice(np.argwhere(_action(before, after) > 0))
        spans, whole = [], []
        for middle, side in zip(centre, before.solid.shape, strict=True):
            start = max(min(middle - self._size // 2, side - self._size), 0)
            end = min(start + self._size, side)
            spans.append(slice(start, end))
            first, last = self._margin * (start > 0), end - start - self._margin * (end < side)
            whole.append((np.arange(end - start) >= first) & (np.arange(end - start) < last))
        return Example(before.cropped(*spans), after.cropped(*spans), np.outer(*whole))


def _action(before: Contents, after: Contents) -> np.ndarray:
    """How much each cell changed, in full cells and hundreds of kelvin."""
    size = sum(np.abs(after.kilograms[m] - x) / m.density for m, x in before.kilograms.items())
    if before.kelvin is not None:
        size = size + np.abs(after.kelvin - before.kelvin) / 100
    return np.asarray(size)
