"""A `World` in the place of a game's own rule: from its arrays, and back to them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from nca.engines import Setup
from nca.heads import RuleHead
from nca.rules.description import Description
from nca.rules.frames import Contents, Frame, contents_of, read_frame, state_of, write_frame
from nca.rules.heat import room_heat
from nca.rules.rounding import rounded
from nca.world import World
from solvers.errors import Error
from solvers.ops import NumpyOps


def world_from(frame: Mapping[str, Any], model: Any, **options: Any) -> World:
    """A world from the arrays that a model's own rule takes. The options are `Setup`'s."""
    setup = Setup.checked(model=model, **options)
    description = _description(setup)
    contents = read_frame(description, frame)
    for material, plane in description.masses.items():
        if plane.whole:
            # Rounding each cell alone to quanta could add up to whole units on a large map.
            quanta = rounded(contents.kilograms[material] / material.quantum, contents.solid == 0)
            contents.kilograms[material] = quanta * material.quantum
    state, model = state_of(description, contents), setup.model
    if isinstance(model.heads[0], RuleHead) and not description.temperature:
        usual = room_heat(
            NumpyOps(), state.fields().amounts, state.properties(), state.solid_mass * 0
        )
        state = replace(state, energy=np.where(state.solid > 0, state.energy, usual))
    return World(state, setup)


def frame_of(world: World) -> Frame:
    """A world as the arrays that its model's own rule takes, in that rule's units."""
    if not isinstance(world, World):
        raise Error(f"expected a World, not {type(world).__name__}")
    description = _description(world.setup)
    contents = contents_of(description, world.state())
    return write_frame(description, _in_whole_units(description, contents))


def _in_whole_units(description: Description, contents: Contents) -> Contents:
    """With each amount that the frame holds as a whole number rounded, and its total kept."""
    kilograms, free = dict(contents.kilograms), contents.solid == 0
    for material, plane in description.masses.items():
        if plane.whole:
            most = 1.0 if plane.type.kind == "b" else float(np.iinfo(plane.type).max)
            units = rounded(kilograms[material] / plane.scale, free, most)
            kilograms[material] = units * plane.scale
    if not description.kilograms:
        # Terrain values alone say where these are: one material to a cell, and gas in the rest.
        empty = np.ones(free.shape)
        for material in (m for m in description.fillers if m.phase in ("powder", "liquid")):
            cells = rounded(kilograms[material] / material.density, free, empty)
            kilograms[material], empty = cells * material.density, empty - cells
        kilograms |= {m: kilograms[m] * empty for m in description.fillers if m.phase == "gas"}
    return contents._replace(kilograms=kilograms)


def _description(setup: Setup) -> Description:
    description: Description | None = getattr(setup.model, "description", None)
    if description is None:
        raise Error("that needs a model from `nca train --rule` or `nca train --recording`")
    return description
