"""The processes that `torchrun` started, and all that passes between them.

Messages are JSON or plain arrays: nothing is pickled. A process that is alone never imports torch.
"""

import atexit
import json
import os
import re
import sys
import time
import uuid
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from typing import Any

import numpy as np

from solvers.errors import Error, real_number

DEFAULT_TIMEOUT = 600.0  # seconds: a rank may compile a kernel or score a model while others wait
_FRAME, _HEAD = 512, 16  # bytes. A short message rides with its topic and length, in one round.
_ATTEMPT = "nca-world/attempt"
_TRANSPORT = re.compile(r"gloo|nccl|timed out|connection (reset|closed)", re.I)


class RankLost(Error):
    """Another process was killed, has been silent for `NCA_TIMEOUT` seconds, or is out of step."""


class Ranks:
    """This process's place among the others. Every rank must make the same calls, in one order."""

    def __init__(self, device: str = "cpu") -> None:
        """Joins the others, unless the caller has started `torch.distributed` already."""
        self.timeout = _timeout()
        self.rank, self.size = place()
        self.device = str(device).lower()
        self._history, self._lost = 0, ""
        if self.size > 1:
            with self.guarded("starting"):
                self._control, self.group = _joined(self.device, self.timeout)

    def note(self, data: Any) -> None:
        """Remember bytes that every rank should have alike. The next message checks them."""
        self._history = zlib.crc32(data, self._history)

    def gather(self, doing: str, data: bytes) -> list[bytes]:
        """Every rank's bytes, on every rank. `doing` must be the same on all of them."""
        if self.size == 1:
            return [data]
        room = _FRAME - _HEAD
        head = np.array([zlib.crc32(doing.encode(), self._history), len(data)], "<i8")
        frames = self._gathered(doing, head.tobytes() + data[:room], _FRAME)
        topics, lengths = np.array([np.frombuffer(x, "<i8", 2) for x in frames]).T.tolist()
        if others := [rank for rank, topic in enumerate(topics) if topic != topics[self.rank]]:
            self._lost = (
                f"rank {self.rank} is {doing}, and rank {others[0]} has gone another way: "
                "every rank must make the same calls, with the same arguments"
            )
            raise RankLost(self._lost)
        parts = [frame[_HEAD:] for frame in frames]
        if max(lengths) > room:
            rests = self._gathered(doing, data[room:], max(lengths) - room)
            parts = [first + rest for first, rest in zip(parts, rests, strict=True)]
        return [part[:length] for part, length in zip(parts, lengths, strict=True)]

    def share(self, doing: str, value: Any = None) -> list[Any]:
        """Every rank's value, as JSON carries it."""
        return [json.loads(x) for x in self.gather(doing, json.dumps(value).encode())]

    def collect(self, doing: str, data: bytes) -> list[bytes]:
        """Every rank's bytes on rank 0, and nothing on the others."""
        lengths = self.share(doing, len(data))
        if self.rank:
            self.swap(doing, {0: np.frombuffer(data, np.uint8).copy()}, {})
            return []
        found = self.swap(doing, {}, {rank: lengths[rank] for rank in range(1, self.size)})
        return [data, *(x.tobytes() for x in found.values())]

    def swap(
        self,
        doing: str,
        sent: Mapping[int, np.ndarray],
        due: Mapping[int, int],
        on_device: bool = False,
    ) -> dict[int, np.ndarray]:
        """Send uint8 arrays to some ranks, and receive so many bytes from some."""
        if not (peers := sorted({*sent, *due})):
            return {}
        import torch
        import torch.distributed as dist

        device, group = (self.device, self.group) if on_device else ("cpu", self._control)
        found = {peer: torch.empty(n, dtype=torch.uint8, device=device) for peer, n in due.items()}
        given = {peer: torch.from_numpy(x).to(device) for peer, x in sent.items()}
        pending = []
        # NCCL must have them all at once, or it deadlocks. Apart, an error can name its rank.
        for some in [[peer] for peer in peers] if device == "cpu" else [peers]:
            ways = (dist.irecv, found), (dist.isend, given)
            batch = [dist.P2POp(way, x[p], p, group) for p in some for way, x in ways if p in x]
            who = "rank " + " or ".join(map(str, some))
            with self.guarded(doing, who):
                pending += [(who, work) for work in dist.batch_isend_irecv(batch)]
        for who, work in pending:
            with self.guarded(doing, who):
                work.wait(timedelta(seconds=self.timeout))
        return {peer: x.cpu().numpy() for peer, x in found.items()}

    @contextmanager
    def together(self, doing: str) -> Iterator[None]:
        """A block without messages. If it raises an `Error` on any rank, it does so on all."""
        problem = None
        try:
            yield
        except Error as error:
            if self.size == 1:
                raise
            problem = str(error)
        problems = self.share(doing, problem)
        for rank, problem in enumerate(problems):
            if problem is not None:
                raise Error(problem if len(set(problems)) == 1 else f"on rank {rank}: {problem}")

    @contextmanager
    def guarded(self, doing: str, who: str = "another rank") -> Iterator[None]:
        """Turn a failure of the transport into a `RankLost`. After one, nothing more is sent."""
        if self._lost:
            raise RankLost(self._lost)
        began = time.monotonic()
        try:
            yield
        except RuntimeError as error:
            import torch.distributed as dist

            if not (isinstance(error, dist.DistError) or _TRANSPORT.search(str(error))):
                raise
            silent = time.monotonic() - began > 0.99 * self.timeout
            fate = f"has been silent for {self.timeout:g} s" if silent else "has died or stopped"
            self._lost = f"rank {self.rank} of {self.size} gave up while {doing}: {who} {fate}"
            raise RankLost(self._lost) from error

    def _gathered(self, doing: str, data: bytes, size: int) -> list[bytes]:
        import torch
        import torch.distributed as dist

        own = torch.frombuffer(bytearray(data.ljust(size, b"\0")), dtype=torch.uint8)
        found = [torch.empty_like(own) for _ in range(self.size)]
        with self.guarded(doing):
            dist.all_gather(found, own, self._control)
        return [x.numpy().tobytes() for x in found]


def place() -> tuple[int, int]:
    """This process's rank and the number of ranks: (0, 1) if it is alone."""
    dist = sys.modules.get("torch.distributed")
    if dist and dist.is_available() and dist.is_initialized():
        return dist.get_rank(), dist.get_world_size()
    if not {"RANK", "WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT"} <= os.environ.keys():
        return 0, 1
    rank, size = os.environ["RANK"], os.environ["WORLD_SIZE"]
    if not (rank.isdecimal() and size.isdecimal() and int(rank) < int(size)):
        raise Error(f"RANK must be a whole number under WORLD_SIZE, not {rank!r} of {size!r}")
    return int(rank), int(size)


def _timeout() -> float:
    text = os.environ.get("NCA_TIMEOUT", "").strip()
    try:
        seconds: Any = float(text or DEFAULT_TIMEOUT)
    except ValueError:
        seconds = text
    return real_number("NCA_TIMEOUT", seconds, 0.1, 1e6, "s")


def _joined(device: str, timeout: float) -> tuple[Any, Any]:
    """A gloo group for what is on the host, and the group for what is on the device."""
    import torch
    import torch.distributed as dist

    if device != "cpu":
        from nca.engines.torch_engine import usable_device

        if device != "cuda":
            usable_device(device)
            raise Error(f"each rank takes the GPU of its LOCAL_RANK: give cuda, not {device!r}")
        torch.cuda.set_device(usable_device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}"))
    if not dist.is_initialized():
        # A short timeout is for a running world. The processes may still be slow to start.
        _start(timedelta(seconds=max(timeout, 60)))
    control = _group(dist.group.WORLD, "gloo", timeout)
    return control, control if device == "cpu" else _group(dist.group.WORLD, "nccl", timeout)


def _start(timeout: timedelta) -> None:
    """Start `torch.distributed` under keys that no earlier attempt has used.

    When `torchrun` restarts its ranks, its store still holds the addresses of the dead ones.
    """
    import torch.distributed as dist

    store, rank, size = next(dist.rendezvous("env://", timeout=timeout))
    if not rank:
        store.set(_ATTEMPT, uuid.uuid4().hex)
    fresh = dist.PrefixStore(store.get(_ATTEMPT).decode(), store)
    dist.init_process_group("gloo", store=fresh, rank=rank, world_size=size, timeout=timeout)
    atexit.register(lambda: dist.is_initialized() and dist.destroy_process_group())
    dist.barrier()
    if not rank:
        store.delete_key(_ATTEMPT)


@cache
def _group(world: Any, backend: str, timeout: float) -> Any:
    """A group of our own, so that the caller's backend and timeout do not matter."""
    import torch
    import torch.distributed as dist

    dist.barrier()
    group = dist.new_group(backend=backend, timeout=timedelta(seconds=timeout))
    if backend == "nccl":  # its first message must involve every rank
        dist.all_reduce(torch.zeros(1, device="cuda"), group=group)
    return group
