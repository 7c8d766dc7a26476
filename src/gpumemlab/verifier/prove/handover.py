"""Finds what a function's callers in the same file may hand it. Any other caller passes defined values."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from gpumemlab.ir import Op
from gpumemlab.verifier.prove.lockstep import Lockstep
from gpumemlab.verifier.semantics.catalogue import may_free
from gpumemlab.verifier.semantics.program import Handover, Program
from gpumemlab.verifier.semantics.symbol_table import Entry, references
from gpumemlab.verifier.semantics.values import Descriptor, Value, leaves
from gpumemlab.verifier.smt.clock import Clock, OutOfTime
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.smt.terms import FALSE


class Handovers:
    """For the functions of one module. Each caller is run once."""

    def __init__(self) -> None:
        self._runs: dict[Entry, Lockstep | None] = {}

    def to(self, program: Program, clock: Clock) -> Handover:
        poison: set[int] = set()
        undefined: set[int] = set()
        unbacked = False
        positions, users = range(len(program.entry.argument_types)), program.symbols.users(program.entry)
        for user in users:
            run = self._run(program.of(user), clock) if user.has_body else None
            mentions = [op for op in user.op.walk() if program.entry.name in references([op])]
            if run is None or any(program.symbols.callee(op, user) is not program.entry for op in mentions):
                poison.update(positions)
                unbacked = True
            for arguments, freed in _calls(run, mentions) if run else ():
                for position, value in zip(positions, arguments, strict=False):
                    if any(leaf.poison is not FALSE for leaf in leaves(value)):
                        poison.add(position)
                    if any(leaf.undefined.value != 0 for leaf in leaves(value)):
                        undefined.add(position)
                    unbacked |= isinstance(value, Descriptor) and (freed or not value.backed)
        # Any function of the file may have left poison in a global, and some globals start undefined.
        memory = bool(users) or not program.entry.references.isdisjoint(program.symbols.globals)
        return Handover(frozenset(poison), frozenset(undefined), memory, unbacked)

    def _run(self, caller: Program, clock: Clock) -> Lockstep | None:
        """None if it cannot be run, or is being run already because it calls itself."""
        if caller.entry not in self._runs:
            self._runs[caller.entry] = None
            with suppress(Unsupported, OutOfTime):
                self._runs[caller.entry] = Lockstep.of(
                    replace(caller, handover=self.to(caller, clock)), clock
                )
        return self._runs[caller.entry]


def _calls(run: Lockstep, calls: Sequence[Op]) -> Iterator[tuple[Sequence[Value], bool]]:
    """The arguments of each, and whether anything may have been freed by then."""
    freed = run.program.handover.unbacked
    for event in run.events:
        if event.op in calls:
            yield event.values, freed
        freed = freed or may_free(event.op, run.program)
