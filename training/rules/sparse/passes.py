"""Search for the moves of whole cells that best explain a rule's ticks.

All the examples lie in one long row of bits, as one of Python's integers for each kind of cell, so
a list of moves is tried on a hundred thousand cells in well under a millisecond.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from nca.rules.moves import CERTAIN, EMPTY, FIRST, MAX_MOVES, WALL, Ban, Move

Moves = tuple[Move, ...]

_STEPS = [(dy, dx) for dy in (1, 0, -1) for dx in (0, -1, 1) if dy or dx]
_PRICE = 0.012  # the share of the errors that a move must remove. A ban must, a third of that.
_TRIED = 6  # new moves that get bans of their own, before the best is kept
_CHANCES = (CERTAIN, 6, 4, 2, 1)


class Boards:
    """Ticks of a rule, and how well some moves explain them."""

    def __init__(
        self, before: np.ndarray, after: np.ndarray, whole: np.ndarray, kinds: int, random: bool
    ) -> None:
        """Each is (examples, H, W): the kinds of cell, and where the answer counts."""
        self.kinds, self.random, self._pitch = kinds, random, before.shape[2] + 2
        self._before, self._after = (
            [0, *(_bits(x == kind) for kind in range(EMPTY, kinds))] for x in (before, after)
        )
        self._before[WALL], self._whole = _bits(before == WALL, True), _bits(whole)
        generator = np.random.default_rng(0)
        rolls = [generator.integers(CERTAIN, size=before.shape) for _ in range(8 * random)]
        self._dice = [{chance: _bits(x < chance) for chance in _CHANCES} for x in rolls]
        self.frozen = max(self._apart(self._before, self._after), 1)

    def errors(self, moves: Moves) -> float:
        """The cells that end wrong.

        With chances, it is the energy score, which the true chances make smallest.
        """
        first = self._played(moves, 0)
        if all(move.chance == CERTAIN for move in moves):
            return self._apart(first, self._after)
        second = self._played(moves, 1)
        wrong = self._apart(first, self._after) + self._apart(second, self._after)
        return (wrong - self._apart(first, second)) / 2

    def score(self, moves: Moves) -> float:
        """What the search makes smaller."""
        size = sum(3 + sum(len(ban.kinds) for ban in move.bans) for move in moves)
        return math.log(self.errors(moves) + 1e-4 * self.frozen + 1) + _PRICE * size / 3

    def _apart(self, one: list[int], other: list[int]) -> int:
        return sum(
            ((one[k] ^ other[k]) & self._whole).bit_count() for k in range(FIRST, self.kinds)
        )

    def _played(self, moves: Moves, game: int) -> list[int]:
        """As `nca.rules.moves.after_moves`."""
        kinds, moved = list(self._before), 0

        def at(x: int, dy: int, dx: int) -> int:
            offset = dy * self._pitch + dx
            return x >> offset if offset > 0 else x << -offset

        for move in moves:
            step, back, goes = (move.dy, move.dx), (-move.dy, -move.dx), kinds[move.mover]
            for ban in move.bans:
                for kind in ban.kinds:
                    goes ^= goes & at(kinds[kind], ban.dy, ban.dx)
            if not move.again:
                goes ^= goes & moved
            if move.chance < CERTAIN:
                roll = _STEPS.index(step)
                goes &= self._dice[(roll + 4 * game + game * (roll // 4)) % 8][move.chance]
            went = 0
            for kind in move.into:
                if some := goes & at(kinds[kind], *step):
                    kinds[kind] ^= some | at(some, *back)
                    went |= some
            comes = at(went, *back)
            kinds[move.mover] ^= went | comes
            moved = (moved ^ (moved & went)) | (went & at(moved, *step)) | comes
        return kinds


def _bits(x: np.ndarray, beyond: bool = False) -> int:
    packed = np.packbits(
        np.pad(x, ((0, 0), (1, 1), (1, 1)), constant_values=beyond), bitorder="little"
    )
    return int.from_bytes(packed.tobytes(), "little")


def with_another(boards: Boards, moves: Moves) -> Moves:
    """With the best new move, and all of them mended. It may be worse than what there was."""
    if len(moves) == MAX_MOVES:
        return moves
    options = []
    for mover, step, into in product(
        range(FIRST, boards.kinds), _STEPS, range(EMPTY, boards.kinds)
    ):
        if into != mover:
            ways = product(
                range(len(moves) + 1), (False, True), _CHANCES[: 1 + 2 * boards.random : 2]
            )
            tried = [
                (_inserted(moves, i, Move(mover, *step, (into,), (), again, chance)), i)
                for i, again, chance in ways
            ]
            options.append(min((boards.score(x), i, n, x) for n, (x, i) in enumerate(tried)))
    options.sort(key=lambda option: option[0])
    # A move that never happens costs only its price, and would crowd out those that need a ban.
    lively = [x for x in options if boards.errors(x[3]) != boards.errors(moves)]
    mended = [_mended(boards, x, [i]) for _, i, _, x in lively[:_TRIED]]
    best = min(mended, key=boards.score, default=moves)
    return _mended(boards, best, None)


def _inserted(moves: Moves, index: int, move: Move) -> Moves:
    return (*moves[:index], move, *moves[index:])


def _mended(boards: Boards, moves: Moves, only: list[int] | None) -> Moves:
    """After the best small change to each move, or to some, until none helps."""
    score, gained = boards.score(moves), True
    while gained:
        gained = False
        for index in only or range(len(moves)):
            if index >= len(moves):
                break
            rest = (*moves[:index], *moves[index + 1 :])
            tried = [_inserted(rest, index, x) for x in _variants(boards, moves[index])]
            if not only:
                tried += [rest, *(_inserted(rest, i, moves[index]) for i in range(len(moves)))]
            best = min(tried, key=boards.score)
            if boards.score(best) < score:
                moves, score, gained = best, boards.score(best), True
    return moves


def _variants(boards: Boards, move: Move) -> Iterator[Move]:
    yield replace(move, again=not move.again)
    yield from (replace(move, chance=chance) for chance in _CHANCES if boards.random)
    for kind in range(EMPTY, boards.kinds):
        if kind != move.mover and (into := tuple(sorted({*move.into} ^ {kind}))):
            yield replace(move, into=into)
    bans = {(ban.dy, ban.dx): {*ban.kinds} for ban in move.bans}
    for step, kind in product(_STEPS, range(boards.kinds)):
        changed = bans | {step: bans.get(step, set()) ^ {kind}}
        yield replace(
            move, bans=tuple(Ban(*at, tuple(sorted(x))) for at, x in changed.items() if x)
        )
