"""Draws a tree of statements. Each grammar says which statements hold others, and how it spells accesses."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Self

from gpumemlab.verifier.hunt.grammars.counting import COUNTERS, Guard, Range, Reduction
from gpumemlab.verifier.hunt.grammars.draws import Dice
from gpumemlab.verifier.hunt.grammars.places import DIVISIONS, Place, Sum
from gpumemlab.verifier.hunt.grammars.statements import (
    LANES,
    OPERATORS,
    SIZES,
    Assign,
    Atomic,
    Body,
    Call,
    Copy,
    Statement,
    TreeProgram,
)
from gpumemlab.verifier.hunt.grammars.storage import ALIASES, LIVES, Alias, Scratch

ATTEMPTS = 4


@dataclass(frozen=True)
class Grower(ABC):
    dice: Dice
    extent: int  # of most loops, so that neighbours can be fused
    counters: tuple[str, ...] = ()
    buffers: tuple[str, ...] = ("a", "b")
    tame: bool = False  # many passes touch only perfect nests of plain accesses
    habit: int = 0  # says which kind of loop most of them are
    allocating: bool = False  # often, and not just now and then
    places: list[Place] = field(default_factory=list)  # drawn so far, and apt to be drawn again

    @abstractmethod
    def form(self) -> str: ...

    @abstractmethod
    def loop(self) -> Statement: ...

    def guard(self) -> Guard:
        dice = self.dice
        name, edge, sign = dice.pick((*self.counters, "m")), dice.pick(range(4)), dice.pick((1, -1))
        return Guard(Sum(-sign * edge, ((name, sign),)), self.body(), dice.once_in(4))

    @classmethod
    def program(cls, dice: Dice) -> TreeProgram:
        """A statement that would make the program undefined is drawn again, and in the end left out."""
        grower = cls(dice, dice.pick((4, 5, 3, 6)), tame=dice.once_in(2), habit=dice.pick(range(6)))
        grower = replace(grower, allocating=dice.once_in(5))
        if dice.once_in(4):  # a careful pass leaves alone two arguments that may overlap
            grower = replace(grower, buffers=("a",))
        program, body = TreeProgram((), dice.pick(SIZES), dice.once_in(6)), Body()
        wrappers: list[Scratch | Alias] = []
        if dice.once_in(3):
            wrappers.append(Scratch("t", (), dice.pick(LIVES)))
            grower = grower.holding("t")
            body = (Copy("b", "t"),) if dice.once_in(3) else ()
        if dice.once_in(7):
            wrappers.append(Alias(grower.buffers[-1], (), dice.pick(ALIASES)))
            grower = grower.holding("v")
        for _ in range(dice.pick((1, 2, 2, 3))):
            for _ in range(ATTEMPTS):
                longer = whole = (*body, grower.leaf() if body and dice.once_in(5) else grower.loop())
                for wrapper in reversed(wrappers):
                    whole = (replace(wrapper, body=whole),)
                if (candidate := replace(program, body=whole)).is_defined:
                    program, body = candidate, longer
                    break
        return program

    def counting(self, *counters: str) -> Self:
        return replace(self, counters=self.counters + counters)

    def holding(self, buffer: str) -> Self:
        return replace(self, buffers=(*self.buffers, buffer))

    def rarely(self, times: int) -> bool:
        return self.dice.once_in(4 * times if self.tame else times)

    def body(self) -> Body:
        if self.tame and len(self.counters) == 1 and self.dice.once_in(2):
            return (self.loop(),)
        return tuple(self.statement() for _ in range(self.dice.pick((1, 1, 1, 2, 2, 3))))

    def statement(self) -> Statement:
        dice = self.dice
        if len(self.counters) < 3 and self.rarely(3 if len(self.counters) < 2 else 12):
            return self.loop()
        if self.rarely(9):
            return self.guard()
        if "u" not in self.buffers and self.allocating and dice.once_in(2):
            inner = self.holding("u")
            first = Assign(replace(self.place(), buffer="u"))
            last = Assign(self.place(), (first.target,))
            return Scratch(
                "u", (first, *inner.body(), last), dice.pick((*LIVES, "stack")), cell=not dice.once_in(3)
            )
        return self.leaf()

    def leaf(self) -> Statement:
        dice = self.dice
        if self.rarely(7) if self.counters else dice.once_in(2):
            other = dice.pick((Call, Atomic, Copy))
            return (
                Copy(dice.pick(self.buffers), dice.pick(self.buffers))
                if other is Copy
                else other(self.place())
            )
        return self.assign()

    def assign(self) -> Assign:
        dice = self.dice
        sources = tuple(self.place() for _ in range(dice.pick((1, 1, 0, 2))))
        return Assign(
            self.place(),
            sources,
            dice.mostly_first(OPERATORS, 4),
            dice.pick(LANES[1:]) if self.rarely(7) else 1,
        )

    def place(self) -> Place:
        if self.places and self.dice.once_in(3):
            return self.dice.pick(self.places[-8:])
        row, column = (self.counters[0], self.counters[-1]) if self.counters else ("", "")
        if self.dice.once_in(8):
            row, column = column, row
        self.places.append(
            Place(self.dice.pick(self.buffers), (self.index(row), self.index(column)), self.form())
        )
        return self.places[-1]

    def index(self, counter: str) -> Sum:
        dice = self.dice
        if not counter or dice.once_in(7):
            return Sum(dice.pick(range(4)))
        plain = Sum(dice.pick((0, 0, 0, 1, 1, 2)), ((counter, 1),))
        if not self.rarely(3):
            return plain
        other = dice.pick([name for name in (*self.counters, "m") if name != counter])
        return dice.pick(
            (
                replace(plain, terms=((counter, 1), (other, 1))),
                replace(plain, terms=((counter, 2),)),
                Sum(self.extent + plain.constant, ((counter, -1),)),
                replace(plain, division=dice.pick([*DIVISIONS]), divisor=dice.pick((2, 3))),
            )
        )

    def ranges(self, count: int) -> tuple[Range, ...]:
        return tuple(self._range(counter) for counter in COUNTERS[len(self.counters) :][:count])

    def reduction(self, inner: Grower) -> Reduction | None:
        if not self.dice.once_in(6):
            return None
        return Reduction(inner.place(), self.place(), self.dice.mostly_first(OPERATORS, 2))

    def _range(self, counter: str) -> Range:
        """A loop may run once or never, and may depend on an outer counter."""
        dice = self.dice
        if self.tame and not dice.once_in(4):
            return Range(counter, Sum(), Sum(self.extent))
        outer = [Sum(0, ((name, 1),)) for name in self.counters[-1:]]
        lower = dice.mostly_first((Sum(), Sum(1), Sum(1), Sum(2), Sum(0, (("m", 1),)), *outer), 4)
        uppers = (Sum(self.extent), *map(Sum, (0, 1, 2, 3, 7)), *[Sum(0, (("n", 1),))] * 3, *outer)
        return Range(counter, lower, dice.mostly_first(uppers), dice.mostly_first((1, 2, 3), 4))
