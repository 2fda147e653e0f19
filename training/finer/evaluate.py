"""The NCA and the hand-written rule, each against the teacher."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from nca import render
from nca.engines import Setup
from solvers import readings
from solvers.kinds import kind_in
from solvers.state import State, stack
from training.animation import Film, panels
from training.evaluate import TEMPERATURE, rollout, score
from training.finer.teacher import Teacher

MOTION = "motion"
_EARLY = (15, 30, 60)  # ticks. Later a side view is chaotic, and only its statistics can be right.

Errors = dict[str, float]  # by material, TEMPERATURE and MOTION


def marks_up_to(ticks: int) -> list[int]:
    """The ticks to measure at."""
    return [tick for tick in (*_EARLY, 300, 1000, 3000, 10_000) if tick < ticks] + [ticks]


def motion(state: State) -> float:
    """The liquid's root-mean-square speed, in m/s."""
    kilograms = readings.phase_mass(state, "liquid")
    squares = np.square(kind_in(state).velocity(state)).sum(axis=1)
    return float(np.sqrt((kilograms * squares).sum() / max(kilograms.sum(), 1e-30)))


def compare(
    setups: Mapping[str, Setup],
    start: State,
    marks: Sequence[int],
    progress: Callable[[int], None] = lambda _: None,
    film: Film | None = None,
) -> dict[int, dict[str, Errors]]:
    """By tick and by the setup's name: misplaced shares, and errors in kelvin and in m/s.

    The teacher is the setup named "compiled", on smaller cells.
    """
    start = setups["compiled"].started(start)
    drawn = film.ticks(marks[-1]) if film else set()
    stops = sorted({*marks, *drawn})
    runs = [rollout(Teacher(start, setups["compiled"]), stops, progress)]
    runs += [rollout(setup.start(stack([start])), stops) for setup in setups.values()]
    errors: dict[int, dict[str, Errors]] = {}
    for tick, right, *found in zip(stops, *runs, strict=True):
        if tick in marks:
            errors[tick] = {
                name: {key: x.error for key, x in score(state, right, start).items()}
                | {MOTION: abs(motion(state) - motion(right))}
                for name, state in zip(setups, found, strict=True)
            }
        if film and tick in drawn:
            scale = max(600 // max(start.shape[1:]), 1)
            pictures = [render.picture(state, scale) for state in (right, *found)]
            film.add(panels(pictures, (f"teacher, tick {tick:,}", *setups)))
    return errors


def unit_of(name: str) -> str:
    """Of an error. A misplaced share has none."""
    return {TEMPERATURE: "K", MOTION: "m/s"}.get(name, "")
