"""Runs programs on this machine's processor with lli, before and after a pass."""

import re
from collections.abc import Sequence
from importlib.resources import files

from gpumemlab import tools
from gpumemlab.errors import ToolFailed
from gpumemlab.ir.ops import Op
from gpumemlab.ir.printer import print_op
from gpumemlab.verifier.hunt.execution.calls import call
from gpumemlab.verifier.hunt.execution.toolchain import Toolchain, function_of
from gpumemlab.verifier.hunt.specimen import Specimen
from gpumemlab.verifier.reproducer.rewrites import launches_as_loops

# A byte that depends on what the allocas were filled with is undefined.
_FILLS = (0x25, 0x5A)
_LOWERING = (
    "expand-strided-metadata,lower-affine,convert-scf-to-cf,finalize-memref-to-llvm,convert-arith-to-llvm,"
    "convert-func-to-llvm,convert-cf-to-llvm,reconcile-unrealized-casts"
)
_ALLOCA = re.compile(r"= alloca (.*?)(?:, i32 1)?, align \d+$", re.MULTILINE)
_COPY = re.compile(r"call void @llvm\.mem(?:cpy|move)\S+\([^,]*, ptr (%\w+), i32 (\d+),")
_NO_LOWERING = "it cannot be lowered"

NOT_LOWERED = "mlir-opt cannot lower the program, even without the pass"

Pair = tuple[Specimen, Op, Op]  # a program, and its module before and after the pass
Changes = dict[str, str]  # the new value of each byte that changed, and the count of stray accesses


def differences(pairs: Sequence[Pair], toolchain: Toolchain) -> list[str | None]:
    """How each pair's runs differ, None where they agree, or NOT_LOWERED."""
    if not pairs:
        return []
    before = _run([(program, module) for program, module, _ in pairs], toolchain)
    after = _run([(program, module) for program, _, module in pairs], toolchain)
    return [_difference(pair[0].text, *runs) for pair, *runs in zip(pairs, before, after, strict=True)]


def _difference(text: str, before: list[Changes] | str, after: list[Changes] | str) -> str | None:
    if isinstance(before, str) and before.startswith(_NO_LOWERING):
        return NOT_LOWERED
    if isinstance(before, str) or before[0]["stray"] != "0":
        raise ToolFailed(f"a generated program does not run cleanly:\n{text}\n{before}")
    if isinstance(after, str):
        return after
    if any(run["stray"] != "0" for run in after):
        return "it reaches outside an alloca"
    for place in sorted({place for run in before + after for place in run} - {"stray"}, key=int):
        expected = {run.get(place, "unchanged") for run in before}
        actual = {run.get(place, "unchanged") for run in after}
        if len(expected) == 1 and actual != expected:
            value = actual.pop() if len(actual) == 1 else "undefined"
            return f"byte {place} of memory is {value}, not {expected.pop()}"
    return None


def _run(batch: Sequence[tuple[Specimen, Op]], toolchain: Toolchain) -> list[list[Changes] | str]:
    """Each program's runs, or why it has none. One that crashes does not take the rest with it."""
    try:
        output = tools.execute(toolchain.lli, ["-O0"], _executable(batch, toolchain)).checked()
    except ToolFailed as failure:
        if len(batch) == 1:
            return [str(failure).partition("\n")[0]]
        return _run(batch[: len(batch) // 2], toolchain) + _run(batch[len(batch) // 2 :], toolchain)
    runs = [dict(re.findall(r"(\w+)=(\d+)", line)) for line in output.stdout.splitlines()]
    return [runs[start : start + len(_FILLS)] for start in range(0, len(runs), len(_FILLS))]


def _executable(batch: Sequence[tuple[Specimen, Op]], toolchain: Toolchain) -> str:
    functions = "".join(
        print_op(launches_as_loops(function_of(module, f"f{n}"))) for n, (_, module) in enumerate(batch)
    )
    lowered = tools.execute(toolchain.mlir_opt, [f"--pass-pipeline=builtin.module({_LOWERING})"], functions)
    if lowered.failure:
        raise ToolFailed(f"{_NO_LOWERING}: {lowered.failure}")
    code = _ALLOCA.sub(
        r"= call ptr @slot(i64 ptrtoint (ptr getelementptr (\1, ptr null, i32 1) to i64))",
        # From 21, the lowering of an access promises that no stride is negative.
        toolchain.to_llvm(lowered.stdout).replace(" nuw", ""),
    )
    code = _COPY.sub(r"call void @reads(ptr \1, i32 \2)\n\g<0>", code)
    callers = (
        f"define void @call{n}() {{\n{call(program, f'f{n}')}\nret void\n}}"
        for n, (program, _) in enumerate(batch)
    )
    runs = (f"call void @observe(ptr @call{n}, i8 {fill})" for n in range(len(batch)) for fill in _FILLS)
    driver = files(__package__).joinpath("driver.ll").read_text(encoding="utf-8")
    return "\n".join(
        [
            code,
            driver,
            *callers,
            "define i32 @main() {",
            "call void @restore(i1 false)",
            *runs,
            "ret i32 0",
            "}",
        ]
    )
