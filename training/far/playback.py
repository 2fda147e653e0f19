"""Run a recorded step many times over, and take the gradient back through all of them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from nca.far.message_passing import Layout
from nca.far.network import FarNetwork
from nca.far.update import Proposer
from solvers.graph.geometry import Arrays
from solvers.graph.scan import BLOCK
from solvers.graph.trace import domain_of
from solvers.properties import Properties
from training.far import sweeps, tape
from training.far.objective import LOSSES, LossScales, Stretch, scored_step
from training.far.tape import LINKS, NOTHING, Instruction, Tape

_DOMAINS = ("region", "port", "contact", "cell")
_LINKED = (tape.TAKE, tape.COLLECT)


class Playback:
    """One recording of `scored_step`, which serves every scene with the same materials."""

    def __init__(
        self, layout: Layout, properties: Properties, scales: LossScales, like: Stretch
    ) -> None:
        own, data = Tape(), dict[str, Any]()
        for name, x in like.graph.items():
            rows = [own.array(f"{name}.{row}") for row in range(BLOCK if x.ndim > 1 else 0)]
            data[name] = rows or own.array(name)
        data |= {name: own.array(name, name in like.state) for name in (*like.state, *like.labels)}
        ops: Any = own
        results = scored_step(ops, data, properties, Proposer(layout, own.dense), scales)
        self._results = dict(zip(results, own.copied(list(results.values())), strict=True))
        self._tape, code = own, own.code
        rows = [i for _, inputs, sums in own.layers for i in (*inputs, *sums)]
        fixed: set[Any] = {*own.given.values(), *self._results.values(), *rows}
        self._order = order = _needed(code, fixed)
        remembered = {i for at in order if any(code[at].grad) for i in _read_back(code[at], at)}
        # Without a gradient to take, few values need be kept, and they stay in the cache.
        self._slots = [_slots(code, order, kept) for kept in (fixed, fixed | remembered)]
        self._table = np.array([(x.op, x.x, x.y, x.z, *x.grad) for x in code])
        self._numbers = np.array([(x.a, x.b) for x in code], np.float32)[order]
        self._domains = np.array([_DOMAINS.index(x.domain) for x in code])
        starts = [order.index(sums[0]) for _, _, sums in own.layers]
        ends = [order.index(sums[-1]) + 1 for _, _, sums in own.layers]
        self._runs = [slice(*both) for both in zip([0, *ends], [*starts, None], strict=True)]

    def run(self, network: FarNetwork, stretch: Stretch) -> tuple[Arrays, Arrays]:
        """The last state and the mean losses. Adds the gradient to the network's."""
        scaled = network.scaled()
        matrices = [torch.column_stack(scaled[name]) for name, _, _ in self._tape.layers]
        weights = [x.detach().numpy() for x in matrices]
        short, full = (_Buffer(self, slots, stretch.graph) for slots in self._slots)
        states, losses = [stretch.state], dict.fromkeys(LOSSES, np.float32(0))
        for step in range(stretch.warm_up + stretch.steps):
            self._forward(short, weights, states[-1], stretch, step)
            state = {name: short.row(self._results[name]).copy() for name in stretch.state}
            states = [*states, state] if step >= stretch.warm_up else [state]
            for name in LOSSES if step >= stretch.warm_up else ():
                losses[name] += short.row(self._results[name]).sum() / stretch.steps

        slopes, sums = _Buffer(self, self._slots[0], stretch.graph, False), [x * 0 for x in weights]
        for step in reversed(range(stretch.steps)):
            self._forward(full, weights, states[step], stretch, stretch.warm_up + step)
            for name in stretch.state:
                later = slopes.row(self._tape.given[name])
                slopes.row(self._results[name])[:], later[:] = later, 0
            for name in LOSSES:
                slopes.row(self._results[name])[:] = 1 / stretch.steps
            self._backward(full, slopes, weights, sums)
        torch.autograd.backward(matrices, [torch.from_numpy(x) for x in sums])
        return states[-1], {name: np.asarray(x) for name, x in losses.items()}

    def _forward(
        self, own: "_Buffer", weights: list[np.ndarray], state: Arrays, stretch: Stretch, step: int
    ) -> None:
        for name, x in (*state.items(), *((name, x[step]) for name, x in stretch.labels.items())):
            own.row(self._tape.given[name])[:] = x
        for index, run in enumerate(self._runs):
            sweeps.forward(own.code[run], self._numbers[run], own.values, own.links)
            if index < len(weights):
                _, inputs, sums = self._tape.layers[index]
                np.matmul(weights[index], own.rows(inputs), out=own.rows(sums))

    def _backward(
        self, own: "_Buffer", slopes: "_Buffer", weights: list[np.ndarray], totals: list[np.ndarray]
    ) -> None:
        for index, run in reversed(list(enumerate(self._runs))):
            if index < len(weights):
                _, inputs, sums = self._tape.layers[index]
                totals[index] += slopes.rows(sums) @ own.rows(inputs).T
                np.matmul(weights[index].T, slopes.rows(sums), out=slopes.rows(inputs))
                slopes.rows(sums)[:] = 0
            given = own.code[run], self._numbers[run], own.values, own.links
            sweeps.backward(*given, slopes.code[run], slopes.values)


class _Buffer:
    """Room for a recording's values on one graph, or for their gradients."""

    def __init__(
        self, owner: Playback, slots: np.ndarray, graph: Arrays, values: bool = True
    ) -> None:
        lengths = {domain_of(name): x.shape[-1] for name, x in graph.items()}
        sizes, domains = np.array([lengths[x] for x in _DOMAINS]), owner._domains
        counts = np.array([slots[domains == i].max() + 1 for i in range(len(sizes))])
        ends = 16 + (counts * sizes).cumsum()  # so that no place is zero
        self._sizes = sizes[domains]
        self._places = (ends - counts * sizes)[domains] + slots * self._sizes
        self.values = np.zeros(ends[-1], np.float32)
        order, places = owner._order, self._places
        op, x, y, z, to_x, to_y = owner._table[order].T
        if not values:
            code = [places[order] * (to_x | to_y), places[x] * to_x, places[y] * to_y]
        else:
            self.links = np.concatenate([graph[name] for name in LINKS]).astype(np.uint32)
            starts = np.cumsum([0, *(len(graph[name]) for name in LINKS)])
            z = np.where(np.isin(op, _LINKED), starts[z % len(starts)], places[z])
            y = np.where(op == tape.COLLECT, self._sizes[x], places[y])
            code = [op, self._sizes[order], places[order], places[x], y, z]
            for name, number in owner._tape.given.items():
                table, _, row = name.rpartition(".")
                self.row(number)[:] = (
                    graph[table][int(row)] if table in graph else graph.get(name, 1)
                )
        self.code = np.stack(code, axis=1).astype(np.uint64)

    def row(self, number: int) -> np.ndarray:
        """The array of one instruction."""
        return self.values[self._places[number] :][: self._sizes[number]]

    def rows(self, numbers: range) -> np.ndarray:
        """Those of a layer's inputs, or of its sums."""
        size = self._sizes[numbers[0]]
        return self.values[self._places[numbers[0]] :][: size * len(numbers)].reshape(-1, size)


def _operands(own: Instruction) -> set[int]:
    return {own.x, own.y, own.z if own.op == tape.SELECT else NOTHING} - {NOTHING}


def _read_back(own: Instruction, number: int) -> Iterable[int]:
    """The values that an instruction's gradient depends on."""
    if own.op == tape.MUL:
        return [x for x, wanted in zip((own.y, own.x), own.grad, strict=True) if wanted]
    reads: Mapping[int, Iterable[int]] = {
        tape.DIV: (own.y, number),
        tape.MIN: (own.x, own.y),
        tape.SELECT: (own.z,),
    }
    return reads.get(own.op, ())


def _needed(code: Sequence[Instruction], wanted: set[int]) -> list[int]:
    """The instructions that must run."""
    wanted = set(wanted)
    for number in reversed(range(len(code))):
        wanted |= _operands(code[number]) if number in wanted else set()
    return [number for number in sorted(wanted) if code[number].op != tape.GIVEN]


def _slots(code: Sequence[Instruction], order: Sequence[int], kept: set[int]) -> np.ndarray:
    """Each value's row among those of its list. All but the `kept` give theirs up when done."""
    slots, used = np.zeros(len(code), np.int64), dict.fromkeys(_DOMAINS, 0)
    last = {operand: number for number in order for operand in _operands(code[number])}
    free: dict[str, list[int]] = defaultdict(list)
    for number in [*sorted(kept), *order]:
        domain = code[number].domain
        if number not in kept and free[domain]:
            slots[number] = free[domain].pop()
        elif not slots[number]:
            slots[number] = used[domain] = used[domain] + 1
            if number in kept:
                continue
        for operand in _operands(code[number]) - kept:
            if last[operand] == number:
                free[code[operand].domain].append(slots[operand])
    return slots
