"""Tables checked against declared types."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

import msgspec
import pytest

from solvers.errors import Error
from solvers.settings import between, checked

Floor = Annotated[int, msgspec.Meta(ge=0)]


class Pump(msgspec.Struct):
    rate: Annotated[float, between(0, 2.5)]
    ends: tuple[int, int] = (0, 0)


@dataclass
class Plant:
    floors: Annotated[int, between(1, 10**6)] = 1
    lit: bool = False
    fuel: Literal["oil", "wood"] = "oil"
    doors: (
        Annotated[list[Annotated[int, msgspec.Meta(ge=0)]], msgspec.Meta(max_length=2)] | None
    ) = None
    pumps: dict[str, Pump] = field(default_factory=dict)

    def __post_init__(self):
        if self.lit and self.fuel == "wood":
            raise Error("wood is not for lamps")


def test_a_table_becomes_its_declared_type():
    plant = checked({"floors": 3, "pumps": {"main": {"rate": 2, "ends": [1, 2]}}}, Plant)
    assert plant == Plant(3, pumps={"main": Pump(2.0, (1, 2))})


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"flors": 2}, "unknown setting 'flors': did you mean 'floors'?"),
        ({"floors": 0}, "floors must be a whole number from 1 to 1,000,000, not 0"),
        ({"floors": True}, "floors must be a whole number from 1 to 1,000,000, not True"),
        ({"lit": "yes"}, "lit must be true or false, not 'yes'"),
        ({"fuel": "coal"}, "fuel must be 'oil' or 'wood', not 'coal'"),
        ({"doors": [1, -1]}, "doors[1] must be a whole number, at least 0, not -1"),
        ({"doors": [1, 2, 3]}, "doors must be a list of at most 2, or left out, not [1, 2, 3]"),
        ({"pumps": 3}, "pumps must be a table, not 3"),
        ({"pumps": {"a": {}}}, "pumps.a.rate is missing"),
        ({"pumps": {"a": {"rat": 1}}}, "unknown key in pumps.a, 'rat': did you mean 'rate'?"),
        ({"pumps": {"a": {"rate": float("nan")}}}, "pumps.a.rate must be a number from 0 to 2.5"),
        ({"pumps": {"a": {"rate": 10**400}}}, "pumps.a.rate must be a number from 0 to 2.5"),
        ({"pumps": {"a": {"rate": 1, "ends": [1]}}}, "pumps.a.ends must be a list of 2"),
        ({"lit": True, "fuel": "wood"}, "wood is not for lamps"),
    ],
)
def test_a_wrong_entry_is_named_in_one_short_line(table, message):
    with pytest.raises(Error) as raised:
        checked(table, Plant)
    assert str(raised.value).startswith(message)
    assert "\n" not in str(raised.value) and len(str(raised.value)) < 200
