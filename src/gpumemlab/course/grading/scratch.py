"""The throwaway home in which learners' code runs, and the only place where it can write."""

import os
import shutil
import site
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from subprocess import DEVNULL, Popen

import matplotlib

from gpumemlab.course.exercises.supervision import supervised
from gpumemlab.course.grading import confine
from gpumemlab.tools.discovery import search_path

# A package command cannot succeed, so it should end at once, and wait for no download or answer.
_NO_PACKAGES = "PIP_DRY_RUN", "PIP_NO_INDEX", "PIP_NO_INPUT", "UV_OFFLINE", "CONDA_OFFLINE", "MAMBA_OFFLINE"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        for part in ("home", "work", "tmp", "matplotlib"):
            Path(name, part).mkdir()
        # Without its list, matplotlib reads every font on the machine.
        for fonts in Path(matplotlib.get_cachedir()).glob("fontlist*.json"):
            shutil.copy(fonts, Path(name, "matplotlib"))
        yield Path(name)


def confined(scratch: Path, module: str, *arguments: str) -> AbstractContextManager[Popen[bytes]]:
    """Runs a module with this Python, whatever kernel a notebook names."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "JPY_"))}
    imports = [
        str(Path(path).absolute()) for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path
    ]
    environment = inherited | dict.fromkeys(_NO_PACKAGES, "true")
    environment |= {
        "HOME": str(scratch / "home"),
        "TMPDIR": str(scratch / "tmp"),
        "IPYTHONDIR": str(scratch / "ipython"),
        "MPLCONFIGDIR": str(scratch / "matplotlib"),
        "PYTHONPATH": os.pathsep.join(imports),
        # The kit and the compilers may be installed in the real home.
        "PYTHONUSERBASE": site.getuserbase(),
        "GPUMEMLAB_PATH": search_path(),
        "JPY_PARENT_PID": str(os.getpid()),  # a kernel ends itself if the grader is killed outright
        "CUDA_VISIBLE_DEVICES": "",  # no exercise needs the card
    }
    command = [sys.executable, "-P", confine.__file__, str(scratch), module, *arguments]
    return supervised(command, stdin=DEVNULL, stdout=DEVNULL, cwd=scratch / "work", env=environment)
