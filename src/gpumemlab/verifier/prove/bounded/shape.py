"""The bounded check of one shape."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from gpumemlab.verifier.prove.bounded.agreement import doubt, is_defined_on_some_data
from gpumemlab.verifier.prove.bounded.memory import Setting, Undefined
from gpumemlab.verifier.prove.bounded.one_block import OneBlock
from gpumemlab.verifier.prove.bounded.origins import Origins
from gpumemlab.verifier.prove.bounded.run import Bounded
from gpumemlab.verifier.semantics.assumptions import Assumed, Assumption
from gpumemlab.verifier.semantics.lone_kernels import Extents
from gpumemlab.verifier.semantics.parameters import parameters, symbolic_arguments
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.values import Descriptor, Scalar, Value
from gpumemlab.verifier.smt.clock import Clock
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.smt.terms import Term, rewrite, subterms


@dataclass(frozen=True)
class Outcome:
    doubt: str | None = None
    assumed: Assumed = field(default_factory=set)
    steps: int = 0
    may_overlap: bool = False  # some anchor that is written may overlap another that is used
    only_if_apart: bool = False  # the doubt goes if the arguments do not overlap
    indices: frozenset[Term] = frozenset()  # the symbols in the addresses of anchors that may overlap


def check_shape(
    before: Program, after: Program, fixed: Mapping[Term, Term], extents: Extents | None, clock: Clock
) -> Outcome | None:
    """With these parameters fixed, and a kernel launched so. None if BEFORE is then undefined or races."""
    if before.concurrent and not extents:
        raise Unsupported("a function that runs beside other threads")
    if any(op.name == "llvm.inttoptr" for op, _ in before.ops_run_by(before.whole)):
        raise Unsupported("llvm.inttoptr, whose result may reach any allocation")
    before, after = (replace(side, keeps_undef=before.symbols.uses_llvm) for side in (before, after))
    # With static shapes the integers stay symbolic, so that the outcome is a proof.
    integers = frozenset(each.symbol for each in parameters(before) if each.role == "integer" and fixed)
    arguments = [_with(fixed, value) for value in symbolic_arguments(before)]
    setting = Setting(Origins(before, after), arguments, integers.difference(fixed), None, extents)
    if _lowers_all_reduce(before, after):  # each thread then runs a hundred more ops
        with suppress(Unsupported):
            outcome = _compare(before, after, replace(setting, moments={}), clock, OneBlock)
            if outcome and not outcome.doubt:
                return outcome
    if not (apart := _compare(before, after, setting, clock)) or apart.doubt or not apart.may_overlap:
        return apart
    in_order = _compare(before, after, replace(setting, moments={}), clock)
    return replace(in_order, only_if_apart=True) if in_order and in_order.doubt else in_order


def _lowers_all_reduce(before: Program, after: Program) -> bool:
    return "gpu.all_reduce" in before.names - after.names


def _compare(
    before: Program, after: Program, setting: Setting, clock: Clock, world: type[Bounded] = Bounded
) -> Outcome | None:
    ours, theirs = world(before, "before", setting, clock), world(after, "after", setting, clock)
    try:
        ours.run()
    except Undefined:
        return None
    if ours.threads.races.racy or not is_defined_on_some_data(ours, clock):
        return None
    # PTX does not promise that a shuffle orders a read, but the lowering of gpu.all_reduce relies on it.
    theirs.trusts_shuffles = _lowers_all_reduce(before, after)
    try:
        theirs.run()
    except Undefined as error:
        return Outcome(f"AFTER {error}")
    if isinstance(ours, OneBlock) and not ours.stands_for_all(theirs):
        return None
    assumed = ours.assumed | theirs.assumed
    if theirs.trusts_shuffles:
        assumed.add((Assumption.SHUFFLED_READS, ""))
    if theirs.misaligned:
        assumed.add((Assumption.ALIGNED_ENOUGH, ""))
    if setting.moments is not None and ours.threads.strand.forks:
        assumed.add((Assumption.NO_RACE, ""))
    outers = [each.outer for run in (ours, theirs) for each in run.stretches]
    may_overlap = any(
        setting.origins.may_overlap(
            {span.anchor for span in each.writes}, {span.anchor for span in each.writes | each.reads}
        )
        for each in outers
    )
    anchors = {span.anchor[0] for each in outers for span in each.writes | each.reads if may_overlap}
    indices = frozenset(term for term in subterms([*anchors]) if term.op == "symbol")
    return Outcome(
        doubt(ours, theirs, clock), assumed, ours.steps + theirs.steps, may_overlap, indices=indices
    )


def _with(fixed: Mapping[Term, Term], value: Value) -> Value:
    match value:
        case Scalar():
            return replace(value, bits=rewrite([value.bits], fixed.get)[0])
        case Descriptor():
            offset, *rest = rewrite(value.fields[1:], fixed.get)
            rank = len(value.sizes)
            return replace(value, offset=offset, sizes=tuple(rest[:rank]), strides=tuple(rest[rank:]))
    return tuple(_with(fixed, part) for part in value)
