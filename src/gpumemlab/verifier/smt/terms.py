"""Bit-vector terms that fold as they are built.

Equal terms are one object, and sums of products have one normal form, so most proofs end in `is` and never
reach Z3. On constants every operation gives a constant, so the same executor also runs programs concretely.
A truth value is a term of width 1. An array of n-bit cells has width -n.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache, reduce
from itertools import count
from typing import Any
from weakref import WeakValueDictionary

from gpumemlab.verifier.smt.clock import check_enforced_clock

MAX_MONOMIALS = 24  # a longer polynomial is left unexpanded, which keeps long sums linear in time


class Term:
    __slots__ = ("__weakref__", "args", "data", "locals", "op", "serial", "value", "width")
    op: str
    width: int
    args: tuple[Term, ...]
    data: Any
    value: int | None  # unsigned, for a constant
    serial: int  # larger than that of any argument
    locals: frozenset[Term]  # the addresses of local allocations that the term depends on

    @property
    def signed(self) -> int | None:
        return None if self.value is None else to_signed(self.value, self.width)

    def like(self, other: Term | int) -> Term:
        return const(other, self.width) if isinstance(other, int) else other

    def __add__(self, other: Term | int) -> Term:
        return add(self, self.like(other))

    def __sub__(self, other: Term | int) -> Term:
        return add(self, self.like(other), -1)

    def __mul__(self, other: Term | int) -> Term:
        return mul(self, self.like(other))

    def __and__(self, other: Term) -> Term:
        return bitwise("and", self, other)

    def __or__(self, other: Term) -> Term:
        return bitwise("or", self, other)

    def __xor__(self, other: Term) -> Term:
        return bitwise("xor", self, other)

    def __invert__(self) -> Term:
        if self.value is not None:
            return const(~self.value, self.width)
        return self.args[0] if self.op == "not" else node("not", self.width, (self,))


Monomial = tuple[Term, ...]
_TERMS: WeakValueDictionary[tuple[Any, ...], Term] = WeakValueDictionary()
_SERIALS = count()
_NO_LOCALS: frozenset[Term] = frozenset()


def node(op: str, width: int, args: tuple[Term, ...] = (), data: Any = None) -> Term:
    key = op, width, args, data
    if (term := _TERMS.get(key)) is None:
        if (serial := next(_SERIALS)) % 1024 == 0:
            check_enforced_clock()
        term = _TERMS[key] = Term()
        term.op, term.width, term.args, term.data = key
        term.value = data if op == "const" else None
        term.serial = serial
        term.locals = frozenset([term]) if op == "local" else _NO_LOCALS
        for arg in args:
            if arg.locals:
                term.locals = term.locals | arg.locals if term.locals else arg.locals
    return term


@lru_cache(maxsize=2**16)  # a run makes the same few again and again
def const(value: int, width: int = 64) -> Term:
    return node("const", width, (), value & ((1 << width) - 1))


TRUE, FALSE, ZERO, ONE = const(1, 1), const(0, 1), const(0), const(1)


def symbol(name: Hashable, width: int = 64) -> Term:
    return node("symbol", width, (), name)


def local(name: Hashable, width: int = 64) -> Term:
    """The address of an allocation that only the running function knows."""
    return node("local", width, (), name)


def apply(function: Hashable, args: Iterable[Term], width: int) -> Term:
    """An uninterpreted function."""
    return node("apply", width, tuple(args), function)


def to_signed(value: int, width: int) -> int:
    return value - (value >> (width - 1) << width)


def _serial(term: Term) -> int:
    return term.serial


def _ordered(left: Term, right: Term) -> tuple[Term, Term]:
    return (left, right) if left.serial <= right.serial else (right, left)


def monomials(term: Term) -> Sequence[tuple[Monomial, int]]:
    """The term as a sum of products with coefficients."""
    if term.op == "sum":
        return term.data  # type: ignore[no-any-return]
    return (((term,), 1),) if term.value is None else (((), term.value),)


def polynomial(parts: Iterable[tuple[Monomial, int]], width: int) -> Term:
    total: dict[Monomial, int] = {}
    for monomial, coefficient in parts:
        total[monomial] = (total.get(monomial, 0) + coefficient) & ((1 << width) - 1)
    kept = sorted((part for part in total.items() if part[1]), key=lambda part: [*map(_serial, part[0])])
    match kept:
        case []:
            return const(0, width)
        case [((), constant)]:
            return const(constant, width)
        case [((atom,), 1)]:
            return atom
    atoms = tuple(dict.fromkeys(atom for monomial, _ in kept for atom in monomial))
    return node("sum", width, atoms, tuple(kept))


def add(left: Term, right: Term, sign: int = 1) -> Term:
    if right.value == 0:
        return left
    if left.value is not None and right.value is not None:
        return const(left.value + sign * right.value, left.width)
    if right.value is not None:
        return _shifted(left, sign * right.value)
    parts = [*monomials(left), *((monomial, sign * c) for monomial, c in monomials(right))]
    if len(parts) > MAX_MONOMIALS and left is not right:
        return node("add", left.width, _ordered(left, right * sign))
    return polynomial(parts, left.width)


@lru_cache(maxsize=2**16)  # most addresses are a base plus a constant
def _shifted(term: Term, constant: int) -> Term:
    return polynomial([*monomials(term), ((), constant)], term.width)


def mul(left: Term, right: Term) -> Term:
    if left.value is not None and right.value is not None:
        return const(left.value * right.value, left.width)
    xs, ys = monomials(left), monomials(right)
    parts = [(tuple(sorted(x + y, key=_serial)), c * d) for x, c in xs for y, d in ys]
    if len(parts) > MAX_MONOMIALS + 1 or any(len(monomial) > MAX_MONOMIALS for monomial, _ in parts):
        return node("mul", left.width, _ordered(left, right))
    return polynomial(parts, left.width)


def split_constant(term: Term) -> tuple[Term, int]:
    """The term as something plus a signed constant."""
    first, constant = monomials(term)[0]
    return (term, 0) if first else (_shifted(term, -constant), to_signed(constant, term.width))


def bitwise(op: str, left: Term, right: Term) -> Term:
    if left is right and op != "xor":
        return left
    if left.value is not None:
        left, right = right, left
    if (known := right.value) is not None:
        if (other := left.value) is not None:
            return const({"and": other & known, "or": other | known, "xor": other ^ known}[op], left.width)
        if known == 0:
            return right if op == "and" else left
        if known == (1 << left.width) - 1:
            return left if op == "and" else right if op == "or" else ~left
    if left is right:
        return const(0, left.width)
    left, right = _ordered(left, right)
    if right.op == "not" and right.args[0] is left:
        return const(0 if op == "and" else -1, left.width)
    if op == "or" and left.op == right.op == "and":  # two branches meet again
        for shared in set(left.args) & set(right.args):
            if left.args[left.args[0] is shared] is ~right.args[right.args[0] is shared]:
                return shared
    return node(op, left.width, (left, right))


def all_of(conditions: Iterable[Term]) -> Term:
    return reduce(Term.__and__, conditions, TRUE)


def any_of(conditions: Iterable[Term]) -> Term:
    return reduce(Term.__or__, conditions, FALSE)


def implies(premise: Term, conclusion: Term) -> Term:
    return conclusion if premise is TRUE or conclusion is TRUE else ~premise | conclusion


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


# Arguments: both operands unsigned, then both signed, then the width. The last two need a divisor above 0.
_FOLDS: dict[str, Callable[[int, int, int, int, int], int]] = {
    "udiv": lambda a, b, x, y, w: a // b if b else -1,
    "urem": lambda a, b, x, y, w: a % b if b else a,
    "sdiv": lambda a, b, x, y, w: _quotient(x, y) if b else -1 if x >= 0 else 1,
    "srem": lambda a, b, x, y, w: x - _quotient(x, y) * y if b else a,
    "shl": lambda a, b, x, y, w: a << min(b, w),
    "lshr": lambda a, b, x, y, w: a >> min(b, w),
    "ashr": lambda a, b, x, y, w: x >> min(b, w),
    "floordiv": lambda a, b, x, y, w: x // y if y > 0 else 0,
    "mod": lambda a, b, x, y, w: x % y if y > 0 else 0,
}
DIVISIONS = frozenset(_FOLDS) - {"shl", "lshr", "ashr"}


def binary(op: str, left: Term, right: Term) -> Term:
    width, a, b = left.width, left.value, right.value
    if a is not None and b is not None:
        return const(_FOLDS[op](a, b, to_signed(a, width), to_signed(b, width), width), width)
    if op in DIVISIONS and right.signed == 1:
        return left if op.endswith("div") else const(0, width)
    if b is not None and b < width and op == "shl":
        return left * (1 << b)
    if b is not None and b < width and op == "lshr":
        return resize(extract(left, b, width - b), width)
    return node(op, width, (left, right))


def overflows(op: str, signed: bool, left: Term, right: Term) -> Term:
    """Whether the exact result of add, sub or mul does not fit."""
    width = left.width
    a, b = (left.signed, right.signed) if signed else (left.value, right.value)
    if a is not None and b is not None:
        low = -(1 << (width - 1)) if signed else 0
        return const(not 0 <= {"add": a + b, "sub": a - b, "mul": a * b}[op] - low < 1 << width, 1)
    harmless = (0, 1) if op == "mul" else (0,)
    if b in harmless or (a in harmless and op != "sub"):
        return FALSE
    return node("overflows", 1, (left, right) if op == "sub" else _ordered(left, right), (op, signed))


def eq(left: Term, right: Term | int) -> Term:
    right = left.like(right)
    if left is right:
        return TRUE
    if left.value is not None and right.value is not None:
        return FALSE
    if left.width == 1:
        return ~(left ^ right)
    if "sum" in (left.op, right.op) and (gap := (left - right).value) is not None:
        return const(gap == 0, 1)
    return node("eq", 1, _ordered(left, right))


def less(left: Term, right: Term | int, signed: bool = True) -> Term:
    right = left.like(right)
    a, b = (left.signed, right.signed) if signed else (left.value, right.value)
    if a is not None and b is not None:
        return const(a < b, 1)
    if left is right or (b == 0 and not signed):
        return FALSE
    return node("less", 1, (left, right), signed)


def within(index: Term, size: Term) -> Term:
    if index.value is not None and size.value is not None:
        return TRUE if index.value < size.value < 1 << size.width - 1 else FALSE
    return ~less(index, 0) & less(index, size)


def ite(condition: Term, then: Term, otherwise: Term) -> Term:
    if condition is TRUE or then is otherwise:
        return then
    if condition is FALSE:
        return otherwise
    if condition.op == "not":
        return ite(condition.args[0], otherwise, then)
    if then.width == 1:
        return condition & then | ~condition & otherwise
    # A choice between two places in one allocation is still an offset from its base, so it stays private.
    for base in then.locals & otherwise.locals:
        if base.width == then.width and not (then - base).locals and not (otherwise - base).locals:
            return base + ite(condition, then - base, otherwise - base)
    return node("ite", then.width, (condition, then, otherwise))


def extract(term: Term, low: int, width: int) -> Term:
    if width == term.width:
        return term
    if term.value is not None:
        return const(term.value >> low, width)
    if term.op == "extract":
        return extract(term.args[0], term.data + low, width)
    if term.op != "concat":
        return node("extract", width, (term,), low)
    pieces, start = [], 0
    for part in term.args:
        first, stop = max(low, start), min(low + width, start + part.width)
        if first < stop:
            pieces.append(extract(part, first - start, stop - first))
        start += part.width
    return concat(pieces)


def concat(parts: Iterable[Term]) -> Term:
    """The least significant part comes first."""
    merged: list[Term] = []
    for piece in (piece for part in parts for piece in (part.args if part.op == "concat" else [part])):
        last = merged[-1] if merged else None
        if last and last.value is not None and piece.value is not None:
            merged[-1] = const(last.value | piece.value << last.width, last.width + piece.width)
        elif (
            last
            and last.op == piece.op == "extract"
            and (last.args, last.data + last.width) == (piece.args, piece.data)
        ):
            merged[-1] = extract(last.args[0], last.data, last.width + piece.width)
        else:
            merged.append(piece)
    return merged[0] if len(merged) == 1 else node("concat", sum(p.width for p in merged), tuple(merged))


def resize(term: Term, width: int, signed: bool = False) -> Term:
    if width <= term.width:
        return extract(term, 0, width)
    if not signed:
        return concat([term, const(0, width - term.width)])
    if term.signed is not None:
        return const(term.signed, width)
    return node("sext", width, term.args if term.op == "sext" else (term,))


def filled(cell: Term) -> Term:
    return node("filled", -cell.width, (cell,))


def select(array: Term, address: Term) -> Term:
    while array.op == "store" and None not in (address.value, array.args[1].value):
        if array.args[1] is address:
            break
        array = array.args[0]
    if array.op == "filled":
        return array.args[0]
    if array.op == "store" and array.args[1] is address:
        return array.args[2]
    return node("select", -array.width, (array, address))


def store(array: Term, address: Term, cell: Term) -> Term:
    if array.op == "filled" and array.args[0] is cell:
        return array
    return node("store", array.width, (array, address, cell))


def subterms(roots: Iterable[Term]) -> list[Term]:
    """Every term below these, arguments before their users."""
    seen = set(roots)
    pending = list(seen)
    while pending:
        for arg in pending.pop().args:
            if arg not in seen:
                seen.add(arg)
                pending.append(arg)
    return sorted(seen, key=_serial)


def rewrite(roots: Sequence[Term], replace: Callable[[Term], Term | None]) -> list[Term]:
    """Rebuild terms from the leaves up. `replace` sees each rebuilt term, and returns None to keep it."""
    done: dict[Term, Term] = {}
    for term in subterms(roots):
        args = tuple(done[arg] for arg in term.args)
        rebuilt = term if args == term.args else _rebuild(term, args)
        done[term] = replace(rebuilt) or rebuilt
    return [done[root] for root in roots]


def substitute(term: Term, values: dict[Term, Term]) -> Term:
    return rewrite([term], values.get)[0] if values else term


def _rebuild(term: Term, args: tuple[Term, ...]) -> Term:
    match term.op:
        case "sum":
            new = dict(zip(term.args, args, strict=True))
            products = (reduce(mul, map(new.__getitem__, part), term.like(c)) for part, c in term.data)
            return reduce(add, products)
        case "and" | "or" | "xor":
            return bitwise(term.op, *args)
        case "not":
            return ~args[0]
        case "overflows":
            return overflows(term.data[0], term.data[1], *args)
        case "less":
            return less(args[0], args[1], term.data)
        case "extract":
            return extract(args[0], term.data, term.width)
        case "concat":
            return concat(args)
        case "sext":
            return resize(args[0], term.width, signed=True)
        case "apply":
            return apply(term.data, args, term.width)
        case op if op in _FOLDS:
            return binary(op, *args)
    return _BUILDERS[term.op](*args)


_BUILDERS: dict[str, Callable[..., Term]] = {
    builder.__name__: builder for builder in (add, mul, eq, ite, filled, select, store)
}
