"""Pictures of a world."""

import numpy as np
from einops import rearrange, repeat

from nca.spray import Liquid, with_spray
from solvers import readings, units
from solvers.errors import whole_number
from solvers.kinds import kind_in
from solvers.materials import PHASES, Material
from solvers.properties import WATER_DENSITY
from solvers.staggered import UNIT
from solvers.state import State
from solvers.top_down.floor import GROUND, Floor
from solvers.top_down.start import COVER

PICTURE_SIDE = 960  # pixels: what a picture's longer side is fitted to
_MAX_SCALE = 16
_VACUUM = np.array([10, 10, 18], np.float32)
_EMBER = np.array([255, 96, 24], np.float32)
_LOWLAND, _HIGHLAND = np.array([[74, 112, 62], [176, 160, 116]], np.float32)
_FOAM = np.array([235, 245, 250], np.float32)
# In an array with a margin: those below, above, to the right and to the left.
_NEIGHBOURS = np.s_[2:, 1:-1], np.s_[:-2, 1:-1], np.s_[1:-1, 2:], np.s_[1:-1, :-2]
_THIN_GAS = 0.25  # atmospheres: thinner gas fades to vacuum's black
_GLOW = (600.0, 1500.0)  # K: where a solid starts to glow, and where it is brightest
_SPECKLE = np.random.default_rng(0).integers(-1, 2, (256, 256, 1), np.int8)


def picture(state: State, scale: int | None = None, origin: tuple[int, int] = (0, 0)) -> np.ndarray:
    """(height, width, 3) uint8 of a batch's first world, at `scale` pixels a cell.

    With no scale, small maps are enlarged and large ones sampled, to fit `PICTURE_SIDE`. If the
    state is part of a map, `origin` is its (x, y) there, which keeps the speckle in its place.
    """
    state, scale = _fitted(state, scale)
    image = (_from_above if state.materials.headroom else _from_the_side)(state, scale, origin)
    return np.rint(image).clip(0, 255).astype(np.uint8)


def _from_above(state: State, scale: int, origin: tuple[int, int]) -> np.ndarray:
    """The ground is lit from the top left. Liquid hides more of it the deeper it is."""
    floor, ground = Floor(*state.materials.cell), state.fields().hidden[GROUND.name][0]
    (gas, air), (liquid, water), (powder, sand) = (_blend(state, x) for x in PHASES[:0:-1])
    ground, heap, depth = ground * floor.metres, powder * floor.headroom, liquid * floor.headroom
    solid = state.solid[0] > 0

    def light(heights: np.ndarray, strength: float) -> np.ndarray:
        """From each cell's slope to its open neighbours."""
        around, walls = (np.pad(x, 1, "edge") for x in (heights, solid))
        rise = [np.where(walls[at], heights, around[at]) for at in _NEIGHBOURS]
        slope = (rise[0] - rise[1] + rise[2] - rise[3]) / floor.cell_size
        return 1 + 0.45 * np.tanh(strength * slope)[..., None]

    image = _mixed(_LOWLAND, _HIGHLAND, np.tanh(ground / 8) / 2 + 0.5)
    image = _mixed(image, sand, 1 - np.exp(-heap / 0.05))
    image = image * light(ground + heap, 1.2) * _grain(solid.shape, origin, 0.025)
    water = (
        water * (1.15 - 0.65 * np.tanh(depth / 2.5))[..., None] * light(ground + heap + depth, 2)
    )
    froude = np.hypot(*kind_in(state).velocity(state)[0]) / np.sqrt(units.GRAVITY * (depth + 0.1))
    water = _mixed(water, _FOAM, 0.6 * (froude - 0.7).clip(0, 1))
    image = _mixed(image, water, (1 - np.exp(-depth / 0.04)) * (1 - 0.35 * np.exp(-depth / 0.4)))
    # Air is clear, any other gas is a haze, and a vacuum is dark.
    atmospheres = np.minimum(gas / np.maximum(1 - liquid - powder, 0.01), 1)
    clear = sum(readings.quanta(state, x)[0] for x in state.channels if x.name == COVER)
    image = _mixed(
        image, air, 0.6 * (1 - clear / np.maximum(gas * units.GAS_FULL, 1)) * atmospheres
    )
    image = _mixed(image, _VACUUM, 0.75 * (1 - atmospheres) ** 2 * (liquid + powder < 0.99))
    image = np.where(solid[..., None], _rock(state, origin), image)
    return repeat(image, "h w c -> (h s) (w t) c", s=scale, t=scale)


def _from_the_side(state: State, scale: int, origin: tuple[int, int]) -> np.ndarray:
    gas, air = _blend(state, "gas")
    liquid, water = _blend(state, "liquid")
    powder, sand = _blend(state, "powder")
    atmospheres = gas / np.maximum(1 - liquid - powder, 0.01)
    background = _mixed(_VACUUM, air, np.minimum(atmospheres / _THIN_GAS, 1) ** 0.35)
    grid = kind_in(state).grid
    depth = 400 * np.maximum(liquid + powder - 1, 0)  # metres: in the classic rule, overfill
    if grid:
        pascals = state.fields().hidden["pressure"][0] * (grid.pascals / UNIT) - units.ATMOSPHERE
        depth = np.maximum(pascals, 0) / (WATER_DENSITY * units.GRAVITY)
    water *= 1 - 0.45 * np.tanh(depth / 50)[..., None]
    sand *= _grain(powder.shape, origin, 0.05)
    solid = state.solid[0] > 0
    levels = rearrange(np.arange(scale - 1, -1, -1, dtype=np.float32), "s -> s 1 1")
    image = repeat(background, "h w c -> s h w c", s=scale)
    splashes = bool(grid) and scale > 1  # then loose liquid is drawn last, pixel by pixel
    haze = np.minimum(1.5 * liquid / np.maximum(1 - powder, 0.01), 1) * (not splashes)
    # At a surface, matter lies on the cell's floor. In motion, it is drawn as spray.
    for own, height, colour, spray in (
        (liquid, liquid + powder, water, haze),
        (powder, powder, sand, np.minimum(powder, 1)),
    ):
        lying = (height * scale - levels).clip(0, 1) * (own > 0)
        cover = np.where(_at_surface(height, solid), lying, spray**0.6)
        image = _mixed(image, colour, cover)
    image = np.where(solid[..., None], _rock(state, origin), image)
    image = repeat(image, "s h w c -> (h s) (w t) c", t=scale)
    if splashes:
        drawn = solid | (_at_surface(liquid + powder, solid) & (liquid > 0))
        speed = np.hypot(*kind_in(state).velocity(state)[0])
        loose = Liquid(liquid, powder, water, speed, drawn, background, 1 - cover)
        image = with_spray(image, loose, origin)
    return image


def difference(first: State, second: State, scale: int | None = None) -> np.ndarray:
    """Red where `second` has more liquid and powder than `first`, and blue where it has less.

    Purple is the same amount of something else. A tenth of a cell is drawn at full strength.
    """
    (first, _), (second, scale) = _fitted(first, scale), _fitted(second, scale)
    more, less = np.zeros(first.shape[1:]), np.zeros(first.shape[1:])
    for material in {*first.channels, *second.channels}:
        if material.phase != "gas":
            gap = (readings.quanta(second, material) - readings.quanta(first, material))[0]
            more, less = more + np.maximum(gap, 0), less + np.maximum(-gap, 0)
    more, less = (np.minimum(10 * x / units.FULL, 1) for x in (more, less))
    image = 255 - np.stack([150 * less, 220 * np.maximum(more, less), 150 * more], axis=-1)
    image[first.solid[0] > 0] = 200
    return repeat(image.astype(np.uint8), "h w c -> (h s) (w t) c", s=scale, t=scale)


def stride_for(shape: tuple[int, ...]) -> int:
    """A picture with no scale shows every so-manyth row and column."""
    return -(-max(shape) // PICTURE_SIDE)


def rgb(material: Material) -> np.ndarray:
    """A material's colour."""
    return np.array(list(bytes.fromhex(material.colour[1:])), np.float32)


def _fitted(state: State, scale: int | None) -> tuple[State, int]:
    state = state.world(0)
    if scale is not None:
        return state, whole_number("scale", scale, 1, 64)
    scale = min(max(PICTURE_SIDE // max(state.shape), 1), _MAX_SCALE)
    return state.sampled(stride_for(state.shape)), scale


def _at_surface(height: np.ndarray, solid: np.ndarray) -> np.ndarray:
    """Cells with something firm under them, and next to nothing over them."""
    firm = np.pad((solid | (height > 0.9))[1:], ((0, 1), (0, 0)), constant_values=True)
    return firm & (np.pad(height[:-1], ((1, 0), (0, 0))) < 0.1)


def _blend(state: State, phase: str) -> tuple[np.ndarray, np.ndarray]:
    """How many cells' worth of a phase each cell holds, and its mean colour."""
    amount = np.zeros(state.shape[1:], np.float32)
    colour = np.zeros((*state.shape[1:], 3), np.float32)
    for index, material in enumerate(state.channels):
        if material.phase == phase:
            part = state.amounts[0, index].astype(np.float32) / material.full
            amount += part
            colour += part[..., None] * rgb(material)
    return amount, colour / np.maximum(amount, 1e-9)[..., None]


def _rock(state: State, origin: tuple[int, int]) -> np.ndarray:
    table = np.array([_VACUUM, *map(rgb, state.materials.values())])
    colour = table[state.solid[0]] * _grain(state.shape[1:], origin, 0.06)
    glow = (readings.temperature(state)[0] - _GLOW[0]) / (_GLOW[1] - _GLOW[0])
    return _mixed(colour, _EMBER, 0.8 * glow.clip(0, 1))


def _grain(shape: tuple[int, ...], origin: tuple[int, int], strength: float) -> np.ndarray:
    """A fixed speckle, in three shades so that a GIF stays small."""
    rows, columns = np.arange(shape[0]) + origin[1], np.arange(shape[1]) + origin[0]
    shades = _SPECKLE.take(rows, 0, mode="wrap").take(columns, 1, mode="wrap")
    return (1 + strength * shades).astype(np.float32)


def _mixed(under: np.ndarray, over: np.ndarray, cover: np.ndarray) -> np.ndarray:
    return under + (over - under) * cover[..., None]
