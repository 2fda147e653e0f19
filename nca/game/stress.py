"""Questions about stress. They work with collapse on or off, and change nothing."""

from typing import TYPE_CHECKING, Any

import numpy as np

from nca.game.collapse import setting_of
from nca.game.core import Core
from solvers.errors import Error
from solvers.stress.structure import Structure, strength_table

if TYPE_CHECKING:
    from solvers.stress.field import Gauge

METHODS = ("solver", "network")
_NONE = np.zeros(0, np.intp)


class StressReader:
    """One map's. It keeps the solver's factors from one question to the next."""

    def __init__(self) -> None:
        self._gauge: Gauge | None = None

    def ratios(self, core: Core, method: str) -> np.ndarray:
        """(H, W) stress over strength."""
        return self._stress_without(core, _NONE, _NONE, method)[0]

    def breaks_if_dug(self, core: Core, ys: np.ndarray, xs: np.ndarray) -> np.ndarray:
        """(H, W) bool: the solids that would fail without these cells, and do not with them."""
        falling = self._failing_without(core, ys, xs)
        return falling & ~self._failing_without(core, _NONE, _NONE) if falling.any() else falling

    def __reduce__(self) -> tuple[Any, ...]:
        return StressReader, ()  # the factors are only a cache

    def _failing_without(self, core: Core, ys: np.ndarray, xs: np.ndarray) -> np.ndarray:
        """The solids that are overloaded, and those that only they hold up."""
        from solvers.stress.support import loose_cells

        ratios, solid, structure = self._stress_without(core, ys, xs, "solver")
        failing = ratios >= 1
        if failing.any():
            structure.solid[failing] = 0
            failing.flat[loose_cells(structure)] = True
        return failing & solid

    def _stress_without(
        self, core: Core, ys: np.ndarray, xs: np.ndarray, method: str
    ) -> tuple[np.ndarray, np.ndarray, Structure]:
        """With some cells dug: the ratios, where the solids are, and the whole structure."""
        from solvers.stress import loads
        from solvers.stress.field import Gauge
        from solvers.stress.support import footed, loose_cells, soil_number

        if core.materials.headroom:
            raise Error('stress needs a side view: physics="classic" or "inertial"')
        table, setting, survey = core.materials, setting_of(core), loads.survey_of(core.state())
        solid = np.array(core.state().solid[0], order="C")
        solid[ys, xs] = survey[:, ys, xs] = 0
        bare = Structure(solid, strength_table(table), setting.walls)
        structure = footed(bare, loose_cells(bare), survey[loads.FIRM], soil_number(table))
        forces = loads.loads_on(solid, table, survey, setting.outside)
        if method == "network":
            from nca.stress.exact import stress_ratio
            from nca.stress.model import StressModel

            model: Any = core.setup.screen or StressModel.shipped()
            ratios = stress_ratio(model, structure, forces)
        else:
            # A reading that is interrupted leaves half-made factors, which must not be kept.
            gauge, self._gauge = self._gauge, None
            gauge = gauge or Gauge(structure, core.inspector.tree if core.inspector else None)
            ratios, self._gauge = gauge.read(structure, forces, also=setting.focus), gauge
        return ratios * (solid > 0), solid > 0, structure


def overlay_method(core: Core) -> str:
    """The solver, but on a large map in the far field with no collapse to keep its factors."""
    from solvers.stress.field import EXACT_CELLS

    large = np.count_nonzero(core.state().solid) > EXACT_CELLS
    return "network" if large and core.setup.coarse and not core.setup.collapse else "solver"
