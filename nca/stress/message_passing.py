"""The mesh network, written once for whole numbers and for torch.

It encodes each node, passes messages on the mesh and then on ever coarser levels, comes back down,
and decodes an estimate and a doubt.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Protocol

from nca.stress.perceive import EDGE_FEATURES, NODE_FEATURES, SQUARES, Level
from solvers.settings import between

Array = Any


@dataclass(frozen=True)
class Layout:
    """The network's sizes."""

    width: Annotated[int, between(1, 256)]  # values in a node
    message: Annotated[int, between(1, 128)]  # and in an edge
    rounds: Annotated[int, between(1, 8)]  # of messages on each level, on the way up and down

    def layers(self) -> dict[str, tuple[int, int]]:
        """Each layer's inputs and outputs."""
        width, message, top = self.width, self.message, len(SQUARES)
        sizes = {"lift": (NODE_FEATURES, width), "encode": (width, width)}
        stages = [f"up{i}" for i in range(top + 1)] + [f"down{i}" for i in range(top)]
        for name in (f"{stage}_{turn}" for stage in stages for turn in range(self.rounds)):
            sizes[f"{name}_ends"] = width, 2 * message
            sizes[f"{name}_edge"] = EDGE_FEATURES, message
            sizes[f"{name}_mix"] = width + 4 * message, width
            sizes[f"{name}_update"] = width, width
        sizes |= {f"spread{i}": (width, width) for i in range(top)}
        return sizes | {"decode": (width, width), "out": (width, 2)}


class MeshOps(Protocol):
    """What the network is made of. Every result lies within ±`TOP` units."""

    def dense(self, name: str, x: Array, rectified: bool = False, plus: Array = None) -> Array:
        """A layer, with `plus` added."""

    def messages(self, nodes: Array, ends: Array, edges: Array, level: Level) -> Array:
        """Each node, and the mean message on each of its four sides.

        A message is the rectified sum of its edge's values and one half of each end's.
        """

    def pooled(self, nodes: Array, level: Level) -> Array:
        """The nodes of a level, from those of the one before."""


def estimate(ops: MeshOps, layout: Layout, features: Array, levels: Sequence[Level]) -> Array:
    """(N, 2): what to add to the first feature, and how far off that may be."""

    def passed(nodes: Array, stage: str, level: Level) -> Array:
        for name in (f"{stage}_{turn}" for turn in range(layout.rounds)):
            ends = ops.dense(f"{name}_ends", nodes)
            heard = ops.messages(nodes, ends, ops.dense(f"{name}_edge", level.features), level)
            nodes = ops.dense(f"{name}_update", ops.dense(f"{name}_mix", heard, True), plus=nodes)
        return nodes

    kept = [passed(ops.dense("encode", ops.dense("lift", features, True)), "up0", levels[0])]
    for index, level in enumerate(levels[1:], 1):
        kept.append(passed(ops.pooled(kept[-1], level), f"up{index}", level))
    nodes = kept.pop()
    for index in reversed(range(len(kept))):
        nodes = ops.dense(f"spread{index}", nodes[levels[index + 1].parents], plus=kept[index])
        nodes = passed(nodes, f"down{index}", levels[index])
    return ops.dense("out", ops.dense("decode", nodes, True))
