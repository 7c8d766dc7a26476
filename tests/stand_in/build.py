"""Builds the stand-in's native parts from packages, in a cache outside the environment.

CuPy's wheel has the CUDA runtime linked into one module, and that runtime accepts only a real driver. So that
module is compiled again from CuPy's unchanged source, and linked against forward.c instead.
"""

import hashlib
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

FORWARD = Path(__file__).resolve().with_name("forward.c")
TOOLS = [
    "cython==3.1.*",
    *(f"nvidia-cuda-{headers}==13.0.*" for headers in ("runtime", "crt", "profiler-api")),
]
CYTHON_CONSTANTS = "CUPY_CUDA_VERSION=13000,CUPY_HIP_VERSION=0,CUPY_USE_CUDA_PYTHON=False"


def built():
    """The folder that holds runtime.so and libcuda.so.1 for this Python and this CuPy."""
    try:
        cupy = version("cupy-cuda13x")
    except PackageNotFoundError:
        sys.exit("The stand-in needs the package cupy-cuda13x.")
    recipe = hashlib.sha256(FORWARD.read_bytes() + Path(__file__).read_bytes()).hexdigest()[:12]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "gpumemlab", "stand-in")
    folder = cache.resolve() / f"{sysconfig.get_config_var('SOABI')}-cupy-{cupy}-{recipe}"
    if not folder.exists():
        print(f"Building the stand-in in {folder}", file=sys.stderr)
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            finished = build(cupy, Path(scratch))
            if not folder.exists():  # Another process may have been quicker.
                finished.rename(folder)
    return folder


def build(cupy, scratch):
    def run(*command, cwd=scratch, **variables):
        try:
            done = subprocess.run(
                command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True
            )
        except FileNotFoundError:
            sys.exit(f"Building the stand-in needs {command[0]}.")
        if done.returncode:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    pip, tools, finished = (sys.executable, "-m", "pip"), scratch / "tools", scratch / "finished"
    run(*pip, "install", "--no-deps", "--target", tools, *TOOLS)
    # With READTHEDOCS set, CuPy's setup gives its metadata without looking for a CUDA toolkit.
    run(*pip, "download", "--no-deps", "--no-binary", "cupy", f"cupy=={cupy}", READTHEDOCS="True")
    run("tar", "xf", f"cupy-{cupy}.tar.gz")
    source = scratch / f"cupy-{cupy}"
    module = source / "cupy_backends/cuda/api/runtime.pyx"
    cython = (sys.executable, "-m", "cython", "-3", "--cplus", "-E", CYTHON_CONSTANTS)
    run(*cython, module, cwd=source, PYTHONPATH=str(tools))
    flags = ("-fPIC", f"-I{tools}/nvidia/cu13/include", f"-I{sysconfig.get_path('include')}")
    run("g++", "-std=c++17", "-w", *flags, "-c", module.with_suffix(".cpp"), "-o", "runtime.o")

    runtime_calls = re.findall(r"U (cuda\w+)", run("nm", "--undefined-only", "runtime.o"))
    # CuPy looks the driver's calls up by name, and some under a second version.
    driver_calls = re.findall(r"_L\.get\(f?'(\w+)", module.with_name("_driver_extern.pxi").read_text())
    names = [*runtime_calls, *(f"cu{name}{suffix}" for name in driver_calls for suffix in ("", "_v2"))]
    names.remove("cudaGetDeviceProperties")  # forward.c spells this one out
    (scratch / "calls.inc").write_text("".join(f"FORWARD({name})\n" for name in names))

    finished.mkdir()
    library = finished / "libcuda.so.1"
    run("gcc", "-shared", *flags, "-I.", FORWARD, f"-Wl,-soname,{library.name}", "-o", library)
    run("g++", "-shared", "runtime.o", library, "-o", finished / "runtime.so")
    return finished
