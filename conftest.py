"""What every test and notebook shares: seeded Hypothesis, and skips for what this machine lacks."""

import os

import pytest
from hypothesis import HealthCheck, settings

from gpumemlab import tools
from gpumemlab.gpu.probe import probe

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")
os.environ["GPUMEMLAB_RAISE_FAULTS"] = "1"  # or a crash in the verifier would pass for `unknown`


def missing(what):
    """In CI everything but a GPU is installed, so a gap there is a failure."""
    if os.environ.get("GPUMEMLAB_REQUIRE_TOOLS"):
        pytest.fail(f"{what} is required here, and is not installed", pytrace=False)
    pytest.skip(f"{what} is not installed")


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        for wanted in marker.args:
            name, _, major = wanted.rpartition("-")
            if not (tools.find(name, major) if major.isdigit() else tools.find(wanted)):
                if major == "21":  # only conda has it, and only while that is the newest it can install
                    pytest.skip(f"{wanted} is not installed")
                missing(wanted)
    if item.get_closest_marker("nvrtc") and probe().nvrtc is None:
        missing("NVRTC")
    if item.get_closest_marker("gpu"):
        require_the_right_device(item)


def require_the_right_device(item):
    if probe().problem and "GPUMEMLAB_STAND_IN" in os.environ:
        pytest.fail(f"the stand-in did not load: {probe().problem}", pytrace=False)
    if probe().problem:
        pytest.skip(probe().problem)
    if marker := item.get_closest_marker("stand_in" if probe().is_card else "card"):
        pytest.skip(f"only on {'the stand-in' if probe().is_card else 'a card'}: {marker.args[0]}")


def is_gpu_cell(item):
    return getattr(item, "cell", None) and item.cell.source.startswith("%%gpu")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    yield
    # A notebook's kernel that found no device would say "not run", and pass.
    if is_gpu_cell(item) and probe().device not in str(item.test_outputs):
        pytest.fail(f"this cell does not say that it ran on {probe().device}", pytrace=False)


def pytest_terminal_summary(terminalreporter):
    reports = [each for outcome in ("passed", "failed") for each in terminalreporter.stats.get(outcome, [])]
    if any("gpu" in each.keywords for each in reports) and probe().device:
        kind = "a card" if probe().is_card else "not a card"
        terminalreporter.write_line(f"GPU tests ran on: {probe().device} ({kind})")


def pytest_collectstart(collector):
    # Every result is also in text/plain. HTML adds what varies by machine: provenance and the inventory.
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("text/html",)


def pytest_collection_modifyitems(items):
    for item in items:
        if is_gpu_cell(item):
            # Its timings vary, so its own assertions are the check.
            item.options["check"] = False
        if is_gpu_cell(item) or item.get_closest_marker("stand_in"):
            item.add_marker(pytest.mark.gpu)
