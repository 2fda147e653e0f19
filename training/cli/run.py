"""`nca run`."""

import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from training.cli import options
from training.cli.output import print_json, print_table, progress

_HOP = 10  # ticks between reports of progress


def command(
    source: Annotated[str, Argument(metavar="MAP", help=options.MAP)],
    engine: Annotated[
        str | None, Option(metavar="E", help=f"{options.ENGINES}  [default: a save's own, or nca]")
    ] = None,
    ticks: Annotated[int, Option(metavar="N", help="Fifteen make a game second.")] = 1000,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A .gif of the run, or a .png of its end.")
    ] = None,
    save_map: Annotated[
        Path | None,
        Option(metavar="FILE", help="The end as a level: .png, .bmp, .gif, .npy or .txt."),
    ] = None,
    overlays: Annotated[
        list[str] | None,
        Option(
            "--overlay",
            metavar="FIELD",
            help="Also draw temperature, pressure or stress, with legends; or none. Repeatable.",
        ),
    ] = None,
    collapse: Annotated[
        bool | None,
        Option(
            help="Let solids break.  [default: a save's own; on for mountain]", show_default=False
        ),
    ] = None,
    screen: Annotated[
        str | None,
        Option(
            metavar="NAME|FILE",
            help="What picks where stress is solved finely: coarse, network, or a stress model.",
        ),
    ] = None,
    focus: options.Focus = None,
    layer: options.Layer = None,
    level: options.Level = None,
    legend: options.Legend = None,
    materials: options.Materials = None,
    heat_speed: options.HeatSpeed = None,
    device: options.Device = None,
    model: options.Model = None,
    network: options.Network = None,
    backend: options.Backend = None,
    threads: options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """Simulate a map, and draw it.

    Example: nca run valley --ticks 2000 --out run.gif
    """
    from nca import World
    from nca.levels.write import check_map_path
    from nca.overlays import scale_of
    from solvers.errors import whole_number
    from solvers.files import canonical
    from training.animation import Film, frame_of

    whole_number("--ticks", ticks, 0)
    breaks, fields = options.scene_shows(source)
    collapse, overlays = breaks if collapse is None else collapse, overlays or fields
    overlays = [name for name in overlays or [] if canonical(name) != "none"]
    for name in overlays:
        scale_of(name)
    if out and out.suffix.lower() in (".npy", ".bmp", ".txt") and not save_map:
        out, save_map = None, out
    if save_map:
        check_map_path(save_map)
    film = Film(out) if out else None
    settings = options.given(materials=materials, heat_speed=heat_speed, device=device)
    settings |= options.given(screen=screen)
    settings |= options.given(layer=layer, level=level, legend=legend, collapse=collapse)
    chosen = options.chosen_model(model, network)
    world = World.load(source, engine, model=chosen, backend=backend, threads=threads, **settings)
    if focus:
        world.focus(options.circles(focus))
    # A save starts from its own tick, and its fixtures may bring matter in or take it out.
    first, start, entered = world.tick, world.totals(), world.ledger()
    drawn, seconds = film.ticks(ticks) if film else set(), 0.0
    with progress("ticks", ticks) as advance:
        while True:
            now = world.tick - first
            if film and now in drawn:
                film.add(frame_of(world, overlays))
            if now == ticks:
                break
            # The first tick compiles, so it goes alone and is not timed.
            until = min(now + _HOP if now else 1, ticks, *(tick for tick in drawn if tick > now))
            began = time.perf_counter()
            world.step(until - now)
            seconds += time.perf_counter() - began if now else 0.0
            advance(until - now)
    if film:
        film.save()
    if save_map:
        world.save_map(save_map)

    totals, (height, width) = world.totals(), world.shape
    due = {k: start.get(k, 0) + n - entered.get(k, 0) for k, n in world.ledger().items()}
    rate = (ticks - 1) / seconds if seconds else None
    if as_json:
        print_json(
            {
                "engine": world.engine,
                "ticks": ticks,
                "shape": [height, width],
                "totals": totals,
                "quanta": {name: world.quantum(name) for name in totals},
                "conserved": totals == due,
                "checksum": world.checksum(),
                "ticks_per_second": rate,
                "out": str(out) if out else None,
            }
        )
        return
    speed = f", {rate:,.0f} a second" if rate else ""
    print(f"{source}: {width}x{height} cells, engine {world.engine}, {ticks:,} ticks{speed}")
    rows = [["", "total", "quanta gained or lost"]]
    for name, before in due.items():
        after = totals.get(name, 0)
        amount = after * world.quantum(name)
        shown = f"{amount:.6e} J " if name == "energy" else f"{amount:,.1f} kg"
        rows.append([name, shown, str(after - before)])
    print_table(rows)
    print(f"checksum {world.checksum()}")
    for path in filter(None, (out, save_map)):
        print(f"wrote {path}")
