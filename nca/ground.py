"""What a top-down world lies on: the ground's height and its roughness, from a user's options."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nca import levels
from nca.maps import find_map
from solvers.build import checked_numbers
from solvers.errors import Error, real_number, shown, within
from solvers.files import PathLike
from solvers.materials import Materials
from solvers.state import State
from solvers.top_down import top_down
from solvers.top_down.floor import GROUND, MAX_ROUGHNESS, ROUGHNESS, ROUGHNESS_BITS, Floor


class Ground(NamedTuple):
    """The options of these names. None is the default."""

    ground: Any = None  # metres, or a file of them
    ground_range: Any = None  # the heights of a grey image's black and white
    roughness: Any = None  # Manning's n
    scene: Path | None = None  # the ground of a shipped scene that has one

    @classmethod
    def taken(cls, options: dict[str, Any], level: PathLike | None = None) -> "Ground":
        """They are removed from the options."""
        found = find_map(level) if isinstance(level, str | os.PathLike) else None
        own = Path(found).with_suffix(".npy") if found and found is not level else None
        given = (options.pop(name, None) for name in cls._fields[:-1])
        return cls(*given, own if own and own.exists() else None)  # type: ignore[call-arg]

    def given(self) -> list[str]:
        """The names of those that the user set."""
        return [name for name, x in zip(self._fields[:-1], self, strict=False) if x is not None]

    def under(self, state: State, rows: range | None = None, height: int | None = None) -> State:
        """The state on this ground. It may be some `rows` of a map that is so high."""
        if not (state.materials.headroom or self.given()):
            return state
        floor = floor_of(state.materials, " and ".join(self.given()))
        shape, own = (
            (height or state.shape[1], state.shape[2]),
            slice(None) if rows is None else rows,
        )
        state, most = state.with_planes(top_down(floor).defaults), GROUND.high * floor.metres
        planes = state.fields().hidden
        metres = checked_numbers("ground", self._heights(), shape, -most, most, "m")
        planes[GROUND.name][0] = np.rint(metres[own] / floor.metres)
        if self.roughness is not None:
            manning = checked_numbers("roughness", self.roughness, shape, 0, MAX_ROUGHNESS, "s/m^⅓")
            planes[ROUGHNESS.name][0] = np.rint(manning[own] * 2**ROUGHNESS_BITS)
        return state

    def _heights(self) -> Any:
        given, span = self.scene if self.ground is None else self.ground, self.ground_range
        if isinstance(given, str | os.PathLike):
            with within(f"the ground {given}"):
                given, is_image = levels.read_heights(given)
                if is_image and span is None:
                    raise Error(
                        "an image needs ground_range=(low, high), the heights of black and white"
                    )
            if is_image:
                if not isinstance(span, list | tuple) or len(span) != 2:
                    raise Error(f"ground_range must be (low, high) in metres, not {shown(span)}")
                low, high = (real_number("ground_range", x, -1e6, 1e6, "m") for x in span)
                return low + (high - low) * given
        if span is not None:
            raise Error("ground_range is for a ground that is a grey image")
        return 0 if given is None else given


def floor_of(materials: Materials, what: str) -> Floor:
    """The cells of a top-down world. `what` is refused in any other."""
    if not materials.headroom:
        raise Error(f'{what} needs physics="top_down"')
    return Floor(*materials.cell)
