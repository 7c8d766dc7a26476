"""From a formula to the smallest input that satisfies it, within the bounds of one stage of the search."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from itertools import combinations

from gpumemlab.ir.types import MemRefType
from gpumemlab.models.types import FloatType, PointerType
from gpumemlab.verifier.prove.symbolic import Symbolic
from gpumemlab.verifier.refute.inputs import Input
from gpumemlab.verifier.refute.minimise import Unknown, minimise
from gpumemlab.verifier.refute.schedule import Schedule
from gpumemlab.verifier.semantics.floating import float_bits
from gpumemlab.verifier.semantics.grid import ThreadId, id_symbol
from gpumemlab.verifier.semantics.memory import INITIAL, buffer_address
from gpumemlab.verifier.semantics.parameters import Parameter, parameters
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.values import Descriptor, build, layout_of, scalar
from gpumemlab.verifier.smt.clock import Clock
from gpumemlab.verifier.smt.terms import (
    ONE,
    Term,
    all_of,
    any_of,
    eq,
    less,
    resize,
    substitute,
    subterms,
    symbol,
)

ROLES = ("size", "integer", "float", "stride", "offset", "address")
"""In the order in which they are made small."""

NEARBY = 256  # how far into a buffer an aliasing or skewed pointer may start
LARGEST = 2**34  # size, stride or offset
MOST_INDIRECTIONS = 6
_PROMISES_NO_ALIAS = re.compile(
    r"noalias|alias_scopes|tbaa|llvm\.byval|llvm\.align|invariant|separate_storage|distinct_objects"
)


@dataclass(frozen=True)
class Stage:
    bits: int  # that a number may use
    plain: bool = True  # no aliasing, no overlap, and nothing empty or negative
    floor: int = 1  # the least size; above 1, integers prefer to be distinct and at least this too
    directed: bool = True  # by a failed goal; otherwise any input on which BEFORE is defined will do
    skewed: bool = False  # a pointer may start at any byte of its buffer


def smallest(
    program: Program, world: Symbolic, formula: Term, stage: Stage, clock: Clock
) -> tuple[Input, Schedule] | None:
    free = sorted(parameters(program), key=lambda each: ROLES.index(each.role))
    formula &= _shapes(program, free, stage, max(world.hints.alignments))
    meanings: dict[Term, Term] = {}
    unknowns = []
    for each in free:
        unknown, meanings[each.symbol] = _unknown(each, free, stage, world.asm_calls > 0)
        unknowns += [unknown] if unknown else []
    ids = [id_symbol(launch + 1, axis) for launch in range(world.launches) for axis in reversed(range(6))]
    unknowns += [Unknown(term, usual) for term, usual in world.hints.usual.items()]
    # Threads and iterations get as few bits as the arguments, which keeps products cheap.
    counters = {
        term: symbol(term.data, min(stage.bits + 1, term.width))
        for term in (*ids, *(each.symbol for each in world.hints.counters))
    }
    narrowed = {term: resize(narrow, term.width, term not in ids) for term, narrow in counters.items()}
    unknowns += [Unknown(counters[id_], 0) for id_ in ids]
    if not (least := minimise(substitute(formula, meanings | narrowed), unknowns, clock.share(0.6))):
        return None
    formula, values = least
    numbers = {term.data: substitute(meaning, values).value or 0 for term, meaning in meanings.items()}
    given = Input(program, numbers | {term.data: values[term].value or 0 for term in world.hints.usual})
    suspects = {}
    for launch in range(1, world.launches + 1):
        bx, by, bz, x, y, z = (values[counters[id_symbol(launch, axis)]].value or 0 for axis in range(6))
        suspects[launch] = ThreadId((bx, by, bz), (x, y, z))
    return _with_memory(given, formula, clock), Schedule(suspects=suspects)


def _shapes(program: Program, free: list[Parameter], stage: Stage, alignment: int) -> Term:
    """Views are sound, and each pointer has a buffer of its own or shares an earlier one."""
    conditions = []
    pointers = [each for each in free if each.role == "address"]
    may_overlap = set(overlapping_pairs(program))
    for number, each in enumerate(pointers):
        options, size = [eq(each.symbol, buffer_address(number))], 1
        if stage.skewed and isinstance(each.type, PointerType):
            conditions.append(less(each.symbol - buffer_address(number), NEARBY, signed=False))
            continue
        if isinstance(each.type, MemRefType):
            size = layout_of(each.type.element, program.target).size
            view = build(each.type, program.target, lambda n, w: scalar(symbol(n, w)), f"arg.{each.argument}")
            assert isinstance(view, Descriptor)
            conditions.append(_sound_view(view, each.type, stage))
        for other in range(number):
            if (pointers[other], each) in may_overlap:
                gap = each.symbol - buffer_address(other)
                aligned = eq(gap & gap.like(max(size & -size, alignment) - 1), 0)
                options.append(less(gap, NEARBY, signed=False) & aligned)
        conditions.append(any_of(options))
    return all_of(conditions)


def overlapping_pairs(program: Program) -> list[tuple[Parameter, Parameter]]:
    """The pointers that a caller may aim at one buffer."""
    ops = (op for op, _ in program.ops_run_by(program.function))
    own, *inner = (f"{op.name} {op.attributes}" for op in ops)
    if any(map(_PROMISES_NO_ALIAS.search, [own.replace("llvm.noalias", ""), *inner])):
        return []
    free = (each for each in parameters(program) if each.role == "address")
    pairs = combinations((each for each in free if each.argument not in program.apart), 2)
    return [(first, second) for first, second in pairs if _space(first) == _space(second)]


def _space(parameter: Parameter) -> object:
    return getattr(parameter.type, "space", None) or getattr(parameter.type, "address_space", 0)


def _sound_view(view: Descriptor, type_: MemRefType, stage: Stage) -> Term:
    conditions, reach = [], ONE
    for axis in reversed(range(len(view.sizes))):
        size, stride = view.sizes[axis], view.strides[axis]
        if size.value is None:
            conditions += [~less(size, stage.floor if stage.plain else 0), less(size, LARGEST)]
        if stride.value is None and not type_.row_major:
            conditions += [~less(stride, reach if stage.plain else -LARGEST), less(stride, LARGEST)]
        reach = stride * size
    return all_of([*conditions, ~less(view.offset, 0), less(view.offset, LARGEST)])


def _unknown(
    each: Parameter, everyone: list[Parameter], stage: Stage, has_ptx: bool
) -> tuple[Unknown | None, Term]:
    """What the solver chooses for a parameter, and the parameter's value in terms of that."""
    term, position = each.symbol, [other for other in everyone if other.role == each.role].index(each)
    if each.role == "address":
        own = buffer_address(position)
        moves = not stage.plain or (stage.skewed and isinstance(each.type, PointerType))
        return (Unknown(term, own), term) if moves else (None, term.like(own))
    if isinstance(each.type, FloatType):
        return Unknown(term, float_bits(position + 1.5 * stage.floor, each.type.name) or 1), term
    # Zeros would make most instructions hide a wrong operand from anyone who runs the counterexample.
    lively = (1 if term.width == 1 else stage.floor + position) if stage.floor > 1 or has_ptx else 0
    preferred = {"size": stage.floor, "stride": 1, "integer": lively, "offset": stage.floor - 1}[each.role]
    narrow = symbol(term.data, min(stage.bits, term.width))
    return Unknown(narrow, preferred, not stage.plain), resize(narrow, term.width, not stage.plain)


def _with_memory(given: Input, formula: Term, clock: Clock) -> Input:
    """Change the bytes that the difference depends on. One byte may decide the address of the next."""
    cells: dict[int, int] = {}
    for _ in range(MOST_INDIRECTIONS):
        reads = {
            term.args[1].value: term
            for term in subterms([formula])
            if term.op == "select" and term.args[0] is INITIAL[0] and term.args[1].value is not None
        }
        unknowns = [Unknown(reads[address], given.byte(address)) for address in sorted(reads, reverse=True)]
        if not unknowns or not (least := minimise(formula, unknowns, clock)):
            break
        formula, values = least
        chosen = {address: values[term].value or 0 for address, term in sorted(reads.items())}
        cells |= {address: value for address, value in chosen.items() if value != given.byte(address)}
    return replace(given, cells=cells)
