"""CUDA C++ to PTX with line numbers: by NVRTC, else by clang, else from a recording of NVRTC."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from gpumemlab import tools
from gpumemlab.errors import InputError, ToolMissing
from gpumemlab.gpu import nvrtc
from gpumemlab.gpu.probe import probe
from gpumemlab.ir.ptx import without_comments
from gpumemlab.tools import recordings

# The oldest architecture that has bfloat16 and redux.
NVRTC_OPTIONS = ("-arch=compute_80", "--std=c++17", "-lineinfo")
CLANG_OPTIONS = (
    *("-x", "cuda", "--cuda-device-only", "--cuda-gpu-arch=sm_80", "--cuda-feature=+ptx70", "-std=c++17"),
    *("-nocudainc", "-nocudalib", "--cuda-path=/nonexistent", "-nostdlibinc", "-fno-ident"),
    *("-O2", "-gline-directives-only", "-S", "-", "-o", "-"),
)
HEADERS = Path(__file__).parent / "headers"


def to_ptx(source: str) -> tools.Output:
    if host_code := re.search(r"<<<|\bmain\s*\(", code := without_comments(source)):
        line = code.count("\n", 0, host_code.start()) + 1
        raise InputError(f"line {line} is host code. Keep only the kernels and the functions that they call")
    if probe().nvrtc:
        output = with_nvrtc(source)
        if folder := os.environ.get("GPUMEMLAB_RECORD"):
            recordings.record(output, source, Path(folder))
        return output.checked()
    if clang := tools.find("clang"):
        return with_clang(source, clang).checked()
    if recorded := recordings.replay("nvrtc", NVRTC_OPTIONS, source, None):
        return recorded.checked()
    raise ToolMissing(
        "This needs a CUDA compiler, since only the lessons' own kernels are recorded. "
        "Install NVRTC (python -m gpumemlab.gpu.builds) or clang (conda install -c conda-forge clang)."
    )


@lru_cache(maxsize=64)
def with_nvrtc(source: str) -> tools.Output:
    with _standard_headers() as folder:
        return nvrtc.to_ptx(source, NVRTC_OPTIONS, folder)


@lru_cache(maxsize=64)
def with_clang(source: str, clang: tools.Tool) -> tools.Output:
    """With no CUDA toolkit, clang knows only the language. Our header adds the common built-in functions."""
    with _standard_headers() as folder:
        options = [f"-I{folder}", "-include", str(HEADERS / "clang.cuh"), *CLANG_OPTIONS]
        return tools.execute(clang, options, source)


@contextmanager
def _standard_headers() -> Iterator[Path]:
    """Kernels written for nvcc include these, for things that device code has without them."""
    names = ["cuda.h", "cuda_runtime.h", "device_launch_parameters.h"]
    for stem in "assert", "float", "limits", "math", "stddef", "stdint", "stdio", "stdlib", "string":
        names += [f"{stem}.h", f"c{stem}"]
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            shutil.copy(HEADERS / "standard.h", Path(folder, name))
        yield Path(folder)
