"""Runs a command, and every process that it starts, on the stand-in."""

import os
import sys
from pathlib import Path

from tests.stand_in.build import built

OVERLAY = Path(__file__).resolve().parent / "overlay"


def main(command):
    if not command:
        sys.exit("usage: python -m tests.stand_in COMMAND...")
    folder = built()
    environment = os.environ | {
        "GPUMEMLAB_STAND_IN": str(folder),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
        "PYTHONPATH": os.pathsep.join(filter(None, [str(OVERLAY), os.environ.get("PYTHONPATH")])),
        "CUPY_COMPILE_WITH_PTX": "1",  # The tracer reads PTX, not machine code.
        "CUPY_CACHE_DIR": str(folder / "kernels"),
        "CUPY_ACCELERATORS": "",  # CuPy's CUB module has a CUDA runtime of its own.
    }
    try:
        os.execvpe(command[0], command, environment)
    except OSError as error:
        sys.exit(f"cannot run {command[0]}: {error.strerror}")


if __name__ == "__main__":
    main(sys.argv[1:])
