"""Run a recorded step many times over, and take the gradient back through all of them."""

from copy import copy
from typing import Any

import numpy as np
import torch

from nca.far.message_passing import Layout
from nca.far.network import FarNetwork
from nca.far.update import Proposer
from solvers.graph.geometry import Arrays
from solvers.graph.scan import BLOCK
from solvers.properties import Properties
from training.far.objective import LOSSES, LossScales, Stretch, scored_step
from training.far.sweep import Sweep
from training.far.tape import Tape


class Playback:
    """One recording of `scored_step`, which serves every scene with the same materials."""

    def __init__(
        self, layout: Layout, properties: Properties, scales: LossScales, like: Stretch
    ) -> None:
        tape: Any = Tape()
        data = {name: tape.array(name, name in like.state) for name in (*like.state, *like.labels)}
        for name, x in like.graph.items():
            rows = [tape.array(f"{name}.{row}") for row in range(BLOCK if x.ndim > 1 else 0)]
            data[name] = rows or tape.array(name)
        results = scored_step(tape, data, properties, Proposer(layout, tape.dense), scales)
        self._forward = Sweep(tape, results)
        slopes = tape.gradients([(x, tape.array(f"{name}.slope")) for name, x in results.items()])
        earlier = {f"{x}.slope": slopes.get(data[x].number, data[x] * 0) for x in like.state}
        self._backward = Sweep(tape, earlier)  # which first goes forward again

    def run(self, network: FarNetwork, stretch: Stretch) -> tuple[Arrays, Arrays]:
        """The last state and the mean losses. Adds the gradient to the network's."""
        matrices = {name: torch.column_stack(both) for name, both in network.scaled().items()}
        weights = {name: x.detach().numpy() for name, x in matrices.items()}
        forward, backward = copy(self._forward), copy(self._backward)  # so that no room is kept
        forward.bind(stretch.graph)
        state, scored, losses = stretch.state, [], dict.fromkeys(LOSSES, np.float32(0))
        for step in range(stretch.warm_up + stretch.steps):
            inputs = state | {name: x[step] for name, x in stretch.labels.items()}
            results = forward.run(inputs, weights)
            state = {name: results[name] for name in state}
            if step >= stretch.warm_up:
                scored.append(inputs)
                losses = {x: losses[x] + results[x].sum() / stretch.steps for x in LOSSES}

        backward.bind(stretch.graph)
        slopes: dict[str, Any] = {f"{name}.slope": 0 for name in state}
        slopes |= {f"{name}.slope": 1 / stretch.steps for name in LOSSES}
        sums = {name: x * 0 for name, x in weights.items()}
        seen = {own.layer: backward.rows(own.inputs) for own in forward.products}
        for inputs in reversed(scored):
            slopes |= backward.run(inputs | slopes, weights)
            for own in backward.products[len(seen) :]:
                sums[own.layer] += backward.rows(own.inputs) @ seen[own.layer].T
        torch.autograd.backward(list(matrices.values()), list(map(torch.from_numpy, sums.values())))
        return state, {name: np.asarray(x) for name, x in losses.items()}
