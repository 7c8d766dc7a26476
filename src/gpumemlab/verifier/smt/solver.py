"""Asks Z3 about terms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import z3

from gpumemlab.verifier.smt.clock import Clock, OutOfTime
from gpumemlab.verifier.smt.smtlib import BitVectors, Exact, Integers, UnknownProducts
from gpumemlab.verifier.smt.terms import (
    FALSE,
    TRUE,
    Term,
    const,
    less,
    monomials,
    resize,
    rewrite,
    subterms,
    symbol,
)

MAX_MEGABYTES = 2048
SMALL_BITS = 4
QUICK_SECONDS = 0.03
"""Z3's bare core starts four times sooner than its default solver, which is better on what this leaves."""

Model = dict[Term, Term]


def solve(formula: Term, clock: Clock, wanted: Sequence[Term] = ()) -> Model | None:
    """Values of the `wanted` terms under which the formula holds; None if there are none."""
    if formula is FALSE:
        return None
    if formula is TRUE and not wanted:
        return {}
    if (model := _with_small_factors(formula, clock, wanted)) is not None:
        return model
    script = BitVectors(formula, wanted)
    answer, solver = _ask(_bare_core(), script, clock, QUICK_SECONDS)
    if answer == z3.unknown and script.multiplies:
        abstract = _ask(z3.Solver(), UnknownProducts(formula), clock, clock.left() / 4)[0]
        answer = abstract if abstract == z3.unsat else answer
    if answer == z3.unknown:
        answer, solver = _ask(z3.Solver(), script, clock, clock.left())
    if answer == z3.unknown:
        raise OutOfTime
    return _model(solver, wanted) if answer == z3.sat else None


def _with_small_factors(formula: Term, clock: Clock, wanted: Sequence[Term]) -> Model | None:
    """Most formulas that have a solution have a small one, and Z3 is slow to search through wide products."""
    products = (part for term in subterms([formula]) for part, _ in monomials(term) if len(part) > 1)
    narrowed = {
        factor: resize(symbol(("small", factor.data, factor.width), SMALL_BITS), factor.width)
        for part in products
        for factor in part
        if factor.op == "symbol" and factor.width > SMALL_BITS
    }
    if not narrowed:
        return None
    small, *values = rewrite([formula, *wanted], narrowed.get)
    answer, solver = _ask(_bare_core(), BitVectors(small, values), clock, 4 * QUICK_SECONDS)
    return _model(solver, wanted) if answer == z3.sat else None


def impossible_over_integers(formula: Term, clock: Clock, exact: Sequence[Exact] = ()) -> bool:
    """Whether the formula has no solution in which the `exact` operations do not overflow."""
    script, simplex = Integers(formula, exact, linear=True), _bare_core()
    simplex.set("arith.solver", 2)  # Z3's older arithmetic is far quicker on sums that wrap round
    answer = _ask(simplex, script, clock, clock.left() / 4)[0]
    if answer == z3.unknown or (answer == z3.sat and script.multiplies):
        answer = _ask(z3.Solver(), Integers(formula, exact, linear=False), clock, clock.left())[0]
    return bool(answer == z3.unsat)


class Session:
    """Many questions about one formula. Z3 prepares it once, for as long as its answers come quickly."""

    def __init__(self, formula: Term, wanted: Sequence[Term], clock: Clock) -> None:
        self.formula, self.wanted, self.clock = formula, wanted, clock
        script = BitVectors(formula, wanted)
        plain = not script.functions and "(Array" not in script.text  # then a SAT solver does it all
        self.solver: Any = z3.SolverFor("QF_BV") if plain and script.multiplies else _bare_core()
        self.solver.from_string(script.text)
        self.constants = {term: z3.BitVec(f"w{index}", term.width) for index, term in enumerate(wanted)}

    def solve(self, fixed: Model, bound: tuple[Term, int] | None = None) -> Model | None:
        """With some wanted terms fixed, and perhaps one at most a bound."""
        if self.solver is not None:
            extra = [self.constants[term] == value.value for term, value in fixed.items()]
            extra += [z3.ULE(self.constants[bound[0]], bound[1])] if bound else []
            answer = _check(self.solver, self.clock, 8 * QUICK_SECONDS, extra)
            if answer != z3.unknown:
                return _model(self.solver, self.wanted) if answer == z3.sat else None
            self.solver = None
        within = ~less(bound[0].like(bound[1]), bound[0], signed=False) if bound else TRUE
        formula, *wanted = rewrite([self.formula & within, *self.wanted], fixed.get)
        model = solve(formula, self.clock, wanted)
        return None if model is None else dict(zip(self.wanted, map(model.__getitem__, wanted), strict=True))


def _bare_core() -> Any:
    solver = z3.SimpleSolver()
    solver.set(ctrl_c=False)  # it would take Ctrl-C for itself, and report it as it does a timeout
    return solver


def _ask(solver: Any, script: BitVectors, clock: Clock, seconds: float) -> tuple[Any, Any]:
    solver.from_string(script.text)
    return _check(solver, clock, seconds), solver


def _check(solver: Any, clock: Clock, seconds: float, assumptions: Sequence[Any] = ()) -> Any:
    solver.set(timeout=int(min(seconds, clock.left()) * 1000) + 1, max_memory=MAX_MEGABYTES)
    answer = solver.check(*assumptions)
    if answer == z3.unknown and "keyboard" in solver.reason_unknown():  # Z3 takes Ctrl-C for itself
        raise KeyboardInterrupt
    return answer


def _model(solver: Any, wanted: Sequence[Term]) -> Model:
    model = solver.model()
    values = (model.eval(z3.BitVec(f"w{index}", term.width), True) for index, term in enumerate(wanted))
    return {term: const(value.as_long(), term.width) for term, value in zip(wanted, values, strict=True)}
