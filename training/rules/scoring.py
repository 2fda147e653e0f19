"""Long rollouts of a model beside the user's own rule, and beside a world that never moves."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from nca.engines import Setup
from nca.rules.description import Description
from nca.rules.frames import Contents, Frame, contents_of, read_frame, state_of
from solvers import readings
from solvers.build import check_size
from solvers.conversion.report import Report
from solvers.errors import Error, whole_number
from solvers.files import PathLike
from solvers.state import State
from training import evaluate
from training.animation import Film, panels
from training.evaluate import TEMPERATURE, Comparison, Score, Scores
from training.measures import misplaced, temperature_error
from training.rules.function import Function, fresh_frame
from training.rules.recording import Recording, Stretch, play
from training.scenes import MIN_SIZE, generator

_HOLDS = 0.1  # the share of a cell from which liquid or gas has a temperature worth comparing


class Trial(NamedTuple):
    """A start, and what the rule makes of it."""

    name: str
    start: Contents
    ticks: Sequence[int]  # those that it can answer for
    answers: Callable[[Sequence[int]], Iterator[Contents]]
    chosen: Sequence[int] = ()  # the ticks to measure at, if not the usual ones

    @classmethod
    def of_function(
        cls, name: str, description: Description, rule: Function, start: Frame, ticks: int
    ) -> "Trial":
        """Runs the rule when it is asked."""
        contents = read_frame(description, start)
        return cls(name, contents, range(ticks + 1), lambda at: rule.run(description, start, at))

    @classmethod
    def of_stretch(cls, description: Description, stretch: Stretch, ticks: int) -> "Trial":
        """Plays a recording back, up to `ticks` or to its second frame."""
        start = read_frame(description, stretch.frames[0])
        held = [tick for tick in stretch.ticks if tick <= max(ticks, stretch.ticks[1])]
        return cls(stretch.name, start, held, lambda at: play(description, stretch, at))

    def measured_at(self, ticks: Sequence[int]) -> "Trial":
        """The same, with these marks, if there are any."""
        for tick in (x for x in ticks if x not in self.ticks):
            raise Error(f"{self.name} has no frame at tick {tick}")
        return self._replace(chosen=ticks)

    def marks(self) -> list[int]:
        """The ticks to measure at."""
        wanted = self.chosen or evaluate.marks_up_to(self.ticks[-1])
        return [tick for tick in wanted if tick in self.ticks]


def function_trials(
    description: Description,
    function: Function,
    maps: Mapping[str, State],
    ticks: int,
    size: int,
    seeds: int,
) -> list[Trial]:
    """From these maps or, if there are none, from busy worlds that were never trained on."""
    starts = {n: fresh_frame(description, contents_of(description, x)) for n, x in maps.items()}
    size = whole_number("size", size, MIN_SIZE)
    check_size(size, size)
    for seed in range(0 if maps else seeds):
        start = function.start(description, generator("test", seed), size, varied=False)
        starts[f"busy {size}x{size}, seed {seed}"] = start
    return [Trial.of_function(n, description, function, x, ticks) for n, x in starts.items()]


def recorded_trials(description: Description, paths: Sequence[PathLike], ticks: int) -> list[Trial]:
    """The runs in some recordings that go as far as any does, up to `ticks`."""
    stretches = Recording(list(paths), description).stretches
    trials = [
        Trial.of_stretch(description, stretch._replace(name=f"{stretch.name}, run {index}"), ticks)
        for index, stretch in enumerate(stretches)
    ]
    longest = max(trials, key=lambda trial: trial.ticks[-1]).marks()
    return [trial for trial in trials if trial.marks() == longest]


def score(description: Description, found: Contents, right: Contents, start: Contents) -> Scores:
    """By cells, against the rule's own unrounded numbers."""
    scores = {}
    for material in description.mobile:
        wanted = right.kilograms[material]
        pair = [misplaced(x.kilograms[material], wanted) for x in (found, start)]
        if material in description.unconserved:  # there may be none of it left, or none at first
            most = max(wanted.sum(), start.kilograms[material].sum()) or np.nan
            pair = [
                float(np.abs(x.kilograms[material] - wanted).sum() / most) for x in (found, start)
            ]
        scores[material.name] = Score(*pair)
    if right.kelvin is not None:
        where = (right.solid > 0) | (not description.heat_conserved)
        for material in description.mobile:
            least = np.minimum(found.kilograms[material], right.kilograms[material])
            where |= least > _HOLDS * material.density
        errors = (temperature_error(x.kelvin, right.kelvin, where) for x in (found, start))
        scores[TEMPERATURE] = Score(*errors)
    return {name: value for name, value in scores.items() if not np.isnan(value.error)}


def compare(
    setup: Setup,
    description: Description,
    trial: Trial,
    progress: Callable[[int], None] = lambda _: None,
    film: Film | None = None,
    show: Callable[[int, State, State], None] = lambda *_: None,
) -> Comparison:
    """Run a setup from a trial's start. `show` gets the rule's and its states at each mark."""
    marks, last = trial.marks(), trial.ticks[-1]
    drawn = {tick for tick in (film.ticks(last) if film else ()) if tick in trial.ticks}
    hops = {tick for tick in range(0, last, 50) if tick in trial.ticks}  # so that progress shows
    stops = sorted({*marks, *drawn, *hops})
    found = start = state_of(description, trial.start, strict=False)
    runs = evaluate.rollout(setup.start(start), stops, progress), trial.answers(stops)
    scores = {}
    for tick, found, right in zip(stops, *runs, strict=True):
        if tick in marks:
            scores[tick] = score(description, contents_of(description, found), right, trial.start)
            show(tick, state_of(description, right, strict=False), found)
        if film and tick in drawn:
            pictures = evaluate.side_by_side(state_of(description, right, strict=False), found)
            film.add(
                panels(pictures, (f"your rule, tick {tick:,}", "nca", "red: more, blue: less"))
            )
    # What the rule is declared not to conserve is neither drift nor a leak.
    first, end = readings.totals(start), readings.totals(found)
    made = Report({"rule": {x: end.get(x, 0) - first.get(x, 0) for x in setup.made}}, set())
    return Comparison(
        scores, evaluate.drift(found, start, made), evaluate.leaked(found, start, made)
    )
