"""Long rollouts of an engine beside the reference, and beside a world that never moves."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from nca import render
from nca.engines import Setup
from solvers import readings
from solvers.circles import Circles
from solvers.conversion.report import Report
from solvers.engine import Stepping
from solvers.state import State, stack
from training.animation import Film, panels
from training.measures import BLOCK, misplaced, temperature_error

TEMPERATURE = "temperature"
NOTHING = Report({}, set())  # has converted
_HOP = 50  # ticks between reports of progress


class Score(NamedTuple):
    """A misplaced share, or for temperature an error in kelvin."""

    error: float
    frozen: float


Scores = dict[str, Score]  # by material, and TEMPERATURE


class Comparison(NamedTuple):
    """One engine's run on one map."""

    scores: dict[int, Scores]  # by tick
    drift: float
    leaked: float


def block_for(name: str, coarse: bool = False) -> int:
    """The side of the blocks that a field is measured over."""
    return 1 if name in ("water", TEMPERATURE) and not coarse else BLOCK


def score(found: State, right: State, start: State, coarse: bool = False) -> Scores:
    """How far a world is from the reference's. What cannot be measured there is left out."""
    scores = {}
    first = readings.present(start)
    made = [material for material in readings.present(right) if material not in first]
    for material in (*start.channels, *made):
        wanted, block = readings.mass(right, material)[0], block_for(material.name, coarse)
        scores[material.name] = Score(
            *(misplaced(readings.mass(x, material)[0], wanted, block) for x in (found, start))
        )
    kelvin, solid = readings.temperature(right)[0], start.solid[0] > 0
    block = block_for(TEMPERATURE, coarse)
    scores[TEMPERATURE] = Score(
        *(
            temperature_error(readings.temperature(x)[0], kelvin, solid, block)
            for x in (found, start)
        )
    )
    return {name: value for name, value in scores.items() if not np.isnan(value.error)}


def mean_scores(runs: Sequence[Scores]) -> Scores:
    """Each field's mean over the maps that have it."""
    names = dict.fromkeys(name for run in runs for name in run)
    return {
        name: Score(*np.mean([run[name] for run in runs if name in run], axis=0).tolist())
        for name in sorted(names, key=lambda name: (name != "water", name == TEMPERATURE))
    }


def headline(name: str, value: Score) -> float:
    """The figure that is reported: the misplaced share, or the share of frozen's error in kelvin.

    NaN where the reference's solids keep their temperature, so that there is nothing to share.
    """
    if name != TEMPERATURE:
        return value.error
    return value.error / value.frozen if value.frozen > 1e-4 else float("nan")


def marks_up_to(ticks: int) -> list[int]:
    """The ticks to measure at: 100, 1,000 and so on, and the last."""
    return [10**power for power in range(2, 10) if 10**power < ticks] + [ticks]


def curve_up_to(ticks: int) -> list[int]:
    """Enough ticks to draw an error against: 1, 2, 5, 10, 20 and so on, and the last."""
    return [x * 10**power for power in range(9) for x in (1, 2, 5) if x * 10**power < ticks] + [
        ticks
    ]


def spread(values: Sequence[float]) -> float:
    """The sample standard deviation of those that are numbers. NaN for fewer than two."""
    known = [x for x in values if not np.isnan(x)]
    return float(np.std(known, ddof=1)) if len(known) > 1 else float("nan")


def rollout(
    engine: Stepping, marks: Sequence[int], progress: Callable[[int], None] = lambda _: None
) -> Iterator[State]:
    """A copy of the engine's state at each of these ticks."""
    now = 0
    for mark in marks:
        while now < mark:
            ticks = min(_HOP, mark - now)
            engine.step(ticks)
            progress(ticks)
            now += ticks
        yield stack([engine.state()])


def compare(
    setup: Setup,
    reference: Setup,
    start: State,
    marks: Sequence[int],
    progress: Callable[[int], None] = lambda _: None,
    film: Film | None = None,
    circles: Circles = (),
) -> Comparison:
    """Run two setups from one state, and score the first at each of the `marks`."""
    drawn = film.ticks(marks[-1]) if film else set()
    stops = sorted({*marks, *drawn})
    engine = setup.start_coarse(start, circles) if setup.engine == "hybrid" else setup.start(start)
    pairs = rollout(engine, stops, progress), rollout(reference.start(start), stops)
    scores, found = {}, start
    for tick, found, right in zip(stops, *pairs, strict=True):
        if tick in marks:
            scores[tick] = score(found, right, start, setup.coarse)
        if film and tick in drawn:
            captions = (f"reference, tick {tick:,}", setup.engine, "red: more, blue: less")
            film.add(panels(side_by_side(right, found), captions))
    report = engine.report() or NOTHING
    return Comparison(scores, drift(found, start, report), leaked(found, start, report))


def leaked(found: State, start: State, report: Report = NOTHING) -> float:
    """The largest share of any material that has left its sealed room. Conversions are left out."""
    passable = start.solid[0] == 0
    for x, y in report.reshaped:
        passable[y, x] = True
    rooms, count = ndimage.label(passable)
    shares, converted = [0.0], report.net()
    for material in (m for m in start.channels if m.name not in converted):
        before, after = (readings.quanta(x, material)[0].ravel() for x in (start, found))
        change = np.bincount(rooms.ravel(), after - before, count + 1)
        shares.append(float(np.maximum(-change, 0).sum() / max(before.sum(), 1)))
    return max(shares)


def drift(found: State, start: State, report: Report = NOTHING) -> float:
    """The largest relative change of any total, besides the conversions that were reported."""
    due, after = Counter(readings.totals(start)), readings.totals(found)
    due.update(report.net())
    return max(
        abs(after.get(name, 0) - due[name]) / max(abs(due[name]), 1) for name in {*due, *after}
    )


def side_by_side(right: State, found: State, scale: int | None = None) -> list[np.ndarray]:
    """Pictures of the reference, the engine, and their difference."""
    both = [render.picture(state, scale) for state in (right, found)]
    return [*both, render.difference(right, found, scale)]


def flattened(scores: Mapping[int, Scores]) -> dict[str, float]:
    """Figures by names such as `water/tick_100` and `water/tick_100_frozen`."""
    figures = {}
    for tick, row in scores.items():
        for name, value in row.items():
            figures[f"{name}/tick_{tick}"] = headline(name, value)
            figures[f"{name}/tick_{tick}_frozen"] = 1.0 if name == TEMPERATURE else value.frozen
    return figures
