"""`nca bench --physics`: what a physics costs, and what its NCA's accuracy is worth."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from nca.engines import Setup
from solvers import readings
from solvers.engine import Stepping
from solvers.state import State, stack
from training.bench import common
from training.bench.common import Report, Request, Row
from training.finer.teacher import TIMES, Teacher, refined
from training.measures import misplaced
from training.scenes import busy_in

_SIZE = 192
# The ticks that are timed, and at which accuracy is measured.
_MARKS = {"inertial": (15, 30), "top_down": (30, 100)}
_TURNS = range(4)  # the first warms up
_RESTING_TICKS = 6000
_HALF, _TEACHER, _NUMPY = "compiled, half the cell", "teacher", "teacher in numpy"
_COLUMNS = {
    "scene": "scene",
    "engine": "engine",
    "side": "size",
    "ns": "nanoseconds",
    "cost / classic": "cost_over.classic compiled",
    "cost / compiled": "cost_over.compiled",
    "cost / nca": "cost_over.nca",
    "bytes/cell": "bytes_per_cell",
}


def measure(request: Request) -> Report:
    """Each engine from the start of a busy world, and the three that a game would run at rest."""
    rows: list[Row] = []
    notes, marks = [], _MARKS[request.physics]
    for size in request.track("sizes", request.sizes or [_SIZE]):
        busy = list(_busy(request, size))
        rows += _with_ratios(busy) + _with_ratios(list(_resting(request, size)))
        notes += [_at_equal_accuracy(busy, tick) for tick in marks]
    title = f"{request.threads} threads (numpy uses one); ns are per whole cell and tick"
    columns = _COLUMNS | {f"% misplaced at {x}": f"misplaced_percent.{x}" for x in marks}
    return Report(title, columns, rows, {"threads": request.threads, "notes": notes}, notes)


def plot(rows: list[Row], path: Path) -> None:
    """Error against cost, for the rule at each size of cell and for the NCA."""
    from matplotlib.figure import Figure

    figure = Figure((8, 3.4), 110, layout="constrained")
    by_name = {
        x["engine"]: x for x in rows if x["scene"] == "busy" and x["size"] == rows[0]["size"]
    }
    marks = rows[0]["misplaced_percent"]
    for axes, tick in zip(figure.subplots(1, len(marks)), marks, strict=True):
        for names, style, label in (
            (("compiled", _HALF), "o-", "compiled, on cells of 1 m and ½ m"),
            (("nca",), "s", "nca, on cells of 1 m"),
        ):
            costs = [by_name[x]["cost_over"]["compiled"] for x in names]
            errors = [by_name[x]["misplaced_percent"][tick] for x in names]
            axes.semilogx(costs, errors, style, label=label, base=2)
        axes.set(title=f"tick {tick}", xlabel="cost, over compiled's on cells of 1 m", ylim=0)
        axes.set_ylabel("water misplaced, % against the teacher")
        axes.xaxis.set_major_formatter("{x:g}")
    axes.legend(loc="lower left")
    figure.savefig(path)


def _setups(request: Request) -> dict[str, Setup]:
    own = {name: request.setup(name, physics=request.physics) for name in ("compiled", "nca")}
    return {"classic compiled": request.setup("compiled"), **own}


def _busy(request: Request, size: int) -> Iterator[Row]:
    setups, marks = _setups(request), _MARKS[request.physics]
    starts = {name: busy_in(x.kind, size, **request.world) for name, x in setups.items()}
    start = starts["compiled"]
    makers: dict[str, Callable[[], Stepping]]
    makers = {name: partial(setup.start, starts[name]) for name, setup in setups.items()}
    makers[_HALF] = partial(Teacher, start, setups["compiled"], 2)
    makers[_TEACHER] = partial(Teacher, start, setups["compiled"])
    seconds: dict[str, list[float]] = {name: [] for name in makers}
    water: dict[str, dict[int, np.ndarray]] = {name: {} for name in makers}
    for _ in _TURNS:
        for name, make in makers.items():
            engine, spent = make(), 0.0
            for tick, before in zip(marks, (0, *marks), strict=False):
                spent += common.seconds(partial(engine.step, tick - before))
                water[name][tick] = readings.mass(engine.state(), start.materials["water"])[0]
            seconds[name].append(spent / marks[-1])
    for name, times in seconds.items():
        errors = {str(t): 100 * misplaced(x, water[_TEACHER][t]) for t, x in water[name].items()}
        memory = _bytes(setups[name], starts[name]) if name in setups else math.nan
        yield _row("busy", name, size, float(np.median(times[1:])), errors, memory)
    slow = request.setup("reference", physics=request.physics, cell_size=1 / TIMES)
    numpy: Stepping = slow.start(refined(start, TIMES))
    yield _row("busy", _NUMPY, size, common.seconds(partial(numpy.step, 2)) / 2, _blank(request))


def _resting(request: Request, size: int) -> Iterator[Row]:
    setups, start = _setups(request), common.scene_for("at rest", size, **request.world)
    engines = {
        name: x.start(x.kind.mapped(start, range(size), size) if x.headroom else start)
        for name, x in setups.items()
    }
    for engine in engines.values():
        engine.step(_RESTING_TICKS)
    times = common.in_turns([partial(x.step, 100) for x in engines.values()], _TURNS)
    for name, seconds in zip(engines, np.median(times[:, 1:, 0], 1), strict=True):
        yield _row("at rest", name, size, seconds / 100, _blank(request))


def _blank(request: Request) -> dict[str, float]:
    return {str(tick): math.nan for tick in _MARKS[request.physics]}


def _bytes(setup: Setup, state: State) -> float:
    state = setup.started(state)
    return common.peak_bytes(lambda: setup.start(stack([state])).step(1)) / state.solid.size


def _row(
    scene: str,
    engine: str,
    size: int,
    seconds: float,
    errors: dict[str, float],
    memory: float = math.nan,
) -> Row:
    return {
        **{"scene": scene, "engine": engine, "size": size, "nanoseconds": 1e9 * seconds / size**2},
        "misplaced_percent": errors,
        "bytes_per_cell": memory,
    }


def _with_ratios(rows: list[Row]) -> list[Row]:
    for row in rows:
        row["cost_over"] = {x["engine"]: row["nanoseconds"] / x["nanoseconds"] for x in rows}
    return rows


def _at_equal_accuracy(rows: list[Row], tick: int) -> str:
    """A map can only be cut into whole numbers of cells, so what lies between is interpolated."""
    by_name = {row["engine"]: row for row in rows}
    (whole, half, own), costs = (
        [value(by_name[x]) for x in ("compiled", _HALF, "nca")]
        for value in (lambda x: x["misplaced_percent"][str(tick)], lambda x: x["nanoseconds"])
    )
    along = math.log(whole / own) / math.log(whole / half) if 0 < half < whole and own else math.nan
    ratio = costs[0] * (costs[1] / costs[0]) ** along / costs[2]
    return (
        f"At tick {tick}, compiled is as accurate as nca on cells of {2**-along:.2f} m, where it "
        f"costs {ratio:.2f} times as much (between the sizes that were run, on logarithmic axes)."
    )
