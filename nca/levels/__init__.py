"""Levels made in an editor. A reader gives raw values, and a legend turns them into materials."""

from nca.levels.choose import refuse_choices
from nca.levels.layer import Layer
from nca.levels.legend import LegendLike
from nca.levels.read import read_grid, read_heights, read_layer
from nca.levels.write import write_map

__all__ = [
    "Layer",
    "LegendLike",
    "read_grid",
    "read_heights",
    "read_layer",
    "refuse_choices",
    "write_map",
]
