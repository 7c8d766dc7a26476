"""Who holds which registration of host memory.

CUDA tracks registrations by the byte. It refuses one that overlaps another, and it refuses a copy that
runs off the end of one, even into the next. So every span that is held lies inside exactly one
registration, and no span is rounded out to pages, which would catch the edge of a neighbouring array.
"""

from __future__ import annotations

import mmap
import threading
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Protocol

from gpumemlab.errors import GpumemlabError


class PinningFailed(GpumemlabError):
    """Host memory cannot be page-locked."""


class Driver(Protocol):
    """The calls into CUDA. Each raises RuntimeError where CUDA returns an error."""

    def register(self, span: range, read_only: bool) -> None: ...

    def unregister(self, start: int) -> None: ...

    def device_address(self, address: int) -> int | None:
        """Where a kernel finds this byte, or None if it is not page-locked."""

    def current_device(self) -> int: ...

    def synchronize(self, device: int) -> None: ...


@dataclass(eq=False)
class Hold:
    """One use of a span of addresses, which `owner` keeps allocated."""

    span: range
    writable: bool
    owner: object = field(repr=False)
    devices: set[int] = field(default_factory=set)  # those that may have work in flight on the span
    # The thread whose `with` block this is. A lease's hold has none, since its views can pass to any thread.
    thread: threading.Thread | None = field(default_factory=threading.current_thread)


class Lease:
    """Keeps a span registered, at the same device address, for as long as anything refers to it."""


@dataclass(eq=False)
class Registration:
    span: range
    read_only: bool
    holds: list[Hold]
    # The holds that set its ends may leave first, and their memory must outlive it.
    owners: list[object] = field(repr=False)


class Registry:
    def __init__(self, driver: Driver, patience: float = 10.0) -> None:
        self.driver = driver
        self.patience = patience  # seconds to wait for other threads
        self._registrations: list[Registration] = []
        self._changed = threading.Condition(threading.Lock())
        self._expired: list[Hold] = []  # of leases that have ended, and are yet to be released

    def acquire(self, hold: Hold) -> None:
        hold.devices.add(self.driver.current_device())
        with self._editing():
            if not self._changed.wait_for(lambda: self._may_proceed(hold), self.patience):
                raise PinningFailed(
                    f"another thread has kept part of this array pinned for {self.patience:g} seconds; "
                    "pin the whole array before the threads start"
                )
            if home := self._covering(hold):
                home.holds.append(hold)
            else:
                self._replace(self._overlapping(hold), hold)

    def release(self, hold: Hold) -> None:
        """Call this after `acquire`, even one that raised."""
        try:
            self._synchronize([hold])
        finally:
            with self._editing():
                self._drop(hold)

    def lease(self, hold: Hold) -> Lease:
        lease, second = Lease(), replace(hold, thread=None)  # The two holds share their set of devices.
        weakref.finalize(lease, self._expire, second).atexit = False
        with self._editing():
            if home := self._covering(hold):
                home.holds.append(second)
        return lease

    def device_address(self, hold: Hold) -> int:
        """Where a kernel on the current device finds the first byte of the span."""
        with self._editing():
            address = self.driver.device_address(hold.span.start)
            if address is None:
                raise PinningFailed("this array is no longer page-locked")
            hold.devices.add(self.driver.current_device())
            return address

    # The garbage collector can end a lease at any point, even in a thread that is halfway through an edit.
    # So an expired hold is queued, and is released by whoever next finds the records free.

    @contextmanager
    def _editing(self) -> Iterator[None]:
        try:
            with self._changed:
                yield
        finally:
            self._release_expired()

    def _expire(self, hold: Hold) -> None:
        self._expired.append(hold)
        self._release_expired()

    def _release_expired(self) -> None:
        while self._expired and self._changed.acquire(blocking=False):
            try:
                while self._expired:
                    hold = self._expired.pop()
                    # There is no caller to tell. After a kernel's fault, CUDA's next call reports it again.
                    with suppress(RuntimeError):
                        try:
                            self._synchronize([hold])
                        finally:
                            self._drop(hold)
            finally:
                self._changed.release()

    def _drop(self, hold: Hold) -> None:
        self._changed.notify_all()
        for registration in self._overlapping(hold):
            if hold in registration.holds:
                registration.holds.remove(hold)
                if not registration.holds:
                    self._remove(registration)

    def _overlapping(self, hold: Hold) -> list[Registration]:
        start, stop = hold.span.start, hold.span.stop
        return [each for each in self._registrations if each.span.start < stop and start < each.span.stop]

    def _covering(self, hold: Hold) -> Registration | None:
        for each in self._overlapping(hold):
            inside = hold.span[0] in each.span and hold.span[-1] in each.span
            if inside and not (hold.writable and each.read_only):
                return each
        return None

    def _may_proceed(self, hold: Hold) -> bool:
        """Replacing a registration unmaps it for a moment, in which another thread might launch a kernel."""
        threads = {other.thread for each in self._overlapping(hold) for other in each.holds} - {hold.thread}
        return self._covering(hold) is not None or not any(each and each.is_alive() for each in threads)

    def _replace(self, old: list[Registration], hold: Hold) -> None:
        """Swap `old` for one registration that covers their holds and the new one, or else put them back."""
        others = [other for each in old for other in each.holds]
        leased = [other.span.start for other in others if other.thread is None]
        if any(self.driver.device_address(start) != start for start in leased):
            raise PinningFailed(
                "part of this array is pinned and has a device view, which this system would move; "
                "delete the view, or pin the whole array first"
            )
        if others:
            self._synchronize(others)
        try:
            for each in old:
                self._remove(each)
            self._register([*others, hold])
        except BaseException:
            # After an interrupt the new registration may stand, and releasing `hold` then tidies up.
            if not any(hold in each.holds for each in self._registrations):
                self._restore([each for each in old if each not in self._registrations])
            raise

    def _restore(self, old: list[Registration]) -> None:
        for each in old:
            with suppress(RuntimeError):
                self._add(each)
        if any(each not in self._registrations for each in old):
            raise PinningFailed(
                "CUDA refused to widen an overlapping pin, and then to restore it; "
                "its device views must not be used"
            )

    def _register(self, holds: list[Hold]) -> None:
        span = range(min(hold.span.start for hold in holds), max(hold.span.stop for hold in holds))
        # A read-only view of ordinary memory is registered writable, so that writable views can join it.
        for read_only in (False,) if any(hold.writable for hold in holds) else (False, True):
            try:
                self._add(Registration(span, read_only, holds, [hold.owner for hold in holds]))
                return
            except RuntimeError as error:
                refusal = error
                if self._pinned_elsewhere(span):
                    return  # Whoever locked it unlocks it.
        raise PinningFailed(
            f"CUDA cannot page-lock these {len(span):,} bytes ({refusal}). Other code may have pinned a part "
            "of them, memory may be short, or the system may not lock this kind of mapped file; "
            "a copy made with numpy.array() is ordinary memory."
        ) from refusal

    def _pinned_elsewhere(self, span: range) -> bool:
        """CUDA's runtime does not say where a registration ends, so ask about every page."""
        first = self.driver.device_address(span.start)
        return first is not None and all(
            self.driver.device_address(address) == first + address - span.start
            for address in (span[-1], *span[:: mmap.PAGESIZE])
        )

    # Both calls can take seconds, and an interrupt lands just as they return. So the record changes first.

    def _add(self, registration: Registration) -> None:
        self._registrations.append(registration)
        try:
            self.driver.register(registration.span, registration.read_only)
        except RuntimeError:
            self._registrations.remove(registration)
            raise

    def _remove(self, registration: Registration) -> None:
        self._registrations.remove(registration)
        try:
            self.driver.unregister(registration.span.start)
        except RuntimeError:
            # The record keeps the memory allocated for as long as CUDA points at it.
            self._registrations.append(registration)
            raise

    def _synchronize(self, holds: Iterable[Hold]) -> None:
        for device in {self.driver.current_device()}.union(*(hold.devices for hold in holds)):
            self.driver.synchronize(device)
