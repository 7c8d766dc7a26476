"""Runs functions with lli, many to a process. It shares no meaning of any op with the verifier."""

import re
import tempfile
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path

from gpumemlab import tools
from gpumemlab.errors import ToolFailed
from gpumemlab.ir import GENERIC_FORM, Op, parse_module
from gpumemlab.ir.printer import print_op
from gpumemlab.models.targets import LAYOUT_STRINGS
from gpumemlab.verifier.hunt.execution.sandbox import calls, guards, lowering, marks, runnable
from gpumemlab.verifier.hunt.execution.sandbox.inputs import Input
from gpumemlab.verifier.hunt.execution.sandbox.runs import Run
from gpumemlab.verifier.hunt.execution.toolchain import Toolchain

Job = tuple[Op, str, Input]  # a module, the name of a function in it, and what that is given
_FUNCTION = re.compile(r"^define [^@]*@(m\d+_).*\n(?:.*\n)*?\}$", re.MULTILINE)
_NEEDS_FIRST_PASSES = ("affine.", "scf.forall")


@cache
def _runtime(clang: tools.Tool) -> bytes:
    source = files(__package__).joinpath("runtime.c")
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder) / "runtime.so"
        tools.execute(
            clang, ["-O1", "-w", "-shared", "-fPIC", str(source), "-lm", "-o", str(library)]
        ).checked()
        return library.read_bytes()


class Oracle:
    def __init__(self, mlir_opt: tools.Tool) -> None:
        self.toolchain = Toolchain(mlir_opt)
        self.failures: list[str] = []

    def run(self, jobs: Sequence[Job]) -> list[Run | None]:
        """None where the module cannot be lowered or compiled."""
        found = self._halving(list(dict.fromkeys(module for module, _, _ in jobs)), jobs)
        return [found.get(job) for job in jobs]

    def _halving(self, modules: Sequence[Op], jobs: Sequence[Job]) -> dict[Job, Run]:
        chosen = set(modules)
        jobs = [job for job in jobs if job[0] in chosen]
        try:
            return dict(zip(jobs, self._run(modules, jobs), strict=True)) if jobs else {}
        except ToolFailed as failure:
            if len(modules) == 1:
                self.failures.append(f"{failure}\n{print_op(modules[0])}")
                return {}
        half = len(modules) // 2
        return self._halving(modules[:half], jobs) | self._halving(modules[half:], jobs)

    def _mlir_opt(self, passes: str, text: str, *flags: str) -> str:
        common = ("--mlir-disable-threading", "--allow-unregistered-dialect")
        arguments = [f"--pass-pipeline=builtin.module({passes})", *common, *flags]
        return tools.execute(self.toolchain.mlir_opt, arguments, text).checked().stdout

    def _after_first_passes(self, modules: Sequence[Op]) -> list[Op]:
        some = [
            each for each in modules if any(op.name.startswith(_NEEDS_FIRST_PASSES) for op in each.walk())
        ]
        text = f"module {{\n{''.join(map(print_op, some))}}}"
        lowered = (
            parse_module(self._mlir_opt(lowering.FIRST_PASSES, text, *GENERIC_FORM)).children if some else ()
        )
        changed = dict(zip(some, lowered, strict=True))
        return [changed.get(each, each) for each in modules]

    def _llvm(self, modules: Sequence[Op], prefixes: Sequence[str]) -> str:
        declarations: dict[str, str] = {}
        pairs = zip(self._after_first_passes(modules), prefixes, strict=True)
        text = "".join(lowering.for_host(module, prefix, declarations) for module, prefix in pairs)
        header = f'module attributes {{llvm.data_layout = "{LAYOUT_STRINGS[calls.TARGET]}"}} {{'
        whole = "\n".join([header, lowering.in_one_space("\n".join(declarations.values())), text, "}"])
        code = self.toolchain.to_llvm(self._mlir_opt(lowering.PASSES, whole))
        # From 21, the lowering of an access promises that no stride is negative. The program did not.
        innocent = {
            prefix for module, prefix in zip(modules, prefixes, strict=True) if not _may_say_nuw(module)
        }
        code = guards.guarded(
            _FUNCTION.sub(
                lambda found: found[0].replace(" nuw", "") if found[1] in innocent else found[0], code
            )
        )
        return re.sub(r"^declare .*@m\d+_.*", "", code, flags=re.MULTILINE)

    def _run(self, modules: Sequence[Op], jobs: Sequence[Job]) -> list[Run]:
        prefixes = {module: f"m{number}_" for number, module in enumerate(modules)}
        marked = {module: marks.marked(module) for module in modules}
        code = self._llvm([module for module, _ in marked.values()], list(prefixes.values()))
        shared = {prefixes[module] + name for module in modules for name in lowering.shared_globals(module)}
        code, setups = calls.placed_globals(code, shared)
        parts, lines, numbers = [code, guards.DECLARATIONS], [], dict[str, int]()
        for module, prefix in prefixes.items():
            functions = runnable.functions(module).items()
            parts += (calls.stub(prefix + name, op) for name, op in functions if not op.regions[0])
        for module, name, given in jobs:
            if (symbol := prefixes[module] + name) not in numbers:
                numbers[symbol] = len(numbers)
                setup = [call for key, call in setups.items() if key.startswith(prefixes[module])]
                parts.append(calls.caller(symbol, runnable.functions(module)[name], setup))
            leaves = (f"{leaf >> 64 & 2**64 - 1:x} {leaf & 2**64 - 1:x}" for leaf in given.leaves)
            cells = (f"{address:x} {value:x}" for address, value in given.cells.items())
            counts = (
                numbers[symbol],
                given.pattern,
                given.fill,
                len(given.leaves),
                len(given.cells),
                *given.grid,
            )
            lines.append(" ".join([*map(str, counts), *leaves, *cells]))
        printed = self._execute("\n".join([*parts, _main(list(numbers))]), lines)
        return [Run.parse(line, marked[job[0]][1]) for job, line in zip(jobs, printed, strict=True)]

    def _execute(self, code: str, jobs: Sequence[str]) -> list[str]:
        with tempfile.TemporaryDirectory() as folder:
            library, listing = Path(folder) / "runtime.so", Path(folder) / "jobs"
            library.write_bytes(_runtime(self.toolchain.beside("clang")))
            listing.write_text("\n".join(jobs), encoding="utf-8")
            flags = ["-O0", "--fast-isel", f"--dlopen={library}", "-", str(listing)]
            output = tools.execute(self.toolchain.lli, flags, re.sub(r" addrspace\(\d+\)", "", code))
        return output.checked().stdout.splitlines()


def _may_say_nuw(module: Op) -> bool:
    return any(
        op.name.startswith("llvm.") or "nuw" in op.attributes.get("overflowFlags", "") for op in module.walk()
    )


def _main(symbols: Sequence[str]) -> str:
    callers = ", ".join(f"ptr @call.{each}" for each in symbols)
    return f"""@programs = global [{len(symbols)} x ptr] [{callers}]
define i32 @main(i32 %count, ptr %words) {{
  %second = getelementptr ptr, ptr %words, i64 1
  %path = load ptr, ptr %second
  call void @rt_main(ptr @programs, ptr %path)
  ret i32 0
}}"""
