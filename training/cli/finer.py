"""`nca eval --physics`: the NCA and the rule, against a teacher with smaller cells."""

from pathlib import Path
from statistics import fmean

from nca.engines import Setup
from training.animation import Film
from training.cli import options
from training.cli.comparing import SIZE, Evaluation
from training.cli.output import percent, print_json, print_table, progress
from training.evaluate import block_for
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
    marks = evaluate.marks_up_to(asked.ticks)
    with progress("ticks", asked.ticks * len(starts)) as advance:
        runs = [
            evaluate.compare(setups, start, marks, advance, None if index else film)
            for index, start in enumerate(starts)
        ]
    if film:
        film.save()

    def mean(tick: int, engine: str, name: str) -> float:
        found = [run[tick][engine][name] for run in runs if name in run[tick][engine]]
        return fmean(found or [float("nan")])

    names = dict.fromkeys(name for run in runs for name in run[marks[-1]]["nca"])
    errors = {
        name: {tick: {engine: mean(tick, engine, name) for engine in setups} for tick in marks}
        for name in sorted(names, key=lambda name: name != "water")
    }
    if asked.as_json:
        print_json({"physics": setups["nca"].physics, "ticks": marks, "errors": errors})
        return
    print(f"errors against the teacher on {subject}: nca / compiled = their ratio")
    rows = [
        [_label(name), *(_cell(name, **x) for x in row.values())] for name, row in errors.items()
    ]
    print_table([["", *(f"tick {tick:,}" for tick in marks)], *rows])
    if out:
        print(f"wrote {out}")


def _label(name: str) -> str:
    if unit := evaluate.unit_of(name):
        return f"{name} error, {unit}"
    side = block_for(name)
    return f"{name} misplaced, by " + ("cells" if side == 1 else f"{side}x{side} blocks")


def _cell(name: str, nca: float, compiled: float) -> str:
    both = [f"{x:.3f}" if evaluate.unit_of(name) else percent(x) for x in (nca, compiled)]
    return " / ".join(both) + (f" = {nca / compiled:.2f}" if compiled else "")
