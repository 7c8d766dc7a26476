"""A right function passes in any natural style, and a wrong one never does."""

import math
import resource
import signal
import warnings
from itertools import count

import numpy as np
import psutil
import pytest

from gpumemlab.course.exercises import exercise
from gpumemlab.course.exercises.catalogue import every_exercise
from gpumemlab.course.exercises.child import plain
from gpumemlab.course.exercises.code import edited, source_of
from gpumemlab.course.exercises.feedback import Status
from gpumemlab.course.exercises.isolation import CALL_SECONDS, MOST_BYTES
from gpumemlab.course.exercises.shapes import conform, decode
from gpumemlab.course.exercises.write import Write
from tests.course.mutants import python_mutants, some
from tests.course.natural_answers import RIGHT, WRONG
from tests.course.wide_inputs import wide_inputs

each_function = pytest.mark.parametrize(
    "one", [one for one in every_exercise() if isinstance(one, Write)], ids=lambda one: one.number
)


@pytest.fixture
def judges_limits():
    """A mutant that runs away raises here, where the judge would stop its process."""

    def stop(*_):
        raise TimeoutError

    earlier = signal.signal(signal.SIGVTALRM, stop)
    memory = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + MOST_BYTES, memory[1]))
    yield
    resource.setrlimit(resource.RLIMIT_AS, memory)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, earlier)


def first_difference(source, shape, expected):
    """Results are read as the judge reads them, but in this process, which is far quicker."""
    names = {"math": math, "np": np}
    exec(source, names)
    function = [*names.values()][-1]
    for case, right in expected.items():
        signal.setitimer(signal.ITIMER_VIRTUAL, CALL_SECONDS)
        try:
            result = function(*case)
            plainly_right = type(result) is type(right) and result == right
            if not plainly_right and conform(decode(plain(result, count())), shape) != right:
                return case
        except Exception:
            return case
    return None


@each_function
def test_no_mutant_passes_unless_it_is_right_on_far_more_inputs(one, judges_limits):
    shape = one.function.__annotations__["return"]
    tried, wide = (
        {case: one.function(*case) for case in cases} for cases in (one.cases.all, wide_inputs(one.number))
    )
    # A mutant of a `while` loop would often have to be waited for.
    others = [
        source_of(f) for f in (*RIGHT[one.number], *WRONG.get(one.number, ())) if "while" not in source_of(f)
    ]
    others += [edited(one.function, edits) for edits in one.mistakes.values()]
    mutants = some(python_mutants(one.solution_code), 80)
    mutants += some((mutant for source in others for mutant in python_mutants(source)), 80)
    with warnings.catch_warnings(action="ignore"):
        passing = [mutant for mutant in set(mutants) if first_difference(mutant, shape, tried) is None]
        escaped = {mutant: case for mutant in passing if (case := first_difference(mutant, shape, wide))}
    print(f"{one.number}: {len(set(mutants))} mutants, {len(passing)} pass, {len(wide)} wider inputs")
    assert not escaped, "\n\n".join(f"{mutant}\nis wrong on {case}" for mutant, case in escaped.items())
    assert len(passing) < len(mutants) / 2


@each_function
def test_right_reasoning_passes_in_other_styles(one):
    for answer in RIGHT[one.number]:
        assert (feedback := one.check(answer)).solved, repr(feedback)


@pytest.mark.parametrize(("number", "answer"), [(number, f) for number in WRONG for f in WRONG[number]])
def test_a_nearly_right_idea_fails(number, answer):
    assert exercise(number).check(answer).verdict.status is Status.WRONG


@each_function
def test_no_input_or_result_is_beyond_real_memory(one):
    def numbers(value):
        if isinstance(value, tuple | list):
            return [number for item in value for number in numbers(item)]
        return [abs(value)] if isinstance(value, int) else []

    assert max(numbers([(case, one.function(*case)) for case in one.cases.large]), default=0) < 2**48
