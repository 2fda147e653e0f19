"""`nca eval --skip` and `nca eval --burgers`."""

from typing import Any

import numpy as np

from nca.engines import Setup
from nca.game.skipping import MAX_TICKS
from nca.skip.methods import model_from
from solvers import units
from solvers.errors import whole_number
from training.cli.comparing import Evaluation
from training.cli.output import percent, print_json, print_table, progress
from training.run import seeded
from training.skip.burgers import PUBLISHED, TRAINED_AT, experiment
from training.skip.evaluate import FINER, METHODS, Judge, mean_rows
from training.skip.scenes import Scene

_SIZE = 64  # what the operator is trained at
_EPOCHS = 40
_REFERENCES = {
    "stepping": "stepping",
    "conduction": "conduction alone",
    "finer": "the same, 4 times finer",
}


def compare_skips(asked: Evaluation) -> None:
    """Accuracy on the maps, or on unseen scenes; speed on the maps, or at 4 times the side."""
    (maps, world), threads = asked.worlds(), asked.flags.get("threads") or 1
    ticks = whole_number("--ticks", asked.ticks, 1, MAX_TICKS // FINER**2)
    side = whole_number("--size", asked.side(_SIZE), 16, 2048 // FINER)
    setup = Setup.checked(engine="compiled", threads=threads)
    judge = Judge(setup, model_from(asked.flags.get("model")), ticks)
    table = world["materials"], world.get("heat_speed", units.DEFAULT_HEAT_SPEED)
    names, count = (list(maps), 1) if maps else (["ground", "busy"], asked.seeds)

    def scene(name: str, side: int, seed: int) -> Scene:
        if maps:
            return Scene(maps[name], np.zeros(maps[name].shape[1:]))
        return judge.unseen(name, side, seed, *table)

    accuracy, speed = {}, {}
    with seeded(0, threads), progress("scenes", len(names) * (count + 1)) as advance:
        for name in names:
            each = []
            for seed in range(count):
                each.append(judge.accuracy(scene(name, side, seed)))
                advance()
            accuracy[name], speed[name] = mean_rows(each), judge.speed(scene(name, side * FINER, 0))
            advance()
    if asked.as_json:
        return print_json({"ticks": ticks, "accuracy": accuracy, "speed": speed})
    on = "" if maps else f", on {count} unseen scenes of {side}x{side}"
    print(f"temperature error after skipping {ticks:,} ticks, as a share of frozen's{on}")
    _print_accuracy(accuracy)
    print("\nspeed" + ("" if maps else f" at {side * FINER}x{side * FINER}"), end=", ")
    print("with explicit and implicit no more accurate than they need be to equal the operator")
    return _print_speed(speed)


def _print_accuracy(accuracy: dict[str, Any]) -> None:
    rows, drift = [["", "against", "frozen", *METHODS]], 0.0
    for name, references in accuracy.items():
        for reference, row in references.items():
            shares = [percent(row[method]) if row["frozen"] > 1e-4 else "-" for method in METHODS]
            rows.append([name, _REFERENCES[reference], f"{row['frozen']:.2f} K", *shares])
            drift = max(drift, row["drift"])
    print_table(rows, 2)
    print(f"energy not in the ledger: {drift:g}")


def _print_speed(speed: dict[str, Any]) -> None:
    rows = [["", "", "tolerance", "error", "ms", "speed-up"]]
    for name, ways in speed.items():
        for way, row in ways.items():
            time = f"{1000 * row['seconds']:,.1f}"
            if way == "stepping":
                rows.append([name, f"compiled, {row['moving']:.0%} moving", "", "", time, ""])
            else:
                figures = [str(row.get("tolerance", "")), percent(row["error"]), time]
                rows.append([name, way, *figures, f"{row['speed_up']:,.0f}x"])
    print_table(rows, 2)


def check_burgers(as_json: bool) -> None:
    """Make the data, train at 256 points, and test at 256, 512 and 1,024."""
    with progress("epochs", _EPOCHS) as advance:
        errors = experiment(_EPOCHS, report=lambda loss: advance(1, f"training error {loss:.4f}"))
    if as_json:
        return print_json({"errors": errors, "published": PUBLISHED})
    print(
        f"Burgers' equation: relative L2 error on the test samples, trained at {TRAINED_AT} points"
    )
    rows = [[name, *(f"{x:.4f}" for x in row.values())] for name, row in errors.items()]
    print_table([["points", *map(str, errors["operator"])], *rows])
    return print(f"published, at {TRAINED_AT} points: {PUBLISHED}")
