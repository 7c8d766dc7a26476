"""`select` and `store` behave as a dictionary does, whether folded, rewritten or given to Z3."""

from hypothesis import given, settings
from hypothesis import strategies as st

from gpumemlab.verifier.smt import terms as t
from gpumemlab.verifier.smt.clock import Clock
from gpumemlab.verifier.smt.solver import solve

CELL = 8
P, Q, X = t.symbol("p"), t.symbol("q"), t.symbol("x", CELL)
MEMORY, FLAG = t.symbol("memory", -CELL), t.symbol("flag", 1)

# There are few addresses and values, so that they often meet.
numbers = st.sampled_from([0, 1, 2, 2**64 - 1])
addresses = st.tuples(st.sampled_from([None, P, Q]), numbers)
cells = st.sampled_from([X, *(t.const(n, CELL) for n in (0, 1, 255))])
arrays = st.recursive(
    st.tuples(st.just("filled"), cells),
    lambda inner: (
        st.tuples(st.just("stores"), inner, st.lists(st.tuples(addresses, cells), min_size=1, max_size=4))
        | st.tuples(st.just("copy"), inner, addresses, inner, addresses)
        | st.tuples(st.just("either"), inner, inner)
    ),
    max_leaves=4,
)
assignments = st.fixed_dictionaries(
    {P: numbers, Q: numbers, X: st.sampled_from([0, 1, 7]), FLAG: st.integers(0, 1)}
)


def address(place, known):
    base, offset = place
    return t.const(offset) if base is None else known.get(base, base) + offset


def build(tree, known):
    match tree:
        case "filled", cell:
            return t.filled(known.get(cell, cell))
        case "stores", inner, writes:
            array = build(inner, known)
            for place, cell in writes:
                array = t.store(array, address(place, known), known.get(cell, cell))
            return array
        case "copy", inner, to, source, from_:
            return t.store(
                build(inner, known), address(to, known), t.select(build(source, known), address(from_, known))
            )
        case "either", then, otherwise:
            return t.ite(known.get(FLAG, FLAG), build(then, known), build(otherwise, known))


def look_up(tree, place, values):
    """The same in plain Python."""

    def same(other):
        return (values.get(place[0], 0) + place[1] - values.get(other[0], 0) - other[1]) % 2**64 == 0

    match tree:
        case "filled", cell:
            return values.get(cell, cell.value)
        case "stores", inner, writes:
            hits = [cell for other, cell in writes if same(other)]
            return values.get(hits[-1], hits[-1].value) if hits else look_up(inner, place, values)
        case "copy", inner, to, source, from_:
            return look_up(source, from_, values) if same(to) else look_up(inner, place, values)
        case "either", then, otherwise:
            return look_up(then if values[FLAG] else otherwise, place, values)


@settings(max_examples=250)
@given(arrays, addresses, assignments, st.sets(st.sampled_from("pqxf")))
def test_folding_rewriting_and_z3_read_what_a_dictionary_holds(tree, place, values, early):
    constants = {symbol: symbol.like(value) for symbol, value in values.items()}
    expected = t.const(look_up(tree, place, values), CELL)
    assert t.select(build(tree, constants), address(place, constants)) is expected
    some = {symbol: value for symbol, value in constants.items() if symbol.data[0] in early}
    read = t.select(build(tree, some), address(place, some))
    assert t.substitute(read, constants) is expected
    fixed = t.all_of(t.eq(symbol, value) for symbol, value in constants.items())
    assert solve(fixed, Clock(10), [read])[read] is expected


def always(claim):
    return solve(~claim, Clock(10)) is None


@settings(max_examples=60)
@given(st.lists(st.tuples(addresses, cells), max_size=4), addresses, addresses, cells)
def test_a_store_to_any_memory_changes_its_own_cell_and_no_other(earlier, written, read, cell):
    array = MEMORY
    for place, old in earlier:
        array = t.store(array, address(place, {}), old)
    to, from_ = address(written, {}), address(read, {})
    expected = t.ite(t.eq(to, from_), cell, t.select(array, from_))
    assert always(t.eq(t.select(t.store(array, to, cell), from_), expected))


def test_addresses_that_look_different_may_be_one():
    assert not always(t.eq(t.select(t.store(MEMORY, P, X), Q), t.select(MEMORY, Q)))
    assert not always(t.eq(t.select(t.store(MEMORY, t.const(4), X), Q), t.select(MEMORY, Q)))
    assert not always(t.eq(t.select(t.store(MEMORY, P, X), t.const(4)), t.select(MEMORY, t.const(4))))
