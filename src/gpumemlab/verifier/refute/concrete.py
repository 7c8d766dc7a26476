"""Runs a function on one input. Whatever rests on an approximation stays symbolic, and so decides nothing."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from math import prod
from typing import Any

from gpumemlab.verifier.refute.buffers import Buffers, unknown_byte
from gpumemlab.verifier.refute.inputs import Input
from gpumemlab.verifier.refute.record import Ending, Touch, Violation
from gpumemlab.verifier.refute.schedule import Sampler, Schedule, length
from gpumemlab.verifier.semantics.blocks import Access, Global, Life, Request
from gpumemlab.verifier.semantics.dialects.functions import run_function
from gpumemlab.verifier.semantics.events import Event, Signature
from gpumemlab.verifier.semantics.exhaustive import Exhaustive
from gpumemlab.verifier.semantics.grid import ThreadId
from gpumemlab.verifier.semantics.interpreter import finish, run_region
from gpumemlab.verifier.semantics.lone_kernels import run_launched
from gpumemlab.verifier.semantics.memory import Byte
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.values import Scalar, Value, scalar
from gpumemlab.verifier.semantics.world import Breach, Launch, Loop, Opaque, Parallel, Steps, Thread
from gpumemlab.verifier.smt.clock import Clock
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.smt.terms import FALSE, TRUE, Term, apply, const, implies, overflows, symbol

GARBAGE = int.from_bytes(b"\xa5" * 32, "little")
STEPS_TO_START = 20
LONG_LOOP = 2048
LOOPS = ("scf.for", "affine.for", "scf.while", "scf.parallel", "scf.forall", "affine.parallel")


class _Stop(Exception):
    """Undefined behaviour ends a run."""


def run_concretely(
    program: Program, given: Input, clock: Clock, schedule: Schedule, reference: Concrete | None = None
) -> Concrete:
    """Run BEFORE, or with BEFORE's run as the reference, AFTER.

    AFTER is wrong if any one schedule is. BEFORE speaks for all schedules, so what races there is unknown.
    """
    racy: frozenset[Hashable] = frozenset()
    while True:
        world = Concrete(program, clock, given, schedule, reference, racy)
        world.run()
        if reference or world.ending.violation or world.threads.races.racy <= racy:
            return world
        racy |= world.threads.races.racy


def _some_turns(thread: Thread, loop: Loop, indices: Sequence[int]) -> Steps:
    for index in indices:
        yield from run_region(thread, loop.op.regions[0], [scalar(loop.lower.like(index))])
    return []


class Concrete(Exhaustive):
    threads: Sampler

    def __init__(
        self,
        program: Program,
        clock: Clock,
        given: Input,
        schedule: Schedule,
        reference: Concrete | None,
        racy: frozenset[Hashable],
    ) -> None:
        super().__init__(program, clock)
        schedule.budget.spend(STEPS_TO_START)
        self.given, self._reference = given, reference
        self.memory: Buffers = Buffers(program, given, reference.memory if reference else None, racy)
        # Threads of BEFORE that did not run may need more of the caller's memory.
        self.memory.may_grow |= reference is not None and reference.sampled
        self.threads = Sampler(schedule)
        self.trusts_shuffles = reference is not None  # a doubtful race counts in BEFORE, and not in AFTER
        self.most_steps = int(min(schedule.most_steps, schedule.budget.steps))
        self.ending: Ending = Ending(program.function)
        self.touches: list[Touch] = []
        self.read_inputs: dict[Hashable, int] = {}
        self.ran_parallel = self.shuffled = False
        self.with_races_open: Concrete | None = None  # the same run again, if one was needed
        self._choices = 0

    def run(self) -> None:
        try:
            self._run()
        finally:
            self.threads.schedule.budget.steps -= self.steps + len(self.touches)

    def _run(self) -> None:
        thread = Thread(self, self.program, self.program.function, concurrent=self.program.concurrent)
        with suppress(_Stop):
            grid, arguments = self.threads.schedule.grid, self.given.arguments
            self.ending.results = (
                run_launched(thread, arguments, grid) if grid else finish(run_function(thread, arguments))
            )
            self.ending.last_op = thread.op
        if self.ran_parallel and not self._reference:
            self._check_iterations()

    def _check_iterations(self) -> None:
        """The iterations of a parallel loop must not race. Threads may, and then the byte is unknown."""
        races = self.threads.races
        self.ending.undecided |= races.equal_writes
        for race in races.found:
            if race.first.strand.iteration != race.second.strand.iteration:
                why = "has iterations that race"
                self.ending.violation = Violation(why, Breach.UNDEFINED, race.second.op, None, 0, 0)

    @property
    def place(self) -> ThreadId | None:
        return self.threads.strand.thread

    @property
    def sampled(self) -> bool:
        """Whether some threads or iterations were left out."""
        return bool(self.threads.counts)

    @property
    def steps_in_full(self) -> int:
        """A rough guess at how long the run would have been with nothing left out."""
        visits = self.threads.schedule.sample.visits if self.threads.schedule.sample else {}
        shares = {op: prod(counts) // len(visits[op]) for op, counts in self.threads.counts.items()}
        nests = (prod(shares[outer] for outer in shares if op in outer.walk()) for op in shares)
        return self.steps * max(nests, default=1)

    def input(self, name: Hashable, width: int, usual: int) -> Term:
        self.read_inputs[name] = self.given.numbers.get(name, usual)
        return const(self.read_inputs[name], width)

    def limit_input(self, value: Term, real: Term, extent: Term | None) -> None:
        pass  # the op wishes for a narrower range anyway

    def anything(self, thread: Thread, width: int) -> Term:
        self._choices += 1
        return const(GARBAGE, width) if self._reference else symbol(f"undefined{self._choices}", width)

    def read_undefined(self, thread: Thread, value: Scalar) -> Scalar:
        read = super().read_undefined(thread, value)
        return scalar(read.bits, value.poison) if self._reference else read

    def _violation(self, thread: Thread, why: str, breach: Breach) -> Violation:
        return Violation(why, breach, thread.op, self.place, len(self.events), len(self.touches))

    def require(self, thread: Thread, condition: Term, why: str, breach: Breach = Breach.UNDEFINED) -> None:
        if breach is Breach.UNMODELLED or (holds := implies(thread.reached, condition)) is TRUE:
            return
        if holds is not FALSE:
            self.ending.undecided = True
        elif breach is Breach.EXCLUDED:
            raise Unsupported(why)
        else:
            self.ending.violation = self.ending.violation or self._violation(thread, why, breach)
            if breach not in (Breach.TYPE, Breach.ALIGNMENT) or not self._reference:
                raise _Stop

    def wish(self, thread: Thread, condition: Term) -> None:
        self.require(thread, condition, "an input that no machine would run", Breach.EXCLUDED)

    def vouch(self, thread: Thread, condition: Term) -> None:
        self.ending.undecided |= not self._reference and implies(thread.reached, condition) is not TRUE

    def prefer(self, thread: Thread, condition: Term) -> None:
        self.ending.strayed |= implies(thread.reached, condition) is not TRUE

    def take_as_exact(self, thread: Thread, operation: str, left: Term, right: Term) -> None:
        thread.require(
            ~overflows(operation, True, left, right), "an affine expression overflows", Breach.EXCLUDED
        )

    def allocate(self, thread: Thread, request: Request) -> Term:
        if request.size.signed is None or (request.shared and self.place):
            raise Unsupported("an allocation that one run cannot place")
        base = self.memory.add(request, request.size.signed, thread.op)
        if request.shared and (thread.concurrent or request.lasting):
            self.memory.escape([scalar(base)])  # to the other threads of a device function
        return base

    def global_address(self, thread: Thread, variable: Global) -> Term:
        if variable.width != 64:
            raise Opaque
        if self._reference and not self._reference.has_global(variable.name):
            variable = replace(variable, private=True)  # no caller knows of it
        return self.memory.add_global(variable)

    def has_global(self, name: str) -> bool:
        return name in map(self.program.link_name, self.program.symbols.entries.values())

    def change_life(self, thread: Thread, address: Term, change: Life) -> None:
        buffer, offset = self.memory.locate(address)
        if buffer is None or offset or thread.path is not TRUE or not (buffer.request or change is Life.FREE):
            raise Opaque
        if change is Life.FREE:
            thread.require(
                const(buffer.alive and not (buffer.on_stack or buffer.variable), 1), "frees what it may not"
            )
        buffer.change_life(change)

    def claim_alignment(self, thread: Thread, address: Term, alignment: int, *, stated: bool) -> None:
        buffer, offset = self.memory.locate(address) if alignment > 1 else (None, 0)
        if buffer is None:
            return
        if request := buffer.request:
            offset |= request.real_alignment if self._reference else request.alignment
        if (real := offset & -offset or alignment) >= alignment:
            return
        why = f"claims an alignment of {alignment} for an address that is aligned only to {real}"
        if request and (thread.reached is TRUE or not self._reference):
            self.ending.understated = self.ending.understated or self._violation(
                thread, why, Breach.ALIGNMENT
            )
        # IR written by hand often leaves out `alignment = 1`. Where BEFORE does, AFTER is excused too.
        elif request or (self._reference.ending.misaligned if self._reference else not stated):
            self.ending.misaligned = True
        else:
            self.require(thread, FALSE, why, Breach.ALIGNMENT)

    def same_allocation(self, start: Term, end: Term) -> Term:
        (buffer, first), (other, last) = self.memory.locate(start), self.memory.locate(end)
        if buffer and buffer is other:
            inside = self.memory.covers(buffer, min(first, last), max(first, last))
            if inside or not buffer.grows:
                return const(inside, 1)
        return apply("in bounds", [start, end], 1)

    def _touch(self, thread: Thread, access: Access, data: Sequence[Byte] | None) -> Touch | None:
        """None if the address is not known. Without data it is a read."""
        buffer, offset = self.memory.locate(access.address)
        if buffer is None:
            self.ending.undecided |= not access.backed
            return None
        writes, inside = data is not None, self.memory.covers(buffer, offset, offset + access.count)
        # LangRef lets a dead alloca be read, as poison.
        usable = buffer.alive or (buffer.on_stack and not writes)
        if data is None:
            span = range(offset, offset + access.count) if inside and usable else ()
            data = [self.memory.byte(buffer, at) for at in span]
        touch = Touch(writes, thread.op, self.place, buffer, offset, access, data)
        self.touches.append(touch)
        verb = "writes" if writes else "reads"
        if not usable:
            self.require(thread, FALSE, f"{verb} {'a dead alloca' if buffer.on_stack else 'freed memory'}")
        elif writes and buffer.constant:
            self.require(thread, FALSE, "writes to a constant")
        elif not inside:
            self.require(thread, FALSE, f"{verb} outside its allocation", Breach.BOUNDS)
        seen = data if writes else None
        self.threads.races.note(self.threads.strand, thread, buffer.base, offset, access, seen)
        return touch

    def load(self, thread: Thread, access: Access) -> list[Byte]:
        touch, sample = self._touch(thread, access, None), self.threads.schedule.sample
        if (
            touch
            and touch.data
            and not (sample and sample.doubts(touch.buffer.site, touch.place, touch.span))
        ):
            return list(touch.data)
        name = f"unknown memory {self.memory.overwritten} {len(self.touches)}"
        return [unknown_byte(name, access.address + at, True) for at in range(access.count)]

    def store(self, thread: Thread, access: Access, data: Sequence[Byte]) -> None:
        if touch := self._touch(thread, access, data):
            self.memory.write(touch.buffer, touch.offset, data, thread.path)
        else:
            self.memory.escape([scalar(access.address)])
            self.memory.write(None, 0, data, thread.path)

    def loop(self, thread: Thread, loop: Loop, carried: Sequence[Value]) -> Steps:
        op, bounds = loop.op, [each.signed for each in (loop.lower, loop.upper, loop.step)]
        if self.threads.schedule.sample and not thread.concurrent and loop.signed and None not in bounds:
            indices = range(*(bound or 0 for bound in bounds))
            # An innermost loop often adds to one element, so no part of it could stand alone.
            has_inner = any(inner.name in LOOPS for child in op.children for inner in child.walk())
            if (has_inner or length(indices) > LONG_LOOP) and (
                visits := self.threads.chosen(op, [length(indices)])
            ) is not None:
                return _some_turns(thread, loop, [indices[turn] for (turn,) in visits])
        return super().loop(thread, loop, carried)

    def parallel(self, thread: Thread, loop: Parallel) -> Steps:
        self.threads.op, self.ran_parallel = loop.op, True
        return super().parallel(thread, loop)

    def launch(self, thread: Thread, launch: Launch) -> list[Value]:
        def workgroup(host: Thread) -> list[Value]:
            first = len(self.memory.locals)
            views = launch.workgroup(host)
            for buffer in islice(reversed(self.memory.locals.values()), len(self.memory.locals) - first):
                buffer.per_block = True
            return views

        overwritten, self.threads.op = self.memory.overwritten, launch.op
        results = super().launch(thread, replace(launch, workgroup=workgroup))
        if self.memory.overwritten > overwritten:  # unknown code may have run after any thread's last store
            self.memory.forget()
        return results

    def shuffle(self, thread: Thread, value: Scalar, source: Term, members: Term) -> Steps:
        self.shuffled = True
        return super().shuffle(thread, value, source, members)

    def call(self, thread: Thread, callee: Program, arguments: Sequence[Value]) -> Steps:
        body, first = super().call(thread, callee, arguments), len(self.memory.locals)

        def steps() -> Steps:
            results = yield from body
            if not thread.ids:  # in a launch, the later blocks may be other threads'
                self.memory.pop_frame(first)
            return results

        return steps()

    def effect(
        self,
        thread: Thread,
        signature: Signature,
        values: Sequence[Value],
        *,
        writes: bool = True,
        detail: Any = None,
    ) -> str:
        shared = [self.memory.shared_name(value) for value in values]
        self.events.append(Event(signature, thread.reached, shared, thread.op, None, detail, self.place))
        if writes:
            self.memory.forget()
        return f"event{len(self.events)}"
