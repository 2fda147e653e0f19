"""What a training run shows in TensorBoard."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from torch.utils.tensorboard import SummaryWriter
from torch.utils.tensorboard.summary import hparams

_CURVES = "error_against_tick"


class Board:
    """One run's event files. A resumed run takes the place of whatever followed its checkpoint."""

    def __init__(self, folder: Path, step: int) -> None:
        self._writer = SummaryWriter(str(folder), purge_step=step + 1 if step else None)
        self._charts: dict[str, list[Any]] = {}

    def settings(self, settings: Mapping[str, Any], metrics: Iterable[str]) -> None:
        """The hyperparameters, and the scalars that the HPARAMS tab shows beside them."""
        flat = {k: json.dumps(v) if isinstance(v, dict | list) else v for k, v in settings.items()}
        # `add_hparams` would start a second run in a folder of its own.
        for summary in hparams(flat, dict.fromkeys(metrics, 0.0)):
            self._writer._get_file_writer().add_summary(summary)

    def scalars(self, step: int, values: Mapping[str, float], prefix: str = "") -> None:
        """Numbers, by tag."""
        for name, value in values.items():
            self._writer.add_scalar(prefix + name, value, step)

    def curves(self, step: int, values: Mapping[int, Mapping[str, tuple[float, float]]]) -> None:
        """Errors and frozen's, by tick and name, with the tick for their x axis.

        The CUSTOM SCALARS tab lays each name's curves, from every evaluation, over each other.
        """
        for tick, row in values.items():
            for name, (error, frozen) in row.items():
                self._writer.add_scalar(f"{_CURVES}/{name}/step_{step:06}", error, tick)
                if not self._charts:
                    self._writer.add_scalar(f"{_CURVES}/{name}/frozen", frozen, tick)
        if not self._charts:
            names = dict.fromkeys(name for row in values.values() for name in row)
            self._charts = {x: ["Multiline", [re.escape(f"{_CURVES}/{x}/")]] for x in names}
            self._writer.add_custom_scalars({_CURVES: self._charts})

    def picture(self, step: int, tag: str, image: np.ndarray) -> None:
        """An RGB image."""
        self._writer.add_image(tag, image, step, dataformats="HWC")
        self._writer.flush()

    def close(self) -> None:
        """Write out what is pending."""
        self._writer.close()
