"""The world that runs the first few turns of each loop, and follows calls. It proposes inputs to try."""

from collections.abc import Sequence
from dataclasses import replace

from gpumemlab.verifier.prove.symbolic import Symbolic
from gpumemlab.verifier.semantics.dialects.functions import follow
from gpumemlab.verifier.semantics.events import Signature
from gpumemlab.verifier.semantics.interpreter import at_line, finish, iterate
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.values import Value
from gpumemlab.verifier.semantics.world import Launch, Loop, Steps, Thread
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.smt.terms import TRUE, Term

TURNS, CONSTANT_TURNS = 4, 64


class Unrolled(Symbolic):
    def loop(self, thread: Thread, loop: Loop, carried: Sequence[Value]) -> Steps:
        def goes_on(running: Term, turn: int) -> bool:
            if turn < (CONSTANT_TURNS if running is TRUE else TURNS):
                return True
            self.wish(thread, ~running)
            return False

        return iterate(thread, loop, carried, goes_on)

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
