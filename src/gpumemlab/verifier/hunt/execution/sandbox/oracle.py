"""Runs functions with lli, many to a process. It shares no meaning of any op with the verifier."""

import re
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from gpumemlab import tools
from gpumemlab.errors import ToolFailed
from gpumemlab.ir import GENERIC_FORM, Op, parse_module
from gpumemlab.ir.printer import print_op
from gpumemlab.models.targets import LAYOUT_STRINGS
from gpumemlab.verifier.hunt.execution.sandbox import calls, guards, lowering
from gpumemlab.verifier.hunt.execution.sandbox.calls import WINDOW, Input
from gpumemlab.verifier.hunt.execution.toolchain import Toolchain

Job = tuple[Op, str, Input]  # a module, the name of a function in it, and what that is given


@dataclass(frozen=True)
class Run:
    printed: Sequence[str]  # external calls and frees in order, then the results
    ending: str  # returned, stopped (by an assertion or exit), undefined, misaligned or unfinished
    doubtful: bool  # it made poison, read what was never written, or made a promise that is not checked
    racy: bool
    scheduled: bool  # its threads' atomics met, and could have come in another order
    sensitive: bool  # it has an atomic that would show that order
    touched: frozenset[str]  # these three are of the caller's memory
    written: frozenset[str]
    changed: dict[str, str]

    @classmethod
    def parse(cls, line: str) -> "Run":
        printed, (ending, *flags), touched, written, changed = map(str.split, line.split("|"))
        cells = dict(each.split("=") for each in changed)
        return cls(
            printed, ending, *(flag == "1" for flag in flags), frozenset(touched), frozenset(written), cells
        )

    @property
    def is_clean(self) -> bool:
        return self.ending == "returned" and not self.doubtful


def difference(before: Run, after: Run, given: Input) -> str | None:
    """What AFTER does that a clean run of BEFORE does not allow."""
    if after.ending == "unfinished":
        return None
    if after.ending != "returned":
        return f"AFTER's run is {after.ending}"
    if after.racy and not before.racy:
        return "AFTER has a race"
    depends_on_order = before.racy or (before.scheduled and before.sensitive)
    if not depends_on_order and (other := _other_value(before, after)):
        return other
    if stray := [place for place in after.touched - before.touched if int(place, 16) not in given.elements]:
        return f"AFTER touches byte {min(stray)}, which may not exist"
    if _buffers(after.written) - _buffers(before.written):
        return "AFTER writes to a buffer that may be constant"
    return None


def _other_value(before: Run, after: Run) -> str | None:
    if after.printed != before.printed:
        return f"AFTER calls, frees or returns {after.printed}, not {before.printed}"
    for place in sorted({*before.changed, *after.changed}):
        expected, actual = (run.changed.get(place, "unchanged") for run in (before, after))
        if expected not in ("?", actual):
            return f"byte {place} is {actual}, not {expected}"
    return None


def _buffers(places: frozenset[str]) -> set[int]:
    return {(int(place, 16) + WINDOW // 2) // WINDOW for place in places}


class Oracle:
    def __init__(self, mlir_opt: tools.Tool, folder: Path) -> None:
        self.toolchain, self.runtime = Toolchain(mlir_opt), folder / "runtime.so"
        self.failures: list[str] = []
        source = Path(__file__).with_name("runtime.c")
        flags = ["-O1", "-w", "-shared", "-fPIC", str(source), "-o", str(self.runtime)]
        tools.execute(self.toolchain.beside("clang"), flags).checked()

    def run(self, jobs: Sequence[Job]) -> list[Run | None]:
        """None where the module cannot be lowered or compiled."""
        modules = list(dict.fromkeys(module for module, _, _ in jobs))
        found = self._halving(modules, lambda some: self._run([job for job in jobs if job[0] in some]))
        return [found.get((module, name, id(given))) for module, name, given in jobs]

    def _halving(self, modules: Sequence[Op], attempt: Callable[[set[Op]], dict]) -> dict:
        try:
            return attempt(set(modules)) if modules else {}
        except ToolFailed as failure:
            if len(modules) == 1:
                self.failures.append(f"{failure}\n{print_op(modules[0])}")
                return {}
        half = len(modules) // 2
        return self._halving(modules[:half], attempt) | self._halving(modules[half:], attempt)

    def _mlir_opt(self, passes: str, text: str, *flags: str) -> str:
        arguments = [f"--pass-pipeline=builtin.module({passes})", "--mlir-disable-threading", *flags]
        return tools.execute(self.toolchain.mlir_opt, arguments, text).checked().stdout

    def _without_affine(self, modules: Sequence[Op]) -> dict[Op, Op]:
        affine = [module for module in modules if any(op.name.startswith("affine.") for op in module.walk())]
        text = f"module {{\n{''.join(map(print_op, affine))}}}"
        lowered = parse_module(self._mlir_opt("lower-affine", text, *GENERIC_FORM)).children if affine else ()
        return {module: module for module in modules} | dict(zip(affine, lowered, strict=True))

    def _run(self, jobs: Sequence[Job]) -> dict[tuple[Op, str, int], Run]:
        modules = self._without_affine(list(dict.fromkeys(module for module, _, _ in jobs)))
        prefixes = {module: f"m{number}_" for number, module in enumerate(modules)}
        text = "".join(lowering.for_host(modules[module], prefix) for module, prefix in prefixes.items())
        header = f'module attributes {{llvm.data_layout = "{LAYOUT_STRINGS[calls.TARGET]}"}}'
        code = self.toolchain.to_llvm(
            self._mlir_opt(lowering.PASSES, f"{header} {{\n{lowering.declarations(text)}{text}}}")
        )
        setups = guards.globals_in(code)
        parts = [
            re.sub(r"^declare .*@m\d+_.*", "", guards.guarded(code), flags=re.MULTILINE),
            guards.DECLARATIONS,
        ]
        for module, prefix in prefixes.items():
            external = (op for op in module.children if op.name.endswith(".func") and not op.regions[0])
            parts += (calls.stub(prefix + op.symbol, op) for op in external)
        numbers: dict[str, int] = {}
        lines = []
        for module, name, given in jobs:
            if (symbol := prefixes[module] + name) not in numbers:
                numbers[symbol] = len(numbers)
                function = next(op for op in module.children if op.symbol == name)
                setup = [call for key, call in setups.items() if key.startswith(prefixes[module])]
                parts.append(calls.caller(symbol, function, setup))
            leaves = (f"{leaf >> 64 & 2**64 - 1:x} {leaf & 2**64 - 1:x}" for leaf in given.leaves)
            cells = (f"{address:x} {value:x}" for address, value in given.cells.items())
            counts = f"{numbers[symbol]} {given.pattern} {len(given.leaves)} {len(given.cells)}"
            lines.append(" ".join([counts, *leaves, *cells]))
        with tempfile.NamedTemporaryFile("w", dir=self.runtime.parent) as file:
            file.write("\n".join(lines))
            file.flush()
            code = re.sub(r" addrspace\(\d+\)", "", "\n".join([*parts, _main(list(numbers))]))
            flags = ["-O0", "--fast-isel", f"--dlopen={self.runtime}", "-", file.name]
            printed = tools.execute(self.toolchain.lli, flags, code).checked().stdout.splitlines()
        return {
            (module, name, id(given)): Run.parse(line)
            for (module, name, given), line in zip(jobs, printed, strict=True)
        }


def _main(symbols: Sequence[str]) -> str:
    callers = ", ".join(f"ptr @call.{each}" for each in symbols)
    return f"""@programs = global [{len(symbols)} x ptr] [{callers}]
define i32 @main(i32 %count, ptr %words) {{
  %second = getelementptr ptr, ptr %words, i64 1
  %path = load ptr, ptr %second
  call void @rt_main(ptr @programs, ptr %path)
  ret i32 0
}}"""
