import os

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Test processes already take a core each.
if os.environ.get("PYTEST_XDIST_WORKER"):
    os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="Run the long tests too.")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        config.hook.pytest_deselected(items=[x for x in items if x.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


# numpy is slow on small maps, and test_same_bits.py holds `compiled` to its bits.
REFERENCE = pytest.param("reference", marks=pytest.mark.slow)
# With no focus, `hybrid` is `far`, and test_hybrid.py holds it to that.
FAR = pytest.param("far", marks=pytest.mark.slow)


@pytest.fixture(params=[REFERENCE, "compiled", "nca"])
def engine(request):
    """Every physical scenario runs on each of these."""
    return request.param


@pytest.fixture(params=[REFERENCE, "compiled", "nca", FAR, "hybrid"])
def any_engine(request):
    """All that a game does to a world runs on each of these."""
    return request.param
