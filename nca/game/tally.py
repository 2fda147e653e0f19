"""What compiled edits and flows have done that is not in a world's records yet."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from nca.game.ledger import CAUSES, Flow, Records
from solvers.jit import inner
from solvers.materials import Material, Materials

# A `count` for each cause, for each material's number or `ENERGY`, and for what came and what went.
Tally = Annotated[np.ndarray, "int64[:, :, :, ::1]"]
ENERGY = 0  # without latent heat
_LOW_BITS = 52


@dataclass
class FlowTable:
    """A world's flows as `cell_loops.run_edits` takes them."""

    flows: list[Flow]
    rows: np.ndarray
    xs: np.ndarray
    ys: np.ndarray
    channels: Sequence[Material] | None = None  # those that the rows count by

    def update_flows(self) -> None:
        """Hand each flow what its row has moved, and carries."""
        carries, moved = self.rows["carry"].tolist(), self.rows["moved"].tolist()
        for flow, carry, words in zip(self.flows, carries, moved, strict=True):
            flow.carry, flow.moved = carry, flow.moved + counted(*words)
        self.rows["moved"] = 0


def empty_tally(materials: Materials) -> np.ndarray:
    """One for a world with this table."""
    return np.zeros((len(CAUSES), 1 + len(materials), 2, 2), np.int64)


@inner
def count(words: np.ndarray, amount: int) -> None:
    """Add to a number that is kept in a low and a high word, so that it never overflows."""
    low = words[0] + amount
    words[0], words[1] = low & ((1 << _LOW_BITS) - 1), words[1] + (low >> _LOW_BITS)


def counted(low: Any, high: Any) -> Any:
    """The number in a `count`'s words."""
    return low + (high << _LOW_BITS)


@inner
def enter(tally: np.ndarray, cause: int, number: int, amount: int) -> None:
    """Note what came into the world, or if it is negative, what left it."""
    count(tally[cause, number, int(amount < 0)], amount)


def move_into(records: Records, tally: np.ndarray, materials: Materials) -> None:
    """Enter a tally in the ledger, and empty it."""
    counts, table = tally.reshape(-1, 2), [None, *materials.values()]
    (rows,) = (counts[:, 0] | counts[:, 1]).nonzero()
    for row, words in zip(rows.tolist(), counts[rows].tolist(), strict=True):
        cause, number = divmod(row // 2, len(table))
        amount, material = counted(*words), table[number]
        totals = {material.name: 1, "energy": material.latent} if material else {"energy": 1}
        records.enter(CAUSES[cause], totals, amount)
    counts[rows] = 0
