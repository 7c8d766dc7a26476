"""`trace`: from a kernel's text and Python values to a Trace."""

import operator
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from numbers import Integral
from typing import Any

from gpumemlab.errors import InputError
from gpumemlab.ir.ptx import without_comments
from gpumemlab.ir.ptx_module import Module, parse_module
from gpumemlab.tracer.arguments import Parameter, bind, parameters_of
from gpumemlab.tracer.compile import to_ptx
from gpumemlab.tracer.geometry import Triple
from gpumemlab.tracer.launch import Kernel
from gpumemlab.tracer.regions import plain_name
from gpumemlab.tracer.result import Trace
from gpumemlab.tracer.source import Source, read_source

MOST_CHARACTERS = 4_000_000


def trace(
    kernel: str,
    grid: int | Sequence[int],
    block: int | Sequence[int],
    args: Sequence[Any],
    name: str | None = None,
    shared_mem: int = 0,
) -> Trace:
    """Run CUDA C++ or PTX on the CPU, launched as a cupy.RawKernel is. Arrays in `args` change in place."""
    if not isinstance(kernel, str):
        raise InputError(f"kernel must be the text of CUDA C++ or PTX, not {type(kernel).__name__}")
    if len(kernel) > MOST_CHARACTERS:
        raise InputError(f"trace() takes at most {MOST_CHARACTERS:,} characters, not {len(kernel):,}")
    if not (name is None or isinstance(name, str)):
        raise InputError(f"name must be a kernel's name, not {name!r}")
    grid, block, text = _triple(grid, "grid"), _triple(block, "block"), kernel.lstrip("\ufeff").rstrip("\0")
    if not isinstance(shared_mem, Integral) or shared_mem < 0:
        raise InputError(f"shared_mem must be a number of bytes, not {shared_mem!r}")
    is_ptx = re.match(r"\s*\.[a-z]", without_comments(text))
    compiled = None if is_ptx else to_ptx(text)
    ptx = compiled.stdout if compiled else text
    decoded, parameters = _decode(ptx, name, "" if is_ptx else text)
    values, allocations = bind(plain_name(decoded.function.name), parameters, args)
    run = decoded.launch(grid, block, values, allocations, operator.index(shared_mem))
    print(run.printed, end="")
    label = f"{run.label}; PTX: {compiled.label}" if compiled else run.label
    # Line numbers in PTX that was compiled elsewhere point into a file that we do not have.
    source = "" if is_ptx and any(line.source for line in decoded.function.lines) else text
    return replace(run, ptx=ptx, source=source, label=label)


@lru_cache(maxsize=64)
def _decode(ptx: str, name: str | None, cuda: str) -> tuple[Kernel, list[Parameter]]:
    module = parse_module(ptx)
    entry = _entry(module, name)
    source = read_source(cuda, plain_name(entry)) if cuda else Source()
    kernel = Kernel(module, entry, source)
    return kernel, parameters_of(kernel.function, source.parameters)


def _entry(module: Module, name: str | None) -> str:
    entries = [each.name for each in module.functions.values() if each.is_kernel]
    fitting = [name] if name in entries else [each for each in entries if name in (None, plain_name(each))]
    if len(fitting) == 1:
        return fitting[0]
    if not entries:
        raise InputError("there is no kernel here: no __global__ function, or no .entry in the PTX")
    plain = [plain_name(each) for each in entries]
    choices = ", ".join(plain if len(set(plain)) == len(plain) else entries)
    problem = "there are several kernels" if fitting else f"there is no kernel {name!r}"
    raise InputError(f"{problem}; give name= as one of {choices}")


def _triple(sizes: Any, what: str) -> Triple:
    try:
        x, *rest = map(operator.index, sizes if isinstance(sizes, tuple | list) else [sizes])
        y, z = [*rest, 1, 1][: max(len(rest), 2)]
    except (TypeError, ValueError):
        raise InputError(f"{what} must be one to three integers, such as (4, 2), not {sizes!r}") from None
    return x, y, z
