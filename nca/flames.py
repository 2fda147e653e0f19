"""Fire, pixel by pixel: smoke, the light of flames and of lava, embers, and the flames."""

from typing import NamedTuple

import numpy as np

from nca.pixels import Pixels

SMOKE = "smoke"
_FAINTEST, _FIERCEST = 1e3, 4e5  # W/m3: the least that shows, and what makes the tallest flame
_TONGUE = 7  # cells: the height of the tallest
_RISE = 0.22  # cells a tick, at which flames are seen to rise
_SOOT = 9.0  # how strongly a cell of pure smoke dims what is behind it, in powers of e
_REACH = 2.5  # cells that light spreads by
_TRACE = 0.02  # of any cover: too little to draw
_LIGHT, _SPARK = np.array([[255, 150, 50], [255, 190, 60]], np.float32)
_STOPS = (0.0, 0.25, 0.55, 1.0)  # from a flame's edge to its heart, and their colours
_COLOURS = np.array([[200, 36, 8], [255, 104, 10], [255, 190, 36], [255, 250, 190]], np.float32)


class Fire(NamedTuple):
    """Each is (H, W)."""

    blaze: np.ndarray  # from 0 to 1: how fiercely it burns
    molten: np.ndarray  # from 0 to 1: the share that is liquid and hot enough to glow
    solid: np.ndarray


def blaze_of(watts: np.ndarray, volume: float) -> np.ndarray:
    """By the logarithm, so that both a match and an explosion show."""
    ratio = np.maximum(watts / (volume * _FAINTEST), 1).astype(np.float32)
    return np.minimum(np.log(ratio) / np.log(_FIERCEST / _FAINTEST), 1)


def draw_smoke(
    pixels: Pixels, share: np.ndarray, colour: np.ndarray, solid: np.ndarray, tick: int
) -> None:
    """Soot hides far more than its share of the gas. It hangs in slow billows."""
    billows = pixels.billows(_RISE / 4 * tick, 3)
    cover = 1 - np.exp(-_SOOT * pixels.smooth(share, solid) * (0.6 + 0.8 * billows))
    pixels.lay(colour * (0.85 + 0.4 * billows[..., None]), 0.75 * cover)
    pixels.write()


def draw_fire(
    image: np.ndarray, fire: Fire, origin: tuple[int, int], tick: int, upright: bool
) -> None:
    """Over a picture of all else, in place. Flames stand `upright` in a side view."""
    blaze, molten, solid = fire
    if not (blaze.any() or molten.any()):
        return
    from scipy.ndimage import gaussian_filter

    flame = _tongues(blaze, solid) if upright else _spread(blaze, solid, 0.55, (0, 1))
    light = gaussian_filter(np.maximum(flame, 0.6 * molten), _REACH, mode="nearest", truncate=2.5)
    light = np.minimum(1.1 * light, 0.5) * np.where(solid, 0.6, 1) * (1 - molten)
    pixels = Pixels(image, light > _TRACE, origin)
    pixels.lay(_LIGHT, np.maximum(pixels.smooth(light) - _TRACE, 0))
    pixels.write()

    pixels = Pixels(image, molten > 0.5, origin)
    veins = 1 - abs(2 * pixels.billows(-_RISE / 16 * tick, 2) - 1)
    pixels.lay(_SPARK, 0.7 * veins**4 * pixels.of(molten))
    pixels.write()

    pixels = Pixels(image, solid & (blaze > 0), origin)  # embers
    embers = pixels.billows(_RISE / 8 * tick, 1) * (0.4 + 0.6 * pixels.of(blaze))
    pixels.lay(_hue(embers - 0.3), (6 * (embers - 0.3)).clip(0, 1))
    pixels.write()

    pixels = Pixels(image, _spread(flame, solid, 1, (0, 1)) > _TRACE, origin)
    first = pixels.billows(_RISE * tick, 1.3, 2 if upright else 1)
    second = pixels.billows((1.7 if upright else -1) * _RISE * tick + 9, 0.8, 2 if upright else 1)
    strength = pixels.smooth(flame)
    heat = strength * (0.35 + 0.7 * first + 0.45 * second) - 0.2 - 0.25 * pixels.of(solid)
    pixels.lay(_hue(heat), (10 * heat).clip(0, 1) * np.where(pixels.of(solid), 0.6, 0.95))
    sparks = pixels.specks(-2 * _RISE * tick) < 0.03 * np.minimum(4 * strength, 1)
    pixels.lay(_SPARK, sparks & (heat < 0))
    pixels.write()


def _tongues(blaze: np.ndarray, solid: np.ndarray) -> np.ndarray:
    """Flames lick round what burns, and rise from it until they fade or meet a ceiling."""
    flame = _spread(blaze, solid, 0.7, (1,))
    for _ in range(_TONGUE):
        flame[:-1] = np.maximum(flame[:-1], (flame[1:] - 1 / _TONGUE) * ~solid[:-1])
    return flame


def _spread(
    flame: np.ndarray, solid: np.ndarray, share: float, axes: tuple[int, ...]
) -> np.ndarray:
    """So much of it reaches the open cells next to it, along these axes."""
    from scipy.ndimage import maximum_filter

    near = maximum_filter(flame, [3 if axis in axes else 1 for axis in (0, 1)])
    return np.maximum(flame, share * near * ~solid)


def _hue(heat: np.ndarray) -> np.ndarray:
    return np.stack([np.interp(heat, _STOPS, own) for own in _COLOURS.T], axis=-1)
