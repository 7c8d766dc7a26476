"""Compiles CUDA source with NVRTC, which needs no device."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpumemlab.errors import GpuUnavailable, ToolFailed
from gpumemlab.gpu.probe import probe
from gpumemlab.tools.output import Output


@dataclass(frozen=True)
class Compiled:
    cubin: bytes
    log: str

    @property
    def stack_frames(self) -> dict[str, int]:
        """Bytes of local memory for each kernel, as ptxas reports them."""
        found = re.findall(r"Function properties for (\w+)\n.*?(\d+) bytes stack frame", self.log)
        return {name: int(size) for name, size in found}


def compile_source(source: str, architecture: str = "sm_80") -> Compiled:
    with _compiled(source, [f"-arch={architecture}", "--std=c++17", "--ptxas-options=-v"]) as (
        nvrtc,
        program,
    ):
        # CuPy takes the last byte of a cubin for a string terminator, and drops it.
        return Compiled(nvrtc.getCUBIN(program) + b"\0", nvrtc.getProgramLog(program))


def to_ptx(source: str, options: Sequence[str], headers: Path) -> Output:
    folders = [f"-I{folder}" for folder in (headers, *_installed_headers())]
    with _compiled(source, [*options, *folders]) as (nvrtc, program):
        # The folders in these lines would differ from one machine to the next.
        ptx = re.sub(r'(\.file\s+\d+\s+")[^"]*[/\\]', r"\1", nvrtc.getPTX(program).decode())
    return Output("nvrtc", str(probe().nvrtc), tuple(options), 0, ptx, "")


def _installed_headers() -> list[Path]:
    """Where a RawKernel finds cuda_fp16.h, cooperative_groups.h and the like."""
    import cupy

    bundled, toolkit = Path(cupy.__file__).parent / "_core/include", cupy.cuda.get_cuda_path()
    found = [bundled, *sorted(bundled.glob("cupy/_cccl/*"))]
    return [*found, Path(toolkit, "include"), *Path(toolkit).glob("targets/*/include")] if toolkit else found


@contextmanager
def _compiled(source: str, options: list[str]) -> Iterator[tuple[Any, int]]:
    if probe().nvrtc is None:
        raise GpuUnavailable(f"This needs NVRTC, but {probe().problem}.")
    from cupy.cuda import nvrtc

    program = nvrtc.createProgram(source, "kernel.cu", [], [])
    try:
        nvrtc.compileProgram(program, options)
        yield nvrtc, program
    except nvrtc.NVRTCError:
        raise ToolFailed(nvrtc.getProgramLog(program)) from None
    finally:
        nvrtc.destroyProgram(program)
