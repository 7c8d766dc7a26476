"""The build of CuPy that fits here. `python -m gpumemlab.gpu.builds` installs it, if CuPy is absent."""

import re
import subprocess
import sys
from dataclasses import dataclass
from importlib.metadata import distributions
from importlib.util import find_spec


@dataclass(frozen=True)
class Build:
    cuda: int
    oldest_driver: int
    oldest_card: float  # its compute capability
    toolkit: str

    @property
    def package(self) -> str:
        return f"cupy-cuda{self.cuda}x"

    @property
    def requirements(self) -> list[str]:
        return [f"{self.package}>=14", f"cuda-toolkit[cudart,nvrtc]=={self.toolkit}"]


BUILDS = NEWEST, OLDEST = Build(13, 580, 7.5, "13.0.*"), Build(12, 525, 5.0, "12.*")


@dataclass(frozen=True)
class Hardware:
    driver: int
    capability: float  # of the oldest card

    def runs(self, build: Build) -> bool:
        return self.driver >= build.oldest_driver and self.capability >= build.oldest_card


def hardware() -> Hardware | None:
    """Asked of the driver's own tool, because CuPy may be absent, or be the build that cannot work."""
    query = ["nvidia-smi", "--query-gpu=driver_version,compute_cap", "--format=csv,noheader"]
    try:
        listed = subprocess.run(query, capture_output=True, text=True, timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        return None
    cards = re.findall(r"^(\d+)[\d.]*, *(\d+\.\d+)", listed, re.MULTILINE)
    return Hardware(int(cards[0][0]), min(float(capability) for _, capability in cards)) if cards else None


def fitting_builds() -> list[Build]:
    """Those that can use this machine's cards, newest first."""
    found = hardware()
    return [build for build in BUILDS if found and found.runs(build)]


def installed_builds() -> list[str]:
    """Every build writes the same files, so two of them break each other."""
    names = {each.name for each in distributions()}
    return sorted(name for name in names if re.fullmatch(r"cupy([-_](cuda|rocm).*)?", name or ""))


def main() -> int:
    if sys.platform == "darwin" or find_spec("cupy"):  # CUDA has no macOS build
        return 0
    # With no usable card any build will do, since its NVRTC still compiles kernels for `trace`.
    build = (fitting_builds() or BUILDS)[0]
    return subprocess.call([sys.executable, "-m", "pip", "install", "--quiet", *build.requirements])


if __name__ == "__main__":
    sys.exit(main())
