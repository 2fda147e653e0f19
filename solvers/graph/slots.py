"""Which entry of a list holds what, so that an edit can replace a few blocks' entries in place.

An entry is known by a key, made from a cell and a kind. Its slot is an accident of history, and no
result depends on it.
"""

import numpy as np

from solvers.graph.scan import BLOCK

EMPTY = -1
_WITHIN = 8  # bits of a key that lie below its block


class OutOfSlots(Exception):
    """A list has too few spare slots. Nothing has been changed yet."""


def keys_of(y: np.ndarray, x: np.ndarray, kind: np.ndarray | int, width: int) -> np.ndarray:
    """Keys that sort by block. `kind` is from 0 to 3."""
    return blocks_at(y, x, width) << _WITHIN | y % BLOCK << 5 | x % BLOCK << 2 | kind


def blocks_of(keys: np.ndarray) -> np.ndarray:
    """The flat index of each key's block."""
    return keys >> _WITHIN


def blocks_at(y: np.ndarray, x: np.ndarray, width: int) -> np.ndarray:
    """The flat index of each cell's block."""
    return y.astype(np.int64) // BLOCK * -(-width // BLOCK) + x // BLOCK


def places_of(keys: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The reverse of `keys_of`."""
    row, column = np.divmod(blocks_of(keys), -(-width // BLOCK))
    return row * BLOCK + (keys >> 5 & 7), column * BLOCK + (keys >> 2 & 7), keys & 3


class Slots:
    """The keys of one list now, and as they were when the far field's step began.

    The network goes on with the graph that it began the step with. So an entry that is still there
    keeps its slot, to get what the network proposes for it, and no other slot of that graph is used
    again until `settle`.
    """

    def __init__(
        self, keys: np.ndarray, live: int, inert: int = -1, remembered: bool = True
    ) -> None:
        """The first `live` of `keys` are in use. Slot `inert` is never used.

        A list that the network does not read need not be `remembered`, and its keys may repeat.
        """
        size, keys = len(keys), keys[:live]
        self.keys = np.append(keys, np.full(size - live, EMPTY))
        self._remembered = remembered
        self.began = self.keys[: size if remembered else 0].copy()
        self._order = np.argsort(keys, kind="stable").astype(np.int32)
        self._blocks = blocks_of(keys)[self._order].astype(np.int32)
        self._moved: dict[int, list[int]] = {}  # the slots of blocks that have been replaced
        self._free = [slot for slot in range(size - 1, live - 1, -1) if slot != inert]
        self._held_back: dict[int, int] = {}  # by key
        self._touched: set[int] = set()

    def of(self, blocks: np.ndarray) -> list[int]:
        """The slots of some blocks."""
        starts, ends = (self._blocks.searchsorted(blocks.astype(np.int32) + i) for i in (0, 1))
        found: list[int] = []
        for block, start, end in zip(blocks.tolist(), starts.tolist(), ends.tolist(), strict=True):
            found += self._moved[block] if block in self._moved else self._order[start:end].tolist()
        return found

    def check(self, blocks: np.ndarray, keys: np.ndarray) -> None:
        """Raise `OutOfSlots` unless `replace` will find room."""
        old = self.of(blocks)
        if not self._remembered:
            needed = len(keys) - len(old)
        else:
            needed = len(set(keys.tolist()) - set(self.keys[old].tolist()) - self._held_back.keys())
        if needed > len(self._free):
            raise OutOfSlots

    def replace(self, blocks: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give some blocks new entries. Returns the slots that they had, and those of `keys`."""
        old, wanted = self.of(blocks), keys.tolist()
        staying, still_there = {}, set(wanted)
        for slot, key in zip(old, self.keys[old].tolist(), strict=True):
            if self._remembered and key in still_there:
                staying[key] = slot
            elif self._remembered and self.began[slot] == key:
                self._held_back[key] = slot
            else:
                self._free.append(slot)
        self._moved |= {block: [] for block in blocks.tolist()}
        new = []
        for key in wanted:
            slot = staying.get(key, self._held_back.pop(key, EMPTY))
            new.append(self._free.pop() if slot == EMPTY else slot)
            self._moved[key >> _WITHIN].append(new[-1])
        self.keys[old], self.keys[new] = EMPTY, keys
        if self._remembered:
            self._touched.update(old, new)
        return np.array(old, np.int64), np.array(new, np.int64)

    def touched(self) -> tuple[np.ndarray, np.ndarray]:
        """The slots that were replaced in this step, and those of them that hold another entry."""
        slots = np.fromiter(self._touched, np.int64)
        return slots, slots[self.keys[slots] != self.began[slots]]

    def settle(self) -> None:
        """Begin a step with the keys as they now are."""
        slots, _ = self.touched()
        self.began[slots] = self.keys[slots]
        self._free += self._held_back.values()
        self._held_back, self._touched = {}, set()
