"""Writing pictures: an animated GIF, or a PNG of the last frame."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from nca import World, overlays
from solvers.errors import Error
from solvers.files import PathLike, replacing

_FRAMES = 100
_FRAME_MS, _LAST_FRAME_MS = 70, 1500
_PALETTE_FRAMES = 12
_CAPTION_HEIGHT, _GUTTER = 24, 4  # pixels


def panels(images: Sequence[np.ndarray], captions: Sequence[str]) -> np.ndarray:
    """Captioned images of one size: side by side, or above each other if they are wide."""
    framed = []
    for image, caption in zip(images, captions, strict=True):
        margins = ((_CAPTION_HEIGHT, 0), (_GUTTER, _GUTTER), (0, 0))
        panel = Image.fromarray(np.pad(image, margins, constant_values=255))
        ImageDraw.Draw(panel).text((_GUTTER, 3), caption, "black", ImageFont.load_default(16))
        framed.append(np.asarray(panel))
    height, width = images[0].shape[:2]
    return np.vstack(framed) if width > 1.5 * height else np.hstack(framed)


def frame_of(world: World, fields: Sequence[str]) -> np.ndarray:
    """The plain picture. With overlays it has a legend, and each of them is drawn above it."""
    # The list of materials may grow by a line, so it goes last, where that moves nothing.
    images = [overlays.picture(world, None, name, bool(fields)) for name in (None, *fields)]
    return overlays.stacked([*images[1:], images[0]])


class Film:
    """Frames for one file. The path is checked at once, so that a long run is never wasted."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self.animated = self.path.suffix.lower() == ".gif"
        if not self.animated and self.path.suffix.lower() != ".png":
            raise Error(f"cannot write {path}: a picture's name must end in .gif or .png")
        if not self.path.parent.is_dir():
            raise Error(f"cannot write {path}: there is no folder {self.path.parent}")
        if self.path.is_dir():
            raise Error(f"cannot write {path}: it is a folder")
        self._frames: list[np.ndarray] = []

    def ticks(self, total: int) -> set[int]:
        """The ticks to draw. They lie closer together early on, when most happens."""
        if not self.animated:
            return {total}
        return set(np.rint(total * np.linspace(0, 1, _FRAMES + 1) ** 1.6).astype(int).tolist())

    def add(self, frame: np.ndarray) -> None:
        """Append an RGB uint8 image."""
        self._frames.append(frame)

    def save(self) -> None:
        """Write the file, atomically."""
        with replacing(self.path) as file:
            if not self.animated:
                Image.fromarray(self._frames[-1]).save(file, "PNG", optimize=True)
                return
            size = max(len(x) for x in self._frames), 0
            self._frames = [overlays.stacked([x], size) for x in self._frames]
            # One palette for all frames, or still parts would flicker.
            some = self._frames[:: max(len(self._frames) // _PALETTE_FRAMES, 1)]
            sample = Image.fromarray(np.vstack([x[::2, ::2] for x in (*some, self._frames[-1])]))
            palette = sample.quantize(255, Image.Quantize.MAXCOVERAGE)
            first, *rest = (
                Image.fromarray(x).quantize(palette=palette, dither=Image.Dither.NONE)
                for x in self._frames
            )
            times = [_FRAME_MS] * len(rest) + [_LAST_FRAME_MS]
            first.save(
                file,
                "GIF",
                save_all=True,
                append_images=rest,
                duration=times if rest else times[0],
                loop=0,
            )
