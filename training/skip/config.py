"""The operator's training config. assets/configs/skip.toml holds the defaults and explains each."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from nca.skip.model import Layout
from solvers import units
from solvers.errors import Error
from solvers.files import ASSETS
from solvers.settings import checked
from training.settings import check_ranges, overlaid, read_settings

_WHOLE = {
    "seed": (0, 2**32 - 1),
    "threads": (1, 256),
    "batch": (1, 1024),
    **dict.fromkeys(("size", "evaluate_size"), (16, 512)),
    **dict.fromkeys(("steps", "checkpoint_every", "evaluate_every"), (1, 10**8)),
    **dict.fromkeys(("shortest", "longest", "evaluate_ticks"), (1, 10**7)),
}
_REAL = {
    "heat_speed": (1.0, units.MAX_HEAT_SPEED),
    "learning_rate": (0.0, 1.0),
    "fluid_weight": (0.0, 1e3),
    "magnified": (0.0, 1.0),
}


@dataclass(frozen=True)
class SkipConfig:
    """Checked settings. Make one with `SkipConfig.of`."""

    engine: str
    seed: int
    steps: int
    device: str
    threads: int
    size: int
    batch: int
    shortest: int
    longest: int
    magnified: float
    materials: str
    heat_speed: float
    learning_rate: float
    fluid_weight: float
    checkpoint_every: int
    evaluate_every: int
    evaluate_size: int
    evaluate_ticks: int
    layout: dict[str, int]

    @classmethod
    def of(cls, *tables: Mapping[str, Any], **settings: Any) -> "SkipConfig":
        """The shipped config, with these tables and then these settings on top."""
        table = overlaid(read_settings(ASSETS / "configs" / "skip.toml"), *tables, settings)
        check_ranges(table, _WHOLE, _REAL)
        checked(table["layout"], Layout, "layout")
        if table["shortest"] > table["longest"]:
            raise Error(f"shortest, {table['shortest']}, is more than longest, {table['longest']}")
        return cls(**table)
