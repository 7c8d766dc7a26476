"""Exercises whose answer is a number, or a few."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from threading import Event
from types import GenericAlias
from typing import Any

from gpumemlab.course.exercises.base import Exercise
from gpumemlab.course.exercises.feedback import Evidence, Status, Verdict
from gpumemlab.course.exercises.isolation import value_of
from gpumemlab.course.exercises.shapes import WrongShape, conform
from gpumemlab.views.picture import Picture


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Predict(Exercise):
    name: str
    parts: tuple[str, ...] = ()  # if the answer is a tuple, what each of its numbers is
    model: Callable[[], Any]
    mistakes: Mapping[Any, str]  # wrong answers, each with the misconception behind it
    draw: Callable[[Any, Any], Sequence[Picture]]  # takes the expected answer, then the learner's

    @property
    def answer_name(self) -> str:
        return self.name

    @property
    def stub(self) -> str:
        return f"{self.name} = ..."

    @property
    def solution_code(self) -> str:
        return f"{self.name} = {self.model()!r}"

    def _judge(self, packed: bytes, stop: Event | None) -> Verdict:
        if (value := value_of(packed, stop)) is ...:
            return Verdict(Status.NOT_ATTEMPTED)
        try:
            answer = conform(value, GenericAlias(tuple, (int,) * len(self.parts)) if self.parts else int)
        except WrongShape as problem:
            return Verdict(Status.WRONG, str(problem))
        if answer == (expected := self.model()):
            return Verdict(Status.SOLVED, f"The model also gives {expected}.")
        facts = {"expected": str(expected), "yours": str(answer)}
        return Verdict(
            Status.WRONG,
            f"The model does not give {answer}.{self._parts_off(answer, expected)}",
            self.mistakes.get(answer, ""),
            spoiler=Evidence(facts, lambda: self.draw(expected, answer)),
        )

    def _parts_off(self, answer: Any, expected: Any) -> str:
        off = [part for place, part in enumerate(self.parts) if answer[place] != expected[place]]
        return f" Look again at {', and at '.join(off)}." if off else ""
