"""Shows that BEFORE is defined on some input, so that a proof is not empty."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import count

from gpumemlab.verifier.prove.symbolic import Symbolic
from gpumemlab.verifier.semantics.parameters import parameters
from gpumemlab.verifier.semantics.unknowns import AllocationOf, Promise, Taint
from gpumemlab.verifier.smt.clock import Clock, OutOfTime
from gpumemlab.verifier.smt.solver import SMALL_BITS, solve
from gpumemlab.verifier.smt.terms import (
    FALSE,
    TRUE,
    ZERO,
    Term,
    all_of,
    const,
    filled,
    implies,
    resize,
    rewrite,
    substitute,
    subterms,
    symbol,
)

ROUNDS = 16
ROOMY_SIZE = 2**20


def kindly(formula: Term, pins: Mapping[Term, Term], *, allocated: bool = True) -> Term:
    """The formula in a world where calls return and bring no poison, and the caller allocated enough."""

    def replace(term: Term) -> Term | None:
        if isinstance(term.data, Taint):
            return const(0, term.width) if term.width > 0 else filled(FALSE)
        if isinstance(term.data, AllocationOf):
            return ZERO
        if allocated and isinstance(term.data, Promise):
            return TRUE
        return pins.get(term)

    return rewrite([formula], replace)[0]


def at_corner(world: Symbolic, formula: Term, *, last: bool, carried: bool = True) -> Term:
    """The formula for the first, or the last, thread and iteration, and for what is `carried` into it."""
    values = dict.fromkeys(world.hints.endings, TRUE)
    for counter in world.hints.counters:
        starts = counter.starts if carried else {}
        ends = {counter.symbol: counter.last} if last else {counter.symbol: counter.first, **starts}
        values.update(zip(ends, rewrite([*ends.values()], values.get), strict=True))
    return substitute(formula, values)


def at_corners(world: Symbolic, formula: Term) -> Term:
    return at_corner(world, formula, last=False) & at_corner(world, formula, last=True)


def is_ever_defined(world: Symbolic, clock: Clock) -> bool:
    """Look for one input on which every thread and every iteration is defined."""
    everywhere = world.conditions.definedness()
    occurs = all_of(counter.occurs for counter in world.hints.counters)
    defined = implies(occurs, substitute(everywhere, world.hints.endings))
    for each in world.hints.counters:
        if each.starts and each.ends:  # only the first turn sees these values, and not what follows the loop
            early = implies(occurs, substitute(everywhere, world.hints.endings | {each.ends: FALSE}))
            defined &= substitute(early, {each.symbol: each.first, **each.starts})
    numbers = count()
    unknowns: dict[Term, Term] = {}

    def as_symbol(term: Term) -> Term | None:
        if term.op not in ("select", "apply"):
            return None
        return unknowns.setdefault(term, symbol(f"unknown{next(numbers)}", term.width))

    counters = [counter.symbol for counter in world.hints.counters]
    (general,) = rewrite([kindly(defined, world.hints.pins)], as_symbol)
    inputs = [term for term in subterms([general]) if term.op == "symbol" and term not in counters]
    roles = {each.symbol: each.role for each in parameters(world.program)}
    for usual, wide in ((1, 1), (0, 0), (1, ROOMY_SIZE >> 4)):  # a lowered memref's sizes are wide integers
        by_role = {("size", 64): ROOMY_SIZE, ("integer", 64): wide}
        tried = {term: by_role.get((roles.get(term, ""), term.width), usual) for term in inputs}
        guess = {term: const(world.hints.usual.get(term, n), term.width) for term, n in tried.items()}
        if (rest := substitute(general, guess)) is not FALSE and solve(~rest, clock) is None:
            return True
    corners = all_of(at_corner(world, general, last=last, carried=False) for last in (False, True))
    (needed,) = rewrite([kindly(corners, world.hints.pins)], as_symbol)
    # Z3 searches through wide products slowly, so small numbers come first.
    small = [
        resize(symbol(("small", term), SMALL_BITS), 64)
        if roles.get(term) in ("size", "integer", "stride") and term.width == 64
        else term
        for term in inputs
    ]
    for _ in range(ROUNDS):
        narrow = solve(substitute(needed, dict(zip(inputs, small, strict=True))), clock, small)
        chosen = narrow and {term: narrow[each] for term, each in zip(inputs, small, strict=True)}
        if (chosen := chosen or solve(needed, clock, inputs)) is None:
            return False
        if (culprit := solve(~substitute(general, chosen), clock, counters)) is None:
            return True
        needed &= substitute(general, culprit)
    raise OutOfTime
