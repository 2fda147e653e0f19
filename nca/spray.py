"""Loose matter, pixel by pixel: powder as grains, and liquid as a body with drops and foam."""

from typing import NamedTuple

import numpy as np

from nca.pixels import Pixels, fill_cells

FOAM = np.array([240, 248, 255], np.float32)
_FROTHY = 7.0  # m/s at which liquid beside gas is at its whitest
_BODY = 0.45  # the share of a cell above which liquid is drawn as one body
_PACKED, _TRACE = 0.9, 0.002  # shares of a cell: firm enough to lie on, and too little to draw
_FALL = 0.4  # cells a tick, at which grains and drops are seen to fall
_SHADES = np.array([0.86, 1.0, 1.0, 1.1], np.float32)  # of grains; few, so that a GIF stays small


class Layer(NamedTuple):
    """One phase of each cell."""

    amount: np.ndarray  # (H, W), in cells
    colour: np.ndarray  # (H, W, 3)


class Loose(NamedTuple):
    """What a side view holds."""

    liquid: Layer
    powder: Layer
    solid: np.ndarray
    speed: np.ndarray  # m/s


def froths(colour: np.ndarray) -> np.ndarray:
    """Water does, and neither oil nor lava."""
    return colour[..., 2] > colour[..., 0]


def shades(specks: np.ndarray) -> np.ndarray:
    """A brightness for each grain, that has nothing to do with how low its speck is."""
    return _SHADES[(specks * 4096).astype(np.int32) % len(_SHADES), None]


def draw_loose(image: np.ndarray, loose: Loose, origin: tuple[int, int], tick: int) -> None:
    """Over a picture of the gas and the solids, in place."""
    liquid, powder, solid = loose.liquid.amount, loose.powder.amount, loose.solid
    height = liquid + powder
    wet = np.minimum(liquid / np.maximum(1 - powder, 0.01), 1)
    level = _below(solid | (height > _PACKED), True) & (_above(height) < 0.1)
    froth = _froth(loose, wet, level)
    plain = ~solid & (wet > 0.98) & (powder < _TRACE) & (froth < 0.02)
    scale = len(image) // len(solid)
    fill_cells(image, plain, loose.liquid.colour)

    pixels = Pixels(image, ~solid & ~plain & (liquid > _TRACE), origin)
    share = pixels.smooth(wet, solid | (powder > _PACKED) | (level & (wet < _PACKED)))
    share = np.where(pixels.of(_below(level, False)), pixels.of(wet), share)
    specks = pixels.specks(_FALL * tick, 2)
    body = ((share - _BODY) * max(scale, 6) + 0.5).clip(0, 1)
    flying = np.maximum(body, np.maximum(0.9 * (specks < 1.1 * share - 0.01), 0.5 * share))
    lying = ((_surface(pixels, height, solid) - pixels.up) * scale + 0.5).clip(0, 1)
    cover = np.where(pixels.of(level), lying, flying)
    pixels.lay(pixels.of(loose.liquid.colour), cover)
    white = pixels.smooth(froth, solid)
    pixels.lay(FOAM, cover * (0.35 * white + 0.55 * (pixels.specks(_FALL / 4 * tick) < white)))
    pixels.write()

    pixels = Pixels(image, ~solid & (powder > _TRACE), origin)
    rests = _resting(powder, solid)
    specks = pixels.specks(_FALL * tick * pixels.of(~rests))
    heaped = pixels.up < _surface(pixels, powder, solid) + (specks - 0.5) / scale
    falling = specks < 1.1 * pixels.smooth(powder, solid | rests) ** 0.85 - 0.006
    buried = pixels.of((powder > _PACKED) & (_above(powder) > 0.3))
    cover = np.where(pixels.of(rests), heaped | buried, falling)
    damp = 1 - 0.2 * pixels.of(np.where(powder < _PACKED, wet, 0))[..., None]
    pixels.lay(pixels.of(loose.powder.colour) * shades(specks) * damp, cover)
    pixels.write()


def _froth(loose: Loose, wet: np.ndarray, level: np.ndarray) -> np.ndarray:
    """From 0 to 1: where fast liquid meets gas, and where falling liquid lands."""
    gas = np.where(
        loose.solid, 0, 1.25 * (_PACKED - loose.liquid.amount - loose.powder.amount)
    ).clip(0, 1)
    beside = np.maximum(*_sides(gas))
    airy = np.maximum(np.maximum(gas, beside), np.maximum(_above(gas), 0.4 * _above(_above(gas))))
    fast = ((loose.speed / _FROTHY - 0.3) / 0.7).clip(0, 1)
    falling = np.where(level, 0, np.minimum(3 * np.minimum(loose.liquid.amount, gas), 1))
    lands = np.maximum(_above(falling), _above(_above(falling))) * _below(wet > _PACKED, False)
    return np.maximum(0.5 * airy * fast, 0.6 * lands * (wet > _BODY)) * froths(loose.liquid.colour)


def _resting(powder: np.ndarray, solid: np.ndarray) -> np.ndarray:
    """The cells with nothing but packed powder between them and a floor."""
    rows = np.arange(len(solid))[:, None]
    ends = np.where(solid | (powder <= _PACKED), rows, len(solid))
    first_below = np.minimum.accumulate(_below(ends, len(solid))[::-1])[::-1]
    return np.take_along_axis(np.vstack([solid, solid[:1] | True]), first_below, 0)


def _surface(pixels: Pixels, height: np.ndarray, solid: np.ndarray) -> np.ndarray:
    """Each column's height in its cell, sloping towards the neighbours' tops."""
    top = height + _above(height) + _below(np.where(solid, 1, np.minimum(height, 1)), 1)
    left, right = (
        np.where(wall, top, x) for wall, x in zip(_sides(solid), _sides(top), strict=True)
    )
    steepest = 2 * np.minimum(height, abs(1 - height)) + 0.3 * (height > 0.1)
    slope = ((right - left) / 2).clip(-steepest, steepest)
    return pixels.of(height) + pixels.of(slope) * pixels.across


def _sides(field: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What is to the left, and to the right."""
    wider = np.concatenate([field[:, :1], field, field[:, -1:]], axis=1)
    return wider[:, :-2], wider[:, 2:]


def _above(field: np.ndarray) -> np.ndarray:
    return np.concatenate([0 * field[:1], field[:-1]])


def _below(field: np.ndarray, floor: float) -> np.ndarray:
    return np.concatenate([field[1:], np.full_like(field[:1], floor)])
