"""Programs for `sroa`: allocas, and loads, stores, fills and copies that reach into them by any route."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from gpumemlab.models.types import ArrayType, IntType, PointerType, StructType, Type, VectorType
from gpumemlab.verifier.hunt.grammars import aggregates
from gpumemlab.verifier.hunt.grammars.aggregates import (
    BYTE,
    MOST_BYTES,
    VALUE_TYPES,
    WAYS,
    Path,
    follow,
    layout_of,
    members,
    parts,
)
from gpumemlab.verifier.hunt.grammars.draws import Dice
from gpumemlab.verifier.hunt.specimen import Specimen, one_changed, one_dropped, plainer, rarest, without

# MLIR gives an integer that has no entry the alignment of the next wider one, so the list must be complete.
_ENTRIES = ", ".join(
    f"#dlti.dl_entry<i{bits}, dense<{bits}> : vector<2xi64>>" for bits in (8, 16, 32, 64, 128)
)
LAYOUT_SPEC = f"dlti.dl_spec = #dlti.dl_spec<{_ENTRIES}>"
_UNALIGNED = "{alignment = 1 : i64}"
NO_LAYOUT = "no stated layout"  # a trait


@dataclass(frozen=True)
class Place:
    slot: int
    path: Path = ()
    past: int = 0  # bytes beyond the start of what the path names, which may be padding or a neighbour

    def simpler(self) -> Iterator[Place]:
        if self.path:
            yield replace(self, path=self.path[:-1])
        yield from plainer(self, past=range(self.past + 1))
        if any(hop.way != WAYS[0] for hop in self.path[1:]):
            yield replace(self, path=(self.path[0], *(replace(hop, way=WAYS[0]) for hop in self.path[1:])))
        for path in one_changed(self.path, lambda hop: plainer(hop, way=WAYS)):
            yield replace(self, path=path)


@dataclass(frozen=True)
class Step:
    """Moves bytes from `source` to `target`. None stands for the world outside: an argument or a result."""

    kind: str  # store, load, fill or copy
    target: Place | None = None
    source: Place | None = None
    type: Type | None = None  # what a load or store moves, if not the type at its place
    short: int = 0  # bytes by which a fill or copy stops before the end of its place
    overlapping: bool = False  # memmove instead of memcpy

    @property
    def place(self) -> Place:
        place = self.target or self.source
        assert place
        return place

    def simpler(self) -> Iterator[Step]:
        if self.kind == "copy":
            if self.source and self.target:
                yield from (replace(self, source=None), replace(self, target=None))
            elif self.source:
                yield Step("load", source=self.source)
            else:
                yield Step("fill", self.target, short=self.short)
        if self.kind == "fill":
            yield Step("store", self.target)
        yield from plainer(self, type=(None, *VALUE_TYPES), short=range(self.short + 1))
        yield from plainer(self, overlapping=(False, True))
        for end in ("target", "source"):
            if place := getattr(self, end):
                yield from (replace(self, **{end: simpler}) for simpler in place.simpler())


@dataclass(frozen=True)
class SlotProgram(Specimen):
    slots: tuple[Type, ...]
    steps: tuple[Step, ...]
    states_layout: bool = True  # whether the module tells MLIR the target's alignments
    space: int = 0  # the address space of the memory outside

    def type_at(self, place: Place) -> Type:
        return follow(self.slots[place.slot], place.path)[0]

    def value_type(self, step: Step) -> Type:
        own = self.type_at(step.place)
        return step.type or (own if own in VALUE_TYPES else BYTE)

    def size(self, step: Step) -> int:
        if step.kind in ("load", "store"):
            return layout_of(self.value_type(step)).store_size
        return layout_of(self.type_at(step.place)).size - step.short

    def span(self, place: Place, size: int) -> range:
        start = follow(self.slots[place.slot], place.path)[1] + place.past
        return range(start, start + size)

    @cached_property
    def is_defined(self) -> bool:
        """Every access is in bounds, no memcpy overlaps, and no load sees a byte that was never written."""
        sizes = [layout_of(type_).size for type_ in self.slots]
        if max(sizes, default=0) > MOST_BYTES:
            return False
        written = [[False] * size for size in sizes]
        for step in self.steps:
            size = self.size(step)
            ends = [(end.slot, self.span(end, size)) for end in (step.source, step.target) if end]
            if size <= 0 or any(span.stop > sizes[slot] for slot, span in ends):
                return False
            (first_slot, first), (last_slot, last) = ends[0], ends[-1]
            moved = written[first_slot][first.start : first.stop] if step.source else [True] * size
            if step.kind == "load" and not all(moved):
                return False
            if len(ends) == 2 and first_slot == last_slot and set(first) & set(last) and not step.overlapping:
                return False
            if step.target:
                written[last_slot][last.start : last.stop] = moved
        return bool(self.steps)

    @cached_property
    def text(self) -> str:
        return SlotText(self).module()

    @property
    def traits(self) -> frozenset[str]:
        types = [part for slot in self.slots for part in parts(slot)]
        types += [step.type for step in self.steps if step.type]
        hops = [hop for step in self.steps for end in (step.source, step.target) if end for hop in end.path]
        copies = [step for step in self.steps if step.kind == "copy"]
        return rarest(
            {NO_LAYOUT: not self.states_layout},
            {"a pointer kept in memory": any(hop.way == "reloaded" for hop in hops)},
            {
                "a copy within one alloca": any(
                    s.source and s.target and s.source.slot == s.target.slot for s in copies
                )
            },
            {"a vector": any(isinstance(t, VectorType) for t in types)},
            {
                "an integer of an odd width": any(
                    isinstance(t, IntType) and t.bits.bit_count() > 1 for t in types
                )
            },
            {"an empty aggregate": any(layout_of(t).size == 0 for t in types)},
            {"a packed struct": any(isinstance(t, StructType) and t.packed for t in types)},
            {"another address space": self.space},
            {"a copy": copies},
            {"a fill": any(step.kind == "fill" for step in self.steps)},
        )

    def simpler(self) -> Iterator[SlotProgram]:
        if not self.states_layout:
            yield replace(self, states_layout=True)
        if len(self.steps) > 3:
            yield from (replace(self, steps=(step,)) for step in self.steps)
        for number in range(len(self.slots)):
            yield self._without_slot(number)
        yield from (replace(self, steps=steps) for steps in one_dropped(self.steps))
        yield from (replace(self, steps=s) for fewer in one_dropped(self.steps) for s in one_dropped(fewer))
        yield from plainer(self, space=(0, 1))
        for number, slot in enumerate(self.slots):
            for type_, move in aggregates.simpler_types(slot):
                if isinstance(type_, ArrayType | StructType):
                    yield (edited := self._with_slot(number, type_, move))
                    if (same_widths := edited._with_value_types(self)) != edited:
                        yield same_widths
        yield from (replace(self, steps=steps) for steps in one_changed(self.steps, Step.simpler))

    def _with_value_types(self, other: SlotProgram) -> SlotProgram:
        def kept(step: Step, wanted: Type) -> Step:
            changed = step.kind in ("load", "store") and self.value_type(step) != wanted
            return replace(step, type=wanted) if changed else step

        return replace(self, steps=tuple(map(kept, self.steps, map(other.value_type, other.steps))))

    def _without_slot(self, number: int) -> SlotProgram:
        def kept(place: Place | None) -> Place | None:
            if place is None or place.slot == number:
                return None
            return replace(place, slot=place.slot - (place.slot > number))

        steps = (replace(step, target=kept(step.target), source=kept(step.source)) for step in self.steps)
        return replace(
            self, slots=without(self.slots, number), steps=tuple(s for s in steps if s.target or s.source)
        )

    def _with_slot(self, number: int, type_: Type, move: aggregates.Move) -> SlotProgram:
        def moved(place: Place | None) -> Place | None:
            return replace(place, path=move(place.path)) if place and place.slot == number else place

        steps = tuple(
            replace(step, target=moved(step.target), source=moved(step.source)) for step in self.steps
        )
        return replace(self, slots=(*self.slots[:number], type_, *self.slots[number + 1 :]), steps=steps)


def draw_program(dice: Dice) -> SlotProgram:
    """Writes, then reads. A step that would make the program undefined is left out."""
    slots: tuple[Type, ...] = (aggregates.draw_aggregate(dice, depth=3),)
    if dice.once_in(6):
        slots += (slots[0] if dice.once_in(2) else aggregates.draw_aggregate(dice, depth=2),)
    program = SlotProgram(slots, (), states_layout=dice.once_in(2), space=int(dice.once_in(8)))
    writes, reads = dice.pick((1, 2, 3)), dice.pick((1, 2))
    for reading in [False] * writes + [True] * reads:
        longer = replace(program, steps=(*program.steps, _draw_step(dice, program, reading)))
        program = longer if longer.is_defined else program
    return program


def _draw_step(dice: Dice, program: SlotProgram, reading: bool) -> Step:
    kind = dice.pick(
        ("load", "load", "load", "copy") if reading else ("store", "store", "store", "copy", "fill")
    )
    bulk = kind in ("fill", "copy")
    place = _draw_place(dice, program, whole=bulk and not dice.once_in(4), revisit=reading)
    other = (
        _draw_place(dice, program, whole=not place.path, revisit=True)
        if kind == "copy" and dice.once_in(10)
        else None
    )
    step = Step(kind, other, place) if reading else Step(kind, place, other)
    if bulk:
        return replace(
            step, short=dice.mostly_first(range(4), 8), overlapping=kind == "copy" and dice.once_in(3)
        )
    return replace(step, type=dice.mostly_first((None, *VALUE_TYPES), 6))


def _draw_place(dice: Dice, program: SlotProgram, *, whole: bool, revisit: bool) -> Place:
    """A read mostly returns to where a write went, but finds its own way there."""
    visited = [step.target for step in program.steps if step.target and step.target.path]
    if visited and revisit and not whole and not dice.once_in(6):
        place = dice.pick(visited)
    else:
        slot = dice.pick(range(len(program.slots)))
        if whole:
            return Place(slot)
        place = Place(slot, aggregates.draw_path(dice, program.slots[slot]), dice.mostly_first(range(8), 10))
    ways = ("joined",) * 14 + ("typed", "bytes") * 10 + ("elements", "value", "neighbour") * 2 + WAYS
    return replace(place, path=tuple(replace(hop, way=dice.pick(ways)) for hop in place.path))


@dataclass
class _Gep:
    type: Type
    indices: list[int]
    by_value: int | None = None  # the position of an index that is passed as an SSA value
    reloads: bool = False  # whether its base first goes through memory


class SlotText:
    def __init__(self, program: SlotProgram) -> None:
        self.program = program
        self.outside = PointerType(program.space)
        self.parameters: dict[str, Type] = {}
        self.result: Type | None = None
        self.constants: dict[int, str] = {}
        self.lines: list[str] = []
        for number, type_ in enumerate(program.slots):
            self.lines.append(
                f"%slot{number} = llvm.alloca {self.constant(1)} x {type_} : (i32) -> !llvm.ptr"
            )
        returned = max((n for n, step in enumerate(program.steps) if step.kind == "load"), default=None)
        for number, step in enumerate(program.steps):
            self.step(number, step, number == returned)
        self.lines.append(f"llvm.return %v{returned} : {self.result}" if self.result else "llvm.return")

    def module(self) -> str:
        parameters = ", ".join(f"{name}: {type_}" for name, type_ in self.parameters.items())
        constants = [f"{name} = llvm.mlir.constant({n} : i32) : i32" for n, name in self.constants.items()]
        lines = [
            f"llvm.func @f({parameters}){f' -> {self.result}' if self.result else ''} {{",
            *(f"  {line}" for line in constants + self.lines),
            "}",
        ]
        # MLIR's default alignments are already the target's for integers below 64 bits.
        wide = any(isinstance(t, IntType) and t.bits >= 64 for s in self.program.slots for t in parts(s))
        if self.program.states_layout and wide:
            lines = [f"module attributes {{{LAYOUT_SPEC}}} {{", *(f"  {line}" for line in lines), "}"]
        return "\n".join(lines) + "\n"

    def constant(self, value: int) -> str:
        return self.constants.setdefault(value, f"%c{value}")

    def parameter(self, name: str, type_: Type) -> str:
        self.parameters[name] = type_
        return name

    def step(self, number: int, step: Step, returned: bool) -> None:
        type_, value = self.program.value_type(step), f"%v{number}"
        if step.kind == "store":
            pointer = self.pointer(step.place)
            self.lines.append(
                f"llvm.store {self.parameter(value, type_)}, {pointer} {_UNALIGNED} : {type_}, !llvm.ptr"
            )
        elif step.kind == "load":
            self.lines.append(
                f"{value} = llvm.load {self.pointer(step.place)} {_UNALIGNED} : !llvm.ptr -> {type_}"
            )
            if returned:
                self.result = type_
            else:
                out = self.parameter(f"%out{number}", self.outside)
                self.lines.append(f"llvm.store {value}, {out} {_UNALIGNED} : {type_}, {self.outside}")
        else:
            target = self.end(step.target, f"%out{number}")
            if step.kind == "fill":
                name, source = "memset", (self.parameter(value, BYTE), "i8")
            else:
                name, source = (
                    "memmove" if step.overlapping else "memcpy",
                    self.end(step.source, f"%in{number}"),
                )
            self.lines.append(
                f'"llvm.intr.{name}"({target[0]}, {source[0]}, {self.constant(self.program.size(step))})'
                f" <{{isVolatile = false}}> : ({target[1]}, {source[1]}, i32) -> ()"
            )

    def end(self, place: Place | None, outside: str) -> tuple[str, str]:
        if place:
            return self.pointer(place), "!llvm.ptr"
        return self.parameter(outside, self.outside), str(self.outside)

    def reloaded(self, pointer: str) -> str:
        cell, copy = f"%cell{len(self.lines)}", f"%p{len(self.lines)}"
        self.lines += [
            f"{cell} = llvm.alloca {self.constant(1)} x !llvm.ptr : (i32) -> !llvm.ptr",
            f"llvm.store {pointer}, {cell} : !llvm.ptr, !llvm.ptr",
            f"{copy} = llvm.load {cell} : !llvm.ptr -> !llvm.ptr",
        ]
        return copy

    def pointer(self, place: Place) -> str:
        pointer = f"%slot{place.slot}"
        for gep in _geps(self.program.slots[place.slot], place):
            pointer = self.reloaded(pointer) if gep.reloads else pointer
            indices = [self.constant(i) if n == gep.by_value else str(i) for n, i in enumerate(gep.indices)]
            operands = "!llvm.ptr" if gep.by_value is None else "!llvm.ptr, i32"
            address, pointer = f"{pointer}[{', '.join(indices)}]", f"%p{len(self.lines)}"
            self.lines.append(
                f"{pointer} = llvm.getelementptr {address} : ({operands}) -> !llvm.ptr, {gep.type}"
            )
        return pointer


def _geps(type_: Type, place: Place) -> list[_Gep]:
    geps: list[_Gep] = []
    in_bytes = False
    for hop in place.path:
        member, offset = members(type_)[hop.index], layout_of(type_).offsets[hop.index]
        if hop.way == "joined" and geps:
            if in_bytes:
                geps[-1].indices[0] += offset
            else:
                geps[-1].indices.append(hop.index)
        elif in_bytes := hop.way in ("bytes", "neighbour", "reloaded"):
            geps += [_Gep(type_, [0, 0])] * (hop.way != "bytes")
            geps.append(_Gep(BYTE, [offset], reloads=hop.way == "reloaded"))
        elif hop.way == "elements" and isinstance(type_, ArrayType):
            geps.append(_Gep(member, [hop.index]))
        else:
            geps.append(
                _Gep(
                    type_, [0, hop.index], 1 if hop.way == "value" and isinstance(type_, ArrayType) else None
                )
            )
        type_ = member
    if place.past and in_bytes:
        geps[-1].indices[0] += place.past
    elif place.past:
        geps.append(_Gep(BYTE, [place.past]))
    return geps
