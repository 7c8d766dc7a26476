"""Ordinary kernels, and each step of their lowering."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gpumemlab import tools

KERNELS = Path(__file__).parents[1] / "cases" / "kernels"
SMALL = KERNELS.with_name("small")  # quick to run in full, and between them they have every op with a meaning
MLIR = 22


@dataclass(frozen=True)
class Step:
    number: int  # in the pipeline, from 1
    pass_name: str
    before: str
    after: str


def pipeline(kernel: Path) -> list[str]:
    """The passes from where the kernel says that it enters, out of the pipelines.txt beside it."""
    beside = kernel.with_name("pipelines.txt")
    listing = (beside if beside.exists() else KERNELS / beside.name).read_text(encoding="utf-8")
    sections = {
        name: body.split() for name, body in re.findall(r"^\[(\w+)\]\n([^[]*)", listing, re.MULTILINE)
    }
    entry = kernel.read_text(encoding="utf-8").splitlines()[0].removeprefix("// pipeline:").strip()
    if entry not in sections:  # it lists its own
        return entry.split()
    return sections[entry] + (sections["launch"] if entry == "parallel" else [])


def steps(kernel: Path) -> Iterator[Step]:
    """Those that change the IR."""

    def apply(pass_name: str, text: str) -> str:
        arguments = [f"--pass-pipeline=builtin.module({pass_name})"]
        return tools.run("mlir-opt", arguments, text, version=MLIR).checked().stdout

    before = apply("", kernel.read_text(encoding="utf-8"))
    for number, pass_name in enumerate(pipeline(kernel), 1):
        after = apply(pass_name, before)
        if after != before:
            yield Step(number, pass_name, before, after)
        before = after
