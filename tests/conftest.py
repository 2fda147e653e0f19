import os

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support")
pytest_plugins = ["tests.support.cuda", "tests.support.engines"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Test processes already take a core each.
if os.environ.get("PYTEST_XDIST_WORKER"):
    os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_configure(config):
    if not config.getoption("--slow"):
        os.environ["NCA_UNOPTIMISED"] = "1"


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="Run the long tests too.")


@pytest.hookimpl(tryfirst=True)  # so that -m sees the marks that are added here
def pytest_collection_modifyitems(config, items):
    wanted, unwanted = [], []
    for item in items:
        marks = {mark.name for mark in item.iter_markers()}
        if "ci" in marks or ("wgpu" in marks and "quick_on_wgpu" not in marks):
            item.add_marker(pytest.mark.slow)
        too_long = item.get_closest_marker("slow") and not config.getoption("--slow")
        no_scenario = "wgpu" in marks and "scenario" not in marks
        # A case that is itself marked slow stays out of CI, though the rest of its test is in.
        own = item.callspec.marks if hasattr(item, "callspec") else []
        too_long = too_long or (config.option.markexpr == "ci" and pytest.mark.slow.mark in own)
        (unwanted if too_long or no_scenario else wanted).append(item)
    config.hook.pytest_deselected(items=unwanted)
    # The longest go first, so that no process is left with them at the end.
    items[:] = sorted(wanted, key=lambda item: item.path.name != "test_figures.py")
