import numpy as np
import pytest

from gpumemlab.gpu import pinning
from gpumemlab.gpu.pinning_registry import Registry
from gpumemlab.gpu.probe import require_device
from tests.gpu.pinning_spy import Spy


@pytest.fixture
def cupy():
    return require_device()


@pytest.fixture
def second_device(cupy):
    if cupy.cuda.runtime.getDeviceCount() < 2:
        pytest.skip("there is only one device")
    return cupy.cuda.Device(1)


@pytest.fixture
def driver(monkeypatch):
    """What pinned() asks of CUDA. A test must leave nothing registered."""
    driver = Spy()
    monkeypatch.setattr(pinning, "_registry", Registry(driver))
    yield driver
    left = dict(driver.registered)
    for span in left:  # so that the next test's arrays can be pinned
        pinning.CudaDriver().unregister(span.start)
    pinning._registry._registrations.clear()
    assert left == {}


@pytest.fixture
def line():
    return np.arange(40_000).astype(np.uint8)
