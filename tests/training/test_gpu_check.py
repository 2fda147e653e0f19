"""`scripts/gpu-check` without a GPU: its runner, on checks that go wrong."""

import os
import time
import warnings

import pytest

from solvers.errors import Error
from training.gpu_check.runner import ALONE, run


def timed():
    warnings.warn("mind", stacklevel=1)
    yield ALONE
    yield "quick"


def refused():
    yield "so far"
    raise Error("no adapter")


def crashed():
    yield ALONE
    os._exit(9)


def hung():
    yield ALONE
    time.sleep(600)


@pytest.mark.slow
def test_a_check_that_fails_crashes_or_hangs_stops_no_other():
    text, passed = run({x.__name__: x for x in (refused, crashed, hung, timed)}, 300, 5, 600)
    title, *sections = text.split("\n\n")
    assert not passed and title.startswith("1 of 4 checks passed"), text
    assert sections == [
        "refused: FAILED\n  so far\n  no adapter",
        "crashed: CRASHED with status 9",
        "hung: OUT OF TIME",
        "timed: passed\n  warning: mind\n  quick\n",
    ]
