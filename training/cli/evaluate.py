"""`nca eval`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from training.cli import options
from training.cli.output import percent, print_json, print_table, progress

if TYPE_CHECKING:
    from training.evaluate import Scores


def command(
    sources: Annotated[
        list[str] | None,
        Argument(metavar="[MAP]...", help="Maps or shipped scenes.  [default: unseen busy worlds]"),
    ] = None,
    engine: options.Engine = "nca",
    ticks: Annotated[int, Option(metavar="N", help="How far to run.")] = 10_000,
    size: Annotated[int, Option(metavar="N", help="The side of the busy worlds.")] = 192,
    seeds: Annotated[int, Option(metavar="N", help="How many busy worlds.")] = 3,
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="A .gif or .png of the first map: reference, engine, difference."
        ),
    ] = None,
    rule: Annotated[
        list[str] | None,
        Option(metavar="KEY=VALUE", help="Change a constant of the reference. May be repeated."),
    ] = None,
    focus: options.Focus = None,
    materials: options.Materials = None,
    heat_speed: options.HeatSpeed = None,
    device: options.Device = None,
    model: options.Model = None,
    network: options.Network = None,
    backend: options.Backend = None,
    threads: options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """Compare an engine with the reference, beside a world that never moves ("frozen").

    Example: nca eval valley --ticks 1000 --out both.gif
    """
    from nca import World
    from nca.engines import Setup
    from solvers.circles import checked_circles
    from solvers.errors import whole_number
    from solvers.materials import as_materials
    from training import evaluate
    from training.config import constants_of
    from training.film import Film
    from training.scenes import busy_world
    from training.settings import parse_assignments

    whole_number("--ticks", ticks, 1)
    whole_number("--seeds", seeds, 1, 1000)
    film = Film(out) if out else None
    shared = {"threads": threads, "constants": constants_of(parse_assignments(rule or []))}
    chosen = options.chosen_model(model, network)
    setup = Setup.checked(engine=engine, device=device, model=chosen, backend=backend, **shared)
    # The compiled engine has the reference's bits, and gets there much sooner.
    reference = Setup.checked(engine="compiled", **shared)
    world = options.given(materials=as_materials(materials), heat_speed=heat_speed)
    if sources:
        names, starts = sources, [World.load(x, "reference", **world).state() for x in sources]
    else:
        names = [f"busy {size}x{size}, seed {seed}" for seed in range(seeds)]
        starts = [busy_world(size, seed, **world) for seed in range(seeds)]

    marks = evaluate.marks_up_to(ticks)
    runs = []
    with progress("ticks", ticks * len(starts)) as advance:
        for start in starts:
            camera = film if start is starts[0] else None
            circles = checked_circles(options.circles(focus), start.shape[1:])
            runs.append(evaluate.compare(setup, reference, start, marks, advance, camera, circles))
    if film:
        film.save()

    means = {tick: evaluate.mean_scores([run.scores[tick] for run in runs]) for tick in marks}
    drift, leaked = max(run.drift for run in runs), max(run.leaked for run in runs)
    if as_json:
        each = [
            {"map": n, "errors": _plain(run.scores)} for n, run in zip(names, runs, strict=True)
        ]
        result = {"engine": setup.engine, "ticks": marks, "errors": _plain(means), "maps": each}
        print_json({**result, "drift": drift, "leaked": leaked})
        return
    subject = ", ".join(sources) if sources else f"{seeds} unseen busy worlds of {size}x{size}"
    print(f"{setup.engine} against the reference on {subject}; frozen in brackets")
    rows = [["", *(f"tick {tick:,}" for tick in marks)]]
    for name in means[ticks]:
        rows.append([_label(name, setup.coarse), *(_cell(name, means[tick]) for tick in marks)])
    print_table(rows)
    print(f"largest change of a total: {drift:g}; share lost by sealed rooms: {leaked:g}")
    if out:
        print(f"wrote {out}")


def _label(name: str, coarse: bool) -> str:
    from training.evaluate import TEMPERATURE, block_for

    if name == TEMPERATURE:
        return "temperature error, share of frozen's"
    side = block_for(name, coarse)
    return f"{name} misplaced, by " + ("cells" if side == 1 else f"{side}x{side} blocks")


def _cell(name: str, scores: "Scores") -> str:
    from training.evaluate import TEMPERATURE, headline

    frozen = scores[name].frozen
    beside = f"{frozen:.2f} K" if name == TEMPERATURE else percent(frozen)
    return f"{percent(headline(name, scores[name]))} ({beside})"


def _plain(scores: "dict[int, Scores]") -> dict[str, Any]:
    from training.evaluate import headline

    return {
        str(tick): {name: {**x._asdict(), "share": headline(name, x)} for name, x in row.items()}
        for tick, row in scores.items()
    }
