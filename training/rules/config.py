"""The settings for learning a rule."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal

from msgspec import Meta

from nca.heads import MAX_LAYERS, MAX_SUBSTEPS
from nca.layers import MAX_WIDTH
from nca.rules.description import KEYS, Description
from solvers.errors import Error, unknown
from solvers.perception.drives import MAX_VIEW
from solvers.settings import between, checked
from training.settings import HeldOutSide, Noise, Settings, Share, Steps, Ticks, merged

MAX_HORIZON = 64
NETWORKS = ("auto", "sparse", "dense")
_ADVISED = ("view", "substeps", "horizon", "widths")
Widths = Annotated[list[Annotated[int, between(1, MAX_WIDTH)]], Meta(max_length=MAX_LAYERS)]


@dataclass(frozen=True)
class RuleConfig(Settings):
    """Checked settings. Make one with `RuleConfig.of`. None takes what the check advises."""

    DEFAULTS = "rule.toml"

    learning_rate: Share
    checkpoint_every: Steps
    evaluate_every: Steps
    device: Literal["cpu"]
    view: Annotated[int, between(0, MAX_VIEW)] | None
    substeps: Annotated[int, between(1, MAX_SUBSTEPS)] | None
    horizon: Annotated[int, between(1, MAX_HORIZON)] | None
    widths: Widths | None
    network: str
    scenes: str
    size: Annotated[int, between(16, 256)]
    pool: Annotated[int, between(1, 256)]
    oldest: Annotated[int, between(30, 10**6)]
    noise: Noise
    fits: Annotated[int, between(1, 10_000)]
    cells: Annotated[int, between(16, 1 << 16)]
    unrolls: Annotated[int, between(1, 1000)]
    evaluate_size: HeldOutSide
    evaluate_ticks: Ticks
    description: dict[str, Any]  # of the rule's arrays

    def __post_init__(self) -> None:
        Description(self.description)
        if self.network not in NETWORKS and ":" not in self.network:
            raise unknown("network", self.network, [*NETWORKS, "FILE.py:CLASS"])
        if self.shaped and self.network not in ("auto", "dense"):
            raise Error(
                f"{', '.join(_ADVISED)} shape a dense network, so leave them or network out"
            )

    @property
    def shaped(self) -> bool:
        """Whether these settings ask for a dense network, by name or by giving it a shape."""
        return self.network == "dense" or any(getattr(self, x) is not None for x in _ADVISED)

    @classmethod
    def normalised(cls, table: Mapping[str, Any]) -> Mapping[str, Any]:
        """A user's file has the description's keys among the settings, and "auto" for None."""
        flat = merged(checked(table.get("description", {}), dict[str, Any], "description"), table)
        known = [*KEYS, *(field.name for field in fields(cls))]
        for key in flat:
            if key not in known:
                raise unknown("setting", key, known)
        flat |= {key: None for key in _ADVISED if str(flat.get(key)).lower() == "auto"}
        description = {key: flat.pop(key) for key in KEYS if key in flat}
        return flat | {"description": description}
