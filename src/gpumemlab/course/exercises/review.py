"""Exercises in which each of several patches is to be approved, or broken with an input."""

import difflib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from inspect import cleandoc
from string import ascii_uppercase
from threading import Event
from typing import Any

from gpumemlab.course.exercises.base import Exercise
from gpumemlab.course.exercises.cases import Case, Cases
from gpumemlab.course.exercises.code import Edits, Function, call_text, define, edited, named, source_of
from gpumemlab.course.exercises.feedback import Evidence, Status, Verdict
from gpumemlab.course.exercises.isolation import value_of
from gpumemlab.course.exercises.shapes import WrongShape, brief, conform
from gpumemlab.errors import InputError
from gpumemlab.views.listing import patch_html
from gpumemlab.views.picture import Picture

APPROVE = "approve"


@dataclass(frozen=True)
class Patch:
    pitch: str  # what its author says for it
    edits: Edits


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Review(Exercise):
    name: str
    function: Function  # the code before the patches, which is right
    patches: tuple[Patch, ...]
    example: Case  # shows the form of an input, and breaks nothing
    validate: Callable[..., None]  # raises InputError for an input that the function need not handle
    cases: Cases
    draw: Callable[[Case, dict[str, Any]], Sequence[Picture]]

    @property
    def answer_name(self) -> str:
        return self.name

    @cached_property
    def patched(self) -> dict[str, str]:
        """The function's source after each patch."""
        lettered = zip(ascii_uppercase, self.patches, strict=False)
        return {letter: edited(self.function, patch.edits) for letter, patch in lettered}

    @cached_property
    def counterexamples(self) -> dict[str, Case | None]:
        return {
            letter: next((case for case in self.cases.all if self.breaks(letter, case)), None)
            for letter in self.patched
        }

    def breaks(self, letter: str, case: Case) -> bool:
        return bool(define(self.patched[letter])(*case) != self.function(*case))

    @property
    def statement(self) -> str:
        before = source_of(self.function)
        parts = [cleandoc(self.task), f"```python\n{before}\n```"]
        for (letter, after), patch in zip(self.patched.items(), self.patches, strict=True):
            lines = [*difflib.unified_diff(before.splitlines(), after.splitlines(), n=1, lineterm="")][3:]
            diff = "\n".join("     ..." if line.startswith("@@") else line for line in lines)
            parts += [f"**Patch {letter}.** “{patch.pitch}”", patch_html(diff)]
        closing = (
            f'Each patch stands alone and claims to change no result. Answer `"{APPROVE}"`, or give an input '
            f"on which it does change the result, in this form: `{self._written(self.example)}`."
        )
        return "\n\n".join([*parts, closing])

    @property
    def stub(self) -> str:
        return self._assignment(dict.fromkeys(self.patched, "..."))

    @property
    def solution_code(self) -> str:
        return self._assignment(
            {letter: self._written(case) for letter, case in self.counterexamples.items()}
        )

    def _written(self, case: Case | None) -> str:
        return repr(APPROVE if case is None else named(self.function, case)).replace("'", '"')

    def _assignment(self, verdicts: dict[str, str]) -> str:
        return "\n".join(
            [f"{self.name} = {{", *(f'    "{key}": {text},' for key, text in verdicts.items()), "}"]
        )

    def _judge(self, packed: bytes, stop: Event | None) -> Verdict:
        answer = value_of(packed, stop)
        if answer is ... or answer == dict.fromkeys(self.patched, ...):
            return Verdict(Status.NOT_ATTEMPTED)
        if not isinstance(answer, dict) or answer.keys() != self.patched.keys():
            return Verdict(
                Status.WRONG, f"Give a dict with one verdict for each of {', '.join(self.patched)}."
            )
        approved = [key for key, one in answer.items() if isinstance(one, str) and one.lower() == APPROVE]
        attempts = {key: self._attempt(key, answer[key]) for key in self.patched if key not in approved}
        lines = [f"Patch {letter}: {words}" for letter, (_, words, _) in attempts.items()]
        if misses := [evidence for broke, _, evidence in attempts.values() if not broke]:
            return Verdict(Status.WRONG, "\n".join(lines), evidence=next(filter(None, misses), None))
        # Approvals are judged last, and together, so that they cannot be used to find the broken patches.
        for letter in approved:
            if (case := self.counterexamples[letter]) is not None:
                lines.append("At least one patch that you approved changes a result.")
                return Verdict(Status.WRONG, "\n".join(lines), spoiler=self._evidence(letter, case))
        lines += [f"Patch {letter}: right to approve." for letter in approved]
        return Verdict(Status.SOLVED, "\n".join(sorted(lines)))

    def _attempt(self, letter: str, given: Any) -> tuple[bool, str, Evidence | None]:
        """Whether this input breaks the patch, and how to say so."""
        shapes = {name: shape for name, shape in self.function.__annotations__.items() if name != "return"}
        if given is ...:
            return False, "no verdict yet.", None
        if not isinstance(given, dict) or given.keys() != shapes.keys():
            form = f'`"{APPROVE}"` nor an input such as `{self._written(self.example)}`'
            return False, f"`{brief(given)}` is neither {form}.", None
        try:
            case = tuple(conform(given[name], shape) for name, shape in shapes.items())
            self.validate(*case)
        except (WrongShape, InputError) as problem:
            return False, f"that input is not allowed: {str(problem).removesuffix('.')}.", None
        evidence = self._evidence(letter, case)
        before, after = evidence.facts["expected"], evidence.facts[f"patch {letter}"]
        if self.breaks(letter, case):
            return True, f"broken. On your input `{before}` becomes `{after}`.", evidence
        return False, f"your input gives `{before}` with the patch and without it.", evidence

    def _evidence(self, letter: str, case: Case) -> Evidence:
        results = {"expected": self.function(*case), f"patch {letter}": define(self.patched[letter])(*case)}
        facts = {"input": call_text(self.function, case)} | {
            name: brief(one) for name, one in results.items()
        }
        return Evidence(facts, lambda: self.draw(case, results))


def require(condition: bool, rule: str) -> None:
    if not condition:
        raise InputError(rule)
