"""Whole cells: a tick is a few passes, and in each, one material trades places with a neighbour.

A trade takes all that the two cells hold, with its heat, so nothing can be made or lost.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Annotated

from nca.rules.readings import Readings
from solvers.errors import Error
from solvers.ops import Array, Ops
from solvers.process import Plane
from solvers.settings import between
from solvers.state import Fields
from solvers.units import FULL, GAS_FULL

WALL, EMPTY, FIRST = 0, 1, 2  # the kinds of cell. Each whole material is one, from `FIRST` on.
MAX_MOVES = 28
PER_STAGE = 4  # a pass reaches two cells, and a kernel eight
CERTAIN = 8  # a chance counts in eighths
MOVED = Plane("rule.moved", 0, 1)  # within a tick
DICE = Plane("rule.dice", 0, (1 << 16) - 1)

Step = Annotated[int, between(-1, 1)]
Kinds = tuple[Annotated[int, between(0, 64)], ...]


@dataclass(frozen=True)
class Ban:
    """A move is not made if this neighbour is one of these kinds."""

    dy: Step
    dx: Step
    kinds: Kinds


@dataclass(frozen=True)
class Move:
    """One pass."""

    mover: Annotated[int, between(FIRST, 64)]
    dy: Step
    dx: Step
    into: Kinds
    bans: tuple[Ban, ...] = ()
    again: bool = False  # whether what has moved in this tick may move once more
    chance: Annotated[int, between(1, CERTAIN)] = CERTAIN


def check_moves(moves: Sequence[Move]) -> None:
    """Refuse those in which a cell could both give and take, or a wall could move."""
    if len(moves) > MAX_MOVES:
        raise Error(f"it may have {MAX_MOVES} moves")
    for move in moves:
        empty = not move.into or not all(ban.kinds for ban in move.bans)
        if empty or {WALL, move.mover} & set(move.into) or not (move.dy or move.dx):
            raise Error("a move must lead to a neighbour of another kind, and not into a wall")


def kinds_in(seen: Readings) -> Array:
    """Each cell's kind. Half a cell of a material counts as one, and less rides with the gaps."""
    kind, masses = seen.zero + EMPTY, enumerate(seen.layout.masses)
    for number, (index, mass) in enumerate([x for x in masses if x[1].whole], FIRST):
        half = (GAS_FULL if mass.phase == "gas" else FULL) // 2
        kind = seen.ops.where(seen.field(f"mass{index}") >= half, number, kind)
    return kind * seen.field("open")


def after_moves(seen: Readings, moves: Sequence[Move], last: bool) -> Fields:
    """The state after some of a tick's passes."""
    ops, fields, hidden = seen.ops, seen.fields, dict(seen.fields.hidden)
    kind, moved = kinds_in(seen), hidden.get(MOVED.name, seen.zero)
    contents = [*fields.amounts, fields.energy]
    for move in moves:
        goes = (kind == move.mover) & _among(ops.shift(kind, move.dy, move.dx), move.into)
        for ban in move.bans:
            goes = goes & (ops.where(_among(ops.shift(kind, ban.dy, ban.dx), ban.kinds), 1, 0) < 1)
        if not move.again:
            goes = goes & (moved < 1)
        if move.chance < CERTAIN:
            hidden[DICE.name] = ops.where(goes, _rolled(ops, hidden[DICE.name]), hidden[DICE.name])
            goes = goes & (hidden[DICE.name] < move.chance * (DICE.high + 1) // CERTAIN)
        comes = ops.shift(ops.where(goes, 1, 0), -move.dy, -move.dx) > 0
        kind, moved, *contents = [
            _traded(ops, x, move, goes, comes) for x in (kind, moved, *contents)
        ]
        moved = ops.where(comes, 1, moved)
    if MOVED.name in hidden:
        hidden[MOVED.name] = seen.zero if last else moved
    return Fields(tuple(contents[:-1]), hidden, contents[-1])


def _traded(ops: Ops, x: Array, move: Move, goes: Array, comes: Array) -> Array:
    stays = ops.where(comes, ops.shift(x, -move.dy, -move.dx), x)
    return ops.where(goes, ops.shift(x, move.dy, move.dx), stays)


def _among(kind: Array, kinds: Sequence[int]) -> Array:
    return reduce(or_, [kind == x for x in kinds])


def _rolled(ops: Ops, dice: Array) -> Array:
    """A cell rolls only when it could move, so a heap can rest. Its neighbours set it apart."""
    mixed = dice * 6221 + ops.shift(dice, 0, -1) * 3571 + ops.shift(dice, -1, 0) * 1913 + 40503
    return mixed - ops.scale(mixed, 1, 16) * (DICE.high + 1)
