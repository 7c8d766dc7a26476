"""Shrinks many failing programs side by side.

Starting the compiler costs as much as dozens of programs do, and Hypothesis's shrinker asks about one
program at a time. Here every failure offers its next few candidates, and one run of the compiler takes all.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import lru_cache

from gpumemlab import tools
from gpumemlab.verifier.compiler import first_fatal
from gpumemlab.verifier.hunt.judge import Judge
from gpumemlab.verifier.hunt.specimen import Specimen

# Most candidates are compiled in vain, so a run takes about as many as it can in the time it needs to start.
BATCH, FEWEST = 120, 4


class _Descent:
    def __init__(self, program: Specimen) -> None:
        self.move_to(program, 0)

    def move_to(self, program: Specimen, position: int) -> None:
        """The steps before `position` have just failed and will mostly fail again, so they go last."""
        self.program = program
        self.untried = deque(enumerate(program.simpler()))
        self.untried.rotate(-min(position, len(self.untried)))

    def offer(self, most: int) -> list[tuple[int, Specimen]]:
        offered: list[tuple[int, Specimen]] = []
        while self.untried and len(offered) < most:
            if (candidate := self.untried.popleft())[1].is_defined:
                offered.append(candidate)
        return offered


def shrink(failing: Sequence[Specimen], judge: Judge) -> Iterator[Specimen]:
    """For each program, one that fails alike and that no step makes simpler. An error may become a crash."""
    crashing = [program for program in failing if judge(program).fatal]
    descents = [_Descent(program) for program in failing if not judge(program).fatal]
    while descents:
        offers = {descent: descent.offer(max(BATCH // len(descents), FEWEST)) for descent in descents}
        judge.expect(candidate for offered in offers.values() for _, candidate in offered)
        for descent, offered in offers.items():
            for position, candidate in offered:
                if judge(candidate).fatal and judge(descent.program).verdict == "compiler-failed":
                    crashing.append(candidate)
                    descents.remove(descent)
                    break
                if judge(candidate) == judge(descent.program):
                    descent.move_to(candidate, position)
                    break
        yield from (descent.program for descent in descents if not descent.untried)
        descents = [descent for descent in descents if descent.untried]
    yield from (_shrink_crash(program, judge) for program in crashing)


def _shrink_crash(program: Specimen, judge: Judge) -> Specimen:
    """A crash ends a run, so each has runs of its own. They need no verifier, and try the shortest first."""
    path = [program]
    while simpler := _shortest_crashing(path[-1], judge.tool, judge.pipeline):
        path.append(simpler)
    # A crash may owe something to the programs before it in its run.
    return next(each for each in reversed(path) if judge(each).fatal)


@lru_cache(maxsize=4096)
def _shortest_crashing(program: Specimen, tool: tools.Tool, pipeline: str) -> Specimen | None:
    candidates = sorted(
        (each for each in program.simpler() if each.is_defined), key=lambda each: len(each.text)
    )
    position = first_fatal(tool, pipeline, [each.text for each in candidates]) if candidates else None
    return None if position is None else candidates[position]
