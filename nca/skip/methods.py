"""Choosing how to skip, and getting that method's answer. torch loads only for the operator."""

import base64
import binascii
import os
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from nca.engines import WGPU
from nca.game.places import one_of
from nca.skip.model import SkipModel
from solvers.errors import Error
from solvers.skip import explicit, implicit
from solvers.skip.conduction import Conduction, Faces
from solvers.skip.limits import past_limits, within_limits

METHODS = ("auto", "explicit", "implicit", "operator")
MAX_OPERATOR_CELLS = 2048 * 2048  # it takes about half a kilobyte a cell
_MOST_STAGES = 1000  # past this, the implicit solve is the quicker on most terrain


class Answer(NamedTuple):
    """What a method proposes."""

    temperature: np.ndarray  # (height, width), K
    powers: np.ndarray  # the share of its power that each heated cell ran at, row by row

    def text(self) -> str:
        """For a log, in float32: the operator has no more."""
        values = np.concatenate([self.temperature.ravel(), self.powers]).astype("<f4")
        by_significance = values.view(np.uint8).reshape(-1, 4).T.tobytes()
        return base64.b64encode(zlib.compress(by_significance, 1)).decode()

    @classmethod
    def read(cls, text: Any, problem: Conduction) -> "Answer":
        """The reverse of `text`."""
        cells = problem.heating.size
        size = 4 * (cells + int(np.count_nonzero(problem.heating)))
        try:
            unpacker = zlib.decompressobj()
            data = unpacker.decompress(base64.b64decode(text, validate=True), size + 1)
        except (TypeError, ValueError, binascii.Error, zlib.error):
            raise Error("the recorded answer of a skip is damaged") from None
        if len(data) != size or not unpacker.eof:
            raise Error("the recorded answer of a skip is not of this map and these heaters")
        values = np.frombuffer(data, np.uint8).reshape(4, -1).T.copy().view("<f4").ravel()
        powers = np.nan_to_num(values[cells:]).clip(0, 1)
        return cls(
            values[:cells].astype(float).reshape(problem.heating.shape), powers.astype(float)
        )


def method_named(method: Any) -> str:
    """One of `METHODS`. None means the default."""
    return METHODS[0] if method is None else one_of("method of skipping,", method, METHODS)


def model_from(model: Any) -> SkipModel:
    """A user's model, or the shipped one."""
    if model is None:
        return SkipModel.shipped()
    model = SkipModel.load(model) if isinstance(model, str | os.PathLike) else model
    if not isinstance(model, SkipModel):
        raise Error(f"a skip's model must be a path or a SkipModel, not {type(model).__name__}")
    return model


def quicker(problem: Conduction, faces: Faces, ticks: int) -> str:
    """What "auto" picks. It depends on the world alone, so every machine picks the same."""
    return "explicit" if explicit.stages(problem, faces, ticks) <= _MOST_STAGES else "implicit"


def by_solver(
    method: str,
    problem: Conduction,
    faces: Faces,
    ticks: int,
    tolerance: float,
    after_solve: Callable[[], None],
) -> Answer:
    """The answer of an unlearned method. Heaters at their limits may take it several solves."""
    method = quicker(problem, faces, ticks) if method == "auto" else method

    def solve(own: Conduction) -> np.ndarray:
        later = (explicit if method == "explicit" else implicit).solve(own, faces, ticks, tolerance)
        after_solve()
        return later

    later, powers = within_limits(problem, ticks, solve)
    return Answer(later, powers[problem.heating != 0])


def by_operator(model: SkipModel, device: str, problem: Conduction, ticks: int) -> Answer:
    """The answer of the Fourier neural operator."""
    if problem.capacity.size > MAX_OPERATOR_CELLS:
        raise Error(
            f"the operator takes up to {MAX_OPERATOR_CELLS:,} cells (2048²), "
            f"not {problem.capacity.size:,}: leave out `method`"
        )
    from nca.skip.operator import operator_of

    later = operator_of(model, "cpu" if device == WGPU else device).solve(problem, ticks)
    for y, x in np.argwhere(past_limits(problem, later))[:1].tolist():
        raise Error(
            f"the heater at ({x}, {y}) would drive its cell to a limit of temperature, which the "
            "operator cannot follow: leave out `method`"
        )
    return Answer(later, np.ones(np.count_nonzero(problem.heating)))
