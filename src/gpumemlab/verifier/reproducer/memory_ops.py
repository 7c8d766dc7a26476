"""Spells out the memory ops that stock passes cannot lower, or that would need a runtime library."""

import re
from dataclasses import replace

from gpumemlab.ir import Block, Op
from gpumemlab.ir.text import inside, split
from gpumemlab.ir.types import MemRefType, read_type
from gpumemlab.models.types import ArrayType, FloatType, IntType
from gpumemlab.verifier.reproducer.ops import constant, make
from gpumemlab.verifier.semantics.values import shape_of


def copy_as_loops(copy: Op, number: int) -> list[Op]:
    source, target = zip(copy.operands, copy.operand_types, strict=True)
    types = [read_type(text) for text in copy.operand_types]
    views = [type_ for type_ in types if isinstance(type_, MemRefType)]
    if len(views) < 2 or all(view.row_major for view in views):
        return [copy]
    indices = [(f"%index{number}_{axis}", "index") for axis in range(len(views[0].sizes))]
    element, zero, one = (
        (f"%element{number}", _element(source[1])),
        *((f"%{n}_{number}", "index") for n in ("from", "by")),
    )
    body = [
        make("memref.load", [element], [source, *indices]),
        make("memref.store", [], [element, target, *indices]),
    ]
    for axis, (name, _) in reversed(list(enumerate(indices))):
        which, size = (f"{name}_axis", "index"), (f"{name}_size", "index")
        block = Block("^bb0", (name,), ("index",), (*body, make("scf.yield", [], [])))
        loop = replace(make("scf.for", [], [zero, size, one]), regions=((block,),))
        body = [constant(which, axis), make("memref.dim", [size], [source, which]), loop]
    return [constant(zero, 0), constant(one, 1), *body]


def as_transfer(access: Op, number: int) -> list[Op]:
    """A `vector.load` or `vector.store` of several dimensions."""
    writes, operands = not access.results, list(zip(access.operands, access.operand_types, strict=True))
    vector, view = (
        read_type((access.operand_types + access.result_types)[0 if writes else -1]),
        read_type(operands[writes][1]),
    )
    if not (
        isinstance(vector, ArrayType)
        and isinstance(view, MemRefType)
        and isinstance(view.element, IntType | FloatType)
    ):
        return [access]
    axes, rank = [f"d{axis}" for axis in range(len(view.sizes))], len(shape_of(vector))
    properties = {
        "permutation_map": f"affine_map<({', '.join(axes)}) -> ({', '.join(axes[-rank:])})>",
        "in_bounds": f"[{', '.join(['true'] * rank)}]",
        "operandSegmentSizes": f"array<i32: 1, {f'1, {len(axes)}' if writes else f'{len(axes)}, 1'}, 0>",
    }
    if writes:
        return [make("vector.transfer_write", [], operands, **properties)]
    padding, results = (
        (f"%padding{number}", _element(operands[0][1])),
        [(access.results[0], access.result_types[0])],
    )
    zero = constant(padding, 0.0 if isinstance(view.element, FloatType) else 0)
    return [zero, make("vector.transfer_read", results, [*operands, padding], **properties)]


def _element(memref: str) -> str:
    """As it is written, since a model of the type does not tell `index` from `i64`."""
    return re.sub(r"^((\d+|\?)x)*", "", split(inside(memref))[0])
