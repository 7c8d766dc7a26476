"""What a real card printed for a %%gpu cell. One JSON file for each cell and its inputs.

The file lists the kernels that the cell used, and is shown only while the kit still makes the same ones.
"""

import dataclasses
import hashlib
import json
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from gpumemlab.errors import InputError
from gpumemlab.gpu.sources import kernel_source
from gpumemlab.models.memref import MemRef

FOLDER = Path(__file__).parent / "gpu_recorded"
Recording = dict[str, Any]
Recipe = dict[str, Any]
"""How to get a kernel again: a "file" of the kit's, or the "view", "args" and "kwargs" of a copy's plan."""


def key_of(cell: str, inputs: dict[str, Any]) -> str:
    """The same on every machine, and for every version of Python and NumPy."""
    return _digest([cell.strip(), _plain(inputs)])


def kernel_digest(recipe: Recipe) -> str:
    if "file" in recipe:
        return _digest(kernel_source(recipe["file"]))
    from gpumemlab.gpu.copy_source import arguments, copy_source
    from gpumemlab.models.copy_plan import plan_copy

    plan = plan_copy(MemRef(**recipe["view"]), *recipe["args"], **recipe["kwargs"])
    return _digest([copy_source(plan), plan.blocks, arguments(plan)])


def has_current_kernels(recording: Recording) -> bool:
    try:
        return all(kernel_digest(used["recipe"]) == used["digest"] for used in recording["kernels"])
    except InputError:  # the file, or the step of the plan, is gone
        return False


def replay(key: str) -> Recording | None:
    path = FOLDER / f"{key}.json"
    if not path.exists():
        return None
    recording: Recording = json.loads(path.read_bytes())
    return recording if has_current_kernels(recording) else None


def _plain(value: Any) -> Any:
    """A repr will not do: NumPy's varies by version and leaves out an array's middle, and a set's by run."""
    match value:
        case None | bool() | str() | float():
            return value
        case np.ndarray() | np.generic():
            array: Any = np.asarray(value)
            fields = array.dtype.names or ()  # the padding between fields is arbitrary
            content = [_plain(array[name]) for name in fields] or hashlib.sha256(array.tobytes()).hexdigest()
            return {"array": [array.dtype.str, fields, array.shape, array.strides, content]}
        case Integral():
            return int(value)
        case list() | tuple():
            return {type(value).__name__: [_plain(item) for item in value]}
        case set() | frozenset():
            return {"set": sorted(_digest(_plain(item)) for item in value)}
        case dict():
            return {"dict": [[_plain(name), _plain(item)] for name, item in value.items()]}
        case _ if dataclasses.is_dataclass(value) and not isinstance(value, type):
            parts = [_plain(getattr(value, field.name)) for field in dataclasses.fields(value)]
            return {type(value).__name__: parts}
    return {type(value).__name__: repr(value)}


def _digest(plain: Any) -> str:
    return hashlib.sha256(json.dumps(plain).encode()).hexdigest()[:16]
