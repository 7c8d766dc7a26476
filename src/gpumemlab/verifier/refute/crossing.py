"""Fits the sizes that a run would like to those on which BEFORE is defined."""

from collections.abc import Mapping
from contextlib import suppress

from gpumemlab.verifier.prove.symbolic import Symbolic
from gpumemlab.verifier.prove.vacuity import at_corners, kindly
from gpumemlab.verifier.refute.minimise import Unknown, minimise
from gpumemlab.verifier.smt.clock import Clock, OutOfTime
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.smt.terms import TRUE, Term, all_of, less

LARGEST = 2**20


class Fitter:
    def __init__(self, before: Symbolic | None) -> None:
        """Without a symbolic run of BEFORE, every wish is granted."""
        self._defined = TRUE
        if before:
            self._defined = kindly(at_corners(before, before.conditions.definedness()), before.hints.pins)

    def fit(self, wishes: Mapping[Term, int], clock: Clock) -> dict[Term, int]:
        """Earlier wishes come first. One that cannot be met gets the least positive value that fits."""
        wide = (term for term, wish in wishes.items() if wish and term.width > LARGEST.bit_length())
        formula = self._defined & all_of(less(term - 1, LARGEST, signed=False) for term in wide)
        with suppress(OutOfTime, Unsupported):
            if wishes and (
                least := minimise(formula, [Unknown(*each) for each in wishes.items()], clock.share(0.1))
            ):
                return {term: least[1][term].value or 0 for term in wishes}
        return dict(wishes)
