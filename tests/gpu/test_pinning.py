"""What pinned() registers and unregisters, on a card or on the stand-in."""

import gc
import random
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest

from gpumemlab.gpu import pinning
from gpumemlab.gpu.pinning import pinned
from gpumemlab.gpu.pinning_registry import PinningFailed
from tests.gpu.pinning_views import VIEWS, frozen, grid, mapped_grid, span

pytestmark = pytest.mark.gpu

REFUSED = RuntimeError("cudaErrorMemoryAllocation")


@contextmanager
def registered_by_other_code(cupy, array):
    cupy.cuda.runtime.hostRegister(array.ctypes.data, array.nbytes, 0)
    try:
        yield
    finally:
        cupy.cuda.runtime.hostUnregister(array.ctypes.data)


@pytest.mark.parametrize("name", VIEWS)
def test_exactly_the_span_is_registered(driver, name):
    array = VIEWS[name]()
    with pinned(array) as pin:
        assert driver.registered == ({span(array): False} if array.size else {})
        assert repr(pin) == f"<pinned: {len(span(array)):,} bytes>"
        assert not array.size or driver.covers(span(array))
    assert driver.device_address(array.ctypes.data) is None
    assert driver.calls == (["register", "synchronize", "unregister"] if array.size else [])


@pytest.mark.stand_in("a system need not lock a mapped file")
def test_a_read_only_map_is_registered_read_only(driver, tmp_path):
    mapped = mapped_grid(tmp_path, "r")
    with pinned(mapped[:40]), pinned(mapped[20:]):
        assert driver.registered == {span(mapped): True}


@pytest.mark.stand_in("a card need not support read-only registration")
def test_a_writable_view_never_joins_a_read_only_registration(driver, line):
    driver.events["register"] = [REFUSED]
    with pinned(frozen(line[:])), pinned(line[5:9]):
        assert driver.registered == {span(line): False}


def test_nested_uses_share_a_registration(driver, line):
    with pinned(frozen(line[:])):
        with pinned(line), pinned(line[9:2:-1]):
            pass
        assert driver.covers(span(line))
    assert driver.calls.count("register") == 1


def test_neighbours_on_one_page_are_left_alone(driver, line):
    with pinned(line[:10]), pinned(line[10:20]):
        assert set(driver.registered) == {span(line[:10]), span(line[10:20])}


def test_a_view_that_bridges_two_pins_lies_in_one_registration(driver, line):
    with pinned(line[:100]), pinned(line[200:300]):
        driver.start_copy(span(line[:100]))
        with pinned(line[50:250]):
            assert list(driver.registered) == [span(line[:300])]


def test_a_sliding_window_does_not_lock_all_it_has_passed(driver, line):
    previous = ExitStack()
    for start in range(0, 5000, 50):
        current = ExitStack()
        current.enter_context(pinned(line[start : start + 100]))
        previous.close()
        previous = current
        assert sum(map(len, driver.registered)) <= 150
    previous.close()


@pytest.mark.parametrize("seed", range(30))
def test_any_order_of_entries_exits_and_refusals(driver, line, seed):
    rng, held = random.Random(seed), []
    for _ in range(60):
        if held and rng.random() < 0.45:
            held.pop(rng.randrange(len(held)))[0].close()
        else:
            start, stack = rng.randrange(300), ExitStack()
            view = line[start : start + rng.randint(1, 60)][:: rng.choice([1, -1, 3])]
            refuse = rng.random() < 0.2 and not driver.covers(span(view))
            driver.events["register"] = [REFUSED] * refuse
            if refuse:
                with pytest.raises(PinningFailed, match="cudaErrorMemoryAllocation"), pinned(view):
                    pass
            else:
                stack.enter_context(pinned(view))
                held.append((stack, span(view)))
        for _, bytes_ in held:
            driver.start_copy(bytes_)
    for stack, _ in held:
        stack.close()


def test_an_exception_in_the_body_waits_for_copies_and_unregisters(driver, line):
    with pytest.raises(ZeroDivisionError), pinned(line):
        driver.start_copy(span(line))
        raise ZeroDivisionError
    assert driver.in_flight == []


@pytest.mark.card("the stand-in finishes every copy at once")
def test_an_exception_with_a_long_copy_in_flight(cupy, driver):
    host, device = np.zeros(2**26, np.int32), cupy.ones(2**26, np.int32)
    cupy.cuda.runtime.deviceSynchronize()
    stream = cupy.cuda.Stream(non_blocking=True)
    with pytest.raises(ZeroDivisionError), pinned(host):
        device.data.copy_to_host_async(host.ctypes.data, host.nbytes, stream)
        raise ZeroDivisionError
    assert stream.done
    assert host.all()


def test_exit_waits_for_the_device_of_entry_too(cupy, driver, line, second_device):
    with cupy.cuda.Device(0), pinned(line):
        driver.start_copy(span(line))
        second_device.use()
        driver.start_copy(span(line))
    assert driver.in_flight == []


def test_a_failed_kernel_is_reported_and_the_memory_still_unregistered(driver, line):
    driver.events["synchronize"] = [RuntimeError("cudaErrorIllegalAddress")]
    with pytest.raises(RuntimeError, match="IllegalAddress"), pinned(line):
        pass


@pytest.mark.parametrize("call", ["register", "synchronize", "unregister"])
def test_an_interrupt_as_a_call_returns_leaves_the_records_true(driver, line, call):
    driver.events[call] = [KeyboardInterrupt()]
    with pytest.raises(KeyboardInterrupt), pinned(line):
        pass
    assert driver.registered == {}
    with pinned(line[:100]):
        driver.events[call] = [KeyboardInterrupt()]
        with pytest.raises(KeyboardInterrupt), pinned(line[50:]):
            pass
        assert driver.covers(span(line[:100]))


def test_a_pin_that_cannot_be_restored_is_reported(driver, line):
    with pinned(line[:10]), pinned(line[20:30]):
        driver.events["register"] = [REFUSED, REFUSED]
        with pytest.raises(PinningFailed, match="restore"), pinned(line):
            pass
        assert list(driver.registered) == [span(line[20:30])]


def test_memory_lives_as_long_as_its_registration(driver):
    array = grid()
    alive = weakref.ref(array)
    driver.events["unregister"] = [REFUSED]
    with pytest.raises(RuntimeError), pinned(array):
        del array
    REFUSED.__traceback__ = None
    gc.collect()
    with pinned(alive()):
        assert driver.calls.count("register") == 1
    gc.collect()
    assert alive() is None


def test_memory_pinned_by_other_code_is_borrowed(cupy, driver, line):
    with registered_by_other_code(cupy, line):
        with pinned(line[5:]):
            driver.start_copy(span(line[5:]))
        assert driver.in_flight == []
        assert driver.covers(span(line))


@pytest.mark.parametrize("parts", [[(0, 100)], [(39_000, None)], [(100, 200)], [(0, 100), (39_000, None)]])
def test_memory_partly_pinned_by_other_code_is_refused(cupy, driver, line, parts):
    with ExitStack() as others:
        for start, stop in parts:
            others.enter_context(registered_by_other_code(cupy, line[start:stop]))
        with pytest.raises(PinningFailed, match="Other code may have pinned a part"), pinned(line):
            pass


def test_threads_never_lose_their_registration(driver, line):
    def work(seed):
        rng = random.Random(seed)
        for _ in range(60):
            start = rng.randrange(200)
            view = line[start : start + rng.randint(1, 80)]
            with pinned(view):
                for _ in range(3):
                    driver.synchronize(0)  # lets the others run
                    assert driver.covers(span(view))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


def test_a_thread_does_not_unmap_memory_that_another_is_using(driver, line):
    def pin(view):
        with pinned(view):
            return driver.covers(span(view))

    pinning._registry.patience = 0.01
    with ThreadPoolExecutor(1) as pool, pinned(line[:100]):
        assert pool.submit(pin, line[10:20]).result()
        with pytest.raises(PinningFailed, match="another thread"):
            pool.submit(pin, line[50:150]).result()
        assert "unregister" not in driver.calls


def test_a_thread_that_has_ended_is_not_waited_for(driver, line):
    with ExitStack() as stack:
        thread = threading.Thread(target=stack.enter_context, args=[pinned(line[:100])])
        thread.start()
        thread.join()
        with pinned(line):
            assert driver.covers(span(line))


def test_the_flags_that_reach_cuda(cupy, monkeypatch):
    calls = []
    monkeypatch.setattr(cupy.cuda.runtime, "hostRegister", lambda *values: calls.append(values))
    pinning.CudaDriver().register(range(64, 100), read_only=False)
    pinning.CudaDriver().register(range(64, 100), read_only=True)
    assert calls == [(64, 36, 3), (64, 36, 11)]
