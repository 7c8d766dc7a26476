"""What is known of a variable that a loop steps towards a bound."""

from gpumemlab.verifier.prove.conditions import Counter
from gpumemlab.verifier.prove.paths import conjuncts
from gpumemlab.verifier.prove.plan import LoopRun
from gpumemlab.verifier.prove.symbolic import Symbolic
from gpumemlab.verifier.semantics.world import Loop
from gpumemlab.verifier.smt.terms import (
    FALSE,
    TRUE,
    Term,
    binary,
    eq,
    implies,
    ite,
    less,
    overflows,
    subterms,
    symbol,
)


def iterations(loop: Loop) -> Term:
    """Unsigned, and so exact."""
    count = binary("udiv", loop.upper - loop.lower - 1, loop.step) + 1
    return ite(less(loop.lower, loop.upper, loop.signed), count, count.like(0))


def successor(loop: Loop, index: Term) -> tuple[Term, Term]:
    """The next index, which stops at the largest number; and whether it would have wrapped round."""
    wraps = overflows("add", loop.signed, index, loop.step)
    if loop.step.value == 1 or overflows("add", loop.signed, loop.upper - 1, loop.step) is FALSE:
        wraps = FALSE
    largest = index.like(2 ** (index.width - loop.signed) - 1)
    return ite(wraps, largest, index + loop.step), wraps


def wraps_on_some_inputs(loop: Loop) -> bool:
    """A proof may assume that a 64-bit counter does not, unless its constants say otherwise."""
    return loop.step.width == 64 and loop.step.value != 1 and None in (loop.upper.value, loop.step.value)


def note_counters(world: Symbolic, run: LoopRun, again: Term, ends: Term, stated: Loop | None) -> None:
    """Give a proof the facts about the loop's counter, and tell a search where the loop starts and stops."""
    starts = {
        each.current.bits: each.first.bits for each in run.variables if each.current.bits.op == "symbol"
    }
    found = _counter(run, again, stated)
    if found is None:
        world.hints.endings[ends] = TRUE
        world.hints.counters.append(Counter(symbol(("turn", ends.data), 1), FALSE, FALSE, starts, ends=ends))
        return
    index, loop, certain = found
    lower, upper, step = loop.lower, loop.upper, loop.step
    running = less(index, upper, loop.signed)
    on_course = ~less(index, lower, loop.signed) & eq(binary("urem", index - lower, step), 0)
    if certain:
        world.conditions.invariants.append(implies(run.entered & running, on_course))
    last = ite(less(lower, upper, loop.signed), upper - 1 - binary("urem", upper - 1 - lower, step), lower)
    occurs = implies(running, on_course) & (running | eq(index, lower) | eq(index, last + step))
    del starts[index]
    world.hints.endings[ends] = TRUE if stated else ~again
    world.hints.counters.append(Counter(index, lower, last, starts, occurs, ends))


def _counter(run: LoopRun, again: Term, stated: Loop | None) -> tuple[Term, Loop, bool] | None:
    """With the loop that counts as it does, and whether it certainly does not wrap round."""
    tests = [term for term in conjuncts(again) if term.op == "less"]
    state = {term for each in run.variables for term in subterms([each.current.bits]) if term.op == "symbol"}
    for each in run.variables[: 1 if stated else None]:
        if (index := each.current.bits).op != "symbol":
            continue
        if stated:
            return (index, stated, True) if each.key == ".0" else None
        step = each.following.bits - index
        for test in tests:
            steady = state.isdisjoint(subterms([step, test.args[1]]))
            if test.args[0] is index and steady and (step.signed is None or step.signed > 0):
                loop = Loop(run.op, each.first.bits, test.args[1], step, test.data)
                clean = each.first.poison is FALSE and each.following.poison is FALSE
                return index, loop, clean and step.value is not None and successor(loop, index)[1] is FALSE
    return None
