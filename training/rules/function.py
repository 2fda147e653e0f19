"""A rule that is a Python function from a dict of arrays to a dict of arrays."""

import random as plain_random
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from nca.rules.description import Description
from nca.rules.frames import Contents, Frame, read_frame, write_frame
from solvers.errors import Error, within
from training.plugins import failure, load_object
from training.rules.scenes import scene
from training.scenes import generator

_SAMPLES = 24  # scenes that the check looks at
_AGED, _AGE = 3, 40  # how many of them it runs on, and for how many ticks


class Function:
    """The user's step, and their own maker of scenes if they have one."""

    def __init__(
        self, step: Callable[..., Any] | str, scenes: Callable[..., Any] | str = ""
    ) -> None:
        """Each is a function, or a text such as `my_rule.py:step`."""
        self._step, self.name = _function(step)
        self._scenes = _function(scenes) if scenes else None

    def start(
        self, description: Description, random: np.random.Generator, size: int, varied: bool = True
    ) -> Frame:
        """A new scene."""
        if self._scenes is None:
            return fresh_frame(description, scene(description, random, size, varied))
        frame = _call(*self._scenes, size, random)
        frame = _checked(description, self._scenes[1], frame)
        shape = frame[description.arrays()[0]].shape
        return {name: np.zeros(shape) for name in description.other} | frame

    def step(self, description: Description, frame: Frame, seed: int | None = None) -> Frame:
        """The next frame. A `seed` makes a rule that draws on the global generators repeat."""
        if seed is not None:
            plain_random.seed(seed)
            np.random.seed(seed)
        given = {name: np.array(x) if isinstance(x, np.ndarray) else x for name, x in frame.items()}
        result = _call(self._step, self.name, given)
        # A rule may work in place, and may leave out what it does not change.
        if isinstance(result, Mapping | None):
            result = {**given, **(result or {})}
        after = _checked(description, self.name, result)
        name = description.arrays()[0]
        if after[name].shape != frame[name].shape:
            raise Error(f"{self.name} changed the shape of {name!r} to {after[name].shape}")
        return after

    def run(
        self, description: Description, frame: Frame, marks: Sequence[int]
    ) -> Iterator[Contents]:
        """What a frame has become at each of these ticks."""
        for now, mark in zip([0, *marks], marks, strict=False):
            for tick in range(now, mark):
                frame = self.step(description, frame, tick)
            yield read_frame(description, frame)

    def samples(self, description: Description, size: int) -> list[tuple[Frame, Frame]]:
        """Pairs of frames a tick apart, for the check."""
        pairs = []
        for index in range(_SAMPLES):
            frame = self.start(description, generator("train", index, 0, 1), size)
            for tick in range(_AGE if index < _AGED else 1):
                before, frame = frame, self.step(description, frame, tick)
                pairs += [(before, frame)] if tick % 4 == 0 else []
        return pairs


def fresh_frame(description: Description, contents: Contents) -> Frame:
    """A frame whose `other` arrays are zeros, unless the contents have them."""
    frame = write_frame(description, contents)
    shape = next(iter(frame.values())).shape
    return {name: np.zeros(shape) for name in description.other} | frame


def _function(given: Callable[..., Any] | str) -> tuple[Callable[..., Any], str]:
    function = load_object(given) if isinstance(given, str) else given
    if not callable(function):
        raise Error(f"{given} is not a function")
    return function, given if isinstance(given, str) else getattr(given, "__name__", "the rule")


def _call(function: Callable[..., Any], name: str, *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except (Exception, SystemExit) as error:
        fault = failure(name, error, name.rpartition(":")[0])
        key = error.args[0] if isinstance(error, KeyError) and error.args else None
        if isinstance(key, str) and isinstance(arguments[0], dict) and key not in arguments[0]:
            fault = Error(
                f'{fault}. If that is an array, add given = ["{key}"] to the description, '
                f'or other = ["{key}"] if the rule changes it'
            )
        raise fault from None


def _checked(description: Description, name: str, frame: Any) -> Frame:
    with within(f"in what {name} returned"):
        read_frame(description, frame)
    return {**frame, **{array: np.asarray(frame[array]) for array in description.arrays()}}
