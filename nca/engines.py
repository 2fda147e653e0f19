"""Choosing an engine, and where it runs."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from nca.model import Model, shipped_model
from solvers.engine import Engine, NumpyEngine
from solvers.errors import Error, unknown, whole_number
from solvers.files import PathLike
from solvers.ops import NumpyOps
from solvers.proposal import Process
from solvers.rule import Constants, Rule
from solvers.state import State
from solvers.tick import tick

if TYPE_CHECKING:
    from nca.network import Network

ENGINES = ("nca", "reference", "compiled")
BACKENDS = ("fused", "torch")
MAX_THREADS = 64


@dataclass(frozen=True)
class Setup:
    """How a world is run. These are the keyword options of every way to make a `World`."""

    engine: str = "nca"
    device: str = "cpu"
    model: "Model | Network | PathLike | None" = None  # default: the shipped one
    backend: str | None = None  # for the NCA: "fused" on a CPU and "torch" on a GPU, by default
    threads: int | None = None  # default: every core
    constants: Constants | None = None  # for the hand-written rule

    @classmethod
    def checked(cls, **options: Any) -> "Setup":
        """The options, with defaults filled in and the model read. None means the default."""
        for name in options:
            if name not in cls.__dataclass_fields__:
                known = [*cls.__dataclass_fields__, "temperature", "materials", "heat_speed"]
                raise unknown("option", name, known)
        given = cls(**{name: value for name, value in options.items() if value is not None})
        engine, device = str(given.engine).lower(), str(given.device).lower()
        if engine not in ENGINES:
            raise unknown("engine", given.engine, ENGINES)
        if given.backend not in (None, *BACKENDS):
            raise unknown("backend", given.backend, BACKENDS)
        if given.threads is not None:
            whole_number("threads", given.threads, 1, MAX_THREADS)
        if not isinstance(given.constants, Constants | None):
            raise Error(f"constants must be nca.Constants, not {type(given.constants).__name__}")
        model = (
            Model.load(given.model) if isinstance(given.model, str | os.PathLike) else given.model
        )
        if not isinstance(model, Model | None):
            from nca.network import Network

            if not isinstance(model, Network):
                raise Error(
                    f"model must be a path, a Model or a Network, not {type(model).__name__}"
                )
            model = model if model.custom else model.to_model()
        needs_torch = device != "cpu" or not isinstance(model, Model | None)
        if device != "cpu":
            from nca.torch_engine import usable_device

            usable_device(device)
            if engine != "nca":
                raise Error(f"the {engine} engine runs on the cpu only, not on {device!r}")
        if needs_torch and given.backend == "fused":
            raise Error("the fused backend runs only the built-in network, and only on the cpu")
        if engine == "nca" and model is None:
            model = shipped_model()
        backend = given.backend or ("torch" if needs_torch else "fused")
        return cls(engine, device, model, backend, given.threads, given.constants)

    def rule(self) -> Rule:
        """The hand-written rule with these constants."""
        return Rule(self.constants or Constants())

    def start(self, state: State) -> Engine:
        """An engine that holds `state`. numba and torch are imported only when they are needed."""
        if self.engine == "reference":
            return NumpyEngine(state, self.rule())
        if self.engine == "nca" and self.backend == "torch":
            from nca.torch_engine import TorchEngine, usable_device

            return TorchEngine(state, self.network(), usable_device(self.device), self.threads)
        from solvers.fused.engine import FusedEngine

        if self.engine == "compiled":
            return FusedEngine(state, self.rule(), threads=self.threads)
        assert isinstance(self.model, Model)
        return FusedEngine(state, *self.model.on_kernel(), threads=self.threads)

    def network(self) -> "Network":
        """The model as a torch module."""
        from nca.network import Network

        if isinstance(self.model, Model):
            return Network.from_model(self.model)
        assert isinstance(self.model, Network)
        return self.model

    def correction(self, state: State) -> float:
        """The share of the next tick's proposed matter that the residual pass takes back."""
        if self.engine == "nca" and not isinstance(self.model, Model):
            result = self.network().preview(state)
        else:
            run: Process = self.rule()
            if self.engine == "nca" and isinstance(self.model, Model):
                run = self.model.on_numpy()
            result = tick(NumpyOps(), run, state.terrain(), state.fields(), state.properties())
        taken, wanted = result.correction()
        return float(taken) / max(float(wanted), 1.0)
