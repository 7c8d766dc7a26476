"""One attempt at a proof: what came of it, and what it assumed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from gpumemlab.verifier.prove.lockstep import Lockstep
from gpumemlab.verifier.prove.refinement import Comparison
from gpumemlab.verifier.semantics.assumptions import Assumed, Assumption
from gpumemlab.verifier.smt.clock import Clock, OutOfTime
from gpumemlab.verifier.smt.smtlib import Exact
from gpumemlab.verifier.smt.solver import impossible_over_integers, solve
from gpumemlab.verifier.smt.terms import (
    DIVISIONS,
    TRUE,
    Term,
    all_of,
    rewrite,
    split_constant,
    subterms,
    symbol,
)


@dataclass(frozen=True)
class Proof:
    doubt: str | None = None  # why there is none
    exact_affine: bool = False  # it needs affine expressions not to overflow


def prove(runs: Comparison, clock: Clock) -> Proof:
    """Raises OutOfTime if Z3 neither finds a proof nor shows that this one fails."""
    if _holds_by_logic(runs, clock):
        return Proof()
    exact = runs.exact
    if not _holds_over_integers(runs, exact, clock):
        return Proof(runs.doubt(clock.share(0.4)))
    if exact:
        with suppress(OutOfTime):  # a brief try at doing without the assumption
            return Proof(exact_affine=solve(runs.failure, clock.share(0.01)) is not None)
        return Proof(exact_affine=True)
    return Proof()


def _holds_by_logic(runs: Comparison, clock: Clock) -> bool:
    """A lowering often needs only BEFORE's very tests and equations, and Z3 is slow to look inside those."""
    if runs.mismatch or not any(term.op in {"overflows", *DIVISIONS} for term in subterms([runs.failure])):
        return False

    def as_unknown(term: Term) -> Term | None:
        if term.op == "sum" and (parts := split_constant(term))[0].op == "sum":
            return symbol(("number", parts[0]), term.width) + parts[1]
        is_test = term.width == 1 and term.op in ("overflows", "less", "extract")
        return symbol(("test", term), term.width) if is_test or term.op in {"mul", *DIVISIONS} else None

    with suppress(OutOfTime):
        return solve(rewrite([runs.failure], as_unknown)[0], clock.share(0.1)) is None
    return False


def _holds_over_integers(runs: Comparison, exact: Sequence[Exact], clock: Clock) -> bool:
    """Division is far easier over the integers than at 64 bits, and affine expressions are exact there."""
    if runs.mismatch or not runs.goals:
        return False
    if not exact and not any(term.op in DIVISIONS and term.width == 64 for term in subterms([runs.failure])):
        return False
    with suppress(OutOfTime):
        return impossible_over_integers(runs.failure, clock.share(0.2), exact)
    return False


def whole_before(runs: Comparison, clock: Clock) -> Lockstep:
    """Dead code is left out of some proofs, but it too can make a function undefined."""
    program = runs.before.program
    if program.skipped or not isinstance(runs.before, Lockstep):
        return Lockstep.of(replace(program, skipped=frozenset()), clock)
    return runs.before


def assumed_by(proof: Proof, runs: Comparison, whole: Lockstep) -> Assumed:
    assumed = {
        each for each in whole.assumed | runs.before.assumed if each[0] is not Assumption.READ_ONCE
    } | runs.after.assumed
    if proof.exact_affine:
        assumed.add((Assumption.EXACT_AFFINE, ""))
    aligned = all_of(claim.in_fact for claim in runs.after.conditions.local_claims)
    if aligned is not TRUE and runs.before_is_aligned is not TRUE:
        assumed.add((Assumption.ALIGNED_ENOUGH, ""))
    return assumed
