"""Launches whose threads pass values to one another through workgroup memory, with barriers between."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest

from gpumemlab.verifier.hunt.grammars.counting import Guard, Loop, Range
from gpumemlab.verifier.hunt.grammars.draws import Dice
from gpumemlab.verifier.hunt.grammars.loops import Loops, ScfLoop
from gpumemlab.verifier.hunt.grammars.places import Buffer, Place, Scope, Sum, Touch, Undefined
from gpumemlab.verifier.hunt.grammars.statements import (
    Assign,
    Atomic,
    Body,
    Leaf,
    Statement,
    TreeProgram,
    run_all,
    side_by_side,
    walk,
    write_all,
)
from gpumemlab.verifier.hunt.grammars.storage import ALIASES, Alias
from gpumemlab.verifier.hunt.grammars.text import Text
from gpumemlab.verifier.hunt.specimen import plainer

THREADS, BLOCKS = (2, 3, 4), (1, 2)
SHARED = 8  # elements of workgroup memory
_SHARED_TYPE = f"memref<{SHARED}xi32, #gpu.address_space<workgroup>>"
_WAIT = Touch(None, (), "barrier")


@dataclass(frozen=True)
class Barrier(Leaf):
    traits = ("a barrier",)

    def run(self, scope: Scope) -> Iterator[Touch]:
        yield _WAIT

    def write(self, scope: Scope, text: Text) -> None:
        if "tx" not in scope.counters:
            raise Undefined
        text.line("gpu.barrier")

    def simpler(self) -> Iterator[Statement]:
        return iter(())


@dataclass(frozen=True)
class Launch(Statement):
    body: Body
    threads: int = 2
    blocks: int = 1

    def run(self, scope: Scope) -> Iterator[Touch]:
        for each in walk(self.body):
            if isinstance(each, Guard) and each.test.uses("tx") and Barrier() in walk(each.body):
                raise Undefined
        return side_by_side(self._block(scope.counting(bx=block)) for block in range(self.blocks))

    def _block(self, scope: Scope) -> Iterator[Touch]:
        scope = scope.holding("s", Buffer(object(), (SHARED,), _SHARED_TYPE))
        threads = [_phases(run_all(self.body, scope.counting(tx=thread))) for thread in range(self.threads)]
        for phase in zip_longest(*threads, fillvalue=()):
            yield from side_by_side(phase)

    def write(self, scope: Scope, text: Text) -> None:
        one, blocks, threads = map(text.constant, (1, self.blocks, self.threads))
        text.line(f"gpu.launch blocks(%bx, %by, %bz) in (%gx = {blocks}, %gy = {one}, %gz = {one})")
        text.line(f"           threads(%tx, %ty, %tz) in (%sx = {threads}, %sy = {one}, %sz = {one})")
        inside = scope.counting(bx=0, tx=0).holding("s", Buffer(object(), (SHARED,), _SHARED_TYPE, "%s"))
        with text.region(f"           workgroup(%s : {_SHARED_TYPE})"):
            write_all(self.body, inside, text)
            text.line("gpu.terminator")

    def simpler(self) -> Iterator[Statement]:
        return plainer(self, blocks=BLOCKS, threads=THREADS)

    @property
    def traits(self) -> list[str]:
        return ["several blocks"] * (self.blocks > 1)


def _phases(touches: Iterator[Touch]) -> list[list[Touch]]:
    phases: list[list[Touch]] = [[]]
    for touch in touches:
        if touch == _WAIT:
            phases.append([])
        else:
            phases[-1].append(touch)
    return phases


@dataclass(frozen=True)
class Kernels(Loops):
    """Its extent is the number of threads in a block."""

    @classmethod
    def program(cls, dice: Dice) -> TreeProgram:
        """Each step is kept as it is if that is defined, or else with a barrier before it, or not at all."""
        launch = Launch((), dice.pick(THREADS), dice.mostly_first(BLOCKS))
        grower = cls(dice, launch.threads, ("tx",), ("s", "a", "s", "b"))
        alias = [Alias("a", (), dice.pick(ALIASES))] * dice.once_in(4)
        grower = grower.holding("v") if alias else grower

        def whole(body: Body) -> TreeProgram:
            inner = tuple(replace(each, body=body) for each in alias) or body
            return TreeProgram((replace(launch, body=inner),))

        body: Body = (Assign(Place("s", (Sum(), Sum(0, (("tx", 1),))), "arith")),)
        for _ in range(dice.pick((3, 4, 6))):
            step = grower.loop() if dice.once_in(3) else grower.statement()
            longer = [(*body, step), (*body, Barrier(), step)][dice.once_in(4) :]
            body = next((each for each in longer if whole(each).is_defined), body)
        return whole(body)

    def loop(self) -> Loop:
        dice = self.dice
        counter = "ij"[len(self.counters) - 1]
        trips = Range(counter, Sum(), dice.pick((Sum(2), Sum(3), Sum(0, (("m", 1),)), Sum(-2, (("m", 1),)))))
        return ScfLoop(dice.mostly_first(("scf.for", "scf.while")), (trips,), self.counting(counter).body())

    def body(self) -> Body:
        steps = [(step, *[Barrier()] * (not self.dice.once_in(4))) for step in super().body()]
        return sum(steps, Body())[:: self.dice.pick((1, -1))]

    def statement(self) -> Statement:
        if self.dice.once_in(6):
            guard = self.guard()
            return replace(guard, body=(self.assign(),)) if guard.test.uses("tx") else guard
        return Atomic(self.place()) if self.dice.once_in(10) else self.assign()

    def place(self) -> Place:
        """A thread's own element or a neighbour's, in its block's part of an argument."""
        dice, own = self.dice, (("tx", 1),)
        buffer = dice.pick(self.buffers)
        neighbours = (
            Sum(self.extent - 1, (("tx", -1),)),
            Sum(1, own, "mod", self.extent),
            Sum(),
            Sum(1, own),
        )
        index = dice.mostly_first((Sum(0, own), *neighbours), 2)
        if buffer != "s" and not index.division:
            index = replace(index, terms=(*index.terms, ("bx", self.extent + 1)))
        return Place(buffer, (Sum(), index), self.form())
