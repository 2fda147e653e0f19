"""The networks in training, their optimiser, and the engine that runs them as they now are."""

from collections.abc import Mapping

import torch

from nca.engines import Setup
from nca.engines.torch_engine import TorchEngine, usable_device
from nca.heads import Head, heads_from
from nca.network import Dense, Factory, Network
from solvers.engine import Stepping
from solvers.errors import Error
from solvers.state import State, stack
from training.ablations import Ablated, AblatedEngine
from training.config import Config
from training.losses import face_losses
from training.optimiser import Whitened
from training.samples import Labelled

_OWN_TICKS = 4  # of each hop, for a model that has no fused kernel


class Learner:
    """Holds the weights."""

    def __init__(self, config: Config, factory: Factory | None) -> None:
        self._config = config
        self.device = usable_device(config.device)
        self.heads = heads_from(config.heads)
        if any(head.per_channel for head in self.heads):
            raise Error("drives on single channels are for a rule of your own: see --rule")
        count = 2 if config.update == "cells" else 1
        self.networks = [Network(self.heads, factory).to(self.device) for _ in range(count)]
        self.stepper: Network | Ablated = self.networks[0]
        if not config.conserving:
            self.stepper = Ablated(self.networks, rescale=config.correction == "global")
        if config.blind:
            for module in self.stepper.modules():
                if isinstance(module, Dense):
                    module.weight.requires_grad_(False).zero_()
        parameters = [x for x in self.stepper.parameters() if x.requires_grad]
        if not parameters:
            raise Error("the network has no parameters to train")
        self.optimiser = Whitened(parameters)
        self.reference = Setup.checked(
            engine="compiled", threads=config.threads, constants=config.constants()
        )

    def schedule(self, step: int) -> float:
        """Set and return the learning rate."""
        return self.optimiser.schedule(step, self._config.steps, self._config.learning_rate)

    def face_losses(self, faces: Mapping[Head, Labelled]) -> dict[str, torch.Tensor]:
        """Each head's loss on single faces."""
        each = [face_losses(network, faces) for network in self.networks]
        return {name: torch.stack([own[name] for own in each]).mean() for name in each[0]}

    def descend(self, loss: torch.Tensor) -> None:
        """One update."""
        self.optimiser.descend(loss)
        for network in self.networks:
            network.keep_exact()

    def engine(self, state: State) -> Stepping:
        """An engine that runs the present weights."""
        if isinstance(self.stepper, Ablated):
            return AblatedEngine(state, self.stepper, self.device)
        if self.stepper.custom:
            physics = self.stepper.frozen(self.device).physics()
            return TorchEngine(state, physics, self.device, compiled=False, cudnn=True)
        return Setup.checked(model=self.stepper, threads=self._config.threads).start(state)

    def advance(self, state: State, ticks: int) -> State:
        """Run a scene on. Where only torch can run the model, the rule takes most of the way."""
        slow = isinstance(self.stepper, Ablated) or self.stepper.custom
        own = min(ticks, _OWN_TICKS) if slow else ticks
        for start, count in ((self.reference.start, ticks - own), (self.engine, own)):
            if count:
                engine = start(state)
                engine.step(count)
                state = stack([engine.state()])
        return state.with_planes(self.networks[0].physics().defaults)
