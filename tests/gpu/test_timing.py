from types import SimpleNamespace

import pytest

from gpumemlab.errors import InputError
from gpumemlab.gpu import timing
from gpumemlab.gpu.probe import require_device
from gpumemlab.gpu.timing import gpu_seconds, wall_seconds

# At least 10 ms on any card clocked below 5 GHz.
SPIN = 'extern "C" __global__ void spin() { for (auto end = clock64() + 50000000; clock64() < end;) {} }'


class Queue:
    """A device whose work takes set times, which the host sees only once it has waited."""

    def __init__(self, *milliseconds):
        self.costs, self.device_time, self.host_time = iter(milliseconds), 0, 0
        self.runtime = SimpleNamespace(deviceSynchronize=self.wait)

    def launch(self):
        self.device_time += next(self.costs)

    def wait(self):
        self.host_time = self.device_time

    def Event(self):
        event = SimpleNamespace(synchronize=self.wait)
        event.record = lambda: setattr(event, "time", self.device_time)
        return event

    def get_elapsed_time(self, start, stop):
        assert stop.time <= self.host_time, "read an event that has not happened"
        return stop.time - start.time


@pytest.mark.parametrize("timer", [gpu_seconds, wall_seconds])
def test_the_median_of_finished_work_after_the_warm_up(monkeypatch, timer):
    queue = Queue(900, 3, 2, 50)
    monkeypatch.setattr(timing, "require_device", lambda: SimpleNamespace(cuda=queue))
    monkeypatch.setattr(timing, "perf_counter", lambda: queue.host_time / 1000)
    assert timer(queue.launch, repeats=3, warmup=1) == pytest.approx(0.003)
    with pytest.raises(InputError, match="at least 1"):
        timer(queue.launch, repeats=0)


@pytest.mark.gpu
@pytest.mark.card("the stand-in has no clock and no queue")
@pytest.mark.parametrize("timer", [gpu_seconds, wall_seconds])
def test_queued_work_is_counted(timer):
    spin = require_device().RawKernel(SPIN, "spin")
    assert timer(lambda: spin((1,), (1,), ()), repeats=3) > 0.01
