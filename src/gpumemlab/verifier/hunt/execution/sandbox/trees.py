"""Builds and edits ops in generic form."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count

from gpumemlab.ir import Block, Op
from gpumemlab.ir.ops import Region

Value = tuple[str, str]  # its name and its type
_SERIALS = count()
_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")


def fresh(type_: str) -> Value:
    return f"%new{next(_SERIALS)}", type_


def several(types: Sequence[str]) -> list[Value]:
    """The results of one new op."""
    name = fresh("")[0]
    return [(f"{name}#{number}" if len(types) > 1 else name, type_) for number, type_ in enumerate(types)]


def op(
    name: str,
    operands: Sequence[Value] = (),
    results: Sequence[Value] = (),
    /,
    *regions: Region,
    **attributes: str,
) -> Op:
    (used, used_types), (made, made_types) = (
        tuple(zip(*each, strict=True)) or ((), ()) for each in (operands, results)
    )
    return Op(name, made, used, (), regions, attributes, used_types, made_types, None)


def region(ops: Iterable[Op], arguments: Sequence[Value] = ()) -> tuple[Block]:
    return (
        Block(
            "^bb0", tuple(name for name, _ in arguments), tuple(type_ for _, type_ in arguments), tuple(ops)
        ),
    )


def operands(of: Op) -> list[Value]:
    return list(zip(of.operands, of.operand_types, strict=True))


def results(of: Op) -> list[Value]:
    return list(zip(of.results, of.result_types, strict=True))


def arguments(of: Block) -> list[Value]:
    return list(zip(of.arguments, of.argument_types, strict=True))


def let(ops: list[Op], name: str, used: Sequence[Value], type_: str = "index", /, **attributes: str) -> Value:
    """Appends an op with one result to `ops`."""
    value = fresh(type_)
    ops.append(op(name, used, [value], **attributes))
    return value


def constant(ops: list[Op], number: int, type_: str = "index") -> Value:
    return let(ops, "arith.constant", (), type_, value=f"{number} : {type_}")


def compare(ops: list[Op], predicate: str, left: Value, right: Value) -> Value:
    return let(ops, "arith.cmpi", [left, right], "i1", predicate=f"{_PREDICATES.index(predicate)} : i64")


def tell(ops: list[Op], function: str, *given: Value | int) -> None:
    """Appends a call to the runtime. Until the last moment it is an op of its own, which needs no symbol."""
    ops.append(op(f"rt.{function}", _values(ops, given)))


def ask(ops: list[Op], function: str, *given: Value | int, type_: str = "index") -> Value:
    return let(ops, f"rt.{function}", _values(ops, given), type_)


def doubt(ops: list[Op]) -> None:
    tell(ops, "doubt", constant(ops, 1, "i1"))


def _values(ops: list[Op], given: Sequence[Value | int]) -> list[Value]:
    return [constant(ops, each) if isinstance(each, int) else each for each in given]


def define(ops: list[Op], name: Value, value: Value) -> None:
    """Gives a value a second name."""
    ops.append(op("arith.select", [constant(ops, 1, "i1"), value, value], [name]))


def with_attributes(old: Op, changes: Mapping[str, str | None]) -> Op:
    """None removes an attribute."""
    kept = {key: text for key, text in {**old.attributes, **changes}.items() if text is not None}
    return replace(old, attributes=kept, properties=old.properties.intersection(kept))


def rewritten(root: Op, rule: Callable[[Op], Iterable[Op]]) -> Op:
    """Replace each op below the root, innermost first."""

    def block(old: Block) -> Block:
        return replace(old, ops=tuple(new for each in old.ops for new in rule(rewritten(each, rule))))

    return (
        replace(root, regions=tuple(tuple(map(block, each)) for each in root.regions))
        if root.regions
        else root
    )


def renamed(root: Op, names: Mapping[str, str]) -> Op:
    """The tree with other values used in place of these."""
    return rewritten(root, lambda old: [replace(old, operands=tuple(names.get(n, n) for n in old.operands))])


def with_block(root: Op, old: Block, ops: Iterable[Op]) -> Op:
    """The tree with other ops in one of its blocks."""

    def block(each: Block) -> Block:
        return replace(
            each, ops=tuple(ops if each is old else (with_block(inner, old, ops) for inner in each.ops))
        )

    return (
        replace(root, regions=tuple(tuple(map(block, each)) for each in root.regions))
        if root.regions
        else root
    )


def blocks(root: Op, visible: Sequence[Value] = ()) -> Iterator[tuple[Block, list[Value]]]:
    """Each block below the root, with values that can be used from its start."""
    for each in root.regions:
        outer = list(visible)
        for block in each:
            known = outer + arguments(block)
            yield block, list(known)
            for inner in block.ops:
                yield from blocks(inner, known)
                known += results(inner)
            if block is each[0]:
                outer = known
