"""What an engine tells the ledger of its conversions."""

from collections.abc import Sequence
from typing import NamedTuple

from solvers.conversion.plan import Plan


class Report(NamedTuple):
    """What has converted in one world."""

    accounts: dict[str, dict[str, int]]  # by cause, as in the ledger
    reshaped: set[tuple[int, int]]  # (x, y) of each cell where a solid came or went

    def add(self, plan: Plan, lots: Sequence[int]) -> None:
        """Count so many lots of each of a plan's moves."""
        for move, count in zip(plan.moves, lots, strict=True):
            if count:
                account = self.accounts.setdefault(move.conversion.cause, {})
                for name, each in (*move.conversion.lot, ("energy", move.conversion.booked)):
                    account[name] = account.get(name, 0) + count * each

    def net(self) -> dict[str, int]:
        """The sum of the accounts."""
        names = {name for account in self.accounts.values() for name in account}
        return {k: sum(account.get(k, 0) for account in self.accounts.values()) for k in names}
