"""Rebuilding the graph in the few blocks where solids have changed.

Each such block is cut out with its surroundings, the cuttings are stacked into one small map, and
`graph_of` measures that. So a patched graph is the one that the whole map would give.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from solvers.graph.focus import corners_of
from solvers.graph.geometry import PADDING, Arrays, Graph, graph_of
from solvers.graph.scan import BLOCK, span
from solvers.graph.slots import Slots, blocks_at, keys_of
from solvers.graph.trace import domain_of
from solvers.state import State

# Cells around a block in its cutting. An opening depends on the regions at both its ends, and they
# on all of their own openings.
_MARGIN = 2 * BLOCK
_SIDE = BLOCK + 2 * _MARGIN
_DOMAINS = {"region": 1, "port": 2, "contact": 1}  # entries to a slot


def spare_for(count: int, spare: int) -> int:
    """Inert entries to add to a list. They are computed like any other, so they are few."""
    return spare * (8 + count // 40 // PADDING) * PADDING


def with_spare(graph: Graph, spare: int) -> Graph:
    """The graph with inert entries added to each list."""
    arrays = {}
    for name, x in graph.arrays.items():
        more = spare_for(x.shape[-1], spare)
        each = _DOMAINS[domain_of(name)]
        arrays[name] = np.concatenate([x, np.tile(x[..., -each:], more // each)], axis=-1)
    return graph._replace(arrays=arrays)


class Patch(NamedTuple):
    """New entries for some blocks."""

    blocks: np.ndarray
    owners: dict[str, np.ndarray]  # by domain: the blocks whose entries are replaced
    keys: dict[str, np.ndarray]
    arrays: Arrays
    labels: np.ndarray  # (blocks, BLOCK, BLOCK): indices into the new regions, or -1


class Patcher:
    """Keeps one graph true to its map."""

    def __init__(self, graph: Graph, pitch: int) -> None:
        self._graph, self._pitch = graph, pitch
        self._height, self._width = graph.labels.shape
        arrays = graph.arrays
        self._inert = {
            name: x[..., -_DOMAINS[domain_of(name)] :].copy() for name, x in arrays.items()
        }
        inert = int(arrays["port.region"][-1])
        ports = int(np.count_nonzero(arrays["port.width"]))
        contacts = int(np.count_nonzero(arrays["contact.region"] != inert))
        keys = self._keys(arrays)
        self.slots = {
            "region": Slots(keys["region"], graph.regions, inert),
            "port": Slots(keys["port"], ports // 2),
            "contact": Slots(keys["contact"], contacts, remembered=False),
        }

    def plan(self, state: State, ys: np.ndarray, xs: np.ndarray, cells: State) -> Patch:
        """What changes when `cells` take their places in `state`. May raise `OutOfSlots`."""
        around = [(ys + dy, xs + dx) for dy, dx in ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1))]
        blocks = self._blocks_at(*np.concatenate(around, axis=1))
        tops, lefts = corners_of(blocks, (self._height, self._width))
        small = graph_of(self._cuttings(state, tops, lefts, ys, xs, cells), _SIDE)
        arrays = dict(small.arrays)

        def moved(y: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, ...]:
            """A place on the map, and its block's offset from the middle one."""
            cutting, y = np.divmod(y, _SIDE)
            y, x = y - _MARGIN, x - _MARGIN
            return tops[cutting] + y, lefts[cutting] + x, y // BLOCK, x // BLOCK

        y, x, dy, dx = moved(arrays["region.y"], arrays["region.x"])
        arrays["region.y"], arrays["region.x"] = y, x
        middle = (dy == 0) & (dx == 0) & (np.arange(len(y)) < small.regions)
        numbers = np.append(np.where(middle, middle.cumsum() - 1, -1), -1)

        # An opening belongs to the block above it or to its left.
        y, x, dy, dx = moved(arrays["port.y"], arrays["port.x"])
        arrays["port.y"], arrays["port.x"] = y, x
        owned = ((dy + dx >= -1) & (dy <= 0) & (dx <= 0) & (arrays["port.width"] > 0))[::2]

        y, x, _, _ = moved(*np.divmod(arrays["contact.cell"], _SIDE))
        arrays["contact.cell"] = y * self._pitch + x
        touching = middle[arrays["contact.region"]] & self._on_map(y, x)
        arrays["region.contacts"] = np.bincount(
            arrays["contact.region"][touching], minlength=len(middle)
        )

        keys = self._keys(arrays)
        (pairs,) = np.nonzero(owned)
        pairs = pairs[np.unique(keys["port"][pairs], return_index=True)[1]]
        chosen = {
            "region": np.flatnonzero(middle),
            "port": pairs,
            "contact": np.flatnonzero(touching),
        }
        arrays["contact.region"] = numbers[arrays["contact.region"]]
        beside = np.concatenate([(tops, lefts), (tops - 1, lefts), (tops, lefts - 1)], axis=1)
        labels = small.labels.reshape(-1, _SIDE, _SIDE)[:, _MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
        entries = {domain: entries_of(domain, slots) for domain, slots in chosen.items()}
        patch = Patch(
            blocks,
            {"region": blocks, "port": self._blocks_at(*beside), "contact": blocks},
            {domain: keys[domain][slots] for domain, slots in chosen.items()},
            {name: x[..., entries[domain_of(name)]] for name, x in arrays.items()},
            numbers[labels],
        )
        for domain, slots in self.slots.items():
            slots.check(patch.owners[domain], patch.keys[domain])
        return patch

    def apply(self, patch: Patch) -> np.ndarray:
        """Change the graph. Returns the slots of the regions that are gone."""
        arrays, labels = self._graph.arrays, self._graph.labels
        slots = {d: own.replace(patch.owners[d], patch.keys[d]) for d, own in self.slots.items()}
        numbers = np.append(slots["region"][1], -1)
        for block, own in zip(patch.blocks.tolist(), numbers[patch.labels], strict=True):
            top, bottom, left, right = span(block, *labels.shape)
            labels[top:bottom, left:right] = own[: bottom - top, : right - left]

        values = dict(patch.arrays)
        down, second = values["port.down"] | values["port.up"], np.arange(len(values["port.y"])) % 2
        values["port.region"] = labels[
            values["port.y"] + second * down, values["port.x"] + second * (1 - down)
        ]
        values["contact.region"] = numbers[values["contact.region"]]
        entries = {d: [entries_of(d, some) for some in both] for d, both in slots.items()}
        for name, array in arrays.items():
            old, new = entries[domain_of(name)]
            array[..., old] = self._inert[name][..., old % self._inert[name].shape[-1]]
            array[..., new] = values[name]
        return np.setdiff1d(*slots["region"], assume_unique=True)

    def _cuttings(
        self,
        state: State,
        tops: np.ndarray,
        lefts: np.ndarray,
        ys: np.ndarray,
        xs: np.ndarray,
        cells: State,
    ) -> State:
        steps = np.arange(_SIDE) - _MARGIN
        y, x = np.broadcast_arrays(
            (tops[:, None] + steps)[..., None], (lefts[:, None] + steps)[:, None]
        )
        inside = self._on_map(y, x)
        flat = np.where(inside, y * self._width + x, 0)
        changed = ys * self._width + xs
        order = changed.argsort()
        edit = order[changed.searchsorted(flat, sorter=order).clip(max=len(order) - 1)]
        # Beyond the map's edge lies any tight solid. Its contacts are dropped.
        solids = (m for m in state.materials.values() if m.phase == "solid")
        wall = state.materials.number(next(m.name for m in solids if m.passes == "nothing"))
        old = state.solid[0][np.divmod(flat, self._width)]
        new = np.where(changed[edit] == flat, cells.solid[0, 0, edit], old)
        return replace(
            state, solid=np.where(inside, new, wall).astype(np.uint8).reshape(1, -1, _SIDE)
        )

    def _keys(self, arrays: Arrays) -> dict[str, np.ndarray]:
        floor = arrays["region.floor"]
        start = np.take_along_axis(arrays["region.starts"], floor[None], 0)[0]
        regions = keys_of(
            arrays["region.y"] + BLOCK - 1 - floor, arrays["region.x"] + start, 0, self._width
        )
        y, x, down = (arrays[f"port.{name}"][::2] for name in ("y", "x", "down"))
        return {
            "region": regions,
            "port": keys_of(y, x, down, self._width),
            "contact": regions[arrays["contact.region"]],
        }

    def _on_map(self, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        return (y >= 0) & (y < self._height) & (x >= 0) & (x < self._width)

    def _blocks_at(self, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        inside = self._on_map(y, x)
        return np.unique(blocks_at(y[inside], x[inside], self._width))


def entries_of(domain: str, slots: np.ndarray) -> np.ndarray:
    """The indices, in a list's arrays, of some of its slots. An opening has two ports."""
    return (slots[:, None] * _DOMAINS[domain] + np.arange(_DOMAINS[domain])).ravel()
