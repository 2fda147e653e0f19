"""The circles of `World.focus`, checked."""

import math
from typing import Any

import numpy as np

from solvers.errors import Error, real_number, shown

Circles = tuple[tuple[float, float, float], ...]  # (x, y, radius), in cells

_FARTHEST = 1e9  # cells; a larger radius, infinity included, covers no more


def checked_circles(given: Any, shape: tuple[int, int]) -> Circles:
    """A centre must lie on the map. The rest of a circle need not."""
    if not np.iterable(given) or isinstance(given, str | bytes):
        raise Error(f"focus takes a list of (x, y, radius), not {shown(given)}")
    circles = []
    for index, circle in enumerate(given):
        values = list(circle) if np.iterable(circle) else []
        if len(values) != 3:
            raise Error(f"focus {index} must be (x, y, radius), not {shown(circle)}")
        # A position may be a fraction, so the last cell reaches up to the map's edge.
        x, y = (
            real_number(f"focus {index}: {name}", value, 0, math.nextafter(side, 0))
            for name, value, side in zip("xy", values, shape[::-1], strict=False)
        )
        radius = real_number(f"focus {index}: the radius", values[2], 0, math.inf)
        circles.append((x, y, min(radius, _FARTHEST)))
    return tuple(circles)
