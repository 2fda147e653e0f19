"""The pixels of some cells. Most cells are one colour, so only the others are drawn this finely."""

from functools import cache

import numpy as np
from einops import rearrange

_NOISE = np.random.default_rng(1).random((251, 251), np.float32)
_BILLOW = 16  # steps of the smooth noise from one billow to the next


def mixed(under: np.ndarray, over: np.ndarray, cover: np.ndarray) -> np.ndarray:
    """One colour laid over another, of which `cover` hides that share."""
    return under + (over - under) * cover[..., None]


def as_bytes(colours: np.ndarray) -> np.ndarray:
    """Rounded to uint8."""
    return np.rint(colours).clip(0, 255).astype(np.uint8)


def fill_cells(image: np.ndarray, chosen: np.ndarray, colours: np.ndarray) -> None:
    """Give all the pixels of each chosen cell its colour."""
    _by_cell(image, len(chosen))[chosen] = as_bytes(colours[chosen])[:, None, None]


def _by_cell(image: np.ndarray, rows: int) -> np.ndarray:
    """A view of it."""
    scale = len(image) // rows
    return rearrange(image, "(h s) (w t) c -> h w s t c", s=scale, t=scale)


@cache
def _smooth_noise() -> np.ndarray:
    """It tiles, and each value from 0 to 1 is as common as any other."""
    from scipy.ndimage import gaussian_filter

    blurred = gaussian_filter(_NOISE, _BILLOW / 4, mode="wrap")
    ranks = blurred.argsort(axis=None).argsort().reshape(blurred.shape)
    return (ranks / ranks.size).astype(np.float32)


class Pixels:
    """Of N chosen cells. Its arrays are (N, scale, scale), or can be broadcast to that."""

    def __init__(self, image: np.ndarray, chosen: np.ndarray, origin: tuple[int, int]) -> None:
        """`origin` is the image's first cell on the map, which keeps patterns in their places."""
        self.scale = scale = len(image) // len(chosen)
        self._cells = _by_cell(image, len(chosen))
        self._chosen, steps = np.nonzero(chosen), np.arange(scale)
        ys, xs = (own[:, None, None] for own in self._chosen)
        self.rows = (ys + origin[1]) * scale + steps[:, None]
        self.columns = (xs + origin[0]) * scale + steps
        self.across = (steps.astype(np.float32) + 0.5) / scale - 0.5  # cells from the middle
        self.up = 0.5 - self.across[:, None]  # cells from the floor
        self.colours = self._cells[self._chosen].astype(np.float32)

    def of(self, field: np.ndarray) -> np.ndarray:
        """Each cell's own value or colour."""
        return field[self._chosen][:, None, None]

    def smooth(self, field: np.ndarray, ignored: np.ndarray | bool = False) -> np.ndarray:
        """Between each cell's value and its neighbours', unless those are to be ignored."""
        padded = np.full(np.add(field.shape, 2), np.nan, np.float32)
        padded[1:-1, 1:-1] = np.where(ignored, np.nan, field)
        around = np.lib.stride_tricks.sliding_window_view(padded, (3, 3))[self._chosen]
        around = np.where(np.isnan(around), self.of(field), around).astype(np.float32)
        x = self.across
        weights = np.stack([np.maximum(-x, 0), 1 - abs(x), np.maximum(x, 0)], axis=1)
        return weights @ around @ weights.T

    def specks(self, fallen: np.ndarray | float = 0.0, length: int = 1) -> np.ndarray:
        """From 0 to 1 at random, in specks of a third of a cell that have fallen so many cells.

        Each column falls at its own pace, or they would move as one sheet.
        """
        size = max(self.scale // 3, 1)
        columns = self.columns // size % len(_NOISE)
        shift = (fallen * self.scale * (0.75 + _NOISE[0, columns] / 2)).astype(np.int64)
        return _NOISE[(self.rows - shift) // (size * length) % len(_NOISE), columns]

    def billows(self, risen: float, size: float, height: float = 1) -> np.ndarray:
        """From 0 to 1 and smooth, in billows `size` cells wide that have risen so many cells.

        `height` is against their width.
        """
        noise, steps = _smooth_noise(), _BILLOW / (2 * size * self.scale)
        rows = ((self.rows + risen * self.scale) * (steps / height)).astype(np.int64)
        return noise[rows % len(noise), (self.columns * steps).astype(np.int64) % len(noise)]

    def lay(self, colour: np.ndarray, cover: np.ndarray) -> None:
        """A colour over what is there."""
        self.colours += (colour - self.colours) * cover[..., None]

    def write(self) -> None:
        """Put them back in the image."""
        self._cells[self._chosen] = as_bytes(self.colours)
