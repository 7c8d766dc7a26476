"""Finds the elements of another library's array, through DLPack or an array interface, with no copy.

`numpy.from_dlpack` will not do: it refuses device memory, and types that NumPy lacks, such as bfloat16.
"""

import ctypes
from dataclasses import dataclass
from math import prod
from types import SimpleNamespace
from typing import Any

import numpy as np

from gpumemlab.errors import InputError

_HOST_DEVICES = (1, 3, 11)  # DLPack's CPU, and memory that CUDA or ROCm has pinned
_KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
_NUMPY_HAS = {"i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16", "b1"}
_READ_ONLY = 1


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_size_t),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _VersionedTensor(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))


@dataclass(frozen=True)
class Elements:
    address: int
    read_only: bool
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes
    dtype: np.dtype[Any]
    on_host: bool
    owner: object  # keeps the memory alive


def elements_of(array: Any) -> np.ndarray[Any, Any] | Elements:
    kind = f"{type(array).__module__}.{type(array).__name__}"
    try:
        # A NumPy scalar offers only a copy of itself.
        if hasattr(array, "__array_interface__") and not isinstance(array, np.generic):
            return np.asarray(array)
        if hasattr(array, "__dlpack__"):
            return _from_dlpack(array)
        if hasattr(array, "__cuda_array_interface__"):
            return _from_cuda_interface(array)
    except Exception as error:  # Each library refuses in its own way.
        raise InputError(f"this {kind} does not share its memory: {error}") from error
    raise InputError(f"expected an array with DLPack or an array interface, such as NumPy's, not {kind}")


def host_array(array: Any) -> np.ndarray[Any, Any]:
    """A NumPy array over the same memory. Elements of a type that NumPy lacks are opaque bytes."""
    found = array if isinstance(array, np.ndarray) else elements_of(array)
    if isinstance(found, np.ndarray):
        return found
    if not found.on_host:
        raise InputError("expected an array in host memory, but this one is on a device")
    if 0 in found.shape:  # Its address may be null.
        return np.empty(found.shape, found.dtype)
    interface = {"version": 3, "shape": found.shape, "strides": found.strides, "typestr": found.dtype.str}
    interface["data"] = found.address, found.read_only
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=found.owner))


def _from_dlpack(array: Any) -> Elements:
    if getattr(array, "requires_grad", False):
        array = array.detach()  # PyTorch exports only then; the memory is the same.
    if hasattr(array, "is_neg") and array.is_neg():
        raise BufferError("its negation is still to be done; call resolve_neg() first")
    try:
        capsule = array.__dlpack__(max_version=(1, 0), copy=False)
    except TypeError:  # a library older than DLPack 1.0
        capsule = array.__dlpack__()
    # The capsule is never marked as used, so it frees the tensor itself when it goes.
    name = _capsule_name(capsule)
    if name == b"dltensor_versioned":
        managed = _VersionedTensor.from_address(_capsule_pointer(capsule, name))
        tensor, read_only = managed.tensor, bool(managed.flags & _READ_ONLY)
    else:
        tensor, read_only = _Tensor.from_address(_capsule_pointer(capsule, b"dltensor")), False
    size, spare_bits = divmod(tensor.bits * tensor.lanes, 8)
    if spare_bits:
        raise BufferError(f"its elements have {tensor.bits} bits, which is no whole number of bytes")
    code = f"{_KINDS.get(tensor.code)}{size}"
    dtype = np.dtype(code if code in _NUMPY_HAS and tensor.lanes == 1 else f"V{size}")
    shape = tuple(tensor.shape[: tensor.ndim])
    strides = tuple(step * size for step in tensor.strides[: tensor.ndim]) if tensor.strides else None
    address, on_host = tensor.data + tensor.byte_offset, tensor.device_type in _HOST_DEVICES
    return Elements(address, read_only, shape, strides or _dense(shape, size), dtype, on_host, capsule)


def _from_cuda_interface(array: Any) -> Elements:
    interface = array.__cuda_array_interface__
    dtype, shape = np.dtype(interface["typestr"]), tuple(map(int, interface["shape"]))
    strides = tuple(map(int, interface.get("strides") or _dense(shape, dtype.itemsize)))
    address, read_only = interface["data"]
    return Elements(address, read_only, shape, strides, dtype, False, array)


def _dense(shape: tuple[int, ...], element_bytes: int) -> tuple[int, ...]:
    return tuple(element_bytes * prod(shape[axis + 1 :]) for axis in range(len(shape)))
