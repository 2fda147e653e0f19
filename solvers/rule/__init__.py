"""The classic physics: one process a file, each with its hand-written rule."""

from dataclasses import replace
from functools import cache, partial

from solvers.process import Physics
from solvers.rule import gas, heat, liquid, powder
from solvers.rule.constants import DEFAULT, Constants

__all__ = ["Constants", "classic"]


def classic(constants: Constants | None = None) -> Physics:
    """The reference automaton, or with other constants a different one to learn from."""
    return _with(constants or DEFAULT)


@cache
def _with(constants: Constants) -> Physics:
    """Equal constants give the very same physics, and so share a kernel."""
    processes = [
        replace(module.PROCESS, flows=partial(module.flows, constants=constants))
        for module in (powder, liquid, gas, heat)
    ]
    return Physics(tuple(processes))
