"""The reference automaton: the hand-written rule, one process a file."""

from dataclasses import dataclass, field

from solvers.faces import Face, Flows
from solvers.ops import Array, Ops
from solvers.properties import Properties
from solvers.rule import gas, heat, liquid, powder
from solvers.rule.constants import Constants

__all__ = ["Constants", "Rule"]


@dataclass(frozen=True)
class Rule:
    """The rule with one set of constants, as a `solvers.proposal.Process`."""

    constants: Constants = field(default_factory=Constants)

    def __call__(
        self, ops: Ops, process: str, face: Face, memory: Array, properties: Properties
    ) -> Flows:
        if process == "powder":
            return powder.flows(ops, face, properties, self.constants)
        if process == "liquid":
            return liquid.flows(ops, face, memory, properties, self.constants)
        if process == "gas":
            return gas.flows(ops, face, memory, properties, self.constants)
        return heat.flows(ops, face, properties, self.constants)
