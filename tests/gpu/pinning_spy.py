"""Watches pinned()'s calls on their way to CUDA, and makes chosen ones fail."""

import time

from gpumemlab.gpu.pinning import CudaDriver
from gpumemlab.gpu.probe import require_device


def overlap(one, other):
    return one.start < other.stop and other.start < one.stop


class Spy(CudaDriver):
    def __init__(self):
        self.registered = {}  # span: read-only
        self.in_flight = []  # (device, span, the copy's target)
        self.calls = []
        # For each call, what its next uses do. A RuntimeError is raised in place of the call. A function is
        # run, and any other exception raised, as the call returns.
        self.events = {}

    def _call(self, name, make):
        self.calls.append(name)
        time.sleep(0)  # lets other threads run
        event = self.events[name].pop(0) if self.events.get(name) else None
        if isinstance(event, RuntimeError):
            raise event
        make()
        if isinstance(event, BaseException):
            raise event
        if event:
            event()

    def register(self, span, read_only):
        def make():
            CudaDriver.register(self, span, read_only)
            self.registered[span] = read_only

        assert span, "registered no bytes"
        assert not any(overlap(span, other) for other in self.registered), "overlapped its own registration"
        self._call("register", make)

    def unregister(self, start):
        def make():
            CudaDriver.unregister(self, start)
            del self.registered[span]

        (span,) = [span for span in self.registered if span.start == start]
        assert not any(overlap(span, busy) for _, busy, _ in self.in_flight), "unregistered during a copy"
        self._call("unregister", make)

    def synchronize(self, device):
        self.in_flight = [copy for copy in self.in_flight if copy[0] != device]
        self._call("synchronize", lambda: CudaDriver.synchronize(self, device))

    def covers(self, span):
        """Whether CUDA has both ends page-locked, with no seam between two of pinned()'s registrations."""
        parts = [each for each in list(self.registered) if overlap(each, span)]
        return len(parts) <= 1 and None not in map(self.device_address, (span[0], span[-1]))

    def start_copy(self, span):
        assert self.covers(span), "a copy does not lie inside one registration"
        target = require_device().cuda.alloc(len(span))
        target.copy_from_host_async(span.start, len(span))
        self.in_flight.append((self.current_device(), span, target))
