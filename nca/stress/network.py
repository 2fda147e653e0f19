"""The mesh network in torch, for training. Its values count in ones, and are not rounded."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from nca.stress.message_passing import Layout, estimate
from nca.stress.model import HEAVIEST, StressModel
from nca.stress.perceive import SHARES, TOP, UNIT, Level, Percept

_TOP = TOP / UNIT


class MeshNetwork(nn.Module):
    """From several structures at once to each node's squashed ratio and doubt."""

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.layout, self.layers = layout, nn.ParameterDict()
        for name, (inputs, outputs) in layout.layers().items():
            quiet = name.endswith("update") or name.startswith(("spread", "out"))
            layer = torch.randn(inputs + 1, outputs) * (0.1 if quiet else 1) / inputs**0.5
            self.layers[name] = layer * (torch.arange(inputs + 1) < inputs)[:, None]
        self.layers["out"].data[-1, 1] = 0.2

    def forward(self, percepts: Sequence[Percept]) -> tuple[Tensor, Tensor]:
        """The nodes of all the percepts, in order."""
        device = self.layers["out"].device
        features = torch.tensor(np.vstack([x.features for x in percepts]) / UNIT, device=device)
        levels = [_joined(x, device) for x in zip(*(x.levels for x in percepts), strict=True)]
        out = estimate(self, self.layout, features, levels)
        return features[:, 0] + out[:, 0], out[:, 1].abs()

    def dense(self, name: str, x: Tensor, rectified: bool = False, plus: Any = None) -> Tensor:
        """See `MeshOps`."""
        layer = self.layers[name]
        out = torch.addmm(layer[-1], x, layer[:-1])
        return nn.functional.hardtanh(
            out if plus is None else out + plus, 0 if rectified else -_TOP, _TOP
        )

    def messages(self, nodes: Tensor, ends: Tensor, edges: Tensor, level: Any) -> Tensor:
        """See `MeshOps`."""
        for half, index in zip(ends.chunk(2, 1), level.ends.T, strict=True):
            edges = edges + half.index_select(0, index)
        edges = nn.functional.hardtanh(edges, 0, _TOP)
        sides = edges.new_zeros(4 * len(nodes), edges.shape[1])
        for index, share in zip(level.sides.T, level.shares.T, strict=True):
            sides = sides.index_add(0, index, edges * share[:, None])
        return torch.cat([nodes, sides.reshape(len(nodes), 4 * edges.shape[1])], 1)

    def pooled(self, nodes: Tensor, level: Any) -> Tensor:
        """See `MeshOps`."""
        sums = nodes.new_zeros(level.nodes, nodes.shape[1])
        return sums.index_add(0, level.parents, nodes * level.weights[:, None])

    @torch.no_grad()
    def keep_exact(self) -> None:
        """Shrink any output's weights that, once rounded, could pass `HEAVIEST`."""
        for layer in self.layers.values():
            layer.mul_(((HEAVIEST - len(layer)) / UNIT / layer.abs().sum(0)).clamp(max=1))

    def to_model(self, caution: float, about: Mapping[str, Any] | None = None) -> StressModel:
        """The weights, rounded."""
        rounded = {name: (x.detach().cpu() * UNIT).round() for name, x in self.layers.items()}
        layers = {name: x.numpy().astype(np.int16) for name, x in rounded.items()}
        return StressModel(self.layout, layers, caution, about or {})


def _joined(parts: Sequence[Level], device: torch.device) -> Any:
    """One level of tensors, in which the parts lie side by side."""
    *starts, count = np.cumsum([0, *(part.nodes for part in parts)]).tolist()
    columns = [
        (
            part.ends.astype(np.int64) + start,
            part.sides.astype(np.int64) + 4 * start,
            part.shares / SHARES,
            part.features / UNIT,
            part.parents.astype(np.int64) + start,
            np.float32(part.weights / np.bincount(part.parents, part.weights)[part.parents]),
        )
        for part, start in zip(parts, starts, strict=True)
    ]
    tensors = [torch.tensor(np.concatenate(x), device=device) for x in zip(*columns, strict=True)]
    return Level._make([*tensors, count])
