"""`nca strips`."""

import os
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from training.cli import options
from training.cli.options import OF_MAP, OF_MATTER, option
from training.cli.output import print_json, print_rows, track


@options.world_flags(
    *OF_MAP, *options.OF_GROUND, *OF_MATTER, *options.OF_PHYSICS, "device", "model", "backend"
)
def command(
    source: Annotated[
        str | None, Argument(metavar="[MAP]", help=f"{options.MAP} Or a checkpoint's folder.")
    ] = None,
    engine: options.CellEngine = None,
    ticks: options.Ticks = 1000,
    checkpoint: Annotated[
        Path | None, option("DIR", "Save here, by shard. All ranks must share it.")
    ] = None,
    every: Annotated[
        int | None, option("N", "Ticks between checkpoints.  [default: at the end]")
    ] = None,
    resume: Annotated[
        bool, Option("--resume", help="Go on from DIR if it has a checkpoint, up to tick --ticks.")
    ] = False,
    out: Annotated[Path | None, option("FILE", "A .png of the end.")] = None,
    save: Annotated[
        Path | None, option("FILE", "The end as a plain save, gathered on rank 0.")
    ] = None,
    bench: Annotated[
        int | None, option("SIDE", "In place of MAP: time a busy world against one process.")
    ] = None,
    no_collapse: options.NoCollapse = False,
    threads: Annotated[
        int | None, option("N", "For each rank.  [default: its share of the cores]")
    ] = None,
    as_json: options.Json = False,
    **flags: Any,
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
    from training.cli.simulation import simulate

    if bench is not None:
        if source or checkpoint or out or save or threads:
            raise Error("--bench makes its own map, runs on one thread a rank, and writes no files")
        return _bench(bench, engine, flags, as_json)
    if source is None:
        raise Error("MAP is missing: name a map, a save or a checkpoint, or give --bench")
    whole_number("--ticks", ticks, 0)
    if every is not None:
        whole_number("--every", every, 1)
    if (resume or every) and not checkpoint:
        raise Error("--every and --resume need --checkpoint, the folder to keep it in")
    if out and out.suffix.lower() != ".png":
        raise Error(f"--out must be a .png, not {out}: for a film, --save it and use nca run")

    ranks = Ranks(flags.get("device") or "cpu")
    if checkpoint and any(ranks.share("looking for a checkpoint", is_checkpoint(checkpoint))):
        if resume:
            source, flags = (
                str(checkpoint),
                {k: x for k, x in flags.items() if k not in (*OF_MAP, *options.OF_GROUND)},
            )
        elif os.path.realpath(source) != os.path.realpath(checkpoint):
            raise Error(f"{checkpoint} already holds a checkpoint: pass --resume, or another DIR")
    with ranks.together("checking the files to write"):
        film = Film(out) if out and not ranks.rank else None
        if save and not ranks.rank and not save.parent.is_dir():
            raise Error(f"cannot write {save}: there is no folder {save.parent}")
    flags |= options.without_collapse(source, no_collapse)
    world = StripWorld.load(source, engine, threads=threads, **flags)
    count = max(ticks - world.tick, 0) if resume else ticks
    if checkpoint:
        if count:
            world.save(checkpoint)  # so that a folder that will not do is found at once
        stops = range(every - world.tick % every, count, every) if every else ()
        run = simulate(world, count, stops, lambda: world.save(checkpoint))
        world.save(checkpoint)
    else:
        run = simulate(world, count)

    picture, whole = world.picture() if out else None, world.gathered() if save else None
    with ranks.together("writing the results"):
        if film and picture is not None:
            film.add(picture)
            film.save()
        if whole and save:
            whole.save(save)
    sent = sum(ranks.share("counting bytes", world.halo_bytes))
    if as_json:
        more = {"tick": world.tick, "ranks": world.ranks, "halo_bytes": sent}
        return print_json(run.summary | more)
    footer = f"strips: {world.ranks}, which send {sent:,} bytes a tick\n"
    footer += f"checksum {run.summary['checksum']} at tick {world.tick:,}"
    return run.show(source, footer, [checkpoint, out, save])


def _bench(side: int, engine: str | None, flags: dict[str, Any], as_json: bool) -> None:
    from training.bench.common import Request
    from training.bench.strips import measure

    request = Request([side], track, options.scene_options(flags), threads=1)
    report = measure(
        request, engine=engine, **options.among(flags, *options.OF_ENGINE, *options.OF_PHYSICS)
    )
    if report and as_json:
        print_json(report.about)
    elif report:
        print_rows(report.title, report.columns, report.rows, report.notes)
