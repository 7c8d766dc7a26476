"""What is installed, what will therefore run live, and the commands that add the rest."""

import html
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from gpumemlab import tools
from gpumemlab.gpu import builds
from gpumemlab.gpu.probe import GpuStatus, probe
from gpumemlab.tools.packages import install_commands
from gpumemlab.views.listing import table

# The text is the same on every machine, so that nbval can compare it.
PLAIN_TEXT = "What this machine has; `gpumemlab doctor` prints the same."
LESSONS_USE: tuple[tuple[str, tools.Version, str], ...] = (
    ("mlir-opt", 22, "lessons 1 and 3 to 6"),
    ("mlir-opt", 19, "lessons 5 and 6"),
    ("polly", 22, "lesson 2"),
    ("clang", 22, "lessons 2 and 3"),
    ("llc", 22, "lesson 3"),
    ("opt", "19+", "lesson 4"),
)


@dataclass(frozen=True)
class Inventory:
    rows: tuple[tuple[str, str, str], ...]
    remedies: tuple[str, ...]

    header = ("For", "Needs", "On this machine")

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        steps = "".join(f"<li>{html.escape(remedy)}</li>" for remedy in self.remedies)
        advice = f"<p>To run the rest live:</p><ul>{steps}</ul>" if steps else ""
        return {"text/html": table(self.header, self.rows)._repr_html_() + advice, "text/plain": PLAIN_TEXT}


def inventory() -> Inventory:
    gpu, missing = probe(), []

    def status(name: str, version: tools.Version, otherwise: str) -> str:
        if tool := tools.find(name, version):
            return f"live: {name} {tool.version}"
        missing.append((name, version))
        return otherwise

    only_recorded = "recorded for the lessons' kernels; CUDA C++ of your own does not run, but PTX does"
    tracing = f"live: NVRTC {gpu.nvrtc}" if gpu.nvrtc else status("clang", None, only_recorded)
    rows = [
        ("trace", "NVRTC or clang", tracing),
        ("verify and hunt, your own IR", "mlir-opt 19+", status("mlir-opt", "19+", "does not run")),
    ]
    for name, version, used_by in LESSONS_USE:
        what = f"{'opt with Polly' if name == 'polly' else name} {version}"
        rows.append((used_by, what, status(name, version, "recorded")))
    running = f"{'live' if gpu.is_card else 'not a card'}: {gpu.device}"
    absent = f"recorded, or else not run: {gpu.problem}"
    rows.append(("%%gpu cells", "CuPy and a GPU", absent if gpu.problem else running))
    ways = install_commands(missing) if missing else []
    remedies = [f"{'Or' if position else 'Compilers'}: {way}" for position, way in enumerate(ways)]
    return Inventory(tuple(rows), (*remedies, *([_gpu_remedy(gpu)] if gpu.problem else [])))


def _gpu_remedy(gpu: GpuStatus) -> str:
    if sys.platform == "darwin":
        return "GPU cells need an NVIDIA card, which a Mac cannot have: use Colab or a shared server."
    fitting, installed, oldest = builds.fitting_builds(), builds.installed_builds(), builds.OLDEST
    if gpu.nvrtc and not fitting:
        return (
            f"GPU cells need an NVIDIA card of compute capability {oldest.oldest_card} or more, "
            f"and a driver of release {oldest.oldest_driver} or newer."
        )
    if len(installed) < 2 and any(str(gpu.nvrtc).startswith(f"{build.cuda}.") for build in fitting):
        return "GPU cells: this CuPy fits the card. See that CUDA_VISIBLE_DEVICES does not hide the card."
    # The user's own build stays if it can. With no usable card any will do, for its NVRTC.
    choices = fitting or builds.BUILDS
    build = next((each for each in choices if installed == [each.package]), choices[0])
    if installed == ["cupy"] and Path(sys.prefix, "conda-meta").is_dir():
        packages = f"cupy-core cuda-nvrtc cuda-cudart-dev cuda-version={build.cuda}"
        return f"CuPy: conda install -p {shlex.quote(sys.prefix)} -c conda-forge {packages}, and activate it"
    pip = [sys.executable, "-m", "pip"]
    steps = [[*pip, "uninstall", *installed]] if installed not in ([], [build.package]) else []
    return "CuPy: " + " && ".join(map(shlex.join, [*steps, [*pip, "install", *build.requirements]]))
