"""One round of the hunt: generate, verify, shrink, explain."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

from gpumemlab import tools
from gpumemlab.verifier.hunt.explain import VALID_OUTPUT, explain
from gpumemlab.verifier.hunt.grammars import generate
from gpumemlab.verifier.hunt.grammars.slots import NO_LAYOUT
from gpumemlab.verifier.hunt.judge import Judge
from gpumemlab.verifier.hunt.messages import Category, Explanation, Failure, Message, Round, RoundOver, Tally
from gpumemlab.verifier.hunt.shrink import shrink
from gpumemlab.verifier.hunt.specimen import Specimen
from gpumemlab.verifier.report import Verdict

FAILING = ("refuted", "compiler-failed")


def play(round_: Round) -> Iterator[Message]:
    """What a worker does with each round."""
    return _player(round_.tool, round_.passes, round_.no_alias).play(round_)


@cache
def _player(tool: tools.Tool, passes: str, no_alias: bool) -> "Player":
    return Player(Judge(tool, passes, no_alias))


@dataclass
class Player:
    """Plays rounds of one hunt in rising order, and remembers only what saves work."""

    judge: Judge
    _explained: set[object] = field(default_factory=set)
    _tallied: int = 0

    def play(self, round_: Round) -> Iterator[Message]:
        programs = generate(round_.kind, round_.size, f"{round_.seed}.{round_.number}")
        self.judge.expect(programs)
        failing = []
        for program in programs:
            verdict = self.judge(program).verdict
            yield self._tally(verdict)
            if verdict in FAILING:
                failing.append(program)
                yield self._failure(round_, program, shrunk=False)
        for program in shrink(failing, self.judge):
            yield self._tally()
            yield self._failure(round_, program, shrunk=True)
        yield RoundOver(round_.number)

    def _tally(self, *generated: Verdict) -> Tally:
        fresh, self._tallied = self.judge.verified - self._tallied, self.judge.verified
        return Tally(Counter(generated), fresh)

    def _failure(self, round_: Round, program: Specimen, *, shrunk: bool) -> Failure:
        ruling = self.judge(program)
        category: Category = "wrong code" if ruling.verdict == "refuted" else "crash or invalid output"
        # Shrinking tries stating the layout, so one that is still unstated is what the failure needs.
        if ruling.verdict == "refuted" and shrunk and NO_LAYOUT in program.traits:
            category = "layout mismatch"
        if ruling.needs_aliasing:
            category = "aliasing arguments"
        looks = category, ruling.symptom, program.traits
        explanation = None
        if not shrunk:
            explanation = Explanation(self.judge.pipeline, ruling.symptom, VALID_OUTPUT, ruling.detail)
        elif looks not in self._explained and (explanation := explain(program, ruling, self.judge)):
            self._explained.add(looks)
        return Failure(round_.number, program.text, ruling.verdict, *looks, explanation, shrunk)
