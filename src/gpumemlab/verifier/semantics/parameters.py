"""The numbers that a caller chooses. Both sides of a comparison get the same ones, by name."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from gpumemlab.ir.types import MemRefType, read_type
from gpumemlab.models.types import ArrayType, FloatType, IntType, PointerType, StructType, VectorType
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.unknowns import taint
from gpumemlab.verifier.semantics.values import AnyType, Scalar, Value, build, members
from gpumemlab.verifier.smt.terms import FALSE, Term, const, symbol

Role = Literal["size", "integer", "float", "stride", "offset", "address"]


@dataclass(frozen=True)
class Parameter:
    symbol: Term
    role: Role
    type: AnyType  # for a memref's fields, the memref's
    argument: int


def parameters(program: Program) -> list[Parameter]:
    """Every number that a caller chooses, named as `values.build` names it."""

    def walk(type_: AnyType, name: str) -> Iterator[tuple[str, int, Role, AnyType]]:
        match type_:
            case MemRefType():
                yield f"{name}.base", 64, "address", type_
                yield from (
                    (f"{name}.size{i}", 64, "size", type_) for i, n in enumerate(type_.sizes) if n is None
                )
                for axis, stride in reversed(list(enumerate(() if type_.row_major else type_.strides))):
                    if stride is None:
                        yield f"{name}.stride{axis}", 64, "stride", type_
                if type_.offset is None:
                    yield f"{name}.offset", 64, "offset", type_
            case StructType() | ArrayType() | VectorType():
                for index, part in enumerate(members(type_)):
                    yield from walk(part, f"{name}.{index}")
            case IntType() | FloatType():
                yield name, type_.bits, "integer" if isinstance(type_, IntType) else "float", type_
            case PointerType():
                yield name, program.target.bits(type_), "address", type_

    return [
        Parameter(symbol(name, width), role, owner, index)
        for index, type_ in enumerate(program.argument_types)
        for name, width, role, owner in walk(read_type(type_), f"arg.{index}")
    ]


def symbolic_arguments(program: Program) -> list[Value]:
    def argument(position: int, text: str) -> Value:
        def leaf(name: str, width: int) -> Scalar:
            poison = taint(name) if position in program.handover.poison else FALSE
            doubtful = position in program.handover.undefined or (program.keeps_undef and poison is not FALSE)
            unset = taint(f"{name} bits", width) if doubtful else const(0, width)
            return Scalar(symbol(name, width) & ~unset, unset, poison)

        return build(read_type(text), program.target, leaf, f"arg.{position}")

    return [argument(*each) for each in enumerate(program.argument_types)]
