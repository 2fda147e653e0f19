"""What a rule needs of its description: the keys that it lacks, and the arrays to keep."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from nca.rules.description import Description
from nca.rules.frames import Frame, read_frame
from nca.rules.sparse import UNIT_BITS
from solvers.errors import Error
from solvers.material import Material
from solvers.properties import conductivity_of
from training.rules.function import Function
from training.rules.reach import Pair
from training.settings import merged

Frames = Sequence[tuple[Frame, Frame]]

# A leak is the rule's purpose, and no rounding, past this share of all the change or of the total.
_OF_CHANGE, _OF_TOTAL = 0.2, 0.005


def is_map(x: Any, like: np.ndarray) -> bool:
    """Whether it is an array of finite numbers with one for each cell."""
    fits = isinstance(x, np.ndarray) and x.shape == like.shape and x.dtype.kind in "biuf"
    return fits and bool(np.isfinite(x).all())


def changes(frames: Frames, name: str) -> bool:
    """Whether the rule ever changes an array."""
    return any(
        not np.array_equal(before.get(name, 0), after.get(name, 0)) for before, after in frames
    )


def depends_on(description: Description, rule: Function, frames: Frames, name: str) -> bool:
    """Whether another value of one array changes what the rule makes of the others."""
    others = [x for x in (*description.arrays(), *description.other) if x != name]
    for frame, _ in frames[5 :: max(len(frames) // 8, 1)]:
        x = frame.get(name)
        if not isinstance(x, np.ndarray):
            continue
        plain = rule.step(description, frame, 0)
        try:
            tried = [
                rule.step(description, frame | {name: y}, 0)
                for y in (np.zeros_like(x), np.ones_like(x))
            ]
        except Error:
            return True
        if any(not np.array_equal(plain.get(k, 0), y.get(k, 0)) for y in tried for k in others):
            return True
    return False


def undescribed(description: Description, rule: Function, frames: Frames) -> list[str]:
    """The keys to add, for arrays in the user's own scenes that the model would not see."""
    first, found = frames[0][1], []
    known = [*description.arrays(), *description.other]
    for name, x in first.items():
        if (
            name not in known
            and is_map(x, first[known[0]])
            and depends_on(description, rule, frames, name)
        ):
            key, what = (
                ("other", "and changes")
                if changes(frames, name)
                else ("given", "but never changes")
            )
            found.append(f'the rule reads {what} {name!r}: add {key} = ["{name}"]')
    return found


def miscast(description: Description, frames: Frames) -> list[str]:
    """The keys to add, for `given` arrays that do change."""
    return [
        f'the rule changes {name!r}: move it from given to other = ["{name}"]'
        for name in description.given
        if changes(frames, name)
    ]


def made(description: Description, pairs: Sequence[Pair], leaks: dict[str, float]) -> list[str]:
    """The keys to add, for masses that the rule means to make or destroy."""
    found = []
    for material in description.mobile:
        change = [after.kilograms[material] - before.kilograms[material] for before, after in pairs]
        share = sum(abs(x.sum()) for x in change) / max(
            sum(np.abs(x).sum() for x in change), 1e-300
        )
        name, leak = material.name, abs(leaks.get(material.name, 0))
        if (
            leak
            and (share > _OF_CHANGE or leak > _OF_TOTAL)
            and not description.said("mass", name, "conserved")
        ):
            own = (
                ""
                if material in description.masses and material not in description.whole
                else ", an array of its own and no `whole`"
            )
            found.append(
                f"the rule makes or destroys {name}: add conserved = false to [mass.{name}]{own}"
            )
    return found


def heated(description: Description, leak: float) -> list[str]:
    """The same for heat."""
    if leak <= _OF_CHANGE or description.said("temperature", "conserved"):
        return []
    return ["the rule makes or loses heat: add conserved = false to [temperature]"]


def in_whole_cells(description: Description, pairs: Sequence[Pair]) -> list[Material]:
    """The materials that the rule only ever leaves in full cells."""

    def is_whole(material: Material) -> bool:
        shares = (
            after.kilograms[material] / material.density
            for _, after in pairs[:: len(pairs) // 16 + 1]
        )
        return all((np.minimum(x, np.abs(x - 1)) < 1e-6).all() for x in shares)

    return [material for material in description.mobile if is_whole(material)]


def with_keys(description: Description, table: dict[str, Any]) -> Description:
    """The same description, with more in it."""
    return Description(merged(description.table, table)) if table else description


def with_planes(description: Description, frames: Frames, memory: Sequence[str]) -> Description:
    """With a quantum for each array that a world is to keep, where the user gave none."""
    quanta = {}
    for name in (x for x in (*description.given, *memory) if not description.said("quantum", x)):
        peak = max(
            np.abs(np.asarray(frame.get(name, 0), float)).max() for pair in frames for frame in pair
        )
        quanta[name] = 2.0 ** (math.ceil(math.log2(peak or 1)) - UNIT_BITS + 2)
    description = with_keys(description, {"quantum": quanta} if quanta else {})
    read_frame(description, frames[0][0])
    return description


def with_distinct_solids(description: Description) -> Description:
    """A sparse model tells solids apart by their conductivity, so no two may share one."""
    rows, last = {}, 0.0
    for material in sorted(
        (m for m in description.fillers if m.phase == "solid"), key=conductivity_of
    ):
        last = max(material.conductivity, 1.02 * last + 1e-4 * bool(last))
        if last != material.conductivity:
            rows[material.name] = {"conductivity": last}
    return with_keys(description, {"materials": rows} if rows else {})
