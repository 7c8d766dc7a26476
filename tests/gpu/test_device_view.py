"""Kernels and transfers on pinned memory, on a card or on the stand-in."""

import ctypes
import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import permutations

import numpy as np
import pytest

from gpumemlab import MemRef
from gpumemlab.errors import InputError
from gpumemlab.gpu.copy import strided_copy
from gpumemlab.gpu.pinning import pinned
from gpumemlab.gpu.pinning_registry import PinningFailed
from gpumemlab.gpu.probe import require_device
from tests.gpu.pinning_views import VIEWS, grid, mapped_grid, records, span

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("driver")]

SHIFT = 2**50


@pytest.fixture
def shifted(monkeypatch):
    """Registered memory has another address on the device than on the host, as on Windows and WSL."""
    from stand_in_cuda.calls import context

    monkeypatch.setattr(context.memory, "shift", SHIFT)


needs_shift = pytest.mark.stand_in("a Linux card has one address for host and device")


def read_by_a_kernel(pin):
    return strided_copy(pin.device_view()).get().tobytes() == pin.array.tobytes()


def read_by_memcpy(array):
    device = require_device().empty(array.shape, array.dtype)
    device.set(array)
    return np.array_equal(device.get(), array)


def view_of(array):
    """A device view whose block has ended."""
    with pinned(array) as pin:
        return pin.device_view()


@pytest.mark.parametrize("name", VIEWS)
def test_the_device_view_has_the_same_elements(name):
    array = VIEWS[name]()
    with pinned(array) as pin:
        view = pin.device_view()
        assert (view.shape, view.strides, view.itemsize) == (array.shape, array.strides, array.itemsize)
        opaque = name in ("records", "field", "big-endian")
        assert view.dtype == (f"V{array.itemsize}" if opaque else array.dtype)
        assert read_by_a_kernel(pin)
    with pytest.raises(PinningFailed, match="only inside"):
        pin.device_view()


def test_elements_that_would_fault_are_opaque_and_objects_refused():
    assert view_of(grid().ravel()[1:-1].view(np.complex64)).dtype == "V8"
    assert view_of(records()["tag"]).dtype == np.uint8
    with pytest.raises(InputError, match="Python objects"):
        view_of(np.array([None]))


def test_a_view_s_memref_counts_from_its_lowest_byte():
    assert MemRef.from_array(view_of(grid()[5:9:2, ::-1])[1:]) == MemRef((1, 70), (140, -1), 209)


def test_a_kernel_writes_in_place(line):
    expected = line.copy()
    expected[::-3] += 1
    with pinned(line[::-3]) as pin:
        view = pin.device_view()
        view += 1
    assert np.array_equal(line, expected)


@pytest.mark.parametrize("mode", ["r", "c", "r+"])
def test_a_memory_map(tmp_path, mode):
    try:
        with pinned(mapped_grid(tmp_path, mode)) as pin:
            assert read_by_a_kernel(pin)
    except PinningFailed as refusal:
        pytest.skip(f"this system does not lock such a map: {refusal.__cause__}")


def test_neighbours_on_one_page(line):
    with pinned(line[40:80]) as survivor:
        with pinned(line[80:120]) as pin:
            assert read_by_a_kernel(pin)
            assert read_by_memcpy(line[120:])
        assert read_by_a_kernel(survivor)


def test_a_bridge_over_two_pins_that_leave_first(line):
    with ExitStack() as first:
        early = first.enter_context(pinned(line[:12_000])).device_view()
        first.enter_context(pinned(line[24_000:]))
        with pinned(line[8000:28_000]) as bridge:
            assert np.array_equal(strided_copy(early).get(), line[:12_000])
            first.close()
            assert read_by_memcpy(bridge.array)
            assert read_by_a_kernel(bridge)


def test_memory_from_cuda_host_alloc_stays_locked(cupy, driver):
    array = np.frombuffer(cupy.cuda.alloc_pinned_memory(40_000), np.int32, 10_000)
    array[:] = np.arange(10_000)
    with pinned(array[::-2]) as pin:
        assert read_by_a_kernel(pin)
    assert driver.covers(span(array))


def test_threads_with_overlapping_views(line):
    def work(start):
        with pinned(line[start : start + 4000]) as pin:
            return read_by_a_kernel(pin) and read_by_memcpy(pin.array)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(0, 36_000, 1600)))


def test_a_new_thread_can_make_a_view(line):
    with pinned(line) as pin, ThreadPoolExecutor(1) as pool:
        assert np.array_equal(pool.submit(pin.device_view).result().get(), line)


# Views that overlap


def with_no_common_owner(array):
    """As another library would hand it over: NumPy cannot tell whose bytes these are."""
    return np.frombuffer((ctypes.c_byte * array.nbytes).from_address(array.ctypes.data), array.dtype)


OVERLAPS = {
    "one ahead": lambda a: (a[1:], a[:-1]),
    "one behind": lambda a: (a[:-1], a[1:]),
    "by one element": lambda a: (a[4999:9999], a[:5000]),
    "reversed": lambda a: (a[1:], a[-2::-1]),
    "nested": lambda a: (a[::2], a[2500:7500]),
    "transposed": lambda a: (a.reshape(100, 100)[1:, 1:], a.reshape(100, 100).T[:-1, :-1]),
    "broadcast": lambda a: (a.reshape(100, 100), a[300:400]),
    "another dtype": lambda a: (a[1:], a.view(np.int16)[1:10_000]),
    "other owners": lambda a: (with_no_common_owner(a[1:]), with_no_common_owner(a[:-1])),
}


@pytest.mark.parametrize("name", OVERLAPS)
@pytest.mark.parametrize("inside_the_blocks", [True, False])
def test_overlapping_views_add_as_numpy_s_do(cupy, name, inside_the_blocks):
    expected = np.arange(10_000, dtype=np.int32)
    target, source = OVERLAPS[name](expected)
    target += source
    for order in [*permutations(["v", "w"]), *permutations(["v", "w", "whole"])]:
        array = np.arange(10_000, dtype=np.int32)
        hosts = dict(zip(["v", "w", "whole"], [*OVERLAPS[name](array), array], strict=True))
        with ExitStack() as blocks:
            views = {
                key: blocks.enter_context(pinned(hosts[key])).device_view()
                if inside_the_blocks
                else view_of(hosts[key])
                for key in order
            }
            # A card may get the sum right by luck.
            assert cupy.may_share_memory(views["v"], views["w"][::-1])
            views["v"] += views["w"]
            views.clear()
        assert np.array_equal(array, expected), order


def test_a_view_overlaps_both_of_the_views_that_it_bridges(cupy, line):
    left, right, bridge = map(view_of, (line[:100], line[200:300], line[50:250]))
    assert cupy.may_share_memory(left, bridge) and cupy.may_share_memory(bridge, right)
    assert not cupy.may_share_memory(left, right)
    assert not cupy.may_share_memory(left, bridge[50:])


def test_overlapping_views_of_memory_that_other_code_locked(cupy):
    array = np.frombuffer(cupy.cuda.alloc_pinned_memory(40_000), np.int32, 10_000)
    array[:] = 1
    ahead = view_of(array[1:])
    ahead += view_of(array[:-1])
    del ahead
    assert array.tolist() == [1] + [2] * 9999


# Views that outlive their block


@pytest.mark.parametrize(
    "derive",
    [lambda v: v, lambda v: v[7:][::-2], lambda v: v.view(np.int32), lambda v: v.reshape(200, -1).T],
    ids=["itself", "slice", "view", "transpose"],
)
def test_a_view_keeps_its_bytes_registered_while_it_lives(driver, line, derive):
    view = derive(view_of(line))
    assert driver.covers(span(line))
    assert str(view) == str(derive(line))
    driver.start_copy(span(line))
    del view
    assert (driver.registered, driver.in_flight) == ({}, [])


def test_a_view_keeps_its_array_alive():
    array = np.arange(1000.0)
    alive, view = weakref.ref(array), view_of(array)
    del array
    assert view.get().tolist() == list(range(1000))
    del view
    assert alive() is None


def test_a_view_that_ends_inside_its_block_waits_for_nothing(driver, line):
    with pinned(line) as pin:
        pin.device_view()
        assert driver.calls == ["register"]
    assert driver.registered == {}


def test_leaving_the_block_waits_though_a_view_lives_on(driver, line):
    with pinned(line) as pin:
        view = pin.device_view()
        driver.start_copy(span(line))
    assert driver.in_flight == []
    del view


def test_a_view_from_an_ended_block_does_not_hold_up_another_thread(line):
    early = view_of(line[:100])
    with ThreadPoolExecutor(1) as pool:
        late = pool.submit(view_of, line[50:200]).result()
    assert np.array_equal(early.get(), line[:100]) and np.array_equal(late.get(), line[50:200])


@pytest.mark.parametrize("call", ["synchronize", "unregister", "register"])
def test_a_view_may_be_collected_in_the_middle_of_a_widening(driver, line, call):
    views = [view_of(line[:100])]
    driver.events[call] = [views.clear]
    with pinned(line[50:200]) as pin:
        assert views == []
        assert read_by_memcpy(pin.array)
    assert driver.registered == {}


def test_a_view_in_a_cycle_is_released_by_the_collector(driver, line):
    cycle = [view_of(line)]
    cycle.append(cycle)
    del cycle
    gc.collect()
    assert driver.registered == {}


def test_a_view_that_ends_after_a_fault_is_released_quietly(driver, line):
    view = view_of(line)
    driver.events["synchronize"] = [RuntimeError("cudaErrorIllegalAddress")]
    del view
    assert driver.registered == {}


def test_an_interrupt_as_a_view_ends_leaves_nothing_registered(driver, line, monkeypatch):
    view, ignored = view_of(line), []
    monkeypatch.setattr("sys.unraisablehook", lambda event: ignored.append(event.exc_type))
    driver.events["synchronize"] = [KeyboardInterrupt()]
    del view
    assert (ignored, driver.registered) == ([KeyboardInterrupt], {})


# Device addresses that differ from the host's


@needs_shift
@pytest.mark.parametrize("name", VIEWS)
def test_a_view_has_the_device_s_address(shifted, name):
    array = VIEWS[name]()
    with pinned(array) as pin:
        assert pin.device_view().data.ptr == (array.ctypes.data + SHIFT if array.size else 0)
        assert read_by_a_kernel(pin)


@needs_shift
def test_a_device_view_is_never_moved(shifted, line):
    view = view_of(line[:100])
    with pytest.raises(PinningFailed, match="would move"), pinned(line):
        pass
    del view
    with pinned(line[:100]), pinned(line) as pin:
        assert read_by_a_kernel(pin)
