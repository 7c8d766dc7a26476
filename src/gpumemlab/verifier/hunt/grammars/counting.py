"""What affine and scf loops have in common, and their conditionals too."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

from gpumemlab.verifier.hunt.grammars.places import Place, Scope, Sum, Touch, Undefined, affine_map
from gpumemlab.verifier.hunt.grammars.statements import (
    OPERATORS,
    Body,
    Statement,
    run_all,
    side_by_side,
    write_all,
)
from gpumemlab.verifier.hunt.grammars.text import Text
from gpumemlab.verifier.hunt.specimen import one_changed, one_dropped, plainer

COUNTERS = "ijklpq"


@dataclass(frozen=True)
class Range:
    counter: str
    lower: Sum
    upper: Sum
    step: int = 1

    def simpler(self) -> Iterator[Range]:
        yield from plainer(self, step=range(1, self.step + 1))
        yield from (replace(self, lower=lower) for lower in self.lower.simpler())
        yield from (replace(self, upper=upper) for upper in self.upper.simpler())


@dataclass(frozen=True)
class Reduction:
    """Each iteration ends by mixing the source into a value, which is stored after the loop."""

    source: Place
    target: Place
    operator: str = "addi"

    def simpler(self) -> Iterator[Reduction]:
        yield from plainer(self, operator=OPERATORS)
        yield from (replace(self, source=source) for source in self.source.simpler())
        yield from (replace(self, target=target) for target in self.target.simpler())

    def step(self, scope: Scope, text: Text) -> str:
        return text.value(f"arith.{self.operator} {scope.carried}, {self.source.load(scope, text)} : i32")


@dataclass(frozen=True)
class Loop(Statement):
    op: str
    ranges: tuple[Range, ...]  # several only if it is parallel
    body: Body
    reduction: Reduction | None = None
    OPS: ClassVar[dict[str, bool]]  # from the plainest on, and whether each is parallel

    def _iterations(self, scope: Scope) -> list[Scope]:
        scopes = [scope]
        for each in self.ranges:
            values = range(each.lower.at(scope), each.upper.at(scope), each.step)
            scopes = [outer.counting(**{each.counter: value}) for outer in scopes for value in values]
        return scopes

    def _iteration(self, scope: Scope) -> Iterator[Touch]:
        yield from run_all(self.body, scope)
        if self.reduction:
            yield from self.reduction.source.touches(scope, "load")

    def run(self, scope: Scope) -> Iterator[Touch]:
        iterations = map(self._iteration, self._iterations(scope))
        yield from side_by_side(iterations) if self.OPS[self.op] else (t for each in iterations for t in each)
        if self.reduction:
            yield from self.reduction.target.touches(scope, "store")

    def inside(self, scope: Scope, text: Text) -> Scope:
        scope = scope.counting(**{each.counter: 0 for each in self.ranges})
        if self.OPS[self.op]:
            return scope
        if len(self.ranges) > 1:
            raise Undefined
        return replace(scope, carried=text.fresh()) if self.reduction else scope

    def simpler(self) -> Iterator[Statement]:
        if self.reduction:
            yield replace(self, reduction=None)
        yield from (replace(self, ranges=ranges) for ranges in one_dropped(self.ranges) if ranges)
        yield from plainer(self, op=[*self.OPS])
        yield from (replace(self, ranges=ranges) for ranges in one_changed(self.ranges, Range.simpler))
        if self.reduction:
            yield from (replace(self, reduction=reduction) for reduction in self.reduction.simpler())

    @property
    def traits(self) -> Iterator[str]:
        yield from [f"an {self.op}"] * (self.op != next(iter(self.OPS)))
        yield from ["a carried value"] * bool(self.reduction)
        for each in self.ranges:
            fixed = not (each.lower.terms or each.upper.terms)
            yield from ["a loop that never runs"] * (fixed and each.upper.constant <= each.lower.constant)
            yield from ["a step"] * (each.step > 1)
            yield from ["a lower bound"] * (each.lower != Sum())
            yield from ["a bound that is a counter"] * (
                each.lower.uses(*COUNTERS) or each.upper.uses(*COUNTERS)
            )
            yield from (*each.lower.traits, *each.upper.traits)


@dataclass(frozen=True)
class Guard(Statement):
    test: Sum
    body: Body
    equal: bool = False  # whether the sum must be 0, or only not negative
    affine: bool = False

    def run(self, scope: Scope) -> Iterator[Touch]:
        value = self.test.at(scope)
        return run_all(self.body if value == 0 or (value > 0 and not self.equal) else (), scope)

    def write(self, scope: Scope, text: Text) -> None:
        if self.affine:
            opening = f"affine.if {affine_map([self.test], scope, text, '== 0' if self.equal else '>= 0')}"
        else:
            operands = f"{self.test.value(scope, text)}, {text.constant(0)}"
            opening = "scf.if " + text.value(
                f"arith.cmpi {'eq' if self.equal else 'sge'}, {operands} : index"
            )
        with text.region(opening):
            write_all(self.body, scope, text)

    def simpler(self) -> Iterator[Statement]:
        yield from plainer(self, equal=(False, True))
        yield from (replace(self, test=test) for test in self.test.simpler())

    @property
    def traits(self) -> list[str]:
        return ["a conditional", *self.test.traits]
