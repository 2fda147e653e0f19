"""`nca eval --physics`: the NCA and the rule, against a teacher with smaller cells."""

from collections.abc import Callable
from pathlib import Path
from statistics import fmean

from nca.engines import Setup
from training.animation import Film
from training.cli import options
from training.cli.comparing import SIZE, SPREAD, Evaluation
from training.cli.output import give_or_take, print_json, print_table, progress
from training.evaluate import block_for, spread
from training.finer import evaluate
from training.scenes import busy_in


def compare_with_teacher(asked: Evaluation, out: Path | None) -> None:
    """Run it and report."""
    film, flags = Film(out) if out else None, options.with_network(asked.flags)
    shared = options.among(flags, "threads", *options.OF_PHYSICS)
    setups = {
        "nca": Setup.checked(**options.among(flags, *options.OF_ENGINE) | shared),
        "compiled": Setup.checked(engine="compiled", **shared),
    }
    (maps, scene), size = asked.worlds(), asked.side(SIZE)
    kind = setups["nca"].kind
    subject = ", ".join(maps) or f"{asked.seeds} unseen busy worlds of {size}x{size}"
    starts = list(maps.values()) or [
        busy_in(kind, size, seed, **scene) for seed in range(asked.seeds)
    ]
    marks = asked.marks or evaluate.marks_up_to(asked.ticks)
    with progress("ticks", asked.ticks * len(starts)) as advance:
        runs = [
            evaluate.compare(setups, start, marks, advance, None if index else film)
            for index, start in enumerate(starts)
        ]
    if film:
        film.save()

    def table(summary: Callable[[list[float]], float]) -> dict[str, dict[int, dict[str, float]]]:
        def over_maps(tick: int, engine: str, name: str) -> float:
            found = [run[tick][engine][name] for run in runs if name in run[tick][engine]]
            return summary(found or [float("nan")])

        names = dict.fromkeys(name for run in runs for name in run[marks[-1]]["nca"])
        return {
            name: {tick: {x: over_maps(tick, x, name) for x in setups} for tick in marks}
            for name in sorted(names, key=lambda name: name != "water")
        }

    errors, spreads = table(fmean), table(spread)
    if asked.as_json:
        physics = setups["nca"].physics
        print_json({"physics": physics, "ticks": marks, "errors": errors, "spread": spreads})
        return
    note = SPREAD * (len(runs) > 1)
    print(f"errors against the teacher on {subject}; {note}nca / compiled = their ratio")
    rows = [
        [_label(name), *(_cell(name, row[tick], spreads[name][tick]) for tick in marks)]
        for name, row in errors.items()
    ]
    print_table([["", *(f"tick {tick:,}" for tick in marks)], *rows])
    if out:
        print(f"wrote {out}")


def _label(name: str) -> str:
    if unit := evaluate.unit_of(name):
        return f"{name} error, {unit}"
    side = block_for(name)
    return f"{name} misplaced, by " + ("cells" if side == 1 else f"{side}x{side} blocks")


def _cell(name: str, means: dict[str, float], spreads: dict[str, float]) -> str:
    shown = "{:.3f}".format if evaluate.unit_of(name) else None
    both = " / ".join(give_or_take(means[x], spreads[x], shown) for x in means)
    return both + (f" = {means['nca'] / means['compiled']:.2f}" if means["compiled"] else "")
