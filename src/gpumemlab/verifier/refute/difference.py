"""Decides whether two concrete runs really differ, and says where it began."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, product

from gpumemlab.ir.types import MemRefType, read_type
from gpumemlab.models.types import ArrayType, StructType
from gpumemlab.verifier.refute.buffers import Buffer
from gpumemlab.verifier.refute.concrete import Concrete, run_concretely
from gpumemlab.verifier.refute.counterexample import Counterexample, Figure, Kind, WrongBytes, WrongElement
from gpumemlab.verifier.refute.describe import MOST_SHOWN, Describer, hex_bytes, rough_type
from gpumemlab.verifier.refute.device import has_company
from gpumemlab.verifier.refute.estimates import clearly_apart
from gpumemlab.verifier.refute.inputs import as_memref
from gpumemlab.verifier.refute.outcome import differs, in_callers_memory, last_write, value_differs
from gpumemlab.verifier.refute.ptx_difference import wrong_binding
from gpumemlab.verifier.refute.races import NewRaces
from gpumemlab.verifier.refute.record import Touch, Violation
from gpumemlab.verifier.semantics.events import Event, EventKind
from gpumemlab.verifier.semantics.grid import ThreadId
from gpumemlab.verifier.semantics.lone_kernels import extents_in_words
from gpumemlab.verifier.semantics.memory import Byte, from_bytes, whole
from gpumemlab.verifier.semantics.unknowns import AsmOutput, Coordinate
from gpumemlab.verifier.semantics.values import Descriptor, layout_of, leaves, refines
from gpumemlab.verifier.semantics.world import Breach
from gpumemlab.verifier.smt.terms import FALSE, TRUE, Term, eq
from gpumemlab.verifier.source import Source

MOST_RETURNED_ELEMENTS = 4096


def difference(before: Concrete, after: Concrete, source: Source) -> Counterexample | None:
    """None unless AFTER is wrong whatever the calls and unknown ops may do."""
    runs = _Runs(before, after, source)
    found = runs.first_difference()
    if found is None:
        return None
    conditions = (*runs.words.memory(), *runs.chosen_inputs(found))
    returned = leaves(tuple(before.ending.results or ()))
    return replace(
        found,
        arguments=tuple(runs.words.arguments()),
        conditions=conditions,
        partly_undefined=any(part.undefined.value != 0 for part in returned),
        needs_aliasing=before.given.overlaps,
        runs=(before, after),
    )


class _Runs:
    def __init__(self, before: Concrete, after: Concrete, source: Source) -> None:
        self.before, self.after, self.source = before, after, source
        self.words = Describer(before, source)
        self.target = before.program.target

    def first_difference(self) -> Counterexample | None:
        before, after = self.before, self.after
        alike = len(before.events) == len(after.events)
        for number, (expected, actual) in enumerate(zip(before.events, after.events, strict=False)):
            agree = refines(tuple(expected.values), tuple(actual.values))
            if (expected.signature, expected.guard, agree) == (actual.signature, actual.guard, TRUE):
                continue
            comparable = (
                alike and expected.guard is actual.guard is TRUE and not after.threads.schedule.backwards
            )
            if comparable and (found := self.wrong_ptx(number, expected, actual)):
                return found
            alike = False
            break
        if violation := after.ending.violation:
            # A call that only AFTER makes may never return.
            kinds = [[event.signature for event in run.events[: violation.events]] for run in (before, after)]
            if (after.threads.schedule.backwards and violation.events) or kinds[0] != kinds[1]:
                return None
            broken_type = f": it {violation.why}" if violation.breach is Breach.TYPE else ""
            return self.wrong_address(broken_type) or self.undefined(violation)
        if not alike or after.ending.undecided:
            return None
        if self.complete():
            if (found := self.wrong_result() or self.wrong_memory()) and (address := self.wrong_address()):
                return address
            if found := NewRaces(before, after).counterexample(self.source, differ=bool(found)) or found:
                return found
        understated = None if before.ending.understated else after.ending.understated
        return self.undefined(understated) if understated else None

    def undefined(self, violation: Violation) -> Counterexample:
        kinds: dict[Breach, Kind] = {Breach.TYPE: "type", Breach.ALIGNMENT: "alignment"}
        line = violation.op.line
        where = "" if self.source.shared or not line else f" at line {line} of AFTER"
        return Counterexample(
            kinds.get(violation.breach, "undefined"),
            f"AFTER {violation.why}{where}",
            "defined behaviour",
            "undefined behaviour",
            line if self.source.shared else None,
            violation.place,
        )

    def complete(self) -> bool:
        """Whether the runs hold every thread. A thread's work may move to another, so one proves nothing."""
        return not has_company(self.before) or self.before.asm_calls > 0

    def wrong_ptx(self, number: int, expected: Event, actual: Event) -> Counterexample | None:
        if expected.op.name == "nvvm.inline_ptx" and actual.signature.kind is EventKind.ASM:
            return wrong_binding(expected, actual, self.words)
        if expected.signature != actual.signature or not self.before.asm_calls:
            return None
        # A wrong operand of an unknown op proves nothing, unless it should have come from the PTX.
        flipped: dict[Hashable, int] = {
            name: value ^ 1 for name, value in self.before.read_inputs.items() if isinstance(name, AsmOutput)
        }
        given = replace(self.before.given, numbers={**self.before.given.numbers, **flipped})
        other = run_concretely(
            self.before.program, given, self.before.clock, self.before.threads.schedule
        ).events
        if (
            not any(event.op.name == "nvvm.inline_ptx" for event in self.before.events[:number])
            or len(other) <= number
        ):
            return None
        for position, (should, does) in enumerate(zip(expected.values, actual.values, strict=True)):
            if refines(should, does) is FALSE and other[number].values[position : position + 1] != [should]:
                summary = f"{expected.signature.words} does not get the value that the PTX wrote"
                shown = self.words.value(should, None), self.words.value(does, None)
                return Counterexample("use", summary, *shown, expected.op.line, expected.place)
        return None

    def chosen_inputs(self, found: Counterexample) -> Iterator[str]:
        numbers = self.before.read_inputs
        yield from (f"{name} is {value}" for name, value in numbers.items() if isinstance(name, Coordinate))
        if grid := self.before.threads.schedule.grid:
            yield f"it is launched with {extents_in_words(grid)}"
        if found.kind not in ("result", "memory", "use", "address", "undefined"):
            return
        calls = (event for event in self.before.events if event.signature.kind is EventKind.ASM)
        for call, event in enumerate(islice(calls, 4), 1):
            binding = event.detail
            for position in sorted({each for each in binding.wiring if each is not None}):
                type_ = binding.slots[binding.uses[position]].type
                written = self.words.value(binding.written(self.before, call, position), type_)
                where = f" at line {event.op.line}" if event.op.line else ""
                yield f"the PTX{where} leaves {written} in {binding.spellings[position]}"

    def wrong_result(self) -> Counterexample | None:
        returned = self.before.ending.last_op
        if len(self.before.ending.results or ()) != len(returned.operands) or len(
            self.after.ending.results or ()
        ) != len(returned.operands):
            return None
        for expected, actual, text in zip(
            self.before.ending.results or (),
            self.after.ending.results or (),
            returned.operand_types,
            strict=True,
        ):
            type_ = read_type(text)
            if (
                isinstance(expected, Descriptor)
                and isinstance(actual, Descriptor)
                and isinstance(type_, MemRefType)
            ):
                if found := self.wrong_view(expected, actual, type_):
                    return found
            elif value_differs(expected, actual):
                shown = self.words.value(expected, type_), self.words.value(actual, type_)
                read, offsets = self.first_wrong_read() or (None, ())
                line, figure = (read.op.line, self.figure(read, offsets)) if read else (returned.line, None)
                return Counterexample("result", "AFTER returns another value", *shown, line, None, figure)
        return None

    def wrong_view(
        self, expected: Descriptor, actual: Descriptor, type_: MemRefType
    ) -> Counterexample | None:
        layout, line = layout_of(type_.element, self.target), self.before.ending.last_op.line
        views = [as_memref(view, layout.size) for view in (expected, actual)]
        if not views[0] or not views[1] or expected.poison is not FALSE:
            return None
        shown = self.words.value(expected, type_), self.words.value(actual, type_)
        if views[0].sizes != views[1].sizes:
            return Counterexample("result", "AFTER returns a memref of another shape", *shown, line)
        if expected.fields == actual.fields and expected.base.value is not None:
            return None  # the caller's memory is compared as a whole
        for index in islice(
            product(*(range(min(size, MOST_RETURNED_ELEMENTS)) for size in views[0].sizes)),
            MOST_RETURNED_ELEMENTS,
        ):
            first = expected.base + views[0].index(*index) * layout.size
            second = actual.base + views[1].index(*index) * layout.size
            if eq(first, second) is FALSE:
                figure = WrongElement(views[0], index, views[0].index(*index), views[1].index(*index))
                return Counterexample(
                    "result", "AFTER returns a view of other elements", *shown, line, None, figure
                )
            if not self.before.memory.is_trusted(first):
                continue
            contents = [
                self.contents(run, at, layout.store_size)
                for run, at in ((self.before, first), (self.after, second))
            ]
            if any(map(differs, *contents)) or (all(contents) and clearly_apart(*map(whole, contents))):
                values = (
                    self.words.value(from_bytes(data, type_.element, self.target), type_.element)
                    for data in contents
                )
                should, does = (f"{value} at {list(index)}" for value in values)
                return Counterexample(
                    "result", "AFTER returns a memref with other contents", should, does, line
                )
        return None

    @staticmethod
    def contents(run: Concrete, address: Term, count: int) -> list[Byte]:
        buffer, offset = run.memory.locate(address)
        return [run.memory.byte(buffer, at) for at in range(offset, offset + count)] if buffer else []

    def wrong_memory(self) -> Counterexample | None:
        witness = next(in_callers_memory(self.before, self.after), None)
        return self.describe_memory(*witness) if witness else None

    def describe_memory(self, expected: Buffer, actual: Buffer, wrong: list[int]) -> Counterexample:
        ours = last_write(self.before, expected, wrong[0])
        write = ours or last_write(self.after, actual, wrong[0])
        span = write.span if write else range(wrong[0], wrong[0] + 1)
        inside = [at - span.start for at in wrong if at in span]
        if wrong[0] >= span.start + MOST_SHOWN:  # show a long copy from where it goes wrong
            span = range(wrong[0], span.stop)
        data = [
            [run.memory.byte(buffer, at) for at in span]
            for run, buffer in ((self.before, expected), (self.after, actual))
        ]
        name, element = self.words.buffer(expected), self.before.given.element_type(expected.base.value or 0)
        element = element or rough_type(data)
        if element and len(span) == (layout := layout_of(element, self.target)).store_size:
            where = f"element {span.start // layout.size} of {name}"
            should, does = (
                f"{self.words.value(from_bytes(each, element, self.target), element)} in {where}"
                for each in data
            )
        else:
            should, does = (
                f"{hex_bytes(each)} in bytes {span.start} to {span.stop - 1} of {name}" for each in data
            )
        line = write.op.line if write and (ours or self.source.shared) else None
        copied = (each for each in self.before.touches if ours and each.op is ours.op and not each.writes)
        read, offsets = self.first_wrong_read() or (next(copied, ours), inside)
        summary = f"AFTER leaves other {'values' if element else 'bytes'} in {name}"
        return Counterexample(
            "memory",
            summary,
            should,
            does,
            line,
            write.place if write else None,
            self.figure(read, offsets) if read else None,
        )

    def first_wrong_read(self) -> tuple[Touch, list[int]] | None:
        """A load that the pass kept, and that now sees other bytes."""
        reads: dict[object, list[Touch]] = defaultdict(list)
        for touch in reversed(self.after.touches if self.source.shared else ()):
            if not touch.writes and touch.op.name.endswith("load"):
                reads[touch.op.line, touch.place].append(touch)
        for touch in self.before.touches:
            if not touch.writes and touch.op.line and (others := reads[touch.op.line, touch.place]):
                pairs = enumerate(zip(touch.data, others.pop().data, strict=False))
                if offsets := [at for at, pair in pairs if differs(*pair)]:
                    return touch, offsets
        return None

    def figure(self, touch: Touch, offsets: Sequence[int]) -> Figure | None:
        request = touch.buffer.request
        if request and isinstance(request.type, StructType | ArrayType):
            return WrongBytes(
                layout_of(request.type, self.target), tuple(touch.offset + at for at in offsets)
            )
        return _element_figure(touch, None)

    def wrong_address(self, consequence: str = "") -> Counterexample | None:
        """The first access that a thread makes, as in BEFORE, but to another place."""
        ours, theirs = _visible(self.before), _visible(self.after)
        for place, touches in ours.items():
            # Outside a launch, two samples need not hold the same iterations.
            others = theirs.get(place, []) if place or not (self.before.sampled or self.after.sampled) else []
            if sorted(map(_spot, touches)) == sorted(map(_spot, others)):
                continue
            if len(touches) != len(others) and not self.after.ending.violation:
                continue  # they do not answer to each other
            for expected, actual in zip(touches, others, strict=False):
                if (expected.writes, expected.access.count) != (actual.writes, actual.access.count):
                    break
                if _spot(expected) != _spot(actual):
                    verb = "writes to" if expected.writes else "reads from"
                    same = _spot(expected)[0] == _spot(actual)[0]
                    summary = f"AFTER {verb} the wrong address{consequence}"
                    figure = _element_figure(expected, actual if same else None)
                    shown = self.spot(expected), self.spot(actual)
                    return Counterexample("address", summary, *shown, expected.op.line, place, figure)
        return None

    def spot(self, touch: Touch) -> str:
        name = self.words.buffer(touch.buffer)
        if touch.access.view is None:
            return f"byte {touch.offset} of {name}"
        return f"element {_element(touch)} (byte {touch.offset}) of {name}"


def _visible(run: Concrete) -> dict[ThreadId | None, list[Touch]]:
    touches = defaultdict(list)
    for touch in run.touches:
        if touch.buffer.request is None or touch.buffer.request.shared:
            touches[touch.place].append(touch)
    return touches


def _spot(touch: Touch) -> tuple[int, int]:
    return touch.buffer.base.value or 0, touch.offset


def _element(touch: Touch) -> int:
    view = touch.access.view and as_memref(touch.access.view, 1)
    return int(view.index(*(index.signed for index in touch.access.indices))) if view else 0


def _element_figure(expected: Touch, actual: Touch | None) -> WrongElement | None:
    view = expected.access.view and as_memref(expected.access.view, expected.access.count)
    if not view:
        return None
    index = tuple(index.signed or 0 for index in expected.access.indices)
    return WrongElement(view, index, _element(expected), _element(actual) if actual else None)
