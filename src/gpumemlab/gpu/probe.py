"""Whether CuPy, NVRTC and a CUDA device are there."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from gpumemlab.errors import GpuUnavailable

STAND_IN = "Stand-in on a CPU"  # what the tests' imitation of the CUDA runtime calls its device


@dataclass(frozen=True)
class GpuStatus:
    cupy: str | None = None  # its version
    nvrtc: str | None = None  # its version
    device: str | None = None  # the card's name
    problem: str | None = None  # why GPU cells cannot run

    @property
    def is_card(self) -> bool:
        """Only a card's output may be called live, recorded or published."""
        return self.problem is None and self.device not in (None, STAND_IN)


@cache
def probe() -> GpuStatus:
    try:
        import cupy
    except ModuleNotFoundError:
        return GpuStatus(problem="CuPy is not installed")
    except Exception as error:  # conda's CuPy raises TypeError outside an activated environment
        return GpuStatus(problem=f"CuPy cannot be imported ({type(error).__name__}: {error})")
    try:
        nvrtc = ".".join(map(str, cupy.cuda.nvrtc.getVersion()))
    except Exception:  # the type depends on how CuPy looks for the library
        return GpuStatus(cupy.__version__, problem="NVRTC is not installed")
    try:
        device = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.runtime.getDevice())
    except RuntimeError as error:
        cause = str(error).partition(":")[0]
        return GpuStatus(cupy.__version__, nvrtc, problem=f"there is no usable CUDA device ({cause})")
    name, oldest = device["name"].decode(), min(cupy.cuda.nvrtc.getSupportedArchs())
    if 10 * device["major"] + device["minor"] < oldest:
        capability = f"the {name} has compute capability {device['major']}.{device['minor']}"
        return GpuStatus(
            cupy.__version__, nvrtc, problem=f"{capability}, and CUDA {nvrtc} needs {oldest / 10}"
        )
    return GpuStatus(cupy.__version__, nvrtc, name)


def require_device() -> Any:
    """The cupy module, once a device is known to work."""
    if problem := probe().problem:
        raise GpuUnavailable(
            f"This needs a GPU, but {problem}. Run `gpumemlab doctor` to see what to install."
        )
    import cupy

    return cupy
