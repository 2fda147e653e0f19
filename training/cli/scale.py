"""`nca bench --scale`: the far field and the hybrid on large worlds."""

import math
from typing import Any

from training.cli.output import percent, print_json, print_table, progress

SIZES = [1024, 4096]
TICKS = 1000
_LARGEST_EXACT = 1024  # past this side, the engines that visit every cell need many minutes


def report(
    sizes: list[int], model: Any, threads: int, world: dict[str, Any], as_json: bool
) -> None:
    """Time the engines over the first `TICKS` of busy worlds."""
    from nca import World
    from nca.engines import Setup
    from training.far import bench
    from training.scenes import busy_world

    setups = [Setup.checked(engine="compiled", threads=threads)]
    setups += [Setup.checked(engine=x, model=model, threads=threads) for x in ("far", "hybrid")]
    jobs = {size: setups[size > _LARGEST_EXACT :] for size in sizes}
    marks, states, rows = bench.sample_ticks(TICKS), [], []

    def sample(seen: World) -> None:
        if seen.engine == "compiled" and seen.tick in marks:
            states.append(seen.state())

    with progress("ticks", (TICKS + 1) * sum(map(len, jobs.values()))) as advance:
        for size, chosen in jobs.items():
            start, moving = busy_world(size, **world), math.nan
            group = bench.time_engines(chosen, start, TICKS, advance, sample)
            if states:
                reference, moving = bench.time_reference(states)
                group.insert(0, reference)
                states.clear()
            for row in group:
                ratios = {x.engine: x.milliseconds / row.milliseconds for x in group}
                extra = {"nanoseconds": row.nanoseconds, "moving": moving, "speed_up_over": ratios}
                rows.append(row._asdict() | extra)
    if as_json:
        print_json({"threads": threads, "ticks": TICKS, "radius": bench.RADIUS, "results": rows})
        return
    print(
        f"busy worlds, first {TICKS:,} ticks, {threads} threads (numpy uses one); "
        f"hybrid has one moving focus of radius {bench.RADIUS}"
    )
    header = ["engine", "side", "moving", "ms/tick", "ns/cell", "vs numpy", "vs compiled"]
    print_table([[*header, "p99/mean", "start s", "bytes/cell"], *map(_line, rows)])


def _line(row: dict[str, Any]) -> list[str]:
    ratios = [row["speed_up_over"].get(name, math.nan) for name in ("reference", "compiled")]
    values = [row["milliseconds"], row["nanoseconds"], *ratios, row["slow_tick"]]
    values += [row["start_seconds"], row["bytes_per_cell"]]
    numbers = ["-" if math.isnan(x) else f"{x:,.{2 if x < 20 else 0}f}" for x in values]
    return [row["engine"], str(row["size"]), percent(row["moving"]), *numbers]
