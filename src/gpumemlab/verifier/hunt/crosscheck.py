"""Tests the verifier: its verdict on each program is held against what really happens."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from gpumemlab.ir import parse_module
from gpumemlab.verifier.hunt.execution import host, ptx_registers
from gpumemlab.verifier.hunt.execution.toolchain import Toolchain
from gpumemlab.verifier.hunt.grammars.inline_ptx import PtxProgram
from gpumemlab.verifier.hunt.judge import Judge
from gpumemlab.verifier.hunt.specimen import Specimen
from gpumemlab.verifier.report import FunctionReport, Verdict
from gpumemlab.verifier.reproducer import confirm, reproducer


@dataclass
class CrossCheck:
    verdicts: Counter[Verdict] = field(default_factory=Counter)
    executed: int = 0  # programs that the pass changed, and that were then run or read off llc's output
    not_lowered: int = 0
    # Counterexamples that stock tools run alike, and that show only when allocas are filled and guarded.
    need_guards: list[tuple[str, str]] = field(default_factory=list)
    disagreements: list[tuple[str, str]] = field(default_factory=list)  # what is wrong, and the program
    undecided: list[tuple[str, str]] = field(default_factory=list)

    def add(self, programs: Sequence[Specimen], judge: Judge) -> None:
        judge.expect(programs)
        reports = [(program, judge.report(program)) for program in programs]
        self.verdicts.update(report.verdict for _, report in reports)
        changed = [each for each in reports if each[1].verdict not in ("unchanged", "compiler-failed")]
        observed = observe([program for program, _ in changed], judge)
        self.not_lowered += observed.count(host.NOT_LOWERED)
        self.executed += len(changed) - observed.count(host.NOT_LOWERED)
        for (program, report), difference in zip(changed, observed, strict=True):
            if report.verdict == "unknown":
                self.undecided.append((report.reason, program.text))
            elif difference == host.NOT_LOWERED:
                continue
            elif report.verdict == "proved" and difference:
                self.disagreements.append((f"proved, but {difference}", program.text))
            elif report.verdict == "refuted":
                self._reproduce(program, report, difference, judge)

    def _reproduce(
        self, program: Specimen, report: FunctionReport, difference: str | None, judge: Judge
    ) -> None:
        if isinstance(program, PtxProgram):
            outcome = "llc's output looks right"
        elif (confirmation := confirm(reproducer(report), judge.tool.path)).status == "confirmed":
            return
        else:
            outcome = str(confirmation)
            self.need_guards += [(f"{report!r}\n{outcome}", program.text)] * bool(difference)
        if not difference:
            self.disagreements.append((f"{report!r}\n{outcome}", program.text))


def observe(programs: Sequence[Specimen], judge: Judge) -> list[str | None]:
    """How each program behaves differently after the pass, as far as LLVM's own tools show."""
    toolchain = Toolchain(judge.tool)
    ptx, runnable = [], []
    for program in programs:
        after = parse_module(judge.compiled(program).after)
        if isinstance(program, PtxProgram):
            ptx.append((program, after))
        else:
            runnable.append((program, parse_module(judge.before(program)), after))
    return ptx_registers.differences(ptx, toolchain) + host.differences(runnable, toolchain)
