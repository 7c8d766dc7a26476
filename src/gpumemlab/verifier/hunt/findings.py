"""Groups failures by what they look like, in an order that does not depend on which worker is faster."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gpumemlab.verifier.hunt.messages import Category, Explanation, Failure
from gpumemlab.verifier.report import Verdict


@dataclass
class Finding:
    """A group of failures, shown by the first of them."""

    text: str
    verdict: Verdict
    category: Category
    symptom: str
    traits: frozenset[str]
    explanation: Explanation
    shrunk: bool = True
    count: int = 1
    file: Path | None = None
    draft: Path | None = None

    @classmethod
    def of(cls, failure: Failure) -> Finding:
        assert failure.explanation
        looks = failure.category, failure.symptom, failure.traits
        return cls(failure.text, failure.verdict, *looks, failure.explanation, failure.shrunk)

    @property
    def title(self) -> str:
        if not self.shrunk:
            return f"{self.symptom} (not shrunk: the hunt ended first)"
        *others, last = sorted(self.traits) or [""]
        listed = " and ".join(filter(None, [", ".join(others), last]))
        return f"{self.symptom}, given {listed}" if listed else self.symptom

    def covers(self, failure: Failure) -> bool:
        """A failure that needs all that this one needs, and shows in the same way, is taken for the same."""
        if self.category != failure.category or bool(self.traits) != bool(failure.traits):
            return False
        if self.category == "layout mismatch":
            return True
        # A compiler that has gone astray crashes or prints one error or another, by chance.
        astray = self.verdict == "compiler-failed" and bool(self.traits)
        return self.traits <= failure.traits and (astray or self.symptom == failure.symptom)


class Groups:
    def __init__(self) -> None:
        self.findings: list[Finding] = []
        self._round = 0  # whose failures are next in line
        self._waiting: dict[int, list[Failure]] = defaultdict(list)
        self._over: set[int] = set()
        self._unshrunk: dict[Category, Failure] = {}

    def add(self, failure: Failure) -> None:
        if failure.shrunk:
            self._waiting[failure.round].append(failure)
        elif len(failure.text) < len(self._unshrunk.setdefault(failure.category, failure).text):
            self._unshrunk[failure.category] = failure

    def end_round(self, number: int) -> None:
        self._over.add(number)

    def new_findings(self) -> Iterator[Finding]:
        """Files the failures whose earlier rounds are all over."""
        yield from self._file(self._round)
        while self._round in self._over:
            self._round += 1
            yield from self._file(self._round)

    def last_findings(self) -> Iterator[Finding]:
        """Files all that is left. A category that was seen is reported, even with no time to shrink it."""
        for number in sorted(self._waiting):
            yield from self._file(number)
        # Only shrinking tells a layout mismatch from other wrong code.
        filed = {
            "wrong code" if each.category == "layout mismatch" else each.category for each in self.findings
        }
        for category, failure in sorted(self._unshrunk.items()):
            if category not in filed:
                self.findings.append(Finding.of(failure))
                yield self.findings[-1]

    def _file(self, number: int) -> Iterator[Finding]:
        while self._waiting.get(number):
            failure = self._waiting[number].pop(0)
            if known := next((finding for finding in self.findings if finding.covers(failure)), None):
                known.count += 1
            elif failure.explanation:
                self.findings.append(Finding.of(failure))
                yield self.findings[-1]
