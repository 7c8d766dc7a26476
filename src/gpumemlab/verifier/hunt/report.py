"""What a hunt has found so far, as text and as JSON."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, get_args

from gpumemlab.verifier.hunt.findings import Finding
from gpumemlab.verifier.hunt.messages import Category
from gpumemlab.verifier.report import EXIT_CODES, Verdict
from gpumemlab.verifier.wording import printable

INTERRUPTED = 130


@dataclass(repr=False)
class HuntReport:
    pass_name: str  # or several, with commas between them
    version: str
    seed: int
    findings: list[Finding] = field(default_factory=list)  # in the order of their discovery
    generated: Counter[Verdict] = field(default_factory=Counter)
    verified: int = 0  # programs that got a verdict, counting those tried while shrinking
    seconds: float = 0
    interrupted: bool = False
    kind: str = ""
    no_alias: bool = False

    @property
    def exit_code(self) -> int:
        """A hunt that was cut short, or that decided nothing, does not pass for a clean one."""
        if self.findings:
            return EXIT_CODES["refuted"]
        if self.interrupted:
            return INTERRUPTED
        return EXIT_CODES["unknown" if self.generated.total() == self.generated["unknown"] else "proved"]

    def as_json(self) -> dict[str, Any]:
        return {
            "pass": self.pass_name,
            "kind": self.kind,
            "no_alias": self.no_alias,
            "mlir": self.version,
            "seed": self.seed,
            "seconds": round(self.seconds, 2),
            "interrupted": self.interrupted,
            "programs": self.generated.total(),
            "verdicts": {verdict: self.generated[verdict] for verdict in get_args(Verdict)},
            "verified": self.verified,
            "findings": [
                {
                    "file": finding.file and str(finding.file),
                    "draft": finding.draft and str(finding.draft),
                    "verdict": finding.verdict,
                    "category": finding.category,
                    "title": finding.title,
                    "symptom": finding.symptom,
                    "traits": sorted(finding.traits),
                    "expected": finding.explanation.expected,
                    "actual": finding.explanation.actual,
                    "confirmation": finding.explanation.confirmation,
                    "count": finding.count,
                    "shrunk": finding.shrunk,
                }
                for finding in self.findings
            ],
        }

    def __repr__(self) -> str:
        tally = ", ".join(
            f"{n:,} {verdict}" for verdict in get_args(Verdict) if (n := self.generated[verdict])
        )
        ending = "interrupted after" if self.interrupted else "in"
        lines = [
            f"{self.pass_name} on {self.kind}, MLIR {self.version}, seed {self.seed}"
            + ", assuming that arguments do not overlap" * self.no_alias,
            f"{self.generated.total():,} programs {ending} {self.seconds:.0f} s" + f": {tally}" * bool(tally),
        ]
        for category in get_args(Category):
            if findings := [finding for finding in self.findings if finding.category == category]:
                lines += ["", category.capitalize()]
            for finding in findings:
                lines.append(f"  {finding.count:4,} × {finding.title}")
                lines += [f"         {finding.file}"] * bool(finding.file)
        if self.generated and self.generated.total() == self.generated["unchanged"]:
            lines.append("The passes changed none of these programs. Another kind may suit them better.")
        if not self.findings:
            lines.append("No finding." if self.generated else "No program was verified in that time.")
        return printable("\n".join(lines))
