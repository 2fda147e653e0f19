"""Record a program over a graph as a list of float instructions, which `playback` differentiates.

A step is some thousands of operations on arrays of a few kilobytes. Torch spends most of its time
between such operations, and a compiled loop over a list of them spends none. docs/far-field.md has
the measured difference.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from nca.layers import Layer
from solvers.graph.trace import domain_of

# Each makes one array from x and y, times the numbers a and b. z is a mask, a link or a layer.
(ADD, MUL, DIV, MIN, ABOVE, REACHES, SELECT, TAKE, COLLECT, TWIN, CLIP, CLAMP, GATE) = range(13)
DENSE, GIVEN = 13, 14  # these two are not `playback`'s loops to run
NOTHING = -1
LINKS = ("port.region", "contact.region", "contact.cell")


class Instruction(NamedTuple):
    """x, y and a mask z are the numbers of earlier instructions."""

    op: int
    domain: str
    x: int = NOTHING
    y: int = NOTHING
    z: int = NOTHING
    a: float = 0.0
    b: float = 0.0
    grad: tuple[bool, bool] = (False, False)  # whether x and y take a gradient


class Value:
    """An instruction's result times a number, so that scaling costs nothing."""

    __slots__ = ("factor", "grad", "number", "tape")

    def __init__(self, tape: "Tape", number: int, factor: float, grad: bool) -> None:
        self.tape, self.number, self.factor = tape, number, factor
        self.grad = grad and factor != 0

    @property
    def domain(self) -> str:
        """The list that it has one entry for."""
        return self.tape.code[self.number].domain

    def __add__(self, other: Any) -> "Value":
        x, y = self.tape.alike(self, other)
        return self.tape.note(ADD, x, y) if x.factor and y.factor else x if x.factor else y

    def __mul__(self, other: Any) -> "Value":
        if isinstance(other, Value) and self.factor and other.factor:
            return self.tape.note(MUL, self, other, a=self.factor * other.factor)
        factor = self.factor * (other.factor if isinstance(other, Value) else other)
        return Value(self.tape, self.number, factor, self.grad)

    __radd__, __rmul__, __and__ = __add__, __mul__, __mul__

    def __neg__(self) -> "Value":
        return self * -1

    def __sub__(self, other: Any) -> "Value":
        return self + -other

    def __rsub__(self, other: Any) -> "Value":
        return -self + other

    def __abs__(self) -> "Value":
        return self.tape.maximum(self, -self)

    def __or__(self, other: "Value") -> "Value":
        return self.tape.maximum(self, other)

    def __gt__(self, other: Any) -> "Value":
        return self.tape.note(ABOVE, *map(self.tape.detach, self.tape.alike(self, other)))

    def __ge__(self, other: Any) -> "Value":
        return self.tape.note(REACHES, *map(self.tape.detach, self.tape.alike(self, other)))

    def __lt__(self, other: Any) -> "Value":
        return -self > -other

    def __le__(self, other: Any) -> "Value":
        return -self >= -other


class Tape:
    """`GraphOps` that only write down what is asked of them."""

    def __init__(self) -> None:
        self.code: list[Instruction] = []
        self.given: dict[str, int] = {}  # the inputs' numbers
        self.layers: list[tuple[str, range, range]] = []  # name, and numbers of inputs and sums
        self._known: dict[Instruction, int] = {}

    def array(self, name: str, grad: bool = False) -> Value:
        """An input."""
        if name not in self.given:
            self.given[name] = self._append(Instruction(GIVEN, domain_of(name)))
        return Value(self, self.given[name], 1.0, grad)

    def alike(self, x: Any, y: Any, beside: Value | None = None) -> tuple[Value, Value]:
        """Two values, of which either may have been a plain number."""
        domain = next(v for v in (beside, x, y) if isinstance(v, Value)).domain
        ones = self.array(f"{domain}.one")
        return x if isinstance(x, Value) else ones * x, y if isinstance(y, Value) else ones * y

    def note(self, op: int, x: Value, y: Value | None = None, **fields: Any) -> Value:
        """The result of an instruction, which is only added if it is new."""
        own = Instruction(op, x.domain, x.number, a=x.factor, grad=(x.grad, False))
        if y is not None:
            own = own._replace(y=y.number, b=y.factor, grad=(x.grad, y.grad))
        own = own._replace(**fields)
        if own not in self._known:
            self._known[own] = self._append(own)
        return Value(self, self._known[own], 1.0, any(own.grad))

    def copied(self, values: Sequence[Value]) -> range:
        """The numbers of new copies, in a row."""
        first = len(self.code)
        for x in values:
            grad = (x.grad, False)
            self._append(Instruction(ADD, x.domain, x.number, x.number, a=x.factor, grad=grad))
        return range(first, len(self.code))

    def dense(self, ops: Any, layer: Layer, inputs: Sequence[Value]) -> list[Value]:
        """A `nca.far.message_passing.Dense`. The last input is 1, for the bias."""
        domain = inputs[0].domain
        rows = self.copied([*inputs, self.array(f"{domain}.one")])
        sums = range(rows.stop, rows.stop + layer.outputs)
        for _ in sums:
            self._append(Instruction(DENSE, domain, z=len(self.layers)))
        self.layers.append((layer.name, rows, sums))
        op = GATE if layer.output_bits > layer.input_bits else CLAMP
        return [self.note(op, Value(self, i, 1.0, True), b=layer.output_top) for i in sums]

    def detach(self, x: Value) -> Value:
        """The same value, with no gradient."""
        return Value(self, x.number, x.factor, False)

    def clip_grad(self, x: Value, steepest: float) -> Value:
        """The same value, whose gradient is cut off."""
        return self.note(CLIP, x, b=steepest)

    def where(self, condition: Value, yes: Any, no: Any) -> Value:
        yes, no = self.alike(yes, no, condition)
        return self.note(SELECT, yes, no, z=condition.number) if no.factor else condition * yes

    def minimum(self, x: Any, y: Any) -> Value:
        # On a tie the first gets the gradient, and a bound that is reached should pass none.
        return self.note(MIN, *(self.alike(x, y) if isinstance(y, Value) else self.alike(y, x)))

    def maximum(self, x: Any, y: Any) -> Value:
        return -self.minimum(-x, -y)

    def wide(self, x: Value) -> Value:
        return x

    narrow = small = wide

    def scale(self, x: Value, factor: Any, bits: int) -> Value:
        return x * (factor * 2.0**-bits)

    def divide(self, x: Value, y: Any, times: Any = 1) -> Value:
        if not isinstance(y, Value) or not x.factor:
            return x * times * (1 / y if x.factor else 0)
        if isinstance(times, Value):
            return self.divide(x, y) * times
        return self.note(DIV, x, y, a=x.factor / y.factor) * times

    def portion(self, x: Value, part: Any, whole: Any) -> Value:
        return x * (self.divide(part, whole) if isinstance(part, Value) else part / whole)

    def when(self, condition: Value, compute: Any, otherwise: Sequence[Value]) -> list[Value]:
        return [self.where(condition, *both) for both in zip(compute(), otherwise, strict=True)]

    def take(self, x: Value, link: str) -> Value:
        return self.note(TAKE, x, z=LINKS.index(link), a=1, domain=domain_of(link)) * x.factor

    def collect(self, x: Value, link: str) -> Value:
        return self.note(COLLECT, x, z=LINKS.index(link), a=1, domain="region") * x.factor

    def twin(self, x: Value) -> Value:
        return self.note(TWIN, x, a=1) * x.factor

    def _append(self, instruction: Instruction) -> int:
        self.code.append(instruction)
        return len(self.code) - 1
