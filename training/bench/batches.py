"""What acting and observing add to the step of a batch, as an agent's training would do them."""

from collections.abc import Callable
from typing import Any

import numpy as np

import nca
from training.bench.common import Report, Request, in_turns
from training.scenes import busy_in

_SIZE, _TURNS = 32, 60
_COLUMNS = {
    "engine": "engine",
    "each tick also": "calls",
    "side": "size",
    "ms": "ms",
    "in bare steps": "steps",
}


def measure(request: Request) -> Report:
    """Busy worlds, from their first tick on."""
    rows = []
    cases = [(size, engine) for size in request.sizes or [_SIZE] for engine in ("nca", "compiled")]
    for size, engine in request.track("batches", cases):
        setup = request.setup(engine, physics=request.physics, device=request.device)
        states = (busy_in(setup.kind, size, seed, **request.world) for seed in range(request.batch))
        jobs = _jobs([nca.World(state, setup) for state in states])
        times = np.median(in_turns(list(jobs.values()), range(_TURNS))[:, :, 0], axis=1)
        for calls, took in zip(jobs, times.tolist(), strict=True):
            row = {"engine": engine, "calls": calls, "size": size}
            rows.append(row | {"ms": 1000 * took, "steps": took / times[0].item()})
    about = {"batch": request.batch, "threads": request.threads, "physics": request.physics}
    title = f"{request.batch} worlds on {request.threads} threads: medians of {_TURNS} ticks"
    return Report(title, _COLUMNS, rows, about, ["A reset is of one world in each tick."])


def _jobs(worlds: list[nca.World]) -> dict[str, Callable[[], object]]:
    """Each has a batch of its own, and acts at random cells."""
    random, count, size = np.random.default_rng(0), len(worlds), worlds[0].shape[0]
    on_gpu = worlds[0].setup.device.startswith("cuda")

    def job(*calls: str) -> Callable[[], object]:
        batch = nca.Batch(worlds)
        arguments: dict[str, tuple[Any, ...]] = {
            "add": ("water", np.full(count, 50.0)),
            "remove": ("water", np.full(count, 50.0)),
            "add_heat": (np.full(count, 100.0),),
            "dig": (),
            "build": ("granite",),
        }

        def tick() -> None:
            for call in (x for x in calls if x in arguments):
                getattr(batch, call)(*random.integers(size, size=(2, count)), *arguments[call])
            if "reset" in calls:
                batch.reset(index := random.integers(count), worlds[index])
            batch.step()
            for call in (x for x in calls if x in ("mass", "temperature", "velocity")):
                getattr(batch, call)(*["water"] * (call == "mass"), tensor=on_gpu)
            if on_gpu:
                import torch

                torch.cuda.synchronize(worlds[0].setup.device)

        return tick

    mixes = [
        ("add", "mass", "temperature"),
        ("dig", "build", "add", "remove", "add_heat", "reset", "mass", "temperature"),
        ("add", "mass", "temperature", "velocity"),
    ]
    return {"nothing": job()} | {", ".join(calls): job(*calls) for calls in mixes}
