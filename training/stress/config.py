"""The mesh network's training config."""

from dataclasses import dataclass
from typing import Annotated

from nca.stress.message_passing import Layout
from nca.stress.model import Caution
from solvers.settings import between
from training.settings import Batch, Settings, Share, Side, Steps


@dataclass(frozen=True)
class StressConfig(Settings):
    """Checked settings. Make one with `StressConfig.of`."""

    DEFAULTS = "stress.toml"

    learning_rate: Share
    checkpoint_every: Steps
    evaluate_every: Steps
    engine: str
    size: Side
    scenes: Annotated[int, between(1, 10**6)]
    batch: Batch
    heaviest: Annotated[float, between(1, 1e3)]
    materials: str
    caution: Caution
    evaluate_size: Side
    evaluate_scenes: Batch
    layout: Layout
