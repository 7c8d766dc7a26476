"""A reproducer's files, the commands that run them, and what came of running them."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Literal

from gpumemlab import tools
from gpumemlab.errors import GpumemlabError, InputError
from gpumemlab.ir import Op
from gpumemlab.ir.printer import print_op
from gpumemlab.tools.compile import CHIP
from gpumemlab.verifier.compiler import excerpt
from gpumemlab.verifier.refute.concrete import Concrete
from gpumemlab.verifier.report import FunctionReport, Report
from gpumemlab.verifier.reproducer.harness import ENTRY, Harness
from gpumemlab.verifier.reproducer.rewrites import for_cpu, ptx_as_asm
from gpumemlab.verifier.semantics.conventions import Convention, convention_between
from gpumemlab.verifier.semantics.symbol_table import entries
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.wording import function_text

Command = tuple[str, ...]
LOWERING = (
    "builtin.module(lower-affine,convert-vector-to-scf{full-unroll},scf-forall-to-for,expand-strided-metadata,"
    "lower-affine,convert-vector-to-llvm,arith-expand,convert-scf-to-cf,convert-to-llvm,"
    "reconcile-unrealized-casts)"
)
ON_CPU: Sequence[Command] = (
    ("mlir-opt", f"--pass-pipeline={LOWERING}"),
    ("mlir-runner", "-e", ENTRY, "-entry-point-result=void"),
)
TO_PTX: Sequence[Command] = (
    ("mlir-translate", "--mlir-to-llvmir"),
    ("llc", "-mtriple=nvptx64-nvidia-cuda", f"-mcpu={CHIP}"),
)
RUN_SECONDS = 20.0
RunPtx = Callable[[str, str, int], bytes]
"""Launches one thread of the named kernel in some PTX, and returns so many bytes of its one argument."""


@dataclass(frozen=True)
class Reproducer:
    sides: dict[str, str]  # the text of each MLIR file, by its name
    commands: Sequence[Command]  # a pipe that each file goes through
    obstacle: str = ""  # why there is no harness
    watched: int = 0  # how many bytes the harness shows

    @property
    def needs_gpu(self) -> bool:
        return self.commands is TO_PTX


@dataclass(frozen=True)
class Confirmation:
    status: Literal["confirmed", "not confirmed", "not run"]
    detail: str

    @property
    def account(self) -> str:
        unexecuted = "LLVM did not also compile and run BEFORE and AFTER on this input: "
        return unexecuted * (self.status == "not run") + self.detail

    def __str__(self) -> str:
        return f"{self.status}: {self.account}"


def reproducer(function: FunctionReport, passes: Sequence[str] = ()) -> Reproducer:
    """For a function that is refuted, or on which the compiler failed."""
    assert function.modules is not None
    old, new = function.modules
    if new is None or not (function.counterexample and function.counterexample.runs):
        command = (
            "mlir-opt",
            "--allow-unregistered-dialect",
            f"--pass-pipeline=builtin.module({','.join(passes)})",
        )
        return Reproducer({"before.mlir": print_op(old)}, [command], "it is the compiler that fails")
    names = [argument.name for argument in function.counterexample.arguments]
    files = pair_reproducer((old, new), function.counterexample.runs, names)
    if function.counterexample.kind == "race" and not files.obstacle:
        return replace(files, obstacle="loops on a CPU run one thread at a time, and so have no race")
    return files


def pair_reproducer(
    modules: tuple[Op, Op], runs: tuple[Concrete, Concrete], names: Sequence[str] = ()
) -> Reproducer:
    """Both sides with a caller that gives them the input of these runs."""
    subjects = {}
    for file, module, run in zip(("before.mlir", "after.mlir"), modules, runs, strict=True):
        entry = next(each for each in entries(module).values() if each.op is run.program.function)
        subjects[file] = excerpt(entry.modules[-1], [entry.name]), entry.name
    on_gpu = any(op.name.startswith(("nvvm.", "llvm.inline_asm")) for run in runs for op in run.program.ops)
    prepare = ptx_as_asm if on_gpu else for_cpu
    try:
        _check_callable(*runs)
        harness = Harness(*runs, names, on_gpu=on_gpu)
        sides = {file: harness.module(prepare(module), name) for file, (module, name) in subjects.items()}
    except Unsupported as obstacle:
        plain = {file: print_op(module) for file, (module, _) in subjects.items()}
        return Reproducer(plain, [("mlir-opt", "--allow-unregistered-dialect")], str(obstacle))
    return Reproducer(sides, TO_PTX if on_gpu else ON_CPU, watched=harness.watched)


def _check_callable(before: Concrete, after: Concrete) -> None:
    if before.threads.schedule.grid:
        raise Unsupported("it is a kernel that the file does not launch, and the harness runs one thread")
    if before.program.kernels or after.program.kernels:
        raise Unsupported("it launches a kernel that is a function of its own, which needs a GPU's runtime")
    if convention_between(before.program.entry.signature, after.program.entry.signature) is Convention.BARE:
        raise Unsupported("AFTER takes bare pointers, and the harness passes memrefs")


def same_release(mlir_opt: tools.Tool, name: str) -> tools.Tool | None:
    """A build of one's own is rarely on the search path, but keeps its tools side by side."""
    with suppress(InputError):
        if (near := tools.find(name, mlir_opt.path.with_name(name))) and near.version == mlir_opt.version:
            return near
    return tools.find(name, mlir_opt.major)


def _tools(commands: Sequence[Command], version: tools.Version) -> Iterator[tools.Tool | None]:
    """All of the same release as mlir-opt, since each reads what the one before it printed."""
    first = tools.find("mlir-opt", version)
    for name, *_ in commands:
        yield first if name == "mlir-opt" or first is None else same_release(first, name)


def confirm(files: Reproducer, version: tools.Version = None, run_ptx: RunPtx | None = None) -> Confirmation:
    """Run both sides with installed tools. Nothing is ever replayed."""
    if files.obstacle:
        return Confirmation("not run", files.obstacle)
    found = list(_tools(files.commands, version))
    results: list[str] = []
    for text in files.sides.values():
        for tool, (name, *arguments) in zip(found, files.commands, strict=True):
            if tool is None:
                return Confirmation("not run", f"{name} of this release is not installed")
            output = tools.execute(tool, arguments, text, timeout=RUN_SECONDS)
            if output.failure:
                cause = output.failure.splitlines()[0][:200]
                crashed = name == "mlir-runner" and (output.returncode or 0) < 0
                if results and (crashed or name == "llc"):
                    return Confirmation("confirmed", f"{name} takes BEFORE, and fails on AFTER: {cause}")
                return Confirmation("not run", f"{name} cannot take it: {cause}")
            text = output.stdout
        results.append(text)
    runner = f"mlir-runner {found[-1].version}" if found[-1] else ""
    if files.needs_gpu:
        if run_ptx is None:
            return Confirmation("not run", "both sides compile to PTX, which needs a GPU to run")
        runner, programs, results = "the GPU", results, []
        for program in programs:
            try:
                data = run_ptx(program, ENTRY, files.watched)
            except GpumemlabError as error:
                if results:
                    return Confirmation("confirmed", f"the GPU runs BEFORE, and fails on AFTER: {error}")
                return Confirmation("not run", f"the GPU cannot run BEFORE: {error}")
            results.append("".join(f"byte {index}: {byte:02x}\n" for index, byte in enumerate(data)))
    for expected, actual in zip(*(result.splitlines() for result in results), strict=False):
        if expected != actual:
            what, _, value = expected.rpartition(": ")
            return Confirmation(
                "confirmed", f"run on {runner}, {what} is {value} in BEFORE and {actual[-2:]} in AFTER"
            )
    return Confirmation(
        "not confirmed", f"run on {runner}, the fault leaves no mark on the results or on memory"
    )


def emit(report: Report, function: FunctionReport, folder: Path) -> tuple[Path, Reproducer]:
    """Write a reproducer into a new folder inside `folder`."""
    files = reproducer(function, report.pipeline)
    stem = re.sub(r"[^A-Za-z0-9_]", "_", function.name)[:80] or "module"
    place = next(path for n in count(1) if not (path := folder / (f"{stem}-{n}" if n > 1 else stem)).exists())
    place.mkdir(parents=True)
    steps = zip(_tools(files.commands, function.mlir), files.commands, strict=True)
    first, *rest = (
        shlex.join([tool.path.name if tool else name, *arguments]) for tool, (name, *arguments) in steps
    )
    pipe = " |\n    ".join([f'{first} < "$file"', *rest])
    loop = f'for file in {" ".join(files.sides)}; do\n  echo "== $file"\n  {pipe}\ndone'
    script = f'#!/bin/sh\ncd "$(dirname "$0")"\n{loop}\n'
    texts = {**files.sides, "run.sh": script, "report.txt": function_text(function, report.source) + "\n"}
    for name, text in texts.items():
        (place / name).write_text(text, encoding="utf-8")
    (place / "run.sh").chmod(0o755)
    return place, files
