"""The loops of scf: for, while, parallel and forall."""

from typing import ClassVar

from gpumemlab.verifier.hunt.grammars.counting import Loop
from gpumemlab.verifier.hunt.grammars.growth import Grower
from gpumemlab.verifier.hunt.grammars.places import ACCESS_FORMS, Scope, Undefined
from gpumemlab.verifier.hunt.grammars.statements import write_all
from gpumemlab.verifier.hunt.grammars.text import Text


class ScfLoop(Loop):
    OPS: ClassVar = {"scf.for": False, "scf.while": False, "scf.parallel": True, "scf.forall": True}

    def write(self, scope: Scope, text: Text) -> None:
        inside, result = self.inside(scope, text), text.fresh() if self.reduction else ""
        columns = [
            (
                f"%{each.counter}",
                each.lower.value(scope, text),
                each.upper.value(scope, text),
                text.constant(each.step),
            )
            for each in self.ranges
        ]
        header = [", ".join(column) for column in zip(*columns, strict=True)]
        write = {"scf.for": self._for, "scf.while": self._while}.get(self.op, self._parallel)
        write(header, result, inside, text)
        if self.reduction:
            self.reduction.target.store(result, scope, text)

    def _for(self, header: list[str], result: str, inside: Scope, text: Text) -> None:
        opening = "scf.for {} = {} to {} step {}".format(*header)
        if self.reduction:
            opening = f"{result} = {opening} iter_args({inside.carried} = {text.scalar()}) -> (i32)"
        with text.region(opening):
            write_all(self.body, inside, text)
            if self.reduction:
                text.line(f"scf.yield {self.reduction.step(inside, text)} : i32")

    def _while(self, header: list[str], result: str, inside: Scope, text: Text) -> None:
        counter, lower, upper, step = header
        results, starts, state, types = text.fresh(), f"{counter} = {lower}", counter, "index"
        arguments = f"{counter}: index"
        if self.reduction:
            results, starts = f"{results}, {result}", f"{starts}, {inside.carried} = {text.scalar()}"
            state, types = f"{state}, {inside.carried}", "index, i32"
            arguments += f", {inside.carried}: i32"
        with text.region(f"{results} = scf.while ({starts}) : ({types}) -> ({types})", "} do {"):
            more = text.value(f"arith.cmpi slt, {counter}, {upper} : index")
            text.line(f"scf.condition({more}) {state} : {types}")
        text.line(f"^body({arguments}):")
        with text.region(""):
            write_all(self.body, inside, text)
            following = [text.value(f"arith.addi {counter}, {step} : index")]
            following += [self.reduction.step(inside, text)] if self.reduction else []
            text.line(f"scf.yield {', '.join(following)} : {types}")

    def _parallel(self, header: list[str], result: str, inside: Scope, text: Text) -> None:
        opening = "{} ({}) = ({}) to ({}) step ({})".format(self.op, *header)
        if self.reduction:
            if self.op == "scf.forall" or self.reduction.operator == "subi":
                raise Undefined
            opening = f"{result} = {opening} init ({text.scalar()}) -> i32"
        with text.region(opening):
            write_all(self.body, inside, text)
            if self.reduction:
                text.line(f"scf.reduce({self.reduction.source.load(inside, text)} : i32) {{")
                text.line("^mix(%left: i32, %right: i32):")
                with text.region(""):
                    mixed = text.value(f"arith.{self.reduction.operator} %left, %right : i32")
                    text.line(f"scf.reduce.return {mixed} : i32")


class Loops(Grower):
    def form(self) -> str:
        return self.dice.mostly_first(ACCESS_FORMS[1:], 5)

    def loop(self) -> Loop:
        usual = (*ScfLoop.OPS, "scf.for", "scf.parallel")[self.habit]
        op = self.dice.pick([*ScfLoop.OPS]) if self.rarely(2) else usual
        ranges = self.ranges(self.dice.mostly_first((1, 2), 4) if ScfLoop.OPS[op] else 1)
        inner = self.counting(*(each.counter for each in ranges))
        return ScfLoop(op, ranges, inner.body(), None if op == "scf.forall" else self.reduction(inner))
