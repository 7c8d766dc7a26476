"""Builds C++ for this machine, as a reference that owes nothing to the tracer."""

import ctypes
import shutil
import subprocess

import pytest

COMPILER = shutil.which("g++") or shutil.which("clang++")
needs_compiler = pytest.mark.skipif(COMPILER is None, reason="no C++ compiler is installed")


def build(source, folder, *flags):
    headers = "".join(
        f"#include <{name}>\n" for name in ("fenv.h", "cmath", "math.h", "stdint.h", "string.h")
    )
    exact = ["-ffp-contract=off", "-fno-strict-aliasing", "-fsigned-char"]
    command = [COMPILER, "-std=c++17", "-w", "-shared", "-fPIC", *exact, *flags, "-xc++", "-"]
    subprocess.run([*command, "-o", folder / "host.so"], input=headers + source, text=True, check=True)
    return ctypes.CDLL(str(folder / "host.so"))
