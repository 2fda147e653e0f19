"""How well a method finds what would break, against the solver with every tile fine."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from nca.stress.exact import Estimate, estimated
from nca.stress.model import StressModel
from nca.stress.perceive import perceive, unsquashed
from solvers.stress.inspector import REFINE_OVER
from solvers.stress.structure import TILE, tiles_with
from training.stress.scenes import Problem

_STRESSED = 0.25  # errors are measured in tiles whose worst ratio is at least this
Found = tuple[np.ndarray, np.ndarray]  # (H, W) ratios, and the tiles to solve finely


class Tally(NamedTuple):
    """One method on one map."""

    structures: int  # groups of touching cells that break
    flagged: int  # those with a cell in a flagged tile
    solids: int
    sent: int  # those in a flagged tile
    errors: np.ndarray  # relative, of each stressed tile's worst ratio
    seconds: float


def methods(model: StressModel) -> dict[str, Callable[[Problem], Found]]:
    """Each starts from the cells. The full solve comes first, and flags just what breaks."""

    def solver(problem: Problem) -> Found:
        return (ratios := problem.solved()), tiles_with(ratios >= 1)

    def coarse(problem: Problem) -> Found:
        return (ratios := problem.solved(False)), tiles_with(ratios > REFINE_OVER)

    def network(problem: Problem) -> Found:
        found = estimated(model, perceive(*problem))
        return found.field(), found.by_tile() >= 1

    def pieces(problem: Problem) -> Found:
        percept = perceive(*problem)
        ratios = unsquashed(percept.features[:, 0])
        found = Estimate(percept.mesh, ratios, ratios)
        return found.field(), found.by_tile() > REFINE_OVER

    return {
        "full solve": solver,
        "network": network,
        "coarse solve": coarse,
        "rigid pieces": pieces,
    }


def compare(model: StressModel, problem: Problem) -> dict[str, Tally]:
    """Every method, timed."""
    tallies, right = {}, None
    for name, method in methods(model).items():
        began = time.perf_counter()
        found = method(problem)
        seconds, right = time.perf_counter() - began, found[0] if right is None else right
        tallies[name] = tally(problem, right, found, seconds)
    return tallies


def tally(problem: Problem, right: np.ndarray, found: Found, seconds: float = 0.0) -> Tally:
    """Score against the right ratios."""
    solid, (height, width) = problem.structure.solid > 0, right.shape
    fine = found[1].repeat(TILE, 0).repeat(TILE, 1)[:height, :width]
    groups, count = ndimage.label(right >= 1, np.ones((3, 3)))
    flagged = np.count_nonzero(np.unique(groups[fine]))
    worst, guess = _worst(right), _worst(found[0])
    errors = abs(guess - worst)[worst >= _STRESSED] / worst[worst >= _STRESSED]
    return Tally(count, int(flagged), int(solid.sum()), int(solid[fine].sum()), errors, seconds)


def summary(tallies: Sequence[Tally]) -> dict[str, float]:
    """Over several maps."""
    structures, flagged, solids, sent, errors, seconds = zip(*tallies, strict=True)
    every = np.concatenate(errors)
    return {
        "structures": sum(structures),
        "missed": 1 - sum(flagged) / sum(structures) if sum(structures) else 0.0,
        "sent": sum(sent) / max(sum(solids), 1),
        "error": float(np.median(every)) if len(every) else 0.0,
        "seconds": sum(seconds) / len(tallies),
    }


def _worst(ratios: np.ndarray) -> np.ndarray:
    for axis, side in enumerate(ratios.shape):
        ratios = np.maximum.reduceat(ratios, np.arange(0, side, TILE), axis)
    return ratios
