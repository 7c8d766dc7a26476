"""Runs the body of a %%gpu cell, in a notebook or on a machine that has no IPython."""

import gc
import linecache
import traceback
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any

from gpumemlab.errors import GpuUnavailable, InputError
from gpumemlab.gpu.probe import require_device


def compile_cell(cell: str, key: str) -> CodeType:
    name = f"<gpu {key[:8]}>"
    linecache.cache[name] = len(cell), None, cell.splitlines(keepends=True), "%%gpu"
    try:
        return compile(cell, name, "exec")
    except SyntaxError as error:  # IPython would show it beneath every frame of the magic.
        error.filename, error.lineno = "this cell", error.lineno and error.lineno + 1  # %%gpu is line 1
        shown = "".join(traceback.format_exception_only(error)).rstrip()
        raise InputError(f"this is not valid Python.\n{shown}") from None


def run_cell(code: CodeType, inputs: dict[str, Any], display: Callable[..., object]) -> None:
    """However the cell ends, its memory goes back to the card, which a classroom may share."""
    cupy = require_device()
    namespace = {**inputs, "display": display}
    try:
        exec(code, namespace)
    except BaseException as error:
        _drop_locals(error)
        raise
    finally:
        _empty(namespace)
        _wait(cupy)
        cupy.get_default_memory_pool().free_all_blocks()
        cupy.get_default_pinned_memory_pool().free_all_blocks()


def _wait(cupy: Any) -> None:
    try:
        cupy.cuda.Device().synchronize()
    except cupy.cuda.runtime.CUDARuntimeError as fault:
        raise GpuUnavailable(
            f"The GPU stopped with a fault ({fault}). After a fault, CUDA refuses all further work from "
            "this process. Restart the notebook's kernel (Kernel > Restart Kernel), and run the cells again."
        ) from None


def _drop_locals(error: BaseException) -> None:
    """IPython keeps the last error, with its arguments and the variables of each function that it left."""
    pending, seen = [error], set()
    while pending:
        if id(each := pending.pop()) not in seen:
            seen.add(id(each))
            traceback.clear_frames(each.__traceback__)
            if isinstance(each, AttributeError):
                each.obj = None
            if isinstance(each, BaseExceptionGroup):
                pending += each.exceptions
            each.args = tuple(map(_plain, each.args))
            vars(each).update(
                {name: _plain(kept) for name, kept in vars(each).items() if hasattr(kept, "nbytes")}
            )
            pending += [other for other in (each.__cause__, each.__context__) if other is not None]


def _plain(value: object) -> object:
    """Text in place of whatever may be, or hold, an array."""
    if isinstance(value, str | bytes | int | float | None):
        return value
    try:
        return str(value)
    except Exception:  # After a fault, an array cannot be read.
        return type(value).__name__


def _empty(namespace: dict[str, Any]) -> None:
    # Even a cleared frame keeps its function, which keeps its closure and its defaults.
    for function in gc.get_referrers(namespace):
        if isinstance(function, FunctionType):
            function.__defaults__ = function.__kwdefaults__ = None
            for variable in function.__closure__ or ():
                variable.cell_contents = None
    namespace.clear()
    gc.collect()
