"""`nca strips --bench`: a busy world in strips against the same in one process."""

from typing import Any

import numpy as np

from nca.distributed import StripWorld
from nca.distributed.ranks import Ranks
from training.bench import common
from training.bench.common import START_TICKS, Report, Request
from training.scenes import busy_world

_TURNS = range(6)  # the first warms up
_CELL_TICKS, _MOST_TICKS = 1 << 24, 40  # in each turn
_COLUMNS = {"single-thread processes": "processes", "ms a tick": "ms", "speed-up": "speed_up"}


def measure(request: Request, **options: Any) -> Report | None:
    """On rank 0, the result. It runs the single world while the other ranks wait."""
    (size,) = request.sizes
    ticks = min(common.ticks_for(size**2, _CELL_TICKS), _MOST_TICKS)
    strips = StripWorld.from_state(busy_world(size, **request.world), threads=1, **options)
    ranks = Ranks(strips.setup.device)
    strips.step(START_TICKS["busy"] - ticks)  # the first turn does the rest
    single = strips.gathered()
    jobs = [lambda: single.step(ticks) if single else None, lambda: strips.step(ticks)]
    turns = request.track("turns", _TURNS)
    times = common.in_turns(jobs, turns, before=lambda: ranks.share("starting a turn"))[:, 1:, 0]
    checksum, sent = strips.checksum(), sum(ranks.share("counting bytes", strips.halo_bytes))
    if single is None:
        return None
    same, moving = single.checksum() == checksum, common.share_moving(single)
    alone, shared = (np.median(times, 1) / ticks).tolist()
    ratio = float(np.median(times[0] / times[1]))
    about = {
        "size": size,
        "engine": strips.engine,
        "ranks": strips.ranks,
        "moving": moving,
        "alone": alone,  # seconds a tick
        "in_strips": shared,
        "speed_up": ratio,
        "same_checksum": same,
        "halo_bytes": sent,  # that all ranks send in a tick
    }
    rows = [
        {"processes": "1, a plain world", "ms": 1e3 * alone, "speed_up": 1.0},
        {"processes": f"{strips.ranks}, in strips", "ms": 1e3 * shared, "speed_up": ratio},
    ]
    title = f"a busy {size}x{size} world, engine {strips.engine}, {moving:.0%} moving"
    notes = [f"halos: {sent:,} bytes a tick", f"the checksums {'agree' if same else 'DIFFER'}"]
    return Report(title, _COLUMNS, rows, about, notes)
