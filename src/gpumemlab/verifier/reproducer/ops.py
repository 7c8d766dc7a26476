"""Makes ops, for the rewrites."""

from collections.abc import Sequence

from gpumemlab.ir import Op

Typed = tuple[str, str]  # a value and its type


def make(name: str, results: Sequence[Typed], operands: Sequence[Typed], **properties: str) -> Op:
    values, types = (tuple(pair[side] for pair in operands) for side in (0, 1))
    names, result_types = (tuple(pair[side] for pair in results) for side in (0, 1))
    return Op(name, names, values, (), (), properties, types, result_types, None, frozenset(properties))


def constant(result: Typed, number: float) -> Op:
    return make("arith.constant", [result], [], value=f"{number} : {result[1]}")
