"""Tests the verifier: its verdict on each program is held against what really happens."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random

from gpumemlab.verifier.hunt.execution.observe import NOT_RUN, observe, sample, sides
from gpumemlab.verifier.hunt.execution.sandbox.oracle import Oracle
from gpumemlab.verifier.hunt.grammars.inline_ptx import PtxProgram
from gpumemlab.verifier.hunt.grammars.text import Sampled
from gpumemlab.verifier.hunt.judge import Judge
from gpumemlab.verifier.hunt.specimen import Specimen
from gpumemlab.verifier.report import FunctionReport, Report, Verdict
from gpumemlab.verifier.reproducer import confirm, reproducer
from tests.hunt.mutation.claims import Claim, Finding, hold


@dataclass
class CrossCheck:
    verdicts: Counter[Verdict] = field(default_factory=Counter)
    executed: int = 0  # programs that the pass changed, and that were then run or read off llc's output
    not_run: int = 0
    # Counterexamples that stock tools run alike, and that show only in the sandbox.
    need_sandbox: list[tuple[str, str]] = field(default_factory=list)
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
        self.not_run += observed.count(NOT_RUN)
        self.executed += len(changed) - observed.count(NOT_RUN)
        for (program, report), difference in zip(changed, observed, strict=True):
            if report.verdict in ("unknown", "bounded") or difference == NOT_RUN:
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
            self.not_run += not finding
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
            self.need_sandbox += [(f"{report!r}\n{outcome}", program.text)] * bool(difference)
        if not difference:
            self.disagreements.append((f"{report!r}\n{outcome}", program.text))


def _findings(reports: Sequence[tuple[Sampled, FunctionReport]], judge: Judge) -> list[Finding | None]:
    claims = [
        Claim(*sides(program, judge), Report((report,)), sample(program), judge.no_alias)
        for program, report in reports
    ]
    return hold(claims, Oracle(judge.tool), Random(0))
