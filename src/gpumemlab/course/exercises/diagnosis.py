"""Names the misconception behind a wrong function, by finding known mistakes that behave like it."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

from gpumemlab.course.exercises.cases import Case
from gpumemlab.course.exercises.code import Edits, Function, define, edited, source_of

MOST_TOGETHER = 4
# Where nothing fits exactly. Two mistakes together fit more answers by chance, so they must fit better.
LEAST_LIKENESS = {1: 0.6, 2: 0.9}


def diagnose(
    solution: Function, mistakes: Mapping[str, Edits], given: Mapping[Case, Any], shown: Case
) -> str:
    """`given` holds the answer's results. What is named always explains the one that is `shown`."""
    right = {case: solution(*case) for case in given}

    def suspects(together: int) -> Iterator[tuple[str, Function]]:
        for names, mistake in combined(solution, mistakes, together):
            if mistake(*shown) == given[shown]:
                yield "\nAnd also: ".join(names), mistake

    def likeness(mistake: Function) -> float:
        # One matching result may be chance, so the mistake's other wrong results must match as well.
        wrong = {case: result for case in given if (result := mistake(*case)) != right[case]}
        return sum(given[case] == result for case, result in wrong.items()) / len(wrong)

    for together in range(1, MOST_TOGETHER + 1):
        for cause, mistake in suspects(together):
            if all(mistake(*case) == result for case, result in given.items()):
                return cause
    for together, least in LEAST_LIKENESS.items():
        score, cause = max(((likeness(one), cause) for cause, one in suspects(together)), default=(0, ""))
        if score >= least:
            return cause
    return ""


def combined(
    solution: Function, mistakes: Mapping[str, Edits], together: int
) -> Iterator[tuple[tuple[str, ...], Function]]:
    """The solution with each set of so many mistakes that edit different parts of it."""
    source = source_of(solution)
    for names in combinations(mistakes, together):
        pieces = [piece for name in names for piece in mistakes[name].items()]
        places = [source.index(old) + step for old, _ in pieces for step in range(len(old))]
        if len(set(places)) == len(places):
            yield names, define(edited(solution, dict(pieces)))
