"""Single faces, labelled by the reference. A fit on these is far cheaper than a whole tick."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch

from nca.heads import Head
from nca.perceive import Percept, features, percept, sights
from solvers.cells import describe
from solvers.faces import faces_of
from solvers.ops import Array, NumpyOps
from solvers.process import Changes, Physics
from solvers.state import State

_KEPT = 32_768  # faces for each head
_ADDED = 1024  # of them, each step
# Quanta. Below this, rounding swamps what a gate does, so errors are not magnified any further.
_LEAST_SCALE = 300.0


class Labelled(NamedTuple):
    """Faces of one head."""

    features: list[Array]
    percept: Percept
    wanted: Changes  # what the reference does there
    weight: Array  # turns an error in the flows into roughly an error in the gates; 0 where idle


def label(state: State, heads: tuple[Head, ...], rule: Physics) -> dict[Head, Labelled]:
    """Every face of a state, as numpy arrays."""
    ops, fields, properties = NumpyOps(), state.fields(), state.properties()
    cells = describe(ops, state.terrain(), fields, properties)
    faces = {face.name: face for face in faces_of(ops, cells, fields.hidden)}
    labelled = {}
    for head in heads:
        face, teacher = faces[head.direction], rule.named(head.process)
        assert teacher.flows and teacher.where
        (sight,) = sights(ops, head, face, properties)
        seen = percept(head, sight)
        scale = _scale(head, seen)
        weight = (teacher.where(face) & (scale > 0)) / (scale + _LEAST_SCALE)
        wanted = teacher.flows(ops, face, properties)
        labelled[head] = Labelled(features(head, sight), seen, wanted, weight)
    return labelled


class Replay:
    """The faces of the last few dozen steps, so that each fit sees many kinds of scene."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._tables: dict[str, torch.Tensor] = {}  # one row a face
        self._forms: dict[Head, Labelled] = {}

    def add(self, labelled: Mapping[Head, Labelled], random: np.random.Generator) -> None:
        """Keep some faces: half of them picked evenly, and half by how much could move there."""
        for head, faces in labelled.items():
            self._forms[head] = faces
            busy = np.flatnonzero(faces.weight)
            if not len(busy):
                continue
            size = 1 / faces.weight.flat[busy]
            odds = (1 / len(busy) + size / size.sum()) / 2
            chosen = random.choice(busy, min(_ADDED, len(busy)), p=odds)
            rows = np.stack([x.flat[chosen].astype(np.float32) for x in _leaves(faces)], axis=1)
            new = torch.from_numpy(rows).to(self._device)
            self._tables[head.name] = torch.cat([self._tables.get(head.name, new[:0]), new])[
                -_KEPT:
            ]

    def draw(self, count: int, random: np.random.Generator) -> dict[Head, Labelled]:
        """Faces at random, as tensors laid out as a map one row high."""
        drawn = {}
        for head, form in self._forms.items():
            if head.name in self._tables:
                table = self._tables[head.name]
                rows = table[torch.from_numpy(random.integers(len(table), size=count))]
                columns = iter(rows.T.contiguous()[:, None, None])
                drawn[head] = _mapped(lambda _, columns=columns: next(columns), form)
        return drawn

    def arrays(self) -> dict[str, np.ndarray]:
        """All that `restore` needs."""
        return {name: table.cpu().numpy() for name, table in self._tables.items()}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Go on from a checkpoint."""
        self._tables = {name: torch.tensor(x, device=self._device) for name, x in arrays.items()}


def whole_maps(labelled: Mapping[Head, Labelled], device: torch.device) -> dict[Head, Labelled]:
    """The faces as tensors in their places, for a module that looks at its neighbours."""
    return _mapped(lambda x: torch.tensor(x, dtype=torch.float32, device=device), labelled)


def _scale(head: Head, seen: Percept) -> np.ndarray:
    """How much would move with every gate open."""
    drives, trades = head.perception.drives, head.perception.trades
    parts = [
        x * 2.0 ** -drives[name].bits for name, x in zip(head.drives, seen.drives, strict=True)
    ]
    for name, trade in zip(head.trades, seen.trades, strict=True):
        parts += [x * 2.0 ** -trades[name].bits for x in trade.values()]
    parts += seen.hidden[:1]
    return np.abs(parts).sum(axis=0)


def _leaves(tree: Any) -> Iterator[np.ndarray]:
    found: list[np.ndarray] = []
    _mapped(found.append, tree)
    return iter(found)


def _mapped(change: Callable[..., Any], tree: Any) -> Any:
    """Nested tuples, lists and dicts, with each array changed."""
    if isinstance(tree, np.ndarray):
        return change(tree)
    if isinstance(tree, Mapping):
        return {key: _mapped(change, value) for key, value in tree.items()}
    if isinstance(tree, tuple | list):
        items = [_mapped(change, item) for item in tree]
        return tree._make(items) if hasattr(tree, "_make") else items
    return tree
