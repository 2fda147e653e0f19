"""The planes that the inertial processes share."""

from solvers.faces import DIRECTIONS
from solvers.process import Plane
from solvers.staggered import UNIT

# In a step, a cell gives no more than it holds. Gas may go a little faster, to give all of that.
TOP_SPEED = UNIT + UNIT // 4
# Of all that crosses a face, times the share of the face that no settled powder blocks.
VELOCITY = tuple(Plane(f"velocity.{face}", -TOP_SPEED, TOP_SPEED, face=face) for face in DIRECTIONS)
# The volume that each face swept in the first stage, which is its mean velocity.
SWEPT = tuple(Plane(f"swept.{face}", -TOP_SPEED, TOP_SPEED, face=face) for face in DIRECTIONS)
