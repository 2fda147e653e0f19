"""The NCAs that correct a rule: a network on each cell or face, which steers what flows there."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from nca.heads import CellHead, FaceHead, Gates
from solvers.cells import Cells
from solvers.inertial.grid import Grid
from solvers.inertial.perception import DRIVES, FEATURES, Surroundings
from solvers.inertial.planes import SWEPT
from solvers.inertial.swollen import Swollen
from solvers.inertial.transport import Steering
from solvers.ops import Array, Ops, clip
from solvers.perception.curves import INPUT_BITS, INPUT_TOP
from solvers.perception.steered import STIRRED, Values, handedness, joined, stirred
from solvers.staggered import STEPS, Planes, ahead, pair
from solvers.top_down import liquid
from solvers.top_down import perception as of_faces
from solvers.top_down.floor import Floor
from solvers.units import ONE, RATE_BITS

_KEPT = 31  # 32nds of a hidden value last to the next step


@dataclass(frozen=True)
class Steer:
    """Perceive, run the network, and turn its gates into corrections."""

    head: CellHead
    gates: Gates

    def __call__(
        self, ops: Ops, cells: Cells, planes: Planes, own: Swollen, grid: Grid
    ) -> Steering:
        head, zero = self.head, cells.fill * 0
        s = Surroundings(ops, cells, planes, own, grid)
        values = ops.when(s.lively(), lambda: self._outputs(s), [zero] * head.outputs)
        found = {name: [zero, zero] for name in DRIVES}
        for index, name in enumerate(head.drives):
            up, down, left, right = values[4 * index : 4 * index + 4]
            faces = zip((down, right), (up, left), pair(planes, SWEPT), STEPS, strict=True)
            # What a flow holds is its donor's to choose. Both cells have a part in the rest.
            found[name] = [
                ops.where(swept > 0, near, ahead(ops, far, step))
                if name in ("lean", "sort")
                else near - ahead(ops, far, step)
                for near, far, swept, step in faces
            ]
        hidden = zip(head.plane_names, values[4 * len(head.drives) :], strict=True)
        return Steering(**found, planes={**dict(hidden), STIRRED.name: s.stirred()})

    def _outputs(self, s: Surroundings) -> list[Array]:
        """Each drive's correction on the upper, lower, left and right face; and the hidden values.

        Every second hidden value is odd, and so can hold a sideways position or speed.
        """
        ops, head = s.ops, self.head
        hidden = [s.planes[name] for name in head.plane_names]
        brought = [clip(ops, s.brought(x), -INPUT_TOP, INPUT_TOP) for x in hidden]
        seen = joined([FEATURES[name][1](s) for name in head.own])
        remembered = [Values(x[::2], x[1::2]) for x in (hidden, brought)]
        sign = handedness(ops, seen, s.speed * 0)
        even, odd = joined([seen, *remembered])
        gates = [2 * x - ONE for x in self.gates(ops, head, [*even, *[x * sign for x in odd]])]

        say, values = s.say(), []
        for index, name in enumerate(head.drives):
            up, down, both, sideways = gates[4 * index : 4 * index + 4]
            most = ops.scale(DRIVES[name](s), say, RATE_BITS)
            faces: Sequence[Array] = up, down, both - sideways * sign, both + sideways * sign
            if name == "pull":
                faces = [
                    ops.scale(x, by, RATE_BITS) for x, by in zip(faces, s.weights, strict=True)
                ]
            values += [ops.scale(gate, most, RATE_BITS) for gate in faces]
        for index, gate in enumerate(gates[4 * len(head.drives) :]):
            gate = gate * sign if index % 2 else gate
            kept = _remembered(ops, hidden[index] + brought[index], gate)
            values.append(ops.scale(kept, say, RATE_BITS))
        return values


@dataclass(frozen=True)
class FaceSteer:
    """The same for a top-down map, on both faces of a cell in turn."""

    head: FaceHead
    gates: Gates

    def __call__(self, ops: Ops, cells: Cells, planes: Planes, floor: Floor) -> liquid.Steering:
        head, zero = self.head, cells.fill * 0
        found = {name: [zero, zero] for name in of_faces.DRIVES}
        kept = {
            STIRRED.name: stirred(ops, planes, of_faces.fastest(ops, planes), of_faces.CALM, floor)
        }
        for axis in range(len(STEPS)):
            s = of_faces.Reach(ops, cells, planes, floor, axis)
            names = head.plane_names[axis * head.hidden :][: head.hidden]
            outputs = partial(self._outputs, s, [planes[name] for name in names])
            values = ops.when(s.say > 0, outputs, [zero] * head.outputs)
            for name, value in zip(head.drives, values, strict=False):
                found[name][axis] = value
            kept |= zip(names, values[len(head.drives) :], strict=True)
        return liquid.Steering(**found, planes=kept)

    def _outputs(self, s: of_faces.Reach, hidden: Sequence[Array]) -> list[Array]:
        """Each drive's correction, and the hidden values. All change their sign with the flow."""
        ops, head = s.ops, self.head
        seen = joined([of_faces.FEATURES[name][1](s) for name in head.own])
        remembered = [x * s.sign for plane in hidden for x in s.of_faces(plane)]
        sign = handedness(ops, seen, s.say * 0)
        features = [*seen.even, *remembered, *[x * sign for x in seen.odd]]
        gates = [(2 * x - ONE) * s.sign for x in self.gates(ops, head, features)]
        most = [of_faces.DRIVES[name](s) for name in head.drives]
        values = [ops.scale(x, gate, RATE_BITS) for x, gate in zip(most, gates, strict=False)]
        for x, gate in zip(hidden, gates[len(most) :], strict=True):
            values.append(_remembered(ops, x, gate))
        return [ops.scale(x, s.say, RATE_BITS) for x in values]


def _remembered(ops: Ops, hidden: Array, gate: Array) -> Array:
    """A hidden value's next."""
    return ops.scale(hidden, _KEPT, 5) + ops.scale(gate, 1, RATE_BITS - INPUT_BITS + 1)
