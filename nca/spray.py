"""Drawing liquid that moves: a smooth body where there is much, and drops where there is little."""

from typing import NamedTuple

import numpy as np
from einops import repeat

_DROPS = np.random.default_rng(1).random((251, 251), np.float32)
_FOAM = np.array([235, 245, 255], np.float32)
_FROTHY = 6.0  # m/s at which liquid that is half gas is drawn at its whitest
_BODY = 0.45  # the share of a cell above which liquid is drawn as one body


class Liquid(NamedTuple):
    """Each is (H, W), or with three colours."""

    amount: np.ndarray  # in cells
    powder: np.ndarray
    colour: np.ndarray
    speed: np.ndarray  # m/s
    drawn: np.ndarray  # the cells that need no more: solids, and plain surfaces
    behind: np.ndarray  # the colour that it hides
    clear: np.ndarray  # for each row of a cell's pixels, how much of it no powder hides


def with_spray(image: np.ndarray, liquid: Liquid, origin: tuple[int, int]) -> np.ndarray:
    """A float picture with the other cells' liquid drawn in, in place."""
    scale = len(image) // len(liquid.amount)
    ys, xs = np.nonzero(~liquid.drawn & (liquid.amount > 0))
    share = np.minimum(liquid.amount / np.maximum(1 - liquid.powder, 0.01), 1).astype(np.float32)
    padded = np.pad(
        np.where(liquid.drawn | (liquid.powder > 0.9), np.nan, share), 1, constant_values=np.nan
    )
    around = np.lib.stride_tricks.sliding_window_view(padded, (3, 3))[ys, xs]
    around = np.where(np.isnan(around), share[ys, xs, None, None], around)
    # Each pixel's share lies between its cell's and the nearest neighbours'.
    offset = (np.arange(scale, dtype=np.float32) + 0.5) / scale - 0.5
    weights = np.stack([np.maximum(-offset, 0), 1 - abs(offset), np.maximum(offset, 0)], axis=1)
    smooth = weights @ around @ weights.T

    def places(cells: np.ndarray, start: int = 0) -> np.ndarray:
        return (cells[:, None] + start) * scale + np.arange(scale)

    size = max(scale // 4, 1)  # pixels in a drop's side
    rows, columns = (places(*x) // size % len(_DROPS) for x in ((ys, origin[1]), (xs, origin[0])))
    drops = _DROPS[rows[:, :, None], columns[:, None, :]] < 0.7 * smooth - 0.005
    body = ((smooth - _BODY) * max(scale, 6) + 0.5).clip(0, 1)
    cover = np.maximum(body, np.maximum(0.85 * drops, 0.8 * smooth))
    cover *= liquid.clear[:, ys, xs].T[..., None]

    colour = liquid.colour[ys, xs]
    # Only what is bright and cool froths: water does, and neither oil nor lava.
    frothy = np.minimum(liquid.speed[ys, xs] / _FROTHY, 1) * (colour[:, 2] > colour[:, 0])
    foam = 0.9 * frothy[:, None, None] * body * (1 - smooth)
    colour = repeat(colour, "n c -> n 1 1 c")
    colour = colour + (_FOAM - colour) * foam[..., None]
    pixels = places(ys)[:, :, None], places(xs)[:, None, :]
    image[pixels] += (colour - liquid.behind[ys, xs, None, None]) * cover[..., None]
    return image
