"""The archive's entry point. It unpacks itself into a scratch folder, and runs the jobs from there."""

import runpy
import sys
import tempfile
import zipfile
from pathlib import Path

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        with zipfile.ZipFile(Path(__file__).parent) as archive:
            archive.extractall(folder)
        sys.path[0:1] = [str(Path(folder, "src")), folder]
        runpy.run_module("scripts.card.run", run_name="__main__")
