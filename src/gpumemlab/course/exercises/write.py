"""Exercises whose answer is a function."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import chain, islice
from threading import Event
from typing import Any

from gpumemlab.course.exercises.base import Exercise
from gpumemlab.course.exercises.cases import Case, Cases
from gpumemlab.course.exercises.code import Edits, Function, call_text, source_of, stub_of
from gpumemlab.course.exercises.diagnosis import diagnose
from gpumemlab.course.exercises.feedback import Evidence, Status, Verdict
from gpumemlab.course.exercises.isolation import Outcome, outcomes
from gpumemlab.course.exercises.shapes import WrongShape, brief, conform, spelling
from gpumemlab.views.picture import Picture

_PRINTED = "`print` for `return`. Printing shows a value, but only `return` gives it to the caller."
_NO_RETURN = "No result. The function gives nothing back on any input, so a `return` is missing."


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Write(Exercise):
    function: Function  # the worked solution; its signature and docstring are the stub
    cases: Cases
    mistakes: Mapping[str, Edits]  # each misconception, with the edits that put it into the solution
    # It takes the results by name, the right one first.
    draw: Callable[[Case, dict[str, Any]], Sequence[Picture]]

    @property
    def answer_name(self) -> str:
        return self.function.__name__

    @property
    def stub(self) -> str:
        return stub_of(self.function)

    @property
    def solution_code(self) -> str:
        return source_of(self.function)

    @property
    def _shape(self) -> Any:
        return self.function.__annotations__["return"]

    def _judge(self, packed: bytes, stop: Event | None) -> Verdict:
        small, large = self.cases.small, self.cases.large
        with closing(outcomes(packed, self.cases.all, stop)) as results:
            first = list(islice(results, len(small)))
            if all(outcome.value is ... and not outcome.printed for outcome in first):
                return Verdict(Status.NOT_ATTEMPTED)
            for case, outcome in zip(self.cases.all, chain(first, results), strict=True):
                if failure := self._failure(case, outcome, first):
                    return failure
        return Verdict(Status.SOLVED, f"Right on {len(small):,} small inputs and {len(large)} larger ones.")

    def _failure(self, case: Case, outcome: Outcome, first: list[Outcome]) -> Verdict | None:
        results = {"expected": self.function(*case)}
        misconception = ""
        if outcome.problem:
            message = f"Your function {outcome.problem}"
            if outcome.exhausted and case not in self.cases.small:
                misconception = (
                    "Visiting every element. The small inputs all pass; large ones need a formula."
                )
        else:
            try:
                results["yours"] = conform(outcome.value, self._shape)
            except WrongShape as problem:
                message = f"Your function should return `{spelling(self._shape)}`. {problem}"
            else:
                if results["yours"] == results["expected"]:
                    return None
                message = "This is the smallest input tried on which your function is wrong."
                misconception = self._diagnose(case, results["yours"], first)
        if not outcome.problem and all(one.value is None or one.value is ... for one in first):
            misconception = _PRINTED if outcome.printed else _NO_RETURN
        facts = {"input": call_text(self.function, case)} | {
            name: brief(one) for name, one in results.items()
        }
        if "yours" not in results and not outcome.problem:
            facts["yours"] = brief(outcome.value)
        if outcome.printed:
            facts["printed"] = "\n".join(outcome.printed.splitlines()[:12])
        return Verdict(
            Status.WRONG, message, misconception, Evidence(facts, lambda: self.draw(case, results))
        )

    def _diagnose(self, shown: Case, answer: Any, first: list[Outcome]) -> str:
        given = {shown: answer}
        for case, outcome in zip(self.cases.small, first, strict=False):
            with suppress(WrongShape):
                if not outcome.problem:
                    given[case] = conform(outcome.value, self._shape)
        return diagnose(self.function, self.mistakes, given, shown)
