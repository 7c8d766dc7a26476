"""What came of some lit tests. It is plain data, since it crosses from one process to another."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from gpumemlab.verifier.report import EXIT_CODES, Verdict, as_text, worst


@dataclass(frozen=True)
class Skipped:
    path: str
    line: int
    reason: str
    by_design: bool = False  # the test asks for nothing that could be verified


@dataclass(frozen=True)
class Judged:
    """One function under one build."""

    verdict: Verdict
    text: str
    assumptions: tuple[str, ...]
    json: Mapping[str, Any]


@dataclass(frozen=True)
class Checked:
    """One function under the passes of one RUN line."""

    path: str
    line: int
    title: str
    passes: tuple[str, ...]
    result: Judged | None  # with a baseline, None if only that build has this function
    baseline: Judged | None = None


@dataclass(frozen=True)
class Compared:
    """A section that was compiled, whether or not anything in it is to be shown."""

    path: str
    functions: tuple[Checked, ...]


@dataclass(repr=False)
class LitReport:
    files: list[str]
    compiler: str
    baseline: str | None = None
    no_alias: bool = False
    compared: list[Compared] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    interrupted: bool = False

    @property
    def functions(self) -> list[Checked]:
        found = (each for section in self.compared for each in section.functions)
        return sorted(found, key=lambda each: (each.path, each.line, each.passes))

    @property
    def is_complete(self) -> bool:
        """Something was compared, and all was that could be."""
        return bool(self.compared) and not self.interrupted and all(each.by_design for each in self.skipped)

    @property
    def verdict(self) -> Verdict:
        verdicts: list[Verdict] = [each.result.verdict for each in self.functions if each.result]
        return worst(verdicts if self.is_complete else [*verdicts, "unknown"])

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]

    def __repr__(self) -> str:
        return as_text(self)
