"""Whether two bounded runs of one shape agree."""

from collections.abc import Iterator, Mapping, Sequence

from gpumemlab.verifier.prove.bounded.cells import OwnBlock
from gpumemlab.verifier.prove.bounded.memory import Stretch
from gpumemlab.verifier.prove.bounded.outer import Misaligned, Pair, Span
from gpumemlab.verifier.prove.bounded.run import Bounded
from gpumemlab.verifier.prove.vacuity import kindly
from gpumemlab.verifier.semantics.assumptions import Assumption
from gpumemlab.verifier.semantics.blocks import Storage, space_number
from gpumemlab.verifier.semantics.memory import byte_value
from gpumemlab.verifier.semantics.values import Scalar, refines
from gpumemlab.verifier.smt.clock import Clock
from gpumemlab.verifier.smt.solver import solve
from gpumemlab.verifier.smt.terms import FALSE, TRUE, Term, all_of, const, implies, rewrite

Goal = tuple[Term, str]


def doubt(before: Bounded, after: Bounded, clock: Clock) -> str | None:
    """Why AFTER may not stand for BEFORE, if it may not."""
    if after.threads.races.racy or not _rewritten(after) <= _rewritten(before):
        return "AFTER depends on the order of its threads"
    if after.misaligned > before.understated:
        return "an access of AFTER is less aligned than it claims"
    if [each.signature for each in before.stretches] != [each.signature for each in after.stretches]:
        return "the two sides do not make the same calls"
    assumed: dict[Term, str] = {TRUE: ""}
    for ours, theirs in zip(before.stretches, after.stretches, strict=True):
        assumed |= ours.requirements  # a later stretch excuses nothing, for a call may never come back
        try:
            goals = {goal: why for goal, why in _goals(before, after, ours, theirs) if goal not in assumed}
        except Misaligned:
            return "the two sides do not write in the same order"
        if failed := _first_failure(goals, list(assumed), clock):
            return f"cannot rule out that AFTER {failed}"
    return None


def _rewritten(run: Bounded) -> set[object]:
    """The bytes that two strands write alike. The sides' own blocks do not answer to each other."""
    found: set[object] = {
        "own" if isinstance(byte[0], OwnBlock) else byte for byte in run.threads.races.rewritten
    }
    return found | {"own"} if (Assumption.ALL_REDUCE, "") in run.assumed else found  # as its lowering does


def _goals(before: Bounded, after: Bounded, ours: Stretch, theirs: Stretch) -> Iterator[Goal]:
    def agree(expected: Scalar, actual: Scalar) -> Term:
        return refines(_renamed(expected, before), _renamed(actual, after))

    yield from theirs.requirements.items()
    yield const(len(ours.values) == len(theirs.values), 1), "hands over other values"
    yield from (
        (agree(*pair), "hands over another value") for pair in zip(ours.values, theirs.values, strict=False)
    )
    forms = [[*map(_form, each.exposed.values())] for each in (ours, theirs)]
    yield const(forms[0] == forms[1], 1), "hands over other allocations"
    pairs = [*ours.outer.paired_with(theirs.outer), *_exposed_pairs(ours, theirs)]
    yield from ((agree(*pair), "leaves another value in memory") for pair in _scalar_pairs(pairs))
    yield from _rights(theirs.outer.writes, [ours.outer.writes], "writes where BEFORE does not")
    used = [ours.outer.reads, ours.outer.writes]
    yield from _rights(theirs.outer.unbacked_reads, used, "reads outside any allocation")


def _renamed(value: Scalar, run: Bounded) -> Scalar:
    if not (value.bits.locals or value.poison.locals):
        return value
    return Scalar(*rewrite([value.bits, value.undefined, value.poison], run.names.get))


def _form(block: OwnBlock) -> tuple[object, ...]:
    request = block.request
    alignment = request.real_alignment if request.storage is Storage.HEAP else request.alignment
    return block.size - request.spare, block.alive, request.storage, alignment, space_number(request.space)


def _exposed_pairs(ours: Stretch, theirs: Stretch) -> Iterator[Pair]:
    for block, other in zip(ours.exposed.values(), theirs.exposed.values(), strict=False):
        if block.cells.initial(0) != other.cells.initial(0):
            yield [block.cells.initial(0)], [other.cells.initial(0)]
        for at in block.cells.written | other.cells.written:
            yield block.cells.read(at, 1), other.cells.read(at, 1)


def _scalar_pairs(pairs: Sequence[Pair]) -> Iterator[tuple[Scalar, Scalar]]:
    """Bytes are cut out only of values that are not the same as a whole."""
    for expected, actual in pairs:
        for ours, theirs in zip(expected, actual, strict=True) if expected != actual else ():
            if ours != theirs:
                yield byte_value(ours), byte_value(theirs)


def _rights(needed: Mapping[Span, Term], given: Sequence[Mapping[Span, Term]], why: str) -> Iterator[Goal]:
    """Nothing says how large the caller's blocks are, or which may be written, but what BEFORE does."""
    open_ = [
        (span, guard)
        for span, guard in needed.items()
        if not any(each.get(span) in (TRUE, guard) for each in given)
    ]
    by_byte: dict[object, Term] = {}
    for (anchor, offset, length), guard in (item for each in given for item in each.items()) if open_ else ():
        for at in range(offset, offset + length):
            by_byte[anchor, at] = by_byte.get((anchor, at), FALSE) | guard
    for (anchor, offset, length), guard in open_:
        for at in range(offset, offset + length):
            yield implies(guard, by_byte.get((anchor, at), FALSE)), why


def _first_failure(goals: Mapping[Term, str], assumed: Sequence[Term], clock: Clock) -> str | None:
    """Goals are asked in ever larger groups, since a wrong pair mostly fails at its first."""
    pending, size = sorted(goals, key=lambda goal: goal is not FALSE), 1
    while pending:
        group, pending, size = pending[:size], pending[size:], min(8 * size, 512)
        broken = ~all_of(group)
        if solve(broken, clock) is not None and (model := solve(all_of(assumed) & broken, clock, group)):
            return next(goals[goal] for goal in group if model[goal] is FALSE)
    return None


def is_defined_on_some_data(run: Bounded, clock: Clock) -> bool:
    needed = kindly(all_of(condition for each in run.stretches for condition in each.requirements), {})
    (on_zeros,) = rewrite(
        [needed], lambda term: const(0, term.width) if term.op in ("symbol", "apply") else None
    )
    return on_zeros is TRUE or solve(needed, clock) is not None
