"""What the shaders' buffers hold, and a state as their words."""

import zlib
from dataclasses import replace

import numpy as np

from nca.printers.simulation import FIRST_CHANNEL, Simulation
from solvers.materials import MAX_MATERIALS, Material
from solvers.state import State

SIDE = 16  # of a workgroup: 256 threads, which is all that WebGPU promises

# `numbers` is rows of four. Row 0 is the shape. Then come two tables with a row for each value of
# the solid plane, a table with a row for each plane, and the mobile materials' properties.
SOLID_PROPERTIES = 1
SOLID_LOOKS = SOLID_PROPERTIES + MAX_MATERIALS + 1
PLANE_LOOKS = SOLID_LOOKS + MAX_MATERIALS + 1
# Each world's words in `tally`: its checksum, how often a solid came or went, and two words for the
# lots of each conversion. After all the worlds comes a bit for each cell, set where one did.
RESHAPED, FIRST_LOT = 2, 4


def plane_names(simulation: Simulation) -> list[str]:
    """The planes of `state`. All but the first two are named as the checksum keys them."""
    return [
        *("solid", "solid_mass"),
        *(f"mass:{channel.name}" for channel in simulation.channels),
        *(f"hidden:{name}" for name in simulation.physics.defaults),
        *("energy:low", "energy:high"),
    ]


def tally_words(simulation: Simulation) -> int:
    """For each world."""
    return FIRST_LOT + 2 * len(simulation.plan.moves)


def numbers_of(
    simulation: Simulation, shape: tuple[int, int, int], properties: list[int]
) -> np.ndarray:
    """The uniform buffer, as (rows, 4) words."""

    def look(name: str, material: Material | None) -> list[int]:
        colour, gas = (
            (int(material.colour[1:], 16), material.phase == "gas") if material else (0, 0)
        )
        return [zlib.crc32(name.encode()), colour, gas, 0]

    names, solids = plane_names(simulation), simulation.solid_table.T
    channels = dict(enumerate(simulation.channels, FIRST_CHANNEL))
    rows = np.zeros((PLANE_LOOKS + len(names), 4), np.int64)
    rows[0, :3] = shape[::-1]
    rows[SOLID_PROPERTIES:][: len(solids)] = solids
    for number, material in enumerate(simulation.materials.values(), 1):
        rows[SOLID_LOOKS + number] = look(f"mass:{material.name}", material)
    rows[PLANE_LOOKS:] = [look(name, channels.get(plane)) for plane, name in enumerate(names)]
    rest = np.array(properties + [0] * (-len(properties) % 4)).reshape(-1, 4)
    return np.concatenate([rows, rest]).astype("<u4")


def words_of(state: State) -> np.ndarray:
    """(planes, worlds, height, width) words."""
    fields = state.fields()
    planes = [state.solid, state.solid_mass, *fields.planes(), fields.energy >> 32]
    return np.stack([plane.astype("<u4") for plane in planes])


def state_of(words: np.ndarray, like: State) -> State:
    """The reverse of `words_of`, with the channels of another state."""
    first = FIRST_CHANNEL + len(like.channels)
    amounts, hidden = (
        np.ascontiguousarray(part.swapaxes(0, 1), np.int32)
        for part in (words[FIRST_CHANNEL:first], words[first:-2])
    )
    return replace(
        like,
        solid=words[0].astype(np.uint8),
        solid_mass=words[1].astype(np.int32),
        amounts=amounts,
        hidden=hidden,
        energy=words[-1].astype(np.int64) << 32 | words[-2],
    )
