"""Terms as SMT-LIB text. Names are numbers, so none of the user's text reaches the solver."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import NamedTuple

from gpumemlab.verifier.smt.limits import TooLarge
from gpumemlab.verifier.smt.terms import DIVISIONS, Monomial, Term, subterms, to_signed

_SIGNS = {"add": "+", "sub": "-", "mul": "*"}
MAX_STORES = 1024
"""On a longer chain of stores, Z3 runs far past its time limit."""

MAX_TERMS = 100_000
"""Z3 does not look at the clock while it reads."""


class Exact(NamedTuple):
    """An add, sub or mul of 64 bits that is taken not to overflow where the guard holds."""

    guard: Term
    operation: str
    left: Term
    right: Term

    @property
    def result(self) -> Term:
        a, b = self.left, self.right
        return a + b if self.operation == "add" else a - b if self.operation == "sub" else a * b


class BitVectors:
    """The exact reading. Each wanted term can be read from a model as w0, w1 and so on."""

    def __init__(self, formula: Term, wanted: Sequence[Term] = (), named: Sequence[Term] = ()) -> None:
        self.multiplies = False
        self.lines: list[str] = []
        self.names: dict[Term, str] = {}
        self.functions: dict[tuple[object, ...], str] = {}
        terms = subterms([formula, *wanted, *named])
        if len(terms) > MAX_TERMS:
            raise TooLarge(f"a difference that rests on more than {MAX_TERMS:,} terms")
        if sum(term.op == "store" for term in terms) > MAX_STORES:
            raise TooLarge(f"a difference that rests on more than {MAX_STORES:,} stored bytes")
        for term in terms:
            name = f"t{len(self.names)}"
            if term.value is not None:
                name = self.number(term.value, term.width)
            elif term.op in ("symbol", "local"):
                self.lines.append(f"(declare-const {name} {self.sort(term.width)})")
            else:
                definition = self.definition(term)
                self.lines.append(f"(define-fun {name} () {self.sort(term.width)} {definition})")
            self.names[term] = name
        for index, term in enumerate(wanted):
            self.lines.append(f"(declare-const w{index} (_ BitVec {term.width}))")
            self.lines.append(f"(assert (= w{index} {self.bits(term)}))")
        self.text = "\n".join([*self.lines, f"(assert {self.names[formula]})"])

    def sort(self, width: int) -> str:
        if width < 0:
            return f"(Array {self.sort(64)} {self.sort(-width)})"
        return "Bool" if width == 1 else f"(_ BitVec {width})"

    def number(self, value: int, width: int) -> str:
        return ("false", "true")[value] if width == 1 else f"#b{value:0{width}b}"

    def bits(self, term: Term) -> str:
        return f"(ite {self.names[term]} #b1 #b0)" if term.width == 1 else self.names[term]

    def from_bits(self, text: str, width: int) -> str:
        return f"(= {text} #b1)" if width == 1 else text

    def uninterpreted(self, term: Term) -> str:
        sorts = " ".join(self.sort(arg.width) for arg in term.args)
        key = term.op, term.data, sorts, term.width
        if key not in self.functions:
            self.functions[key] = f"f{len(self.functions)}"
            self.lines.insert(0, f"(declare-fun {self.functions[key]} ({sorts}) {self.sort(term.width)})")
        return _call(self.functions[key], *(self.names[arg] for arg in term.args))

    def definition(self, term: Term) -> str:
        args = [self.names[arg] for arg in term.args]
        match term.op:
            case "apply":
                return self.uninterpreted(term)
            case "filled":
                return f"((as const {self.sort(term.width)}) {args[0]})"
            case "eq":
                return _call("=", *args)
            case "ite" | "select" | "store":
                return _call(term.op, *args)
            case "and" | "or" | "xor" | "not" if term.width == 1:
                return _call(term.op, *args)
        return self.from_bits(self.arithmetic(term, [self.bits(arg) for arg in term.args]), term.width)

    def product(self, factors: list[str], width: int) -> str:
        self.multiplies |= len(factors) > 1
        return _call("bvmul", f"(_ bv1 {width})", *factors) if factors else f"(_ bv1 {width})"

    def arithmetic(self, term: Term, args: list[str]) -> str:
        width = term.args[0].width
        zero, one = f"(_ bv0 {width})", f"(_ bv1 {width})"
        match term.op:
            case "sum":
                products = (self.product([*map(self.bits, part)], width) for part, _ in term.data)
                scaled = (
                    f"(bvmul #b{c:0{width}b} {text})"
                    for (_, c), text in zip(term.data, products, strict=True)
                )
                return _call("bvadd", zero, *scaled)
            case "less":
                return f"(ite {_call('bvslt' if term.data else 'bvult', *args)} #b1 #b0)"
            case "overflows":
                op, signed = term.data
                extend = f"(_ {'sign' if signed else 'zero'}_extend {width if op == 'mul' else 1})"
                exact = _call(f"bv{op}", *(_call(extend, arg) for arg in args))
                return f"(ite (= {exact} ({extend} {_call(f'bv{op}', *args)})) #b0 #b1)"
            case "extract":
                return f"((_ extract {term.data + term.width - 1} {term.data}) {args[0]})"
            case "concat":
                return _call("concat", *reversed(args))
            case "sext":
                return f"((_ sign_extend {term.width - width}) {args[0]})"
            case "mod":
                return f"(ite (bvsgt {args[1]} {zero}) {_call('bvsmod', *args)} {zero})"
            case "floordiv":
                borrow = f"(ite (bvslt {_call('bvsrem', *args)} {zero}) {one} {zero})"
                return f"(ite (bvsgt {args[1]} {zero}) (bvsub {_call('bvsdiv', *args)} {borrow}) {zero})"
        return _call(f"bv{term.op}", *args)


class UnknownProducts(BitVectors):
    """Multiplication and its overflow as functions that only commute: often enough, and far cheaper."""

    def product(self, factors: list[str], width: int) -> str:
        if len(factors) < 2:
            return super().product(factors, width)
        sort, times = f"(_ BitVec {width})", f"times{width}"
        if (times,) not in self.functions:
            self.functions[times,] = times
            self.lines.insert(0, f"(declare-fun {times} ({sort} {sort}) {sort})")
        left, right = self.product(factors[:-1], width), factors[-1]
        self.lines.append(f"(assert (= ({times} {left} {right}) ({times} {right} {left})))")
        return f"({times} {left} {right})"

    def definition(self, term: Term) -> str:
        if term.op != "overflows" or term.data[0] != "mul":
            return super().definition(term)
        call = self.uninterpreted(term)
        function, left, right = call[1:-1].split()
        self.lines.append(f"(assert (= {call} ({function} {right} {left})))")
        return call


class Integers(BitVectors):
    """64-bit terms as signed integers.

    A result that does not fit wraps round, as it does at 64 bits, and what has no reading over the
    integers is left uninterpreted. So every solution at 64 bits is one here too.
    """

    def __init__(self, formula: Term, exact: Sequence[Exact], *, linear: bool) -> None:
        """If it is `linear`, a product of two unknowns is uninterpreted too, which is often enough."""
        self.linear = linear
        self.lemmas: list[str] = []
        results = {each: each.result for each in exact}
        parts = [term for each in results for term in (each.guard, each.left, each.right, results[each])]
        super().__init__(formula, named=parts)
        low, high = self.number(2**63, 64), 2**63 - 1
        wrapped = f"(- n (* {2**64} (turns n)))"
        head = [
            "(declare-fun times (Int Int) Int)"
            if linear
            else "(define-fun times ((a Int) (b Int)) Int (* a b))",
            "(declare-fun turns (Int) Int)",
            f"(define-fun fits ((n Int)) Bool (and (<= {low} n) (<= n {high})))",
            f"(define-fun word ((n Int)) Int {wrapped if linear else f'(ite (fits n) n {wrapped})'})",
        ]
        facts = [
            f"(fits {name})" for term, name in self.names.items() if term.width == 64 and term.value is None
        ]
        for each, result in results.items():
            true = self.exactly(each.operation, each.left, each.right)
            facts.append(f"(=> {self.names[each.guard]} (= {self.names[result]} {true}))")
        self.text: str = "\n".join([*head, self.text, *(f"(assert {fact})" for fact in facts + self.lemmas)])

    def sort(self, width: int) -> str:
        return "Int" if width == 64 else super().sort(width)

    def number(self, value: int, width: int) -> str:
        if width != 64:
            return super().number(value, width)
        value = to_signed(value, width)
        return str(value) if value >= 0 else f"(- {-value})"

    def product(self, factors: list[str], width: int) -> str:
        if width != 64:
            return super().product(factors, width)
        self.multiplies |= len(factors) > 1
        return reduce(partial(_call, "times"), factors) if factors else "1"

    def factored(self, parts: Sequence[tuple[Monomial, int]]) -> str:
        """With the oldest factors, which are strides, taken out. Equal indices then give equal addresses."""
        strides = {part[0] for part, _ in parts if len(part) > 1}
        groups: dict[Term, list[tuple[Monomial, int]]] = {}
        addends = []
        for part, c in parts:
            if part and part[0] in strides:
                groups.setdefault(part[0], []).append((part[1:], c))
            else:
                addends.append(_call("*", "1", self.number(c, 64), *map(self.bits, part)))
        addends += (
            _call("times", self.names[stride], self.factored(rest)) for stride, rest in groups.items()
        )
        return _call("+", "0", *addends)

    def exactly(self, operation: str, left: Term, right: Term) -> str:
        if operation != "mul" or left.value is not None or right.value is not None:
            return _call(_SIGNS[operation], self.names[left], self.names[right])
        return self.product(
            [self.names[each] for each in sorted((left, right), key=lambda term: term.serial)], 64
        )

    def unknown_division(self, term: Term) -> str:
        """By a divisor that is not a constant. Only its range is known."""
        self.multiplies = True
        x, y, result = *(self.names[arg] for arg in term.args), self.uninterpreted(term)
        size = (
            f"(and (<= 0 {result}) (<= {result} {x}))"
            if term.op.endswith("div")
            else f"(< (- 1) {result} {y})"
        )
        self.lemmas.append(f"(=> (and (>= {x} 0) (> {y} 0)) {size})")
        if term.op in ("mod", "srem"):
            self.lemmas.append(
                f"(=> (> {y} 0) (< {'(- 1)' if term.op == 'mod' else f'(- {y})'} {result} {y}))"
            )
        return result

    def definition(self, term: Term) -> str:
        widths = {term.width, *(arg.width for arg in term.args)}
        if 64 not in widths or term.op in ("apply", "eq", "ite", "select", "store"):
            return super().definition(term)
        x, y = self.names[term.args[0]], self.names[term.args[-1]]
        match term.op:
            case "sum":
                factors = (
                    [self.number(c, 64), self.product([*map(self.bits, part)], 64)] for part, c in term.data
                )
                total = _call("+", "0", *(_call("*", "1", *product) for product in factors))
                if self.linear and any(len(part) > 1 for part, _ in term.data):
                    self.lemmas.append(f"(= {total} {self.factored(term.data)})")
                return _call("word", total)
            case "add" | "mul":
                return _call("word", self.exactly(term.op, *term.args))
            case "less":
                return f"(< {x} {y})" if term.data else f"(xor (< {x} {y}) (xor (< {x} 0) (< {y} 0)))"
            case "overflows" if term.data[1]:
                return f"(not (fits {self.exactly(term.data[0], *term.args)}))"
            case op if op in DIVISIONS and self.linear and term.args[1].value is None:
                return self.unknown_division(term)
            case "floordiv" | "mod":
                return f"(ite (> {y} 0) ({term.op.removeprefix('floor')} {x} {y}) 0)"
            case "sdiv" | "srem" | "udiv" | "urem":
                op = "div" if term.op.endswith("div") else "mod"
                other = self.uninterpreted(term)
                negative = f"(- ({op} (- {x}) {y}))" if term.op[0] == "s" else other
                return f"(ite (> {y} 0) (ite (>= {x} 0) ({op} {x} {y}) {negative}) {other})"
        return self.uninterpreted(term)


def _call(function: str, *args: str) -> str:
    return f"({function} {' '.join(args)})" if args else function
