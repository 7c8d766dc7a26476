"""Finds what a function's callers in the same file may hand it. Any other caller passes defined values."""

from contextlib import suppress
from dataclasses import replace

from gpumemlab.verifier.prove.lockstep import Lockstep
from gpumemlab.verifier.semantics.catalogue import may_free
from gpumemlab.verifier.semantics.program import Handover, Program
from gpumemlab.verifier.semantics.symbol_table import Entry, references
from gpumemlab.verifier.semantics.values import Descriptor, leaves
from gpumemlab.verifier.smt.clock import Clock, OutOfTime
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.smt.terms import FALSE


class Handovers:
    """For the functions of one module. Each caller is run once."""

    def __init__(self) -> None:
        self._by_caller: dict[Entry, dict[Entry, Handover]] = {}

    def to(self, program: Program, clock: Clock) -> Handover:
        entry = program.entry
        anything = Handover(frozenset(range(len(entry.argument_types))), memory=True, unbacked=True)
        # Any function of the file may have left poison in a global, and some globals start undefined.
        found = Handover(memory=not entry.references.isdisjoint(program.symbols.globals))
        # A memref's type gives no right to read what the function promises to leave alone.
        effects = entry.op.attributes.get("memory_effects", "")
        found |= Handover(
            unbacked="llvm.readnone" in program.argument_attributes or "argMem = none" in effects
        )
        for user in program.symbols.users(entry):
            found |= self._from(program.of(user), clock).get(entry, anything)
        return found

    def _from(self, caller: Program, clock: Clock) -> dict[Entry, Handover]:
        """Empty if it cannot be run, or is being run already because it calls itself."""
        if caller.entry not in self._by_caller:
            self._by_caller[caller.entry] = {}
            with suppress(Unsupported, OutOfTime, RecursionError):
                if caller.entry.has_body:
                    run = Lockstep.of(replace(caller, handover=self.to(caller, clock)), clock)
                    self._by_caller[caller.entry] = _handed_over(run)
        return self._by_caller[caller.entry]


def _handed_over(run: Lockstep) -> dict[Entry, Handover]:
    """To each function that the run uses only by calling it."""
    program = run.program
    callees = {op: program.symbols.callee(op, program.entry) for op in program.ops}
    otherwise_used = references(op for op, callee in callees.items() if callee is None)
    found = {
        callee: Handover() for callee in callees.values() if callee and callee.name not in otherwise_used
    }
    freed = program.handover.unbacked
    for event in run.events:
        if (callee := callees[event.op]) and callee in found:
            parts = [
                (position, leaf) for position, value in enumerate(event.values) for leaf in leaves(value)
            ]
            found[callee] |= Handover(
                poison=frozenset(position for position, leaf in parts if leaf.poison is not FALSE),
                undefined=frozenset(position for position, leaf in parts if leaf.undefined.value != 0),
                memory=True,
                unbacked=any(
                    isinstance(each, Descriptor) and (freed or not each.backed) for each in event.values
                ),
            )
        freed = freed or may_free(event.op, program)
    return found
