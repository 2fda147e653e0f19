"""One rank's engine: its own rows and a halo, which its neighbours send again after every tick.

The engine takes the halo's outer edge for a wall. What that gets wrong in one tick stays within
the halo, and is then overwritten. So the owned rows have the bits of a single process.
"""

from collections.abc import Collection, Mapping

import numpy as np

from nca.distributed.layout import Layout
from nca.distributed.packing import cell_bytes, in_rows, joined, packed, padded, unpacked
from nca.distributed.ranks import Ranks
from nca.engines import Setup
from solvers.conversion.engine import Converting
from solvers.conversion.report import Report
from solvers.conversion.scattered import Scattered, converted
from solvers.engine import Engine, FlowEngine
from solvers.material import Material
from solvers.properties import channel_order
from solvers.state import ARRAYS, State, stack

Accounts = dict[str, dict[str, int]]  # by cause, as in the ledger


class Strip(Engine):
    """It works in the whole map's coordinates. `step` and `read` need every rank."""

    def __init__(self, own: State, setup: Setup, layout: Layout, ranks: Ranks, tick: int) -> None:
        self._setup, self._ranks, self._tick, self._layout = setup, ranks, tick, layout
        self.owned, self._held = layout.owned(ranks.rank), layout.held(ranks.rank)
        self._width, self._like = own.shape[2], stack([own.cropped(slice(0), slice(0))])
        above = self.owned.start - self._held.start
        self._inner = slice(above, above + len(self.owned))  # the owned rows among those held
        self._peers = [
            peer
            for peer in range(ranks.size)
            if peer != ranks.rank
            and (layout.passed(peer, ranks.rank) or layout.passed(ranks.rank, peer))
        ]
        self.bytes_sent = 0  # in the last tick
        self._report, self._in_halo = Report({}, set()), Report({}, set())
        self._start(padded(own, above, self._held.stop - self.owned.stop))
        self._exchange()

    @property
    def channels(self) -> tuple[Material, ...]:
        """This rank's. A product's new channel reaches the others a strip a tick."""
        return self._engine.channels

    def step(self, ticks: int) -> None:
        for _ in range(ticks):
            self._engine.step(1)
            self._tick += 1
            if report := self._engine.report():
                self._enter(report)
            self._exchange()

    def state(self) -> State:
        """The owned rows, as a view."""
        return self._engine.state().cropped(self._inner, slice(None))

    def read(self, ys: np.ndarray, xs: np.ndarray) -> State:
        """Each cell from its owner, on every rank. They must all have the same channels."""
        ranks, stops = self._ranks, [self._layout.owned(i).stop for i in range(self._ranks.size)]
        ranks.note(np.array([ys, xs], "<i8").tobytes())
        owners = np.searchsorted(stops, ys, side="right")
        mine = owners == ranks.rank
        own = self._engine.read(ys[mine] - self._held.start, xs[mine])
        parts = ranks.gather(f"reading cells at tick {self._tick}", packed(own).tobytes())
        by_owner = joined([unpacked(part, own, own.channels) for part in parts], -1)
        return by_owner.columns(np.argsort(np.argsort(owners, kind="stable")))

    def write(self, ys: np.ndarray, xs: np.ndarray, cells: State) -> None:
        """Every rank is given the same cells, and keeps those that it holds."""
        self._ranks.note(packed(cells).tobytes())
        (chosen,) = np.nonzero((ys >= self._held.start) & (ys < self._held.stop))
        if len(chosen):
            self._engine.write(ys[chosen] - self._held.start, xs[chosen], cells.columns(chosen))

    def widen(self, materials: Collection[Material]) -> None:
        """Give each of these a channel."""
        if not set(materials) <= set(self.channels):
            self._start(stack([self._engine.state()], list(materials)))

    def prepare(self) -> None:
        self._engine.prepare()

    def report(self, world: int = 0) -> Report:
        """What has converted in the owned rows since this was last asked."""
        report, self._report = self._report, Report({}, set())
        return report

    def _start(self, held: State) -> None:
        self._engine = Converting(self._setup.start_flows, held, self._count)

    def _count(self, engine: FlowEngine, candidates: np.ndarray) -> None:
        """Work out what is about to convert in the halo, which is for its owners to count."""
        rows = np.array([self._inner.start, self._inner.stop])
        first, last = np.searchsorted(candidates, rows * self._width)
        if len(outer := np.concatenate([candidates[:first], candidates[last:]])):
            near = Scattered(outer, (1, len(self._held), self._width))
            result = converted(near, engine.read(near.ys, near.xs))
            counted = np.isin(near.ys * self._width + near.xs, outer)
            self._in_halo.add(result.plan, [int(lots[counted].sum()) for lots in result.lots])

    def _enter(self, report: Report) -> None:
        for cause, account in report.accounts.items():
            theirs = self._in_halo.accounts.pop(cause, {})
            own = {name: n - theirs.get(name, 0) for name, n in account.items()}
            add_accounts(self._report.accounts, {cause: {k: n for k, n in own.items() if n}})
        places = ((x, y + self._held.start) for x, y in report.reshaped)
        self._report.reshaped.update(place for place in places if place[1] in self.owned)

    def _exchange(self) -> None:
        """First which channels are coming, and then the rows."""
        if not self._peers:
            return
        ranks, layout, table = self._ranks, self._layout, list(self._like.materials.values())
        doing = f"exchanging halos at tick {self._tick}"
        flags = np.packbits([material in self.channels for material in table])
        heard = ranks.swap(
            doing, dict.fromkeys(self._peers, flags), dict.fromkeys(self._peers, len(flags))
        )
        channels = {
            peer: sorted((table[i] for i in np.flatnonzero(np.unpackbits(x))), key=channel_order)
            for peer, x in heard.items()
        }
        sent, due = {}, {}
        for peer in self._peers:
            if rows := layout.passed(ranks.rank, peer):
                sent[peer] = packed(self._rows(rows))
            if rows := layout.passed(peer, ranks.rank):
                due[peer] = len(rows) * self._width * cell_bytes(self._like, len(channels[peer]))
        self.bytes_sent = sum(x.nbytes for x in sent.values()) + flags.nbytes * len(self._peers)
        for peer, data in ranks.swap(doing, sent, due, on_device=True).items():
            self.widen(channels[peer])
            cells = unpacked(data, self._like, channels[peer], self._width)
            cells = cells if cells.channels == self.channels else stack([cells], self.channels)
            self._refresh(layout.passed(peer, ranks.rank), cells)

    def _refresh(self, rows: range, cells: State) -> None:
        """Write only what differs, so that a seam at rest can sleep."""
        old, differs = self._rows(rows), np.zeros(cells.shape[1:], bool)
        for name in ARRAYS:
            planes = getattr(old, name) != getattr(cells, name)
            differs |= planes.reshape(-1, *differs.shape).any(axis=0)
        ys, xs = np.nonzero(differs)
        if len(ys):
            self._engine.write(ys + rows.start - self._held.start, xs, cells.at(ys, xs))

    def _rows(self, rows: range) -> State:
        """Some of the map's rows that this rank holds."""
        own = slice(rows.start - self._held.start, rows.stop - self._held.start)
        if self._setup.backend == "fused":
            return self._engine.state().cropped(own, slice(None))
        # `state` would fetch the whole strip from its device.
        ys, xs = np.mgrid[own, : self._width]
        return in_rows(self._engine.read(ys.ravel(), xs.ravel()), self._width)


def add_accounts(total: Accounts, more: Mapping[str, Mapping[str, int]]) -> None:
    """In place. A material that came and went keeps its entry, as it does in a ledger."""
    for cause, account in more.items():
        for name, count in account.items():
            own = total.setdefault(cause, {})
            own[name] = own.get(name, 0) + count
