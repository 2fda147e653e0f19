"""Sharing a list of tasks among threads, each of which takes the next until none is left."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any


def share(
    work: Callable[..., object],
    common: Sequence[Any],
    each: Sequence[Any],
    is_done: Callable[[], bool] = lambda: False,
) -> None:
    """Call `work(*common, own)` for each of `each` at once. The first runs on this thread.

    If `is_done` then says that no task is in hand, the other threads need not be waited for.
    """
    helpers = [_pool(os.getpid()).submit(work, *common, own) for own in each[1:]]
    try:
        work(*common, each[0])
    finally:
        # All tasks are taken by now, so a helper that has not started is not needed.
        started = [helper for helper in helpers if not helper.cancel()]
        started = [] if started and is_done() else started
        if started:
            wait(started)
    for helper in started:
        helper.result()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, because threads do not survive a fork."""
    return ThreadPoolExecutor(64, "nca")
