"""Follows every path through a template on which an output has not been written yet."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from gpumemlab.ir.ptx import Argument, Instruction, Program, Unreadable
from gpumemlab.ir.ptx_isa import accumulates_when, form_of, written_and_read
from gpumemlab.lint.predicates import Facts, Truth, Unknown, execute, is_modelled, truths

MAX_STATES = 20_000
_JUMPS = ("bra", "brx")
_STOPS = ("ret", "exit", "trap")


class Step(NamedTuple):
    instruction: Instruction
    name: str
    written: list[str]
    read: list[str]
    # A wgmma also reads its destination, if this predicate is true.
    accumulates: Argument | None


class Path(NamedTuple):
    """A path is certain while all its turns rest on the same choices: two choices may be related unseen."""

    at: int
    facts: Facts
    basis: frozenset[Unknown] = frozenset()
    is_certain: bool = True


@dataclass
class Unwritten:
    """Where an output can arrive with no value. Each entry says whether a path there is certain to exist."""

    reads: dict[int, bool] = field(default_factory=dict)
    end: bool | None = None


class Flow:
    def __init__(self, program: Program, constants: Mapping[str, int], fixed: frozenset[str]) -> None:
        """`constants` are the operands with literal values, and `fixed` the other immediates."""
        self.steps = [_step(instruction) for instruction in program.instructions]
        self._labels = program.labels
        self._constants = constants
        self._fixed = fixed
        self._written_at_once = _written_at_once(self.steps)

    def unwritten(self, output: str) -> Unwritten:
        found = Unwritten()
        if output in self._written_at_once:
            return found
        relevant = self._deciding_names(output)
        pending = [Path(0, {})]
        seen = set()
        while pending:
            path = pending.pop()
            state = (path.at, frozenset(path.facts.items()), path.basis, path.is_certain)
            if state in seen:
                continue
            seen.add(state)
            if len(seen) > MAX_STATES:
                raise Unreadable("it has too many paths to follow")
            if path.at == len(self.steps):
                found.end = found.end or path.is_certain
            else:
                pending += self._advance(path, output, relevant, found)
        return found

    def reports_guard(self, output: str) -> bool:
        """Whether another operand is set from a predicate that decides if this one is written."""
        guards = (step.instruction.guard for step in self.steps if _concerns(step, output))
        names = {name for guard in guards if guard for name in guard.names}
        return any(
            step.name == "selp"
            and not names.isdisjoint(step.read)
            and any(name != output and name[1:].isdigit() for name in step.written)
            for step in self.steps
        )

    def read_after(self, output: str) -> dict[str, Step]:
        """What a later instruction can read once the output is written, with the first such instruction."""
        found: dict[str, Step] = {}
        # After `mov %0, %1` the two are equal, so reading that one does no harm.
        pending = [
            (
                at + 1,
                step.instruction.guard,
                step.read[0] if step.name == "mov" and len(step.read) == 1 else "",
            )
            for at, step in reversed(list(enumerate(self.steps)))
            if output in step.written
        ]
        seen = set()
        while pending:
            # The write's guard holds until something sets that predicate again.
            at, holds, copied = state = pending.pop()
            if state in seen or at == len(self.steps):
                continue
            seen.add(state)
            step, guard = self.steps[at], self.steps[at].instruction.guard
            is_same = guard and holds and guard.names == holds.names
            if guard and holds and is_same and ("!" in guard.text) != ("!" in holds.text):
                pending.append((at + 1, holds, copied))
                continue
            found = {name: step for name in step.read if name != copied} | found
            if holds and holds.names[0] in step.written:
                holds = None
            pending += [(target, holds, copied) for target in self._targets(step)]
            if step.name not in (*_JUMPS, *_STOPS) or (guard and not is_same):
                pending.append((at + 1, holds, copied))
        return found

    def _targets(self, step: Step) -> list[int]:
        """A label that is not here belongs to another statement, which takes the path over."""
        arguments = step.instruction.arguments
        has_label = step.name in _JUMPS and arguments and arguments[-1].names
        return self._labels.get(arguments[-1].names[0], []) if has_label else []

    def _advance(self, path: Path, output: str, relevant: set[str], found: Unwritten) -> Iterator[Path]:
        step = self.steps[path.at]
        following = path.at + 1
        steers = _concerns(step, output)
        if not steers and relevant.isdisjoint(step.written):
            yield path._replace(at=following)
            return
        for runs, here in self._turns(step.instruction.guard, path):
            if not runs:
                yield here._replace(at=following)
                continue
            for reads, there in self._reads(step, output, here):
                if reads:
                    found.reads[path.at] = found.reads.get(path.at, False) or there.is_certain
            if step.name in _JUMPS:
                yield from (here._replace(at=target) for target in self._targets(step))
            elif step.name not in _STOPS and output not in step.written:
                for facts in execute(step.instruction, step.written, here.facts, self._constants):
                    yield here._replace(at=following, facts=self._still_needed(facts, following))

    def _still_needed(self, facts: Facts, at: int) -> Facts:
        """Paths that differ only in what nothing will read again are one path."""
        earliest = min([at, *(target for targets in self._labels.values() for target in targets)])
        return {
            about: fact
            for about, fact in facts.items()
            if all(self._last_read.get(name, at) >= earliest for name in about)
        }

    @cached_property
    def _last_read(self) -> dict[str, int]:
        last = {}
        for at, step in enumerate(self.steps):
            guard = step.instruction.guard
            last.update(dict.fromkeys([*step.read, *(guard.names if guard else ())], at))
        return last

    def _reads(self, step: Step, output: str, path: Path) -> Iterator[tuple[bool, Path]]:
        if output in step.read:
            # `xor %0, %0, %0` gives zero whatever it reads.
            cancels = step.name in ("xor", "sub") and step.read == [output, output]
            # With no write above the read, it does not matter which path led here.
            is_first = not any(output in earlier.written for earlier in self.steps[: path.at])
            yield True, path._replace(is_certain=(path.is_certain or is_first) and not cancels)
        elif step.accumulates and output in step.written:
            yield from self._turns(step.accumulates, path)

    def _turns(self, predicate: Argument | None, path: Path) -> Iterator[tuple[bool, Path]]:
        options = truths(predicate, path.facts, self._constants) if predicate else [(Truth(True), path.facts)]
        for (value, basis), facts in options:
            is_free = not any(name in self._fixed for unknown in basis for name in unknown)
            is_alone = not basis or not path.basis or basis == path.basis
            yield (
                value,
                Path(path.at, facts, path.basis or basis, path.is_certain and is_free and is_alone),
            )

    def _deciding_names(self, output: str) -> set[str]:
        """The predicates that decide what happens to the output, and what they are computed from."""
        names: set[str] = set()
        size = -1
        while size != len(names):
            size = len(names)
            for step in reversed(self.steps):
                defines = not names.isdisjoint(step.written)
                if defines or _concerns(step, output):
                    for predicate in (step.instruction.guard, step.accumulates):
                        names.update(predicate.names if predicate else ())
                if defines and is_modelled(step.instruction):
                    names.update(step.read)
        return names


def _written_at_once(steps: list[Step]) -> set[str]:
    """The usual case, which needs no search: written without a guard before any read or jump."""
    written: set[str] = set()
    read: set[str] = set()
    for step in steps:
        if step.name in _JUMPS or step.accumulates:
            break
        read.update(step.read)
        if step.instruction.guard is None:
            written.update(name for name in step.written if name not in read)
    return written


def _concerns(step: Step, output: str) -> bool:
    return step.name in _JUMPS or step.name in _STOPS or output in step.written or output in step.read


def _step(instruction: Instruction) -> Step:
    position = accumulates_when(instruction)
    scale = None if position is None else instruction.arguments[position]
    return Step(instruction, form_of(instruction.opcode).name, *written_and_read(instruction), scale)
