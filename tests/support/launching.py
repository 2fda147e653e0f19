"""Run a function as several ranks on loopback. They fork from one process that imported torch."""

import multiprocessing
import os
import socket
import sys
import traceback

_FORKS = multiprocessing.get_context("forkserver" if sys.platform != "win32" else "spawn")
_FORKS.set_forkserver_preload(
    ["torch._dynamo", "training.trainer", "solvers.fused.engine", "solvers.hashing", "pytest"]
)
LOOPBACK = {
    "MASTER_ADDR": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    "OMP_NUM_THREADS": "1",
}
PATIENCE = 240  # seconds; a cold kernel is slow to compile

# The settings of a training run that several ranks finish in seconds.
TINY = {"size": 16, "pool": 2, "fits": 1, "faces": 64, "unroll": 1, "evaluate_size": 16}
TINY |= {"evaluate_ticks": 2, "steps": 4, "checkpoint_every": 2}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def on_ranks(count, function, *args, lost=()):
    """Each rank's result. The ranks in `lost` are expected to give none."""
    settings = {**LOOPBACK, "MASTER_PORT": str(free_port()), "WORLD_SIZE": str(count)}
    pipes = [_FORKS.Pipe(duplex=False) for _ in range(count)]
    processes = [
        _FORKS.Process(target=_run, args=({**settings, "RANK": str(rank)}, end, function, args))
        for rank, (_, end) in enumerate(pipes)
    ]
    results = [None] * count
    try:
        for process, (_, end) in zip(processes, pipes, strict=True):
            process.start()
            end.close()
        for rank in set(range(count)) - set(lost):
            assert pipes[rank][0].poll(PATIENCE), f"rank {rank} hangs"
            results[rank], failure = pipes[rank][0].recv()
            assert not failure, f"on rank {rank}:\n{failure}"
    finally:
        for process in processes:
            if process.pid:
                process.kill()
                process.join()
    return results


def _run(settings, pipe, function, args):
    import torch

    os.environ.update(settings)
    torch.set_num_threads(1)
    try:
        pipe.send((function(*args), None))
    except BaseException:
        pipe.send((None, traceback.format_exc()))
