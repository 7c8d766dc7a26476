"""Ops that make vectors, rearrange their lanes and reduce them, in the vector and LLVM dialects."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from itertools import product
from operator import getitem
from typing import Any

from gpumemlab.ir import Op
from gpumemlab.ir.text import inside
from gpumemlab.ir.types import read_type
from gpumemlab.verifier.semantics.dialects.memref import combine
from gpumemlab.verifier.semantics.dialects.views import DYNAMIC
from gpumemlab.verifier.semantics.floating import FLOAT_FORMATS, float_bits
from gpumemlab.verifier.semantics.interpreter import meaning
from gpumemlab.verifier.semantics.values import (
    Scalar,
    Value,
    choose,
    lane_type,
    leaves,
    map_scalars,
    scalar,
    shape_of,
    shaped,
)
from gpumemlab.verifier.semantics.world import Opaque, Thread
from gpumemlab.verifier.smt.terms import FALSE, TRUE, all_of, any_of, const, eq, less, resize

Index = tuple[int, ...]

_INTRINSICS = {
    "add": "addi", "mul": "muli", "and": "andi", "or": "ori", "xor": "xori",
    "smax": "maxs", "smin": "mins", "umax": "maxu", "umin": "minu",
    "fadd": "addf", "fmul": "mulf", "fmax": "maxnumf", "fmin": "minnumf",
    "fmaximum": "maximumf", "fminimum": "minimumf",
}  # fmt: skip
"""How each of LLVM's reductions combines two lanes, in the words of `memref.atomic_rmw`."""


def shape_in(text: str) -> Index:
    return shape_of(read_type(text))


def indices_in(shape: Sequence[int]) -> Iterable[Index]:
    return product(*map(range, shape))


def lane_at(vector: Any, index: Iterable[int]) -> Any:
    return reduce(getitem, index, vector)


def _result(op: Op, lane: Callable[[Index], Value]) -> list[Value]:
    shape = shape_in(op.result_types[0])
    return [shaped([lane(index) for index in indices_in(shape)], shape)]


def poisoned(value: Value) -> Value:
    return map_scalars(value, lambda lane: scalar(lane.bits.like(0), TRUE))


@meaning("vector.shape_cast vector.from_elements")
def reshape(thread: Thread, op: Op, *operands: Value) -> list[Value]:
    return [shaped(list(leaves(operands)), shape_in(op.result_types[0]))]


@meaning("vector.to_elements")
def to_elements(thread: Thread, op: Op, vector: Value) -> list[Value]:
    return list(leaves(vector))


@meaning("vector.broadcast vector.splat")
def broadcast(thread: Thread, op: Op, source: Value) -> list[Value]:
    shape = shape_in(op.operand_types[0])

    def lane(index: Index) -> Any:
        return lane_at(source, map(int.__mod__, index[len(index) - len(shape) :], shape))

    return _result(op, lane)


@meaning("vector.transpose", "permutation")
def transpose(thread: Thread, op: Op, source: Value) -> list[Value]:
    order = op.integers("permutation") or (0,)
    return _result(
        op, lambda index: lane_at(source, (at for _, at in sorted(zip(order, index, strict=True))))
    )


@meaning("vector.shuffle llvm.shufflevector", "mask")
def shuffle(thread: Thread, op: Op, first: tuple[Value, ...], second: tuple[Value, ...]) -> list[Value]:
    both = first + second
    return [tuple(poisoned(both[0]) if at < 0 else both[at] for at in op.integers("mask"))]


@meaning("vector.step llvm.intr.stepvector llvm.intr.experimental.stepvector")
def step(thread: Thread, op: Op) -> list[Value]:
    element: Any = lane_type(read_type(op.result_types[0]))
    return _result(op, lambda index: scalar(const(index[0], element.bits)))


@meaning("vector.create_mask vector.constant_mask", "mask_dim_sizes")
def make_mask(thread: Thread, op: Op, *operands: Scalar) -> list[Value]:
    bounds = [*map(thread.settle, operands), *(scalar(const(n)) for n in op.integers("mask_dim_sizes"))]
    poison = any_of(bound.poison for bound in bounds)

    def lane(index: Index) -> Scalar:
        below = (less(const(at), bound.bits) for at, bound in zip(index, bounds, strict=True))
        return scalar(thread.world.conceal(all_of(below)), poison)

    return _result(op, lane)


def _position(thread: Thread, op: Op, operands: Sequence[Scalar]) -> list[Scalar]:
    """A vector of no dimensions needs none, but is kept as one lane."""
    dynamic = (thread.settle(operand) for operand in operands)
    numbers = op.integers("static_position") or [DYNAMIC] * len(operands)
    position = [next(dynamic) if number == DYNAMIC else scalar(const(number)) for number in numbers]
    return [scalar(resize(each.bits, max(each.bits.width, 64)), each.poison) for each in position]


@meaning("vector.extract vector.extractelement llvm.extractelement", "static_position")
def extract(thread: Thread, op: Op, source: Any, *operands: Scalar) -> list[Value]:
    for index in _position(thread, op, operands):
        if index.poison is FALSE and index.bits.value in range(len(source)):
            source = source[index.bits.value]
            continue
        parts, source = source, poisoned(source[0])
        for number, part in enumerate(parts):
            source = choose(eq(index.bits, number) & ~index.poison, part, source)
    return reshape(thread, op, source)


@meaning("vector.insert vector.insertelement llvm.insertelement", "static_position")
def insert(thread: Thread, op: Op, *operands: Any) -> list[Value]:
    value, whole = operands[1::-1] if op.name == "llvm.insertelement" else operands[:2]
    position, shape = _position(thread, op, operands[2:]), shape_in(op.result_types[0])
    lanes = shaped(list(leaves(value)), shape[len(position) :])
    bounds = zip(position, shape, strict=False)
    spoiled = any_of(index.poison | ~less(index.bits, size, signed=False) for index, size in bounds)

    def lane(index: Index) -> Value:
        here = all_of(eq(given.bits, at) for given, at in zip(position, index, strict=False))
        return choose(here, lane_at(lanes, index[len(position) :]), lane_at(whole, index))

    (result,) = _result(op, lane)
    return [choose(spoiled, poisoned(whole), result)]


def _offsets(op: Op) -> Index:
    if set(op.integers("strides")) - {1}:
        raise Opaque
    return op.integers("offsets")


@meaning("vector.extract_strided_slice", "offsets sizes strides")
def extract_slice(thread: Thread, op: Op, source: Value) -> list[Value]:
    offsets = _offsets(op)
    return _result(op, lambda index: lane_at(source, map(int.__add__, index, offsets + (0,) * len(index))))


@meaning("vector.insert_strided_slice", "offsets strides")
def insert_slice(thread: Thread, op: Op, part: Value, whole: Value) -> list[Value]:
    offsets, shape = _offsets(op), shape_in(op.operand_types[0])
    if len(offsets) < len(shape):
        raise Opaque
    places = indices_in((1,) * (len(offsets) - len(shape)) + shape)
    new = dict(zip((tuple(map(int.__add__, offsets, at)) for at in places), leaves(part), strict=True))
    return _result(op, lambda index: new.get(index) or lane_at(whole, index))


@meaning(" ".join(f"llvm.intr.vector.reduce.{word}" for word in _INTRINSICS))
def reduce_in_order(thread: Thread, op: Op, *operands: Value) -> list[Value]:
    kind = _INTRINSICS[op.name.rpartition(".")[2]]
    return [reduce(partial(combine, thread, kind, op.result_types[0]), leaves(operands))]


@meaning("vector.reduction", "kind")
def reduction(thread: Thread, op: Op, vector: Value, *start: Scalar) -> list[Value]:
    """MLIR leaves the order open. A proof takes its lowering's, and a counterexample must not need it."""
    word, type_, lanes = inside(op.attributes["kind"]), op.result_types[0], list(leaves(vector))
    if type_.startswith("i"):
        kind = f"{word}i" if word in _INTRINSICS else word.removesuffix("i")
    else:
        kind = word if word.endswith("f") else f"{word}f"
    fold = partial(reduce, partial(combine, thread, kind, type_))
    if kind not in ("addf", "mulf"):
        return [fold([*lanes, *start])]
    if type_ not in FLOAT_FORMATS:
        raise Opaque
    neutral = scalar(lanes[0].bits.like(float_bits(float(kind == "mulf"), type_) or 0))
    result = fold([*(start or [neutral] * (len(lanes) > 1)), *lanes])
    if result.bits.value is not None:
        thread.world.vouch(thread, eq(result.bits, fold([*reversed(lanes), *start]).bits))
    return [result]
