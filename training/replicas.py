"""Data-parallel training: every rank learns from its own scenes, and they share each gradient.

A trainer reaches its weights by many paths: single faces, unrolled ticks, hand-written adjoints.
So `DistributedDataParallel` wraps the optimiser's parameters, and is given the finished loss.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch.nn.parallel import DistributedDataParallel

from nca.distributed.ranks import Ranks
from solvers.archive import InMemory
from training.checkpoint import Arrays, read_parts, write_parts

_SHARED = ("weights", "optimiser")  # the parts of a checkpoint that are alike on every rank
_REPLICAS: dict[torch.optim.Optimizer, "_Replica"] = {}


class _Weights(torch.nn.Module):
    def __init__(self, parameters: Sequence[torch.nn.Parameter]) -> None:
        super().__init__()
        self.weights = torch.nn.ParameterList(parameters)
        # Never used, or torch would warn at each start that it looked for unused ones in vain.
        self.spare = torch.nn.Parameter(parameters[0].new_zeros(1))

    def forward(self, loss: torch.Tensor) -> torch.Tensor:
        return loss.clone()


class _Replica:
    def __init__(self, optimiser: torch.optim.Optimizer, ranks: Ranks) -> None:
        groups, self._ranks = optimiser.param_groups, ranks
        self.parameters = [x for group in groups for x in group["params"] if x.requires_grad]
        self._averaged = False
        with ranks.guarded("sharing the weights"):
            # A head with no work in one rank's scenes gets no gradient there.
            self._module = DistributedDataParallel(
                _Weights(self.parameters), process_group=ranks.group, find_unused_parameters=True
            )

    def backward(self, loss: torch.Tensor) -> None:
        with self._ranks.guarded("averaging gradients"):
            self._module(loss).backward()
        self._averaged = True

    def before_update(self, *_: Any) -> None:
        """Average gradients that did not come through `backward`, by a loss that has just them."""
        if not self._averaged:
            with torch.enable_grad():
                terms = [
                    (x * x.grad.conj()).real.sum() for x in self.parameters if x.grad is not None
                ]
                for parameter in self.parameters:
                    parameter.grad = None
                self.backward(torch.stack(terms).sum())
        self._averaged = False


def backward(loss: torch.Tensor, optimiser: torch.optim.Optimizer) -> None:
    """`loss.backward()`, with the gradients then averaged over the ranks, if there are several."""
    if optimiser in _REPLICAS:
        _REPLICAS[optimiser].backward(loss)
    else:
        loss.backward()


@contextmanager
def replicated(optimiser: torch.optim.Optimizer, ranks: Ranks) -> Iterator[None]:
    """In here, every rank starts from rank 0's weights, and each update takes the mean gradient."""
    if ranks.size == 1:
        yield
        return
    replica = _REPLICAS[optimiser] = _Replica(optimiser, ranks)
    try:
        with optimiser.register_step_pre_hook(replica.before_update):
            yield
    finally:
        del _REPLICAS[optimiser]


@torch.no_grad()
def align(optimiser: torch.optim.Optimizer, ranks: Ranks) -> None:
    """Take rank 0's weights. Machines of different makes round the same update differently."""
    if ranks.size > 1:
        with ranks.guarded("sharing the weights"):
            for parameter in _REPLICAS[optimiser].parameters:
                torch.distributed.broadcast(parameter.data, 0, ranks.group)


def collected(parts: Mapping[str, Arrays], ranks: Ranks) -> dict[str, Arrays]:
    """On rank 0, its own parts of a checkpoint and each other rank's scenes, as `rankN:part`."""
    file = InMemory("a rank's scenes")
    if ranks.rank:
        write_parts(file, {}, {name: part for name, part in parts.items() if name not in _SHARED})
    every = dict(parts)
    for rank, data in enumerate(ranks.collect("saving", file.getvalue())[1:], 1):
        _, scenes = read_parts(InMemory(str(file), data))
        every |= {f"rank{rank}:{name}": part for name, part in scenes.items()}
    return every


def own_parts(
    saved: Mapping[str, Arrays], fresh: Mapping[str, Arrays], rank: int
) -> dict[str, Arrays]:
    """One rank's parts of what `collected` gave. A rank that is new keeps its `fresh` scenes."""
    if not rank:
        return {name: part for name, part in saved.items() if not re.match(r"rank\d+:", name)}
    prefix = f"rank{rank}:"
    own = {name.removeprefix(prefix): x for name, x in saved.items() if name.startswith(prefix)}
    return {**fresh, **own, **{name: saved[name] for name in _SHARED if name in saved}}
