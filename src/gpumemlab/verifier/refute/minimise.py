"""The one least solution of a formula, so that a counterexample never depends on what Z3 happens to pick."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from gpumemlab.verifier.smt.clock import Clock, OutOfTime
from gpumemlab.verifier.smt.solver import Model, Session, solve
from gpumemlab.verifier.smt.terms import (
    FALSE,
    TRUE,
    Term,
    all_of,
    const,
    ite,
    less,
    resize,
    rewrite,
    substitute,
    subterms,
)

FEW_CONJUNCTS = 60


@dataclass(frozen=True)
class Unknown:
    term: Term
    preferred: int
    signed: bool = False  # then the order is 0, 1, -1, 2, ...

    def rank(self, value: Term) -> Term:
        wide = resize(value, value.width + 1, signed=True)
        return ite(less(wide.like(0), wide), wide * 2 - 1, wide * -2) if self.signed else value


def minimise(formula: Term, unknowns: Sequence[Unknown], clock: Clock) -> tuple[Term, Model] | None:
    """Fix each unknown in turn, to its preferred value or else the least that leaves a solution.

    Returns what is left of the formula, and the values. A long function brings many bounds, of which few
    decide anything, so Z3 is told of a bound only once a solution has broken it.
    """
    held_back, formula = _simple_conjuncts(formula, {each.term for each in unknowns})
    while least := _minimise(formula, unknowns, clock):
        values = rewrite(held_back, least[1].get)
        if not (broken := [term for term, value in zip(held_back, values, strict=True) if value is FALSE]):
            break
        formula &= all_of(broken[:2] + broken[-6:])
    return least


def _simple_conjuncts(formula: Term, unknowns: set[Term]) -> tuple[list[Term], Term]:
    """If there are many, the parts that the unknowns alone decide; and the rest of the formula."""
    parts, pending = {}, [formula]
    while pending:
        if (term := pending.pop()) not in parts:
            parts[term] = term.op == "and"
            pending += term.args if term.op == "and" else ()
    conjuncts = sorted((term for term, inner in parts.items() if not inner), key=lambda term: term.serial)
    if len(conjuncts) <= FEW_CONJUNCTS:
        return [], formula
    decided = set(unknowns)
    for term in subterms(conjuncts):
        if term.op not in ("symbol", "local", "apply") and decided.issuperset(term.args):
            decided.add(term)
    return [each for each in conjuncts if each in decided], all_of(c for c in conjuncts if c not in decided)


def _minimise(formula: Term, unknowns: Sequence[Unknown], clock: Clock) -> tuple[Term, Model] | None:
    present = set(subterms([formula]))
    chosen = {each.term: const(each.preferred, each.term.width) for each in unknowns}
    relevant = [each for each in unknowns if each.term in present]
    if solve(trial := substitute(formula, chosen), clock) is not None:
        return trial, chosen
    if not relevant or formula is FALSE:
        return None
    ranks = {each.term: each.rank(each.term) for each in relevant}
    session = Session(formula, list(dict.fromkeys([*ranks, *ranks.values()])), clock)
    if (model := session.solve({})) is None:
        return None
    _descend(formula, relevant, model)
    fixed: Model = {}
    groups = [relevant]
    with suppress(OutOfTime):  # a solution that is not the least is still one
        while groups:
            group = groups.pop()
            wish = {each.term: chosen[each.term] for each in group}
            if any(model[term] is not value for term, value in wish.items()):
                if group is not relevant and (found := session.solve(fixed | wish)) is not None:
                    model = found
                    _descend(formula, [each for each in relevant if each.term not in fixed | wish], model)
                elif len(group) > 1:
                    groups += group[len(group) // 2 :], group[: len(group) // 2]
                    continue
                else:
                    _lower(session, fixed, ranks[group[0].term], model)
            fixed |= {term: model[term] for term in wish}
    chosen |= {term: model[term] for term in ranks}
    return substitute(formula, chosen), chosen


def _descend(formula: Term, unknowns: Sequence[Unknown], model: Model) -> None:
    """Lower what can be lowered by plain evaluation, which is far cheaper than a question to Z3."""
    if any(each.signed for each in unknowns) or substitute(formula, model) is not TRUE:
        return
    for each in (*reversed(unknowns), *unknowns):
        alone = substitute(formula, {term: value for term, value in model.items() if term is not each.term})

        def holds(value: int, term: Term = each.term, alone: Term = alone) -> bool:
            return substitute(alone, {term: term.like(value)}) is TRUE

        high = min(model[each.term].value or 0, 2**62)
        if holds(low := each.preferred) or holds(low := bisect_left(range(high), True, key=holds)):
            model[each.term] = each.term.like(low)


def _lower(session: Session, fixed: Model, rank: Term, model: Model) -> None:
    """Improve the model until this rank is as low as it can be."""
    low, first = 0, True
    while low < (high := model[rank].value or 0):
        # It is often the least already; if not, the answer is mostly tiny.
        middle, first = high - 1 if first else min((low + high) // 2, low * low + 1), False
        if (found := session.solve(fixed, (rank, middle))) is None:
            low = middle + 1
        else:
            model.update(found)
