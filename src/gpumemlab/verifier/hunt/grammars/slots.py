"""Programs for `sroa`: allocas, and loads, stores, fills and copies that reach into them by any route."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from gpumemlab.models.types import ArrayType, IntType, StructType, Type, VectorType
from gpumemlab.verifier.hunt.grammars import aggregates
from gpumemlab.verifier.hunt.grammars.aggregates import (
    BYTE,
    MOST_BYTES,
    VALUE_TYPES,
    WAYS,
    Path,
    follow,
    layout_of,
    parts,
)
from gpumemlab.verifier.hunt.grammars.draws import Dice
from gpumemlab.verifier.hunt.grammars.slot_text import SlotText
from gpumemlab.verifier.hunt.specimen import Specimen, one_changed, one_dropped, plainer, rarest, without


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
            {"no stated layout": not self.states_layout},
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
