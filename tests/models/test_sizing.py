from itertools import combinations, product

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from gpumemlab import InputError, allocation
from gpumemlab.models.sizing_history import STRATEGIES, ArrayUse, upstream_offset

ROWS = "[lo, hi] -> { S[i, j] -> A[i, j] : lo <= i < hi and 0 <= j < 3 }"
small = st.integers(-4, 6)


@settings(max_examples=60)
@given(
    st.lists(st.tuples(small, small, st.integers(1, 3)), min_size=1, max_size=2),
    st.integers(1, 3),
    small,
    small,
)
def test_agrees_with_enumeration(accesses, width, lo, hi):
    statements = [
        f"S[i, j] -> A[{scale}i + {shift}, j] : lo <= i < hi and i mod {every} = 0 and 0 <= j < {width}"
        for scale, shift, every in accesses
    ]
    array = allocation(f"[lo, hi] -> {{ {'; '.join(statements)} }}", 8, inner=(3,))
    rows = [a * i + b for (a, b, every), i in product(accesses, range(lo, hi)) if i % every == 0]
    expected = (min(rows) * 3, (max(rows) - min(rows) + 1) * 24) if rows else (0, 0)
    fixed = array.at(lo=lo, hi=hi)
    assert (fixed.offset, fixed.nbytes) == expected
    values = dict(zip(sympy.symbols("lo hi", integer=True), (lo, hi), strict=True))
    assert (
        tuple(sympy.sympify(formula).xreplace(values) for formula in (array.offset, array.nbytes)) == expected
    )


def test_documented_example():
    fixed = allocation(ROWS, element_bytes=4, inner=(3,)).at(lo=1).at(hi=10)
    assert (fixed.offset, fixed.nbytes, fixed.bounds) == (3, 108, (10, 3))
    assert type(fixed.nbytes) is int


def test_huge_and_scalar_arrays():
    assert allocation(ROWS, 4, (3,)).at(lo=0, hi=10**20).nbytes == 12 * 10**20
    assert allocation("{ S[i] -> x[] : 0 <= i < 9 }", 8).nbytes == 8


def test_an_inner_size_may_be_a_parameter():
    array = allocation("[n, m] -> { S[i] -> A[i, 0] : 2 <= i < n }", 4, inner=("m",))
    assert (array.at(n=5, m=7).offset, array.at(n=5, m=7).nbytes) == (14, 84)


def test_row_overflow_is_judged_for_the_given_parameters():
    array = allocation("[m] -> { S[j] -> A[0, j] : 0 <= j < m }", 4, inner=(3,))
    assert array.at(m=3).nbytes == 12
    for ask in (lambda: array.at(m=4), lambda: array.nbytes):
        with pytest.raises(InputError, match="outside the array's rows"):
            ask()


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("{ S[i] -> A[i] : i >= 0 }", {}, "unbounded"),
        ("[n] -> { S[i] -> A[i] : i < n }", {}, "unbounded"),
        ("{ S[i] -> A[i * i] : 0 <= i < 4 }", {}, "affine"),
        ("{ S[i] -> A[i] : 0 <= i < n }", {}, "declare its parameters"),
        ("{ S[] -> A[0]; S[] -> B[0] }", {}, "exactly one array"),
        ("{ S[] -> A[0] } { S[] -> A[9] }", {}, "one pair of braces"),
        (ROWS, {}, "inner= needs 1 size"),
        (ROWS, {"inner": (2,)}, "outside the array's rows"),
        (ROWS, {"inner": (-3,)}, "negative size"),
        (ROWS, {"inner": 3}, "inner= must be a sequence"),
        (ROWS, {"inner": (3,), "element_bytes": 0}, "element_bytes"),
    ],
)
def test_bad_input_names_its_cause(text, options, cause):
    with pytest.raises(InputError, match=cause):
        allocation(text, **options)


def test_unknown_parameter():
    with pytest.raises(InputError, match="'n' is not one of the parameters: lo, hi"):
        allocation(ROWS, 4, (3,)).at(n=1)


def test_the_four_strategies():
    def outcomes(use):
        return [strategy(use) for strategy in STRATEGIES.values()]

    assert outcomes(ArrayUse(allocation("{ S[] -> A[0] : false }"), allocation("{ S[] -> A[0] }"))) == [
        0,
        4,
        4,
        None,
    ]
    matrix = [allocation(f"{{ S[] -> A[0, 0] : {runs} }}", 4, (3,)) for runs in ("false", "true")]
    assert outcomes(ArrayUse(*matrix)) == [0, 0, 12, None]
    assert outcomes(ArrayUse(allocation(ROWS, 4, (3,)), values={"lo": 2, "hi": 2})) == [0, 0, 0, 0]


def test_upstream_offset_is_right_only_from_row_0_or_up_to_the_row_length():
    rows = allocation(ROWS, 4, (3,))
    assert [upstream_offset(rows.at(lo=1, hi=hi)) for hi in (10, 3)] == [10, 3]
    for lo, hi in combinations(range(6), 2):
        array = rows.at(lo=lo, hi=hi)
        assert (upstream_offset(array) == array.offset) == (lo == 0 or hi == 3)


def test_a_square_array_does_not_hide_upstreams_offset():
    square = allocation(ROWS, 4, (10,)).at(lo=1, hi=9)
    assert (upstream_offset(square), square.offset) == (9, 10)
