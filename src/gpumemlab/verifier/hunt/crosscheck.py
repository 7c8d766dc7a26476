"""Tests the verifier: its verdict on each program is held against what really happens."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random

from gpumemlab.ir import Op, parse_module
from gpumemlab.models.memref import MemRef
from gpumemlab.verifier.hunt.execution import host, ptx_registers
from gpumemlab.verifier.hunt.execution.sandbox import inputs
from gpumemlab.verifier.hunt.execution.sandbox.claims import Claim, Finding, hold
from gpumemlab.verifier.hunt.execution.sandbox.oracle import Oracle
from gpumemlab.verifier.hunt.execution.toolchain import Toolchain
from gpumemlab.verifier.hunt.grammars.inline_ptx import PtxProgram
from gpumemlab.verifier.hunt.grammars.text import Sampled
from gpumemlab.verifier.hunt.grammars.views import Shape
from gpumemlab.verifier.hunt.judge import Judge
from gpumemlab.verifier.hunt.specimen import Specimen
from gpumemlab.verifier.report import FunctionReport, Report, Verdict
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
    ops: set[str] = field(default_factory=set)  # those that ran where a verdict was borne out

    def add(self, programs: Sequence[Specimen], judge: Judge) -> None:
        judge.expect(programs)
        reports = [(program, judge.report(program)) for program in programs]
        self.verdicts.update(report.verdict for _, report in reports)
        changed = [each for each in reports if each[1].verdict not in ("unchanged", "compiler-failed")]
        self.undecided += [
            (each.reason, program.text) for program, each in changed if each.verdict == "unknown"
        ]
        self._hold([(program, report) for program, report in changed if isinstance(program, Sampled)], judge)
        changed = [each for each in changed if not isinstance(each[0], Sampled)]
        observed = observe([program for program, _ in changed], judge)
        self.not_lowered += observed.count(host.NOT_LOWERED)
        self.executed += len(changed) - observed.count(host.NOT_LOWERED)
        for (program, report), difference in zip(changed, observed, strict=True):
            if report.verdict in ("unknown", "bounded") or difference == host.NOT_LOWERED:
                continue
            self.ops.update(op.name for side in report.modules or () if side for op in side.walk())
            if report.verdict == "proved" and difference:
                self.disagreements.append((f"proved, but {difference}", program.text))
            elif report.verdict == "refuted":
                self._reproduce(program, report, difference, judge)

    def _hold(self, reports: Sequence[tuple[Sampled, FunctionReport]], judge: Judge) -> None:
        reports = [each for each in reports if each[1].verdict != "unknown"]
        for (program, report), finding in zip(reports, _findings(reports, judge), strict=True):
            self.executed += bool(finding)
            self.not_lowered += not finding
            if finding and finding.objection:
                where = f", on {finding.given}" if finding.given else f"\n{report!r}"
                self.disagreements.append((f"{report.verdict}, but {finding.objection}{where}", program.text))
            self.ops |= finding.ops if finding else set()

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


def _findings(reports: Sequence[tuple[Sampled, FunctionReport]], judge: Judge) -> list[Finding | None]:
    claims = [
        Claim(*_sides(program, judge), Report((report,)), _sample(program), judge.no_alias)
        for program, report in reports
    ]
    return hold(claims, Oracle(judge.tool), Random(0))


def _sides(program: Specimen, judge: Judge) -> tuple[Op, Op]:
    return parse_module(judge.before(program)), parse_module(judge.compiled(program).after)


def _sample(program: Sampled) -> inputs.Shape:
    def view(shape: Shape) -> MemRef:
        axes = shape.axes.values()
        sizes, strides = tuple(axis.size.value for axis in axes), tuple(axis.stride.value for axis in axes)
        return MemRef(sizes, strides, shape.start.value)

    values = (each.value for each in program.arguments)
    return inputs.Shape({n: each if isinstance(each, int) else view(each) for n, each in enumerate(values)})


def observe(programs: Sequence[Specimen], judge: Judge) -> list[str | None]:
    """How each program, all of one kind, behaves differently after the pass, as far as LLVM's tools show."""
    toolchain = Toolchain(judge.tool)
    ptx, sampled, others = [], [], []
    for program in programs:
        if isinstance(program, PtxProgram):
            ptx.append((program, _sides(program, judge)[1]))
        elif isinstance(program, Sampled):
            sampled.append((program, FunctionReport("f", "proved")))
        else:
            others.append((program, *_sides(program, judge)))
    objections = [each.objection if each else host.NOT_LOWERED for each in _findings(sampled, judge)]
    return ptx_registers.differences(ptx, toolchain) + objections + host.differences(others, toolchain)
