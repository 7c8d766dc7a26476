"""What every kind of exercise shares."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from inspect import cleandoc
from threading import Event
from typing import Any, ClassVar

from gpumemlab.course.exercises.feedback import Feedback, Help, Status, Verdict
from gpumemlab.course.exercises.isolation import BadAnswer, pack
from gpumemlab.errors import ToolMissing


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Exercise(ABC):
    number: str
    title: str
    task: str  # Markdown
    hints: tuple[str, ...]
    explanation: str  # the words of the worked solution

    # Set in a kernel that is being graded: it takes each answer, to be judged outside that kernel.
    collector: ClassVar[Callable[[str, Any], None] | None] = None
    # The best result that each exercise has shown in this session, for the lesson's last cell.
    seen: ClassVar[dict[str, Status]] = {}

    @property
    @abstractmethod
    def answer_name(self) -> str:
        """The name that the stub defines."""

    @property
    @abstractmethod
    def stub(self) -> str: ...

    @property
    @abstractmethod
    def solution_code(self) -> str:
        """What a learner could put in place of the stub."""

    @abstractmethod
    def _judge(self, packed: bytes, stop: Event | None) -> Verdict: ...

    @property
    def statement(self) -> str:
        return cleandoc(self.task)

    def cell(self, code: str) -> str:
        gap = "\n\n\n" if code.startswith("def ") else "\n\n"
        check = f'exercise("{self.number}").check({self.answer_name})'
        return gap.join(["from gpumemlab.course.exercises import exercise", code, check])

    def check(self, answer: Any) -> Feedback:
        """Judge an answer. Whatever the answer does, this returns."""
        if Exercise.collector:
            Exercise.collector(self.number, answer)
            return Feedback(self.number, Verdict(Status.NOT_RUN), (), self.solution())
        try:
            verdict = Verdict(Status.NOT_ATTEMPTED) if answer is ... else self.judge(pack(answer))
        except BadAnswer as problem:
            verdict = Verdict(Status.WRONG, str(problem))
        earlier = Exercise.seen.get(self.number, Status.NOT_RUN)
        Exercise.seen[self.number] = max(earlier, verdict.status, key=list(Status).index)
        return Feedback(self.number, verdict, self.hints, self.solution())

    def judge(self, packed: bytes, stop: Event | None = None) -> Verdict:
        """Judge a packed answer, which is unpacked only in a process of its own. `stop` ends that early."""
        try:
            return self._judge(packed, stop)
        except BadAnswer as problem:
            return Verdict(Status.WRONG, str(problem))
        except ToolMissing as advice:
            return Verdict(Status.NO_COMPILER, str(advice))

    def hint(self, number: int = 1) -> Help:
        if number not in range(1, len(self.hints) + 1):
            return Help(f"This exercise has hints 1 to {len(self.hints)}, and then `.solution()`.")
        return Help(f"Hint {number} of {len(self.hints)}: {self.hints[number - 1]}")

    def solution(self) -> Help:
        return Help(" ".join(self.explanation.split()), self.solution_code)

    def __repr__(self) -> str:
        return f"Exercise {self.number}: {self.title}"
