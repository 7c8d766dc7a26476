"""The world that runs the first few turns of each loop, and follows calls. It proposes inputs to try."""

from collections.abc import Generator, Sequence
from dataclasses import replace

from gpumemlab.verifier.prove.conditions import Counter
from gpumemlab.verifier.prove.counters import iterations
from gpumemlab.verifier.prove.symbolic import Symbolic
from gpumemlab.verifier.semantics.dialects.functions import follow
from gpumemlab.verifier.semantics.events import Signature
from gpumemlab.verifier.semantics.flow import unroll
from gpumemlab.verifier.semantics.interpreter import at_line, finish, iterate
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.values import Scalar, Value, scalar
from gpumemlab.verifier.semantics.world import (
    Cycle,
    Edge,
    Launch,
    Loop,
    Opaque,
    Parallel,
    Reduction,
    Steps,
    Thread,
)
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.smt.terms import TRUE, ZERO, Term, apply, symbol, within

TURNS, CONSTANT_TURNS = 4, 64


class Unrolled(Symbolic):
    def loop(self, thread: Thread, loop: Loop, carried: Sequence[Value]) -> Steps:
        def goes_on(running: Term, turn: int) -> bool:
            if turn < (CONSTANT_TURNS if running is TRUE else TURNS):
                return True
            self.wish(thread, ~running)
            return False

        return iterate(thread, loop, carried, goes_on)

    def cycle(
        self, thread: Thread, cycle: Cycle, carried: Sequence[Value]
    ) -> Generator[None, None, list[Edge]]:
        def goes_on(again: Term, certain: bool, turn: int) -> bool:
            if turn < (CONSTANT_TURNS if certain else TURNS) + 1:
                return True
            self.wish(thread, ~again)
            return False

        exits = yield from unroll(thread, cycle, carried, goes_on)
        if not exits:
            raise Unsupported(f"a loop of more than {CONSTANT_TURNS} turns{at_line(cycle.op)}")
        return exits

    def parallel(self, thread: Thread, loop: Parallel) -> Steps:
        """One iteration, unless the results need them all."""
        if loop.starts:
            raise Opaque
        indices, exists = [], TRUE
        for lower, upper, step in zip(loop.lowers, loop.uppers, loop.steps, strict=True):
            number, count = (
                symbol(f"iteration{len(self.hints.counters)}"),
                iterations(Loop(loop.op, lower, upper, step)),
            )
            self.hints.counters.append(Counter(number, ZERO, count - 1))
            indices.append(lower + number * step)
            exists &= within(number, count)
        return loop.body(replace(thread, path=thread.path & exists, concurrent=True), indices)

    def shuffle(self, thread: Thread, value: Scalar, source: Term, members: Term) -> list[Value]:
        return [scalar(apply("another lane's", [value.bits, source], value.bits.width))]

    def reduce(self, thread: Thread, value: Scalar, how: Reduction, members: Term | None) -> list[Value]:
        terms = [how.combine(thread, value, value).bits, members or ZERO]
        return [scalar(apply("with the other threads'", terms, value.bits.width))]

    def launch(self, thread: Thread, launch: Launch) -> list[Value]:
        ids, exists = self.any_thread(launch)
        one = replace(thread, path=thread.path & exists, concurrent=True)
        finish(launch.start(one, ids, launch.workgroup(replace(thread, concurrent=True))))
        return thread.fresh(launch.op.result_types, f"launch{self.launches}")

    def barrier(self, thread: Thread) -> list[Value]:
        return []

    def call(self, thread: Thread, callee: Program, arguments: Sequence[Value]) -> Steps:
        return follow(thread, callee, arguments)

    def unmodelled_regions(self, thread: Thread, signature: Signature, operands: Sequence[Value]) -> Steps:
        raise Unsupported(f"{thread.op.name}{at_line(thread.op)}")
