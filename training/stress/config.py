"""The mesh network's config. assets/configs/stress.toml holds the defaults and explains each."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from nca.stress.message_passing import Layout
from solvers.files import ASSETS
from solvers.settings import checked
from training.settings import check_ranges, overlaid, read_settings

_WHOLE = {
    "seed": (0, 2**32 - 1),
    "threads": (1, 256),
    "scenes": (1, 10**6),
    **dict.fromkeys(("batch", "evaluate_scenes"), (1, 1024)),
    **dict.fromkeys(("size", "evaluate_size"), (16, 1024)),
    **dict.fromkeys(("steps", "checkpoint_every", "evaluate_every"), (1, 10**8)),
}
_REAL = {"learning_rate": (0.0, 1.0), "heaviest": (1.0, 1e3), "caution": (0.0, 100.0)}


@dataclass(frozen=True)
class StressConfig:
    """Checked settings. Make one with `StressConfig.of`."""

    engine: str
    seed: int
    steps: int
    device: str
    threads: int
    size: int
    scenes: int
    batch: int
    heaviest: float
    materials: str
    learning_rate: float
    caution: float
    checkpoint_every: int
    evaluate_every: int
    evaluate_size: int
    evaluate_scenes: int
    layout: dict[str, int]

    @classmethod
    def of(cls, *tables: Mapping[str, Any], **settings: Any) -> "StressConfig":
        """The shipped config, with these tables and then these settings on top."""
        table = overlaid(read_settings(ASSETS / "configs" / "stress.toml"), *tables, settings)
        check_ranges(table, _WHOLE, _REAL)
        checked(table["layout"], Layout, "layout")
        return cls(**table)
