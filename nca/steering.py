"""The NCA of the inertial physics: a network on each cell, which steers what its faces carry."""

from collections.abc import Sequence
from dataclasses import dataclass

from nca.heads import CellHead, Gates
from solvers.cells import Cells
from solvers.inertial.grid import Grid
from solvers.inertial.perception import DRIVES, FEATURES, STIRRED, Surroundings, Values, joined
from solvers.inertial.planes import STEPS, SWEPT, Planes, ahead, pair
from solvers.inertial.swollen import Swollen
from solvers.inertial.transport import Steering
from solvers.ops import Array, Ops, clip, total
from solvers.perception.curves import INPUT_BITS, INPUT_TOP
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
        # It sees each cell from the side on which the odd features add up to more, so a mirror
        # changes nothing. Where they cancel, it neither sees nor does anything sideways.
        lead = total(seen.odd, s.speed * 0)
        sign = ops.where(lead > 0, 1, ops.where(lead < 0, -1, 0))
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
            change = ops.scale(gate * sign if index % 2 else gate, 1, RATE_BITS - INPUT_BITS + 1)
            kept = ops.scale(hidden[index] + brought[index], _KEPT, 5)
            values.append(ops.scale(kept + change, say, RATE_BITS))
        return values
