"""A course and a checker for how compilers handle GPU memory."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from gpumemlab.api import allocation, layout
from gpumemlab.errors import GpumemlabError, InputError
from gpumemlab.models.memref import MemRef

if TYPE_CHECKING:
    from gpumemlab.gpu.pinning import pinned
    from gpumemlab.tracer import trace
    from gpumemlab.verifier import verify

__all__ = ["GpumemlabError", "InputError", "MemRef", "allocation", "layout", "pinned", "trace", "verify"]

# These bring in NumPy and Z3, so they load on first use.
_LAZY = {"pinned": "gpumemlab.gpu.pinning", "trace": "gpumemlab.tracer", "verify": "gpumemlab.verifier"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'gpumemlab' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext gpumemlab` adds the %%gpu and %%mlir cell magics."""
    from gpumemlab.course.gpu_magic import gpu
    from gpumemlab.course.mlir_magic import mlir

    shell.register_magic_function(gpu, "cell")
    shell.register_magic_function(mlir, "cell")
    import_module("gpumemlab.views.display").attach(shell)


if "IPython" in sys.modules and (_shell := sys.modules["IPython"].get_ipython()):
    import_module("gpumemlab.views.display").attach(_shell)
