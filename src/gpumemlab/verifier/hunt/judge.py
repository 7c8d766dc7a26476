"""Gives each program its verdict, compiling ahead in batches and never asking twice."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from gpumemlab import tools
from gpumemlab.errors import InputError
from gpumemlab.ir import parse_module
from gpumemlab.verifier.compiler import Compiled, Compiler, compile_some, pass_list, read_all
from gpumemlab.verifier.hunt.grammars.aggregates import TARGET
from gpumemlab.verifier.hunt.specimen import Specimen
from gpumemlab.verifier.pairing import compare
from gpumemlab.verifier.report import FunctionReport, Verdict
from gpumemlab.verifier.wording import function_summary

SOLVER_SECONDS = 5.0
MOST_REMEMBERED = 200_000
# One misplaced access may show as a wrong result, wrong memory or undefined behaviour: one symptom.
_SYMPTOMS = {
    "address": "a wrong address",
    "type": "a wrong address",
    "text": "changed PTX",
    "guard": "a wrong guard",
    "binding": "a wrong operand",
    "constraint": "an impossible constraint",
    "race": "a race",
}


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict
    symptom: str = ""  # the sort of difference, how the compiler failed, or why the verdict is unknown
    fatal: bool = False
    needs_aliasing: bool = False
    detail: str = field(default="", compare=False)  # what happens to this very program


@dataclass
class Judge:
    tool: tools.Tool
    passes: str
    no_alias: bool = False
    verified: int = 0
    _rulings: dict[str, Ruling] = field(default_factory=dict)
    _expected: list[str] = field(default_factory=list)
    _before: dict[str, str] = field(default_factory=dict)
    _compiled: dict[str, Compiled] = field(default_factory=dict)

    @cached_property
    def pipeline(self) -> str:
        """The passes, nested where they must be."""
        compiler, passes = Compiler(self.tool.path), pass_list(self.passes)
        compiler.apply(passes, "")
        return ",".join(compiler.pipeline(passes))

    def expect(self, programs: Iterable[Specimen]) -> None:
        """Name the programs that may be asked about next, in order, so that one run can compile them all."""
        if len(self._rulings) > MOST_REMEMBERED:
            self._rulings.clear()
        self._expected = list(dict.fromkeys(p.text for p in programs if p.text not in self._rulings))
        self._before, self._compiled = {}, {}

    def before(self, program: Specimen) -> str:
        if program.text not in self._before:
            texts = self._from(program)
            self._before.update(zip(texts, read_all(self.tool, texts), strict=True))
        return self._before[program.text]

    def compiled(self, program: Specimen) -> Compiled:
        if program.text not in self._compiled:
            texts = self._from(program)
            self._compiled.update(zip(texts, compile_some(self.tool, self.pipeline, texts), strict=False))
        return self._compiled[program.text]

    def _from(self, program: Specimen) -> list[str]:
        expected = self._expected
        return expected[expected.index(program.text) :] if program.text in expected else [program.text]

    def report(self, program: Specimen) -> FunctionReport:
        before, compiled = self.before(program), self.compiled(program)
        if compiled.failure:
            return FunctionReport("f", "compiler-failed", compiled.failure)
        try:
            after = parse_module(compiled.after)
        except InputError:
            return FunctionReport("f", "compiler-failed", "its output is not MLIR")
        report = compare(
            before,
            after,
            target=TARGET,
            major=self.tool.major,
            timeout=SOLVER_SECONDS,
            no_alias=self.no_alias,
        )
        return next(function for function in report.functions if function.verdict == report.verdict)

    def __call__(self, program: Specimen) -> Ruling:
        if program.text not in self._rulings:
            report = self.report(program)
            fatal, detail = self.compiled(program).fatal, function_summary(report)
            aliasing = bool(report.counterexample and report.counterexample.needs_aliasing)
            self._rulings[program.text] = Ruling(report.verdict, _symptom(report), fatal, aliasing, detail)
            self.verified += 1
        return self._rulings[program.text]


def _symptom(report: FunctionReport) -> str:
    if report.counterexample:
        return _SYMPTOMS.get(report.counterexample.kind, "a wrong value")
    # Numbers and quoted types vary between programs that fail for one reason. A crash may raise any signal.
    return re.sub(
        r"\b\d+\b|'[^']*<[^']*'| \(SIG\w+\)", lambda found: "" if "SIG" in found[0] else "_", report.reason
    )
