"""Nests of affine loops, whose accesses depend on one another."""

from dataclasses import replace
from typing import ClassVar

from gpumemlab.verifier.hunt.grammars.counting import Guard, Loop
from gpumemlab.verifier.hunt.grammars.growth import Grower
from gpumemlab.verifier.hunt.grammars.places import ACCESS_FORMS, Scope, Undefined, affine_map
from gpumemlab.verifier.hunt.grammars.statements import write_all
from gpumemlab.verifier.hunt.grammars.text import Text


class AffineLoop(Loop):
    OPS: ClassVar = {"affine.for": False, "affine.parallel": True}

    def write(self, scope: Scope, text: Text) -> None:
        inside, result = self.inside(scope, text), text.fresh() if self.reduction else ""
        if self.op == "affine.for":
            (only,) = self.ranges
            lower, upper = (
                affine_map([bound], scope, text) if bound.terms else bound.constant
                for bound in (only.lower, only.upper)
            )
            opening = f"affine.for %{only.counter} = {lower} to {upper}" + f" step {only.step}" * (
                only.step > 1
            )
            if self.reduction:
                opening = f"{result} = {opening} iter_args({inside.carried} = {text.scalar()}) -> (i32)"
        else:
            columns = [
                (
                    f"%{each.counter}",
                    each.lower.affine(scope, text),
                    each.upper.affine(scope, text),
                    str(each.step),
                )
                for each in self.ranges
            ]
            opening = "affine.parallel ({}) = ({}) to ({}) step ({})".format(
                *map(", ".join, zip(*columns, strict=True))
            )
            if self.reduction:
                if self.reduction.operator != "addi":  # MLIR refuses the others
                    raise Undefined
                opening = f'{result} = {opening} reduce ("addi") -> (i32)'
        with text.region(opening):
            write_all(self.body, inside, text)
            if self.reduction:
                step = self.reduction.source.load if self.OPS[self.op] else self.reduction.step
                text.line(f"affine.yield {step(inside, text)} : i32")
        if self.reduction:
            self.reduction.target.store(result, scope, text)


class Nests(Grower):
    def form(self) -> str:
        return self.dice.mostly_first(ACCESS_FORMS, 25)

    def loop(self) -> Loop:
        op = self.dice.mostly_first([*AffineLoop.OPS], 30 if self.habit else 2)
        ranges = self.ranges(self.dice.pick((1, 2)) if AffineLoop.OPS[op] else 1)
        inner = self.counting(*(each.counter for each in ranges))
        return AffineLoop(op, ranges, inner.body(), self.reduction(inner))

    def guard(self) -> Guard:
        return replace(super().guard(), affine=True)
