"""`nca strips`."""

import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from training.cli import options
from training.cli.output import percent, print_json, print_table, progress

if TYPE_CHECKING:
    from nca.distributed import StripWorld

_HOP = 10  # ticks between reports of progress


def command(
    source: Annotated[
        str | None, Argument(metavar="[MAP]", help=f"{options.MAP} Or a checkpoint's folder.")
    ] = None,
    engine: Annotated[
        str | None, Option(metavar="E", help="nca or compiled.  [default: a save's own, or nca]")
    ] = None,
    ticks: Annotated[int, Option(metavar="N", help="Fifteen make a game second.")] = 1000,
    checkpoint: Annotated[
        Path | None, Option(metavar="DIR", help="Save here, by shard. All ranks must share it.")
    ] = None,
    every: Annotated[
        int | None, Option(metavar="N", help="Ticks between checkpoints.  [default: at the end]")
    ] = None,
    resume: Annotated[
        bool, Option("--resume", help="Go on from DIR if it has a checkpoint, up to tick --ticks.")
    ] = False,
    out: Annotated[Path | None, Option(metavar="FILE", help="A .png of the end.")] = None,
    save: Annotated[
        Path | None, Option(metavar="FILE", help="The end as a plain save, gathered on rank 0.")
    ] = None,
    bench: Annotated[
        int | None,
        Option(metavar="SIDE", help="In place of MAP: time a busy world against one process."),
    ] = None,
    no_collapse: options.NoCollapse = False,
    layer: options.Layer = None,
    level: options.Level = None,
    legend: options.Legend = None,
    materials: options.Materials = None,
    heat_speed: options.HeatSpeed = None,
    device: options.Device = None,
    model: options.Model = None,
    backend: options.Backend = None,
    threads: Annotated[
        int | None, Option(metavar="N", help="For each rank.  [default: its share of the cores]")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Simulate one map on the processes that torchrun starts, each with a strip of its rows.

    Example: nca strips volcano --checkpoint saves/volcano --every 200

    That is one strip. For two, put this before it: torchrun --nproc-per-node 2 --no-python
    """
    from nca.distributed import StripWorld
    from nca.distributed.ranks import Ranks
    from nca.distributed.shards import is_checkpoint
    from solvers.errors import Error, whole_number
    from training.animation import Film

    settings = options.given(engine=engine, device=device, model=model, backend=backend)
    table = options.given(materials=materials, heat_speed=heat_speed)
    if bench is not None:
        if source or checkpoint or out or save or threads:
            raise Error("--bench makes its own map, runs on one thread a rank, and writes no files")
        return _bench(bench, table, settings, as_json)
    if source is None:
        raise Error("MAP is missing: name a map, a save or a checkpoint, or give --bench")
    whole_number("--ticks", ticks, 0)
    if every is not None:
        whole_number("--every", every, 1)
    if (resume or every) and not checkpoint:
        raise Error("--every and --resume need --checkpoint, the folder to keep it in")
    if out and out.suffix.lower() != ".png":
        raise Error(f"--out must be a .png, not {out}: for a film, --save it and use nca run")

    ranks, choices = Ranks(device or "cpu"), options.given(layer=layer, level=level, legend=legend)
    if checkpoint and any(ranks.share("looking for a checkpoint", is_checkpoint(checkpoint))):
        if resume:
            source, choices = str(checkpoint), {}
        elif os.path.realpath(source) != os.path.realpath(checkpoint):
            raise Error(f"{checkpoint} already holds a checkpoint: pass --resume, or another DIR")
    with ranks.together("checking the files to write"):
        film = Film(out) if out and not ranks.rank else None
        if save and not ranks.rank and not save.parent.is_dir():
            raise Error(f"cannot write {save}: there is no folder {save.parent}")
    settings |= options.without_collapse(source, no_collapse)
    world = StripWorld.load(source, threads=threads, **settings, **table, **choices)
    start, entered = world.totals(), world.ledger()
    count = max(ticks - world.tick, 0) if resume else ticks
    rate = _run(world, count, checkpoint, every)

    picture, whole = world.picture() if out else None, world.gathered() if save else None
    with ranks.together("writing the results"):
        if film and picture is not None:
            film.add(picture)
            film.save()
        if whole and save:
            whole.save(save)
    due = {k: start.get(k, 0) + n - entered.get(k, 0) for k, n in world.ledger().items()}
    totals = world.totals()
    result = {
        "engine": world.engine,
        "ticks": count,
        "tick": world.tick,
        "shape": list(world.shape),
        "ranks": world.ranks,
        "totals": totals,
        "quanta": {name: world.quantum(name) for name in totals},
        "conserved": totals == due,
        "checksum": world.checksum(),
        "ticks_per_second": rate,
        "halo_bytes": sum(ranks.share("counting bytes", world.halo_bytes)),
    }
    if as_json:
        return print_json(result)
    return _show(source, result, due, [path for path in (checkpoint, out, save) if path])


def _run(world: "StripWorld", ticks: int, folder: Path | None, every: int | None) -> float | None:
    """Returns the ticks a second. The first tick compiles, so it goes alone and is not timed."""
    first, end, seconds = world.tick, world.tick + ticks, 0.0
    if folder and ticks:
        world.save(folder)  # so that a folder that will not do is found at once
    with progress("ticks", ticks) as advance:
        while (now := world.tick) < end:
            due = (now // every + 1) * every if every else end
            began = time.perf_counter()
            world.step(min(now + _HOP if now > first else now + 1, due, end) - now)
            seconds += time.perf_counter() - began if now > first else 0.0
            if folder and world.tick == due < end:
                world.save(folder)
            advance(world.tick - now)
    if folder:
        world.save(folder)
    return (ticks - 1) / seconds if seconds else None


def _show(source: str, result: dict[str, Any], due: dict[str, int], written: list[Path]) -> None:
    (height, width), rate = result["shape"], result["ticks_per_second"]
    print(
        f"{source}: {width}x{height} cells, engine {result['engine']}, {result['ticks']:,} ticks"
        + (f", {rate:,.0f} a second" if rate else "")
    )
    print(f"strips: {result['ranks']}, which send {result['halo_bytes']:,} bytes a tick")
    rows = [["", "total", "quanta gained or lost"]]
    for name, count in result["totals"].items():
        amount = count * result["quanta"][name]
        shown = f"{amount:.6e} J " if name == "energy" else f"{amount:,.1f} kg"
        rows.append([name, shown, str(count - due.get(name, 0))])
    print_table(rows)
    print(f"checksum {result['checksum']} at tick {result['tick']:,}")
    for path in written:
        print(f"wrote {path}")


def _bench(side: int, table: dict[str, Any], settings: dict[str, Any], as_json: bool) -> None:
    from solvers.materials import as_materials
    from training import strip_bench

    table["materials"] = as_materials(table.get("materials"))
    with progress("stages", strip_bench.STAGES) as advance:
        found = strip_bench.measure(side, table, advance, **settings)
    if found and as_json:
        print_json(found._asdict())
    elif found:
        print(f"a busy {side}x{side} world, engine {found.engine}, {percent(found.moving)} moving")
        rows = [["1, a plain world", f"{1000 * found.alone:,.1f}", "1"]]
        rows += [
            [f"{found.ranks}, in strips", f"{1000 * found.in_strips:,.1f}", f"{found.speed_up:.2f}"]
        ]
        print_table([["single-thread processes", "ms a tick", "speed-up"], *rows])
        print(f"halos: {found.halo_bytes:,} bytes a tick")
        print("the checksums " + ("agree" if found.same_checksum else "DIFFER"))
