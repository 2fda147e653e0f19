"""Numbers as programs pass them, and messages that stay one short line."""

import math
from fractions import Fraction
from functools import reduce

import numpy as np
import pytest

from solvers.errors import Error, real_number, unknown, whole_number

DEEP = reduce(lambda inner, _: [inner], range(5000), [])
NO_NUMBERS = {
    "array": np.arange(4000.0).reshape(40, 100),
    "array of one": np.array([2]),
    "list": [2] * 10_000,
    "nested": DEEP,
    "text": "2\n" * 10_000,
    "bool": True,
    "numpy bool": np.True_,
    "complex": 2 + 0j,
    "none": None,
    "nan": math.nan,
    "10^400": 10**400,
    "-10^5000": -(10**5000),
    "huge fraction": Fraction(10**400, 3),
}


@pytest.mark.parametrize("two", [2, 2.0, np.int8(2), np.float32(2), np.array(2.0), Fraction(4, 2)])
def test_any_kind_of_number_becomes_a_plain_one(two):
    assert repr(whole_number("x", two, 0)) == "2"
    assert repr(real_number("x", two, 0, 5)) == "2.0"


@pytest.mark.parametrize("value", [2.5, np.float32(0.1), math.inf, -1.0])
def test_a_whole_number_has_no_fraction_and_lies_in_its_range(value):
    with pytest.raises(Error, match="x must be a whole number, 0 or more"):
        whole_number("x", value, 0)


def test_a_large_whole_number_keeps_every_digit():
    assert whole_number("seed", np.uint64(2**64 - 1), 0) == 2**64 - 1


@pytest.mark.parametrize("check", [whole_number, real_number])
@pytest.mark.parametrize("kind", NO_NUMBERS)
def test_what_is_no_usable_number_is_refused_in_one_short_line(check, kind):
    with pytest.raises(Error, match=r"\Aspeed .{10,150}\Z"):
        check("speed", NO_NUMBERS[kind], 0, math.inf)


@pytest.mark.parametrize("kind", NO_NUMBERS)
def test_anything_in_place_of_a_name_is_shown_in_one_short_line(kind):
    message = str(unknown("engine", NO_NUMBERS[kind], ["far"]))
    assert len(message) < 150 and "\n" not in message
