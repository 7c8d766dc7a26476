"""The control flow of a world that runs every iteration and every thread."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import count

from gpumemlab.ir import Op
from gpumemlab.verifier.semantics.dialects.functions import follow
from gpumemlab.verifier.semantics.events import EventKind, Signature
from gpumemlab.verifier.semantics.interpreter import at_line, iterate
from gpumemlab.verifier.semantics.meetings import Meetings
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.scheduler import Scheduler, Wait
from gpumemlab.verifier.semantics.values import Scalar, Value
from gpumemlab.verifier.semantics.world import Launch, Loop, Opaque, Parallel, Reduction, Steps, Thread, World
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.smt.terms import Term, const

_WAY = "the way to"


class Undetermined(Unsupported):
    """Something that steers the run is not a constant."""

    def __init__(self, what: str, op: Op, term: Term) -> None:
        super().__init__(f"{what} {op.name}{at_line(op)}")
        self.term, self.is_a_size = term, what != _WAY


def known(term: Term, what: str, op: Op) -> int:
    if term.signed is None:
        raise Undetermined(what, op, term)
    return term.signed


def must_be_certain(thread: Thread) -> None:
    known(thread.path, _WAY, thread.op)


class Exhaustive(World):
    threads: Scheduler
    trusts_shuffles = False  # to order the read that they hand over

    def loop(self, thread: Thread, loop: Loop, carried: Sequence[Value]) -> Steps:
        return iterate(thread, loop, carried, lambda on, turn: bool(known(on, "the bounds of", loop.op)))

    def parallel(self, thread: Thread, loop: Parallel) -> Steps:
        axes = zip(loop.lowers, loop.uppers, loop.steps, strict=True)
        bounds = ([known(bound, "the bounds of", loop.op) for bound in axis] for axis in axes)
        ranges = [range(low, high, step) if step > 0 else range(0) for low, high, step in bounds]
        outer, worker, contributions = self.threads.strand, replace(thread, concurrent=True), []
        fork = outer.fork()
        for indices in self.threads.iterations_of(ranges):
            self.threads.strand = outer.member(fork, indices, outer.thread, indices)
            try:
                next(loop.body(worker, [*map(const, indices)]))
            except StopIteration as end:
                contributions.append(end.value)
            else:
                raise Unsupported(f"a barrier or a shuffle in {loop.op.name}{at_line(loop.op)}")
        self.threads.strand, thread.op = outer, loop.op
        return loop.reduce(thread, contributions)

    def launch(self, thread: Thread, launch: Launch) -> list[Value]:
        must_be_certain(thread)
        counts = [known(size, "the sizes of", launch.op) for size in launch.sizes]
        self.threads.run(thread, launch, counts, self.launches)
        return thread.fresh(launch.op.result_types, f"launch{self.launches}")

    def barrier(self, thread: Thread) -> Steps:
        if not thread.ids:
            self.effect(thread, Signature(EventKind.BARRIER, "a barrier"), [])
        elif "address_spaces" in thread.op.attributes:
            raise Unsupported(f"the barrier{at_line(thread.op)}")
        else:
            known(thread.path, "the condition of", thread.op)
            self.threads.wait = Wait((*thread.calls, thread.op))
            yield
        return []

    def shuffle(self, thread: Thread, value: Scalar, source: Term, members: Term) -> Steps:
        if not thread.ids:
            raise Opaque
        known(thread.path, "the condition of", thread.op)
        lane, mask = (known(each, "the lanes of", thread.op) for each in (source, members))

        def steps() -> Steps:
            wait = self.threads.wait = Wait((*thread.calls, thread.op), value, lane, mask)
            if self.trusts_shuffles:
                self.threads.races.send(self.threads.strand, thread, wait.met)
            yield
            assert wait.value
            return [wait.value]

        return steps()

    def reduce(self, thread: Thread, value: Scalar, how: Reduction, members: Term | None) -> Steps:
        if not thread.ids:
            raise Opaque
        lanes = known(members, "the lanes of", thread.op) if members else None
        return self._meetings.attend(thread, value, lanes, partial(self.total, thread, how))

    def total(self, thread: Thread, how: Reduction, values: Sequence[Scalar]) -> Scalar:
        return how.of_all(thread, values)

    def times_reduced(self, bag: Hashable) -> int:
        return next(self._reductions[bag])

    @cached_property
    def _reductions(self) -> dict[Hashable, Iterator[int]]:
        return defaultdict(count)

    @cached_property
    def _meetings(self) -> Meetings:
        return Meetings()

    def call(self, thread: Thread, callee: Program, arguments: Sequence[Value]) -> Steps:
        return follow(thread, callee, arguments)

    def unmodelled_regions(self, thread: Thread, signature: Signature, operands: Sequence[Value]) -> Steps:
        raise Unsupported(f"{thread.op.name}{at_line(thread.op)}")
