"""Exercises in which the learner changes real code, which is then traced, verified or linted."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from threading import Event, Lock
from typing import Any

from gpumemlab.course.exercises.base import Exercise
from gpumemlab.course.exercises.cases import Case
from gpumemlab.course.exercises.code import Edits, call_text, replaced
from gpumemlab.course.exercises.feedback import Evidence, Status, Verdict
from gpumemlab.course.exercises.isolation import BadAnswer, outcomes, value_of
from gpumemlab.course.exercises.shapes import WrongShape, conform
from gpumemlab.errors import InputError, ToolFailed

MOST_ERROR_LINES = 8
_ONE_TRIAL_AT_A_TIME = Lock()  # Z3 is not safe in threads.


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Repair(Exercise):
    name: str
    starter: str  # Python that defines the name, as code in a string or as a function that plans a launch
    fix: Edits
    trial: Callable[[Any], Verdict]  # takes the string, or the function's result for each input
    inputs: Sequence[Case] = ()  # for a function
    needs: str = ""  # the compiler, if any

    @property
    def answer_name(self) -> str:
        return self.name

    @property
    def stub(self) -> str:
        return self.starter

    @property
    def solution_code(self) -> str:
        return replaced(self.starter, self.fix)

    @property
    def statement(self) -> str:
        needs = f"This exercise needs {self.needs}; `gpumemlab doctor` gives the command that installs it."
        return f"{super().statement}\n\n{needs}" if self.needs else super().statement

    @cached_property
    def _given(self) -> Any:
        names: dict[str, Any] = {}
        exec(self.starter, names)
        return names[self.name]

    def _judge(self, packed: bytes, stop: Event | None) -> Verdict:
        try:
            answer: Any = self._results(packed, stop) if self.inputs else conform(value_of(packed, stop), str)
        except WrongShape as problem:
            return Verdict(Status.WRONG, str(problem))
        if self.inputs:
            untouched = all(self._given(*case) == result for case, result in answer.items())
        else:
            untouched = answer.split() == self._given.split()
        if not untouched:
            return self.verdict_on(answer)
        if self.needs:  # An untouched notebook must read the same on every machine.
            return Verdict(Status.NOT_ATTEMPTED)
        given = self.verdict_on(answer)
        message = f"This is the code as given. {given.message}"
        return Verdict(Status.NOT_ATTEMPTED, message, evidence=given.evidence)

    def verdict_on(self, answer: Any) -> Verdict:
        try:
            with _ONE_TRIAL_AT_A_TIME:
                return self.trial(answer)
        except (InputError, ToolFailed) as error:
            problem = "\n".join(str(error).splitlines()[:MOST_ERROR_LINES])
            return wrong("Your code could not be checked.", problem=problem)

    def _results(self, packed: bytes, stop: Event | None) -> dict[Case, Any]:
        results = {}
        with closing(outcomes(packed, self.inputs, stop)) as returned:
            for case, outcome in zip(self.inputs, returned, strict=True):
                if outcome.problem:
                    raise BadAnswer(f"`{call_text(self._given, case)}` {outcome.problem}")
                results[case] = conform(outcome.value, self._given.__annotations__["return"])
        return results


def wrong(message: str, **facts: str) -> Verdict:
    return Verdict(Status.WRONG, message, evidence=Evidence(facts) if facts else None)


def quoted(name: str, text: str) -> str:
    """Python that gives the name this text, whose line 1 is the line after the opening quotes."""
    return f'{name} = """\\\n{text}"""'


def parts_of(text: str, frame: str, patterns: Mapping[str, str], rule: str) -> dict[str, str]:
    """What the text has at each `«name»` of the frame. Only its spaces and comments may differ elsewhere.

    The patterns are matched against the text with one space between its tokens.
    """

    def piece(token: str) -> str:
        name = token.strip("«»")
        return re.escape(token) if name == token else f"(?P<{name}>{patterns[name]})"

    # A part may be empty, and then it has no space after it.
    pattern = "".join(piece(token) + (" ?" if token[0] == "«" else " ") for token in _tokens(frame))
    if not (match := re.fullmatch(pattern, "".join(f"{token} " for token in _tokens(text)))):
        raise BadAnswer(rule)
    return match.groupdict()


def filled(frame: str, parts: Mapping[str, str]) -> str:
    return re.sub(r"«(\w+)»", lambda blank: parts[blank[1]], frame)


def _tokens(text: str) -> list[str]:
    return re.findall(r"«\w+»|[%@$]?[\w.#]+|\S", re.sub(r"//.*", "", text))
