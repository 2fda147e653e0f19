"""nca-world: heat, liquids, gases and sand for colony sims and falling-sand games."""

from nca.batch import Batch
from nca.maps import scenes
from nca.model import Model
from nca.world import World
from solvers.errors import Error
from solvers.materials import Materials
from solvers.rule import Constants

__all__ = ["Batch", "Constants", "Error", "Materials", "Model", "World", "scenes"]
