"""One access through a view: a scalar, a vector with or without a mask, or a copy of the whole."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from gpumemlab.verifier.hunt.grammars.draws import Dice
from gpumemlab.verifier.hunt.grammars.places import Undefined
from gpumemlab.verifier.hunt.grammars.text import Text
from gpumemlab.verifier.hunt.grammars.views import Axis, Number, Shape
from gpumemlab.verifier.hunt.specimen import one_changed, plainer

KINDS = ("load", "affine", "vector", "masked", "transfer", "copy", "dim")
MAPS = ("minor identity", "transposed", "broadcast", "outer axis")


@dataclass(frozen=True)
class Transfer:
    """Data moves between the view and an argument of its own, in either direction."""

    kind: str
    writes: bool = False
    indices: tuple[Number, ...] = ()  # of the last axes; the others are 0
    lanes: tuple[int, ...] = (1,)
    mask: Number | None = None  # how many lanes are on, along each axis
    in_bounds: bool = True
    map: str = MAPS[0]

    def write(self, memref: str, shape: Shape, text: Text) -> None:
        axes, type_ = list(shape.axes.values()), shape.type("i32", 0)
        indices = [*[Number(0)] * len(axes), *self.indices][len(self.indices) :]
        if not all(0 <= index.value < axis.size.value for index, axis in zip(indices, axes, strict=True)):
            raise Undefined
        if self.kind == "copy":
            other, other_type = _partner([axis.size for axis in axes], text)
            ends = [(memref, type_), (other, other_type)][:: -1 if self.writes else 1]
            return text.line(f"memref.copy {ends[0][0]}, {ends[1][0]} : {ends[0][1]} to {ends[1][1]}")
        if self.kind == "dim":
            for position in range(len(axes)):
                size = text.value(f"memref.dim {memref}, {text.constant(position)} : {type_}")
                narrow = text.value(f"arith.index_cast {size} : index to i32")
                text.line("memref.store {}, {}[] : {}".format(narrow, *_partner([], text)))
            return None
        place = f"{memref}[{', '.join(map(text.operand, indices))}]"
        lanes = () if self.kind in ("load", "affine") else self.lanes
        read, write = self._vector(place, shape, indices, text) if lanes else self._scalar(place, type_)
        other, other_type = _partner(list(map(Number, lanes)), text)
        start = f"{other}[{', '.join([text.constant(0)] * len(lanes))}]"
        if lanes:
            whole = f"{start}{{}} {{{{in_bounds = {_flags([True] * len(lanes))}}}}}"
            fetch = f"vector.transfer_read {whole.format(', ' + text.scalar())} : {other_type}, {self._type}"
            keep = f"vector.transfer_write VALUE, {whole.format('')} : {self._type}, {other_type}"
        else:
            fetch, keep = f"memref.load {start} : {other_type}", f"memref.store VALUE, {start} : {other_type}"
        first, second = (fetch, write) if self.writes else (read, keep)
        return text.line(second.replace("VALUE", text.value(first)))

    @property
    def _type(self) -> str:
        return f"vector<{'x'.join(map(str, self.lanes))}xi32>"

    def _scalar(self, place: str, type_: str) -> tuple[str, str]:
        dialect = "affine" if self.kind == "affine" else "memref"
        return f"{dialect}.load {place} : {type_}", f"{dialect}.store VALUE, {place} : {type_}"

    def _axes(self, rank: int) -> Sequence[int | None]:
        """The memref's axis for each of the vector's. None repeats one element."""
        last = list(range(rank - len(self.lanes), rank))
        if self.map == "broadcast":
            return [None, *last[1:]]
        return {"transposed": last[::-1], "outer axis": [n - 1 for n in last]}.get(self.map, last)

    def _vector(self, place: str, shape: Shape, indices: list[Number], text: Text) -> tuple[str, str]:
        """The op that reads it, and the one that writes VALUE."""
        type_, vector, rank = shape.type("i32", 0), self._type, len(shape.axes)
        along, transfer = self._axes(rank), self.kind == "transfer"
        if not rank or not (
            transfer or (self.map == MAPS[0] and self.in_bounds and shape.axes[rank - 1].stride.known == 1)
        ):
            raise Undefined
        for axis, lanes in zip(along, self.lanes, strict=True):
            if axis is None:
                if self.writes or self.mask:
                    raise Undefined
                continue
            reach = min(lanes, self.mask.value) if self.mask and not transfer else lanes
            if axis < 0 or (self.in_bounds and indices[axis].value + reach > shape.axes[axis].size.value):
                raise Undefined
        mask, mask_type = "", ""
        if self.mask:  # a transfer's mask has its axes in the memref's order
            sizes = self.lanes[:: -1 if self.map == "transposed" else 1]
            mask_type, on = f"vector<{'x'.join(map(str, sizes))}xi1>", text.operand(self.mask)
            mask = text.value(f"vector.create_mask {', '.join([on] * len(sizes))} : {mask_type}")
        if transfer:
            results = ", ".join("0" if axis is None else f"d{axis}" for axis in along)
            order = f"affine_map<({', '.join(f'd{n}' for n in range(rank))}) -> ({results})>"
            flags = _flags([self.in_bounds or axis is None for axis in along])
            rest = f", {mask}" * bool(mask) + f" {{in_bounds = {flags}, permutation_map = {order}}}"
            return (
                f"vector.transfer_read {place}, {text.scalar()}{rest} : {type_}, {vector}",
                f"vector.transfer_write VALUE, {place}{rest} : {vector}, {type_}",
            )
        if bool(mask) != (self.kind == "masked") or (mask and len(self.lanes) > 1):
            raise Undefined
        if not mask:
            return (
                f"vector.load {place} : {type_}, {vector}",
                f"vector.store VALUE, {place} : {type_}, {vector}",
            )
        padding, types = (
            text.value(f"vector.broadcast {text.scalar()} : i32 to {vector}"),
            f"{type_}, {mask_type}, {vector}",
        )
        return (
            f"vector.maskedload {place}, {mask}, {padding} : {types} into {vector}",
            f"vector.maskedstore {place}, {mask}, VALUE : {types}",
        )

    def simpler(self) -> Iterator[Transfer]:
        if self.kind != "load":
            yield Transfer("load", self.writes, self.indices)
        if self.mask:
            yield replace(self, mask=None, kind="vector" if self.kind == "masked" else self.kind)
            yield from (replace(self, mask=mask) for mask in self.mask.simpler(1))
        if len(self.lanes) > 1:
            yield replace(self, lanes=self.lanes[1:])
        yield from plainer(self, writes=(False, True), in_bounds=(True, False), map=MAPS)
        yield from (replace(self, lanes=lanes) for lanes in one_changed(self.lanes, lambda n: range(1, n)))
        yield from (replace(self, indices=each) for each in one_changed(self.indices, lambda n: n.simpler(0)))

    @property
    def traits(self) -> list[str]:
        traits = {
            "an affine access": self.kind == "affine",
            "a vector": self.kind in ("vector", "masked", "transfer"),
            "a transfer": self.kind == "transfer",
            "a copy": self.kind == "copy",
            "memref.dim": self.kind == "dim",
            "a mask": self.mask,
            "lanes that may be out of bounds": not self.in_bounds,
            "a permutation map": self.map != MAPS[0],
        }
        return [trait for trait, holds in traits.items() if holds]


def _flags(flags: list[bool]) -> str:
    return str(flags).lower()


def _partner(sizes: list[Number], text: Text) -> tuple[str, str]:
    shape = Shape.of_argument(tuple(map(Axis, sizes)), None)
    return text.argument(f"%data{len(text.arguments)}", type_ := shape.type("i32", 0), shape), type_


def draw_transfer(dice: Dice, shape: Shape) -> Transfer:
    def number(values: range) -> Number:
        return Number(
            dice.mostly_first(values, 2) if len(values) > 1 else 0, dice.mostly_first(("static", "argument"))
        )

    kind = dice.pick((*KINDS, "vector", "transfer", "transfer", "transfer"))
    drawn = Transfer(
        kind, dice.once_in(2), tuple(number(range(axis.size.value)) for axis in shape.axes.values())
    )
    if kind not in ("vector", "masked", "transfer"):
        return drawn
    drawn = replace(
        drawn,
        lanes=tuple(
            dice.pick((2, 2, 1, 3, 4)) for _ in range(1 if kind == "masked" else dice.pick((1, 1, 2)))
        ),
    )
    if kind == "masked" or (kind == "transfer" and dice.once_in(3)):
        drawn = replace(drawn, mask=Number(dice.pick((1, 2, 3, 0)), dice.pick(("static", "argument"))))
    return (
        replace(drawn, in_bounds=dice.once_in(2), map=dice.mostly_first(MAPS))
        if kind == "transfer"
        else drawn
    )
