"""The skipping operator's training config."""

from dataclasses import dataclass
from typing import Annotated

from nca.skip.model import Layout
from solvers.errors import Error
from solvers.settings import between
from training.settings import Batch, HeatSpeed, Settings, Share, Steps

Side = Annotated[int, between(16, 512)]
Span = Annotated[int, between(1, 10**7)]  # ticks


@dataclass(frozen=True)
class SkipConfig(Settings):
    """Checked settings. Make one with `SkipConfig.of`."""

    DEFAULTS = "skip.toml"

    learning_rate: Share
    checkpoint_every: Steps
    evaluate_every: Steps
    engine: str
    size: Side
    batch: Batch
    shortest: Span
    longest: Span
    magnified: Share
    materials: str
    heat_speed: HeatSpeed
    fluid_weight: Annotated[float, between(0, 1e3)]
    evaluate_size: Side
    evaluate_ticks: Span
    layout: Layout

    def __post_init__(self) -> None:
        if self.shortest > self.longest:
            raise Error(f"shortest, {self.shortest}, is more than longest, {self.longest}")
