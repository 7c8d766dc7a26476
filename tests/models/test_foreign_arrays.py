"""Other libraries' arrays. NumPy plays their part, through one protocol at a time."""

import gc
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

from gpumemlab import InputError, MemRef, pinned
from gpumemlab.models.foreign_arrays import host_array

PROTOCOLS = {
    "dlpack": lambda array: SimpleNamespace(__dlpack__=array.__dlpack__),
    "old dlpack": lambda array: SimpleNamespace(__dlpack__=lambda: array.__dlpack__()),
    "interface": lambda array: SimpleNamespace(__array_interface__=array.__array_interface__, owner=array),
}


@pytest.mark.parametrize("wrap", PROTOCOLS.values(), ids=PROTOCOLS)
@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "f2", "f8", "c8"])
def test_a_foreign_array_is_read_where_it_lies(wrap, dtype):
    owner = np.ones((4, 6), dtype)
    view, alive = owner[::-1, 1:4], weakref.ref(owner)
    assert MemRef.from_array(wrap(view)) == MemRef((4, 3), (-6, 1), 18, owner.itemsize)
    assert MemRef.from_array(wrap(owner[1, 2, ...])) == MemRef((), (), 0, owner.itemsize)
    assert host_array(wrap(owner[:0])).shape == (0, 6)
    shared = host_array(wrap(view))
    assert shared.__array_interface__ == view.__array_interface__
    del owner, view
    assert alive() is not None
    del shared
    gc.collect()
    assert alive() is None


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="needs DLPack 1.0")
def test_read_only_stays_read_only():
    assert not host_array(PROTOCOLS["dlpack"](np.frombuffer(bytes(8)))).flags.writeable


def test_a_library_that_knows_its_offset_is_asked():
    tensor = SimpleNamespace(__dlpack__=np.zeros(9, "f4")[5:].__dlpack__, storage_offset=lambda: 5)
    assert MemRef.from_array(tensor).span() == range(20, 36)


def test_device_memory_is_described_but_not_pinned():
    interface = {"shape": (2, 3), "typestr": "<f2", "data": (4096, False), "strides": None, "version": 3}
    array = SimpleNamespace(__cuda_array_interface__=interface)
    assert MemRef.from_array(array) == MemRef.dense((2, 3), 2)
    with pytest.raises(InputError, match="on a device"), pinned(array):
        pass


@pytest.mark.gpu
def test_a_kernel_writes_into_a_pinned_foreign_array():
    host = np.zeros((4, 6), np.float32)
    with pinned(PROTOCOLS["dlpack"](host[1:, ::2])) as pin:
        pin.device_view()[...] = 1
    assert host.sum() == host[1:, ::2].sum() == 9


@pytest.mark.gpu
def test_a_device_array_is_described_through_dlpack():
    import cupy

    array = SimpleNamespace(__dlpack__=cupy.zeros((4, 6), np.int16).T.__dlpack__)
    assert MemRef.from_array(array) == MemRef((6, 4), (1, 6), 0, 2)
    with pytest.raises(InputError, match="on a device"):
        host_array(array)
