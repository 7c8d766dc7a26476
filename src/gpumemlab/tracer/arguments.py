"""Checks Python values against a kernel's parameters, and turns them into bytes and allocations."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from gpumemlab.errors import InputError
from gpumemlab.ir.ptx_module import Function, Variable
from gpumemlab.models.arrays import allocation_of
from gpumemlab.tracer.geometry import Array
from gpumemlab.tracer.regions import ARGUMENTS, FAR, Allocation
from gpumemlab.tracer.usage import Usage

_C_TYPES = {
    "f4": "float",
    "f8": "double",
    "f2": "half|__half",
    "i2": "short|short int|int16_t",
    "u2": "unsigned short|uint16_t",
    "i4": "int|int32_t",
    "u4": "unsigned|unsigned int|uint32_t",
    "i8": "long|long long|long long int|int64_t",
    "u8": "unsigned long|unsigned long long|unsigned long long int|uint64_t|size_t",
}
_DTYPES = {name: np.dtype(code) for code, names in _C_TYPES.items() for name in names.split("|")}
_QUALIFIERS = r"\b(?:const|volatile|signed|__restrict(?:__)?|__grid_constant__)\b"


@dataclass(frozen=True)
class Shifted:
    array: Array
    nbytes: int


def shifted(array: Array, nbytes: int) -> Shifted:
    """An argument that points this many bytes past the array's first element, even outside its allocation."""
    if (
        not isinstance(array, np.ndarray)
        or not isinstance(nbytes, int | np.integer)
        or abs(nbytes) >= FAR // 4
    ):
        raise InputError("shifted() takes a NumPy array and a whole number of bytes")
    return Shifted(array, int(nbytes))


class Parameter(NamedTuple):
    name: str
    variable: Variable
    is_pointer: bool | None  # None where PTX alone cannot tell a pointer from a 64-bit integer
    dtype: np.dtype[Any] | None  # of the value, or of what it points to


def parameters_of(function: Function, declared: Sequence[str]) -> list[Parameter]:
    """PTX says little of types, so the CUDA signature is read too, where it is plain."""
    usage, found = Usage(function), []
    if len(declared) != len(function.parameters):
        declared = [""] * len(function.parameters)
    for number, (variable, text) in enumerate(zip(function.parameters, declared, strict=True)):
        *words, name = re.findall(r"\w+", re.sub(rf"{_QUALIFIERS}|\[.*\]", "", text)) or [""]
        stars, dtype = text.count("*") + text.count("["), _DTYPES.get(" ".join(words))
        loaded = [name for load in usage.readers[variable.name] for name in load.arguments[0].names]
        is_word = variable.count == 1 and variable.size == 8 and variable.type != "f64"
        is_pointer = None if is_word and dtype is None else False
        if is_word and (
            stars or (dtype is None and (variable.is_pointer or any(map(usage.is_dereferenced, loaded))))
        ):
            is_pointer = True
        if variable.type.startswith("f"):
            dtype = np.dtype(f"f{variable.size}")
        if not words:
            name = f"argument {number}" if re.search(r"_param_\d+$", variable.name) else variable.name
        found.append(Parameter(name, variable, is_pointer, dtype if stars < 2 else None))
    return found


def bind(
    kernel: str, parameters: list[Parameter], values: Sequence[Any]
) -> tuple[list[bytes], list[Allocation]]:
    if not isinstance(values, tuple | list):
        raise InputError(
            f"args must be a tuple with one value for each parameter, not {type(values).__name__}"
        )
    if len(values) != len(parameters):
        names = ", ".join(each.name for each in parameters if not each.name.startswith("argument "))
        count = f"{len(parameters)} argument{'s' * (len(parameters) != 1)}"
        raise InputError(
            f"{kernel} takes {count}{f' ({names})' if names else ''}, and was given {len(values)}"
        )
    encoded = [_encode(parameter, value) for parameter, value in zip(parameters, values, strict=True)]
    pointers = {number: each for number, each in enumerate(encoded) if isinstance(each, Shifted)}
    owners = {number: allocation_of(each.array) for number, each in pointers.items()}
    allocations: list[Allocation] = []
    addresses = {}
    for span in _merged(list(owners.values())):
        start = ARGUMENTS + len(allocations) * FAR
        inside = [number for number, owner in owners.items() if owner.start in (span or [span.start])]
        arrays = [pointers[number].array for number in inside]
        for number, array in zip(inside, arrays, strict=True):
            addresses[number] = start + array.ctypes.data - span.start + pointers[number].nbytes
        name = parameters[inside[0]].name
        name = name if arrays[0].ctypes.data == span.start else f"the array behind {name}"
        writable = any(array.flags.writeable for array in arrays)
        allocations.append(Allocation(name, start, _bytes_at(span, arrays), writable))
    return [
        each if isinstance(each, bytes) else addresses[number].to_bytes(8, "little")
        for number, each in enumerate(encoded)
    ], allocations


def _merged(spans: list[range]) -> list[range]:
    merged: list[range] = []
    for span in sorted(spans, key=lambda each: (each.start, each.stop)):
        if merged and (span.start < merged[-1].stop or span.start == merged[-1].start):
            span = range(merged[-1].start, max(span.stop, merged.pop().stop))
        merged.append(span)
    return merged


def _bytes_at(span: range, keep_alive: list[Array]) -> Array:
    interface = {"version": 3, "typestr": "|u1", "shape": (len(span),), "data": (span.start, False)}
    return np.asarray(SimpleNamespace(__array_interface__=interface, owners=keep_alive))


def _encode(parameter: Parameter, value: Any) -> bytes | Shifted:
    variable, is_struct = parameter.variable, parameter.variable.type == "b8" and parameter.variable.count > 1
    if isinstance(value, np.ndarray | np.generic) and (value.dtype.hasobject or not value.dtype.isnative):
        raise InputError(f"{parameter.name}: a GPU cannot read elements of dtype {value.dtype}")
    if is_struct or (isinstance(value, np.void) and not parameter.is_pointer):
        if not isinstance(value, np.ndarray | np.generic) or value.nbytes != variable.size:
            raise _mismatch(parameter, value, f"a NumPy record or array of exactly {variable.size} bytes")
        return value.tobytes()
    if isinstance(value, np.ndarray | Shifted) and parameter.is_pointer is not False:
        pointer = Shifted(value, 0) if isinstance(value, np.ndarray) else value
        _check_elements(parameter, pointer.array.dtype)
        return pointer
    if value is None and parameter.is_pointer is not False:
        return bytes(8)
    if parameter.is_pointer:
        raise _mismatch(parameter, value, "a NumPy array, since it is a pointer")
    return _scalar(parameter, value)


def _check_elements(parameter: Parameter, given: np.dtype[Any]) -> None:
    """Bytes may be read as anything, and an unsigned integer is how one reads the bits of a float."""
    wanted = parameter.dtype
    if wanted is None or given.kind not in "iuf" or given.itemsize == 1:
        return
    if given.itemsize != wanted.itemsize or (
        wanted.kind != "u" and (given.kind == "f") != (wanted.kind == "f")
    ):
        raise InputError(
            f"{parameter.name} points to {wanted}, and was given an array of {given}. "
            f"Convert it with .astype(np.{wanted}), or reinterpret its bytes with .view(np.{wanted})"
        )


def _scalar(parameter: Parameter, value: Any) -> bytes:
    size, declared = parameter.variable.size, parameter.dtype
    # A .b parameter may hold either kind of number.
    is_float = declared.kind == "f" if declared else None if parameter.variable.type[0] == "b" else False
    if isinstance(value, np.generic):
        if (
            value.nbytes == size
            and value.dtype.kind in "biuf"
            and is_float in (None, value.dtype.kind == "f")
        ):
            return value.tobytes()
    elif size > 1 and (isinstance(value, float) if is_float is None else is_float and _fits_a_float(value)):
        with np.errstate(over="ignore"):
            return np.array(value, f"f{size}").tobytes()
    elif isinstance(value, int) and not is_float:
        limits = (
            np.iinfo(declared) if declared else SimpleNamespace(min=-(2 ** (8 * size - 1)), max=256**size - 1)
        )
        if not limits.min <= value <= limits.max:
            raise InputError(
                f"{parameter.name} holds {limits.min:,} to {limits.max:,}, and was given {value:,}"
            )
        return (value % (1 << 8 * size)).to_bytes(size, "little")
    raise _mismatch(parameter, value, f"a number of type np.{declared or np.dtype(f'i{size}')}")


def _fits_a_float(value: Any) -> bool:
    return isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**64)


def _mismatch(parameter: Parameter, value: Any, wanted: str) -> InputError:
    given = (
        f"an array of {value.dtype}"
        if isinstance(value, np.ndarray)
        else f"{type(value).__module__}.{type(value).__name__}"
    )
    return InputError(f"{parameter.name} must be {wanted}, and was given {given.removeprefix('builtins.')}")
