"""`nca eval`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from training.cli import options, rules
from training.cli import skip as skipping
from training.cli import stress as stressing
from training.cli.output import percent, print_json, print_table, progress

if TYPE_CHECKING:
    from training.evaluate import Comparison, Scores


def command(
    sources: Annotated[
        list[str] | None,
        Argument(metavar="[MAP]...", help=f"{options.MAP}  [default: unseen busy worlds]"),
    ] = None,
    engine: options.Engine = "nca",
    ticks: Annotated[int, Option(metavar="N", help="How far to run.")] = 10_000,
    size: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Unseen worlds' side.  [default: 192; 64 with --skip; 256 with --stress]",
        ),
    ] = None,
    seeds: Annotated[int, Option(metavar="N", help="How many unseen worlds.")] = 3,
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="A .gif or .png of the first map: reference, engine, difference."
        ),
    ] = None,
    rule: Annotated[
        list[str] | None,
        Option(
            metavar="FILE.py:NAME | KEY=VALUE",
            help="Your own rule, that --model learned. Or change a constant of the reference.",
        ),
    ] = None,
    recordings: rules.Recordings = None,
    scenes: Annotated[
        str | None, Option(metavar="FILE.py:NAME", help="Your own maker of scenes, for your rule.")
    ] = None,
    skip: skipping.Skip = False,
    burgers: skipping.Burgers = False,
    stress: stressing.Stress = False,
    layer: options.Layer = None,
    level: options.Level = None,
    legend: options.Legend = None,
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

    With --rule FILE.py:NAME or --recording, your own rule takes the reference's place.

    Example: nca eval valley --ticks 1000 --out both.gif
    """
    from nca import World
    from nca.engines import Setup
    from nca.model import table_for
    from solvers.circles import checked_circles
    from solvers.errors import Error, whole_number
    from training import evaluate
    from training.animation import Film
    from training.config import constants_of
    from training.scenes import busy_world
    from training.settings import parse_assignments

    whole_number("--ticks", ticks, 1)
    whole_number("--seeds", seeds, 1, 1000)
    picked = options.given(layer=layer, level=level, legend=legend)
    if skip + burgers + stress > 1:
        raise Error("give only one of --skip, --burgers and --stress")
    if skip or burgers or stress:
        foreign = out or rule or recordings or scenes or focus or network or backend or device
        if foreign or engine != "nca" or (burgers and (sources or model)):
            raise Error(
                "--skip and --stress judge no engine: they take maps and their options, --size, "
                "--seeds, --model and --json, and --skip also --ticks; --burgers takes only --json"
            )
        if burgers:
            return skipping.burgers(as_json)
        world = options.given(materials=table_for(None, materials), heat_speed=heat_speed)
        maps = {x: World.load(x, "reference", **world, **picked).state() for x in sources or []}
        if stress:
            return stressing.evaluate(maps, world["materials"], size, seeds, model, as_json)
        return skipping.evaluate(maps, world, ticks, size, seeds, model, threads, as_json)
    size = 192 if size is None else size
    film = Film(out) if out else None
    changes = [x for x in rule or [] if "=" in x]
    shared = {"threads": threads, "constants": constants_of(parse_assignments(changes))}
    chosen = options.chosen_model(model, network)
    setup = Setup.checked(engine=engine, device=device, model=chosen, backend=backend, **shared)
    world = options.given(materials=table_for(setup.model, materials), heat_speed=heat_speed)
    maps = {x: World.load(x, "reference", **world, **picked).state() for x in sources or []}
    subject = ", ".join(maps) or f"{seeds} unseen busy worlds of {size}x{size}"
    functions = [x for x in rule or [] if "=" not in x]

    if functions or recordings or scenes or getattr(setup.model, "description", None):
        fixed = bool(changes or materials or heat_speed is not None)
        own = rules.Comparer(setup, functions, recordings or [], scenes or "", fixed)
        runs = own.runs(maps, ticks, size, seeds, film)
        title = f"{setup.engine} against {own.name} on "
        title += f"{len(runs)} of its runs" if recordings else subject
        blocks = dict.fromkeys((name for run in runs.values() for name in _names(run)), 1)
    else:
        # The compiled engine has the reference's bits, and gets there much sooner.
        reference = Setup.checked(engine="compiled", **shared)
        for seed in range(0 if sources else seeds):
            maps[f"busy {size}x{size}, seed {seed}"] = busy_world(size, seed, **world)
        marks, runs = evaluate.marks_up_to(ticks), {}
        with progress("ticks", ticks * len(maps)) as advance:
            for name, start in maps.items():
                circles = checked_circles(options.circles(focus), start.shape[1:])
                camera = None if runs else film
                runs[name] = evaluate.compare(
                    setup, reference, start, marks, advance, camera, circles
                )
        title = f"{setup.engine} against the reference on {subject}"
        names = (name for run in runs.values() for name in _names(run))
        blocks = {name: evaluate.block_for(name, setup.coarse) for name in names}
    if film:
        film.save()
    _report(setup.engine, title, runs, blocks, as_json)
    if out and not as_json:
        print(f"wrote {out}")


def _names(run: "Comparison") -> list[str]:
    return [name for scores in run.scores.values() for name in scores]


def _report(
    engine: str, title: str, runs: "dict[str, Comparison]", blocks: dict[str, int], as_json: bool
) -> None:
    from training.evaluate import mean_scores

    each = list(runs.values())
    marks = list(each[0].scores)
    means = {tick: mean_scores([run.scores[tick] for run in each]) for tick in marks}
    drift, leaked = max(run.drift for run in each), max(run.leaked for run in each)
    if as_json:
        maps = [{"map": name, "errors": _plain(run.scores)} for name, run in runs.items()]
        result = {"engine": engine, "ticks": marks, "errors": _plain(means), "maps": maps}
        print_json({**result, "drift": drift, "leaked": leaked})
        return
    print(f"{title}; frozen in brackets")
    rows = [["", *(f"tick {tick:,}" for tick in marks)]]
    for name in means[marks[-1]]:
        rows.append([_label(name, blocks[name]), *(_cell(name, means[tick]) for tick in marks)])
    print_table(rows)
    print(f"largest change of a total: {drift:g}; share lost by sealed rooms: {leaked:g}")


def _label(name: str, side: int) -> str:
    from training.evaluate import TEMPERATURE

    if name == TEMPERATURE:
        return "temperature error, share of frozen's"
    return f"{name} misplaced, by " + ("cells" if side == 1 else f"{side}x{side} blocks")


def _cell(name: str, scores: "Scores") -> str:
    from training.evaluate import TEMPERATURE, headline

    if name not in scores:
        return "-"
    frozen = scores[name].frozen
    beside = f"{frozen:.2f} K" if name == TEMPERATURE else percent(frozen)
    return f"{percent(headline(name, scores[name]))} ({beside})"


def _plain(scores: "dict[int, Scores]") -> dict[str, Any]:
    from training.evaluate import headline

    return {
        str(tick): {name: {**x._asdict(), "share": headline(name, x)} for name, x in row.items()}
        for tick, row in scores.items()
    }
