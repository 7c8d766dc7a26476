"""Takes the place of CuPy's empty file of this name. Every submodule but one is still CuPy's own."""

import os
import sys
from importlib import import_module
from importlib.metadata import distribution
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

from stand_in_cuda.bridge import connect

_built = Path(os.environ["GPUMEMLAB_STAND_IN"])
__path__ = [str(distribution("cupy-cuda13x").locate_file(__name__))]

# Once this library is loaded, it is the one that a search for libcuda.so.1 finds.
connect(_built / "libcuda.so.1")

_api = import_module("cupy_backends.cuda.api")
_spec = spec_from_file_location(f"{_api.__name__}.runtime", _built / "runtime.so")
_api.runtime = sys.modules[_spec.name] = module_from_spec(_spec)
_spec.loader.exec_module(_api.runtime)
