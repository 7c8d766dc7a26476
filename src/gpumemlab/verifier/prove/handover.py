"""Finds what a function's callers in the same file may hand it. Any other caller passes defined values."""

from dataclasses import replace

from gpumemlab.verifier.prove.lockstep import Lockstep
from gpumemlab.verifier.semantics.events import Event
from gpumemlab.verifier.semantics.program import Handover, Program
from gpumemlab.verifier.semantics.symbol_table import Entry, references
from gpumemlab.verifier.semantics.values import leaves
from gpumemlab.verifier.smt.clock import Clock, OutOfTime
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.smt.terms import FALSE


class Handovers:
    """For the functions of one module. Each caller is run once."""

    def __init__(self) -> None:
        self._traces: dict[Entry, list[Event] | None] = {}

    def to(self, program: Program, clock: Clock) -> Handover:
        poison: set[int] = set()
        undefined: set[int] = set()
        everything, users = range(len(program.entry.argument_types)), program.symbols.users(program.entry)
        for user in users:
            trace = self._trace(program.of(user), clock) if user.has_body else None
            mentions = [op for op in user.op.walk() if program.entry.name in references([op])]
            if trace is None or any(program.symbols.callee(op, user) is not program.entry for op in mentions):
                poison.update(everything)
            for event in trace or ():
                for position, value in zip(
                    everything, event.values if event.op in mentions else (), strict=False
                ):
                    if any(leaf.poison is not FALSE for leaf in leaves(value)):
                        poison.add(position)
                    if any(leaf.undefined.value != 0 for leaf in leaves(value)):
                        undefined.add(position)
        return Handover(frozenset(poison), frozenset(undefined), memory=bool(users))

    def _trace(self, caller: Program, clock: Clock) -> list[Event] | None:
        """None if it cannot be run, or is being run already because it calls itself."""
        if caller.entry not in self._traces:
            self._traces[caller.entry] = None
            try:
                world = Lockstep.of(replace(caller, handover=self.to(caller, clock)), clock)
            except (Unsupported, OutOfTime):
                return None
            self._traces[caller.entry] = world.events
        return self._traces[caller.entry]
