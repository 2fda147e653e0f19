"""The ticks that a sparse model is fitted to. They follow from the seed alone."""

import numpy as np

from nca.rules.description import Description
from nca.rules.frames import Contents, Frame, read_frame, write_frame
from training.rules.check import Findings, Teacher
from training.rules.config import RuleConfig
from training.rules.dataset import Example, RecordedPairs, add_noise, new_scene
from training.rules.function import Function
from training.scenes import generator

_LONGEST = 400  # ticks of the rule on one scene
_DRAWS = 3  # from a recording, for each scene that a function would get


def examples_of(teacher: Teacher, findings: Findings, config: RuleConfig) -> list[Example]:
    """From runs of all lengths, or from a recording's pairs."""
    random, description = generator("train", config.seed, 0, 2), findings.description
    if not isinstance(teacher, Function):
        pairs = RecordedPairs(teacher, findings, config)
        draws = range(_DRAWS * config.pool)
        return [x for step in draws for x in pairs.draw(step, random, lambda state, _: state, 1)]
    examples = []

    def asked(frame: Frame) -> Frame:
        before = read_frame(description, frame)
        frame = teacher.step(description, frame, int(random.integers(2**32)))
        whole = np.ones(before.solid.shape, bool)
        examples.append(Example(before, read_frame(description, frame), whole))
        return frame

    for lifetime in np.geomspace(2, min(config.oldest, _LONGEST), 2 * config.pool):
        frame, due = new_scene(teacher, findings, config.size, random), 0
        for tick in range(round(lifetime) + 1):
            if tick < due:
                frame = teacher.step(description, frame, int(random.integers(2**32)))
                continue
            due = tick + int(random.integers(1, 3 + 2 * tick))
            if random.random() < 0.4:  # a model strays from the rule's own states, and players edit
                contents = read_frame(description, frame)
                add_noise(contents, findings, config.noise, random)
                _shuffle(description, contents, random)
                written = write_frame(description, contents)
                asked(frame | {k: x for k, x in written.items() if k not in description.kept})
            frame = asked(frame)
    return examples


def _shuffle(description: Description, contents: Contents, random: np.random.Generator) -> None:
    """Let some open cells trade their whole materials."""
    free = contents.solid == 0
    cells = np.flatnonzero(free & (random.random(free.shape) < random.choice([0.1, 0.5, 1])))
    order = random.permutation(cells)
    for material in description.whole:
        contents.kilograms[material].flat[cells] = contents.kilograms[material].flat[order]
