"""Edits that start on one rank alone, such as the one that a player is connected to."""

import json
from typing import Any

from nca.distributed.ranks import RankLost, Ranks
from nca.game.log import INPUTS, as_json
from nca.world import World
from solvers.errors import Error, unknown


class Posted:
    """An edit on its way to the other ranks."""

    def __init__(self, method: str, args: tuple[Any, ...], options: dict[str, Any]) -> None:
        if not isinstance(method, str) or method not in INPUTS:
            raise unknown("edit", method, sorted(INPUTS))
        try:
            self.text = json.dumps(as_json([method, args, options]))
        except (TypeError, ValueError):
            raise Error(f"{method} takes only numbers, text, arrays and parcels") from None
        self.delivered = False
        self._outcome: Any = None

    def result(self) -> Any:
        """What the edit returned. If it was refused, this raises its `Error`."""
        if not self.delivered:
            raise Error("that edit has not been delivered yet: call step() or deliver() first")
        if isinstance(self._outcome, Error):
            raise self._outcome
        return self._outcome


def deliver(world: World, ranks: Ranks, doing: str, own: list[Posted]) -> None:
    """Make every rank's edits on every rank: rank 0's first, and each rank's in order."""
    for rank, texts in enumerate(ranks.share(doing, [post.text for post in own])):
        for index, text in enumerate(texts):
            method, args, options = json.loads(text)
            try:
                outcome = getattr(world, method)(*args, **options)
            except RankLost:
                raise
            except (Error, TypeError) as error:  # alike on every rank, and only its sender's worry
                outcome = Error(str(error))
            if rank == ranks.rank:
                own[index]._outcome, own[index].delivered = outcome, True
