"""Folding, rewriting and Z3 must all give a term the same value."""

from hypothesis import given, settings
from hypothesis import strategies as st

from gpumemlab.verifier.refute.minimise import Unknown, minimise
from gpumemlab.verifier.smt import terms as t
from gpumemlab.verifier.smt.clock import Clock
from gpumemlab.verifier.smt.smtlib import Exact
from gpumemlab.verifier.smt.solver import impossible_over_integers, solve

WIDTH = 6
X, Y = t.symbol("x", WIDTH), t.symbol("y", WIDTH)
OPERATIONS = [
    t.add,
    t.mul,
    lambda a, b: a - b,
    lambda a, b: a & ~b,
    lambda a, b: a | b,
    lambda a, b: a ^ b,
    lambda a, b: t.ite(t.less(a, b), a, b),
    lambda a, b: t.ite(t.less(a, b, signed=False) | t.eq(a + 1, b), a, b),
    lambda a, b: t.concat([t.extract(a, 1, 1), t.extract(a, 2, 2), t.extract(b, 0, 3)]),
    lambda a, b: t.resize(t.extract(a, 0, 3), WIDTH, signed=True) + b,
    *(lambda a, b, op=op: t.binary(op, a, b) for op in (*sorted(t.DIVISIONS), "shl", "lshr", "ashr")),
    *(
        lambda a, b, op=op, signed=signed: t.resize(t.overflows(op, signed, a, b), WIDTH)
        for op in ("add", "sub", "mul")
        for signed in (False, True)
    ),
]
numbers = st.integers(0, 2**WIDTH - 1) | st.sampled_from([0, 1, 2**WIDTH - 1, 2 ** (WIDTH - 1)])
trees = st.recursive(
    st.sampled_from("xy") | numbers,
    lambda inner: st.tuples(st.sampled_from(OPERATIONS), inner, inner),
    max_leaves=6,
)


def build(tree, leaves):
    if isinstance(tree, tuple):
        return tree[0](build(tree[1], leaves), build(tree[2], leaves))
    return leaves.get(tree) or t.const(tree, WIDTH)


@settings(max_examples=600)
@given(trees, numbers, numbers)
def test_three_evaluations_agree(tree, x, y):
    values = {X: t.const(x, WIDTH), Y: t.const(y, WIDTH)}
    symbolic, folded = build(tree, {"x": X, "y": Y}), build(tree, {"x": values[X], "y": values[Y]})
    assert t.substitute(symbolic, values) is folded
    assert solve(t.eq(X, x) & t.eq(Y, y), Clock(10), [symbolic])[symbolic] is folded


def test_equal_polynomials_are_one_object():
    assert (X + Y) * (X - Y) is X * X - Y * Y


def test_long_sums_keep_their_value():
    parts = [t.symbol(f"s{n}", WIDTH) for n in range(100)]
    total = sum(parts[1:], parts[0]) * (X + Y)
    assert t.substitute(total, dict.fromkeys([*parts, X, Y], t.const(1, WIDTH))).value == 200 % 64


def test_integers_wrap_unless_an_operation_is_taken_as_exact():
    n, four = t.symbol("n"), t.const(4)
    wrong, exact = ~t.eq(t.binary("floordiv", n * 4, four), n), [Exact(t.TRUE, "mul", n, four)]
    assert impossible_over_integers(wrong, Clock(10), exact)
    assert not impossible_over_integers(wrong, Clock(10))
    assert not impossible_over_integers(wrong, Clock(10), [Exact(t.less(n, 0), "mul", n, four)])
    assert not impossible_over_integers(~t.eq(t.binary("mod", n, four), t.binary("srem", n, four)), Clock(10))


@settings(max_examples=40)
@given(trees, numbers)
def test_the_least_solution_is_the_first_in_a_plain_search(tree, wanted):
    formula = t.eq(build(tree, {"x": X, "y": Y}) + X, wanted)
    grid = ({X: X.like(x), Y: Y.like(y)} for x in range(4) for y in range(2**WIDTH))
    first = next((values for values in grid if t.substitute(formula, values) is t.TRUE), None)
    least = minimise(formula & t.less(X, 4, signed=False), [Unknown(X, 0), Unknown(Y, 0)], Clock(10))
    assert (least and least[1]) == first


def test_signed_numbers_are_tried_from_zero_outwards():
    assert minimise(~t.eq(X, 0), [Unknown(X, 0, signed=True)], Clock(10))[1][X].signed == 1
    assert minimise(t.less(X, 0), [Unknown(X, 0, signed=True)], Clock(10))[1][X].signed == -1


def test_bounds_that_are_held_back_still_count():
    n, size = t.symbol("n", 16), t.symbol("size", 16)
    bounds = t.all_of(t.less(n + (37 * k) % 101, size, signed=False) for k in range(101))
    formula = bounds & t.less(n.like(2), n) & t.less(n, 1000)
    least = minimise(formula, [Unknown(size, 1), Unknown(n, 0)], Clock(20))[1]
    assert (least[size].value, least[n].value) == (104, 3)
