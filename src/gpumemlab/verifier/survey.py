"""Bounded checking: which shapes are run, and what they show together."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import cycle
from typing import Any, NamedTuple

from gpumemlab.ir.types import MemRefType, read_type
from gpumemlab.verifier.prove.bounded.shape import Outcome, check_shape
from gpumemlab.verifier.prove.symbolic import Symbolic
from gpumemlab.verifier.refute.crossing import Fitter
from gpumemlab.verifier.semantics.assumptions import Assumed
from gpumemlab.verifier.semantics.exhaustive import Undetermined
from gpumemlab.verifier.semantics.lone_kernels import (
    Extents,
    extents_in_words,
    likely_extents,
    other_extents,
    stated_extents,
)
from gpumemlab.verifier.semantics.parameters import parameters
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.shapes import Shape, landmarks, with_strides
from gpumemlab.verifier.smt.clock import Clock
from gpumemlab.verifier.smt.terms import Term, subterms
from gpumemlab.verifier.source import Source

SMALL = 3, 2, 4
EVERY_SIZE_UP_TO = 8
TWICE_UP_TO = 32  # a size crosses a tile this small twice, so that one tile is neither first nor last
SPARE_STEPS = 40_000  # for a shape that is large along every axis at once


class Case(NamedTuple):
    numbers: tuple[tuple[Hashable, Any], ...]
    extents: Extents | None


@dataclass
class Survey:
    """Stops at the first shape that leaves a doubt."""

    before: Program
    after: Program
    fitter: Fitter
    clock: Clock
    steering: set[Term] = field(default_factory=set)  # integer arguments that have to be fixed
    outcomes: dict[Case, Outcome | None] = field(default_factory=dict)

    @classmethod
    def of(cls, before: Program, after: Program, symbolic: Symbolic | None, clock: Clock) -> Survey:
        fitter, steering = Fitter(symbolic), set[Term]()
        integers = {each.symbol for each in parameters(before) if each.role == "integer"}
        is_dynamic = any(each.role in ("size", "stride", "offset") for each in parameters(before))
        while True:
            try:
                (survey := cls(before, after, fitter, clock, steering))._run()
                # Two places in one argument may be apart once the integers that index it are fixed.
                failure = survey.failure
                if not (
                    failure and failure.only_if_apart and (more := integers & failure.indices - steering)
                ):
                    return survey
            except Undetermined as error:
                more = integers.intersection(subterms([error.term])) - steering
                if not (more and (error.is_a_size or steering or is_dynamic)):
                    raise
            steering |= more

    @cached_property
    def extents(self) -> Extents | None:
        return likely_extents([self.before, self.after]) if self.before.entry.is_kernel else None

    @property
    def is_proof(self) -> bool:
        """Whether the one shape that was run is all that there is."""
        return not any(self.shapes) and self.extents in (None, stated_extents(self.before))

    def in_words(self, shape: Shape, source: Source) -> str:
        cases = (case for case in self._defined if dict(case.numbers) == shape)
        launches = " or ".join(extents_in_words(case.extents) for case in cases if case.extents)
        return ", ".join(filter(None, [launches, *_arguments_in_words(shape, self.before, source)]))

    @property
    def _defined(self) -> list[Case]:
        return [case for case, outcome in self.outcomes.items() if outcome]

    @property
    def shapes(self) -> list[Shape]:
        """Those on which BEFORE is defined. A function with static shapes has one, which is empty."""
        return [*map(dict, dict.fromkeys(case.numbers for case in self._defined[::-1]))][::-1]

    @property
    def failure(self) -> Outcome | None:
        """It is on the last of the shapes."""
        return next((each for each in self.outcomes.values() if each and each.doubt), None)

    @property
    def assumed(self) -> Assumed:
        return set().union(*(each.assumed for each in self.outcomes.values() if each))

    def _run(self) -> None:
        """Small shapes first. Each size in turn passes every landmark; then all do, while it is cheap."""
        free = parameters(self.before)
        integers = [each.symbol for each in free if each.symbol in self.steering]
        varied = integers + [each.symbol for each in free if each.role == "size"]
        usual = dict(zip(varied, cycle(SMALL)))
        threads = (count for count in (self.extents or ())[3:] if count > 1)
        marks = sorted({*landmarks([self.before, self.after]), *threads}) or [max(SMALL)]
        large = marks[-1] * (2 if marks[-1] <= TWICE_UP_TO else 1) + 1
        small = self.fitter.fit(usual, self.clock)
        self._try(small)
        for odd in dict.fromkeys(varied, 0), dict.fromkeys(varied, 1), small | dict.fromkeys(integers, -1):
            self._try(odd)
        for one in varied:
            for size in (0, 1, -1) if one in integers else (0, 1):
                self._try(small | {one: size})
        # Elements then overlap, or run backwards. A lowering may assume that they do not run backwards.
        for stride in (0, 1) if self.before.gets_lowered else (0, 1, -1 - max(small.values(), default=0)):
            self._try(small | {each.symbol: stride for each in free if each.role == "stride"})
        crossed = [self._fit({one: large} | usual | {one: large}) for one in varied]
        if crossed and not (any(crossed) or self.failure):
            self.outcomes.clear()  # the smallest shapes alone say too little
            return
        reached, steps = max(SMALL), self._fit(dict.fromkeys(varied, max(SMALL)))
        near = (mark + step for mark in marks for step in (-1, 0, 1))
        for size in sorted({*range(2, EVERY_SIZE_UP_TO), *near, large}):
            is_cheap = steps * (size / reached) ** min(len(varied), 3) <= SPARE_STEPS
            if is_cheap and (taken := self._fit(dict.fromkeys(varied, size))):
                reached, steps = size, taken
        self._vary_launch()

    def _vary_launch(self) -> None:
        """On the largest shape that is cheap, since a small one leaves most threads idle."""
        cheap = {
            each.steps: case for case, each in self.outcomes.items() if each and each.steps <= SPARE_STEPS
        }
        for extents in (
            other_extents([self.before, self.after], self.extents) if cheap and self.extents else ()
        ):
            self._check(cheap[max(cheap)]._replace(extents=extents))

    def _fit(self, wishes: Mapping[Term, int]) -> int:
        return 0 if self.failure else self._try(self.fitter.fit(wishes, self.clock))

    def _try(self, sizes: Mapping[Term, int]) -> int:
        """Returns how many steps it took. Gaps between rows, and offsets, vary by shape and by argument."""
        free, gap = parameters(self.before), (len(self.outcomes) + 1) % 3
        chosen = {term.data: size for term, size in sizes.items()}
        shape = {each.symbol.data: (3 + each.argument) * gap for each in free if each.role == "offset"}
        for each in free:
            shape = with_strides([each], shape | chosen, (1 + each.argument) * gap) | chosen
        fixed = {term: term.like(shape[term.data]) for each in free if (term := each.symbol).data in shape}
        numbers = tuple(
            (term.data, value.value if value.width == 1 else value.signed) for term, value in fixed.items()
        )
        return self._check(Case(numbers, self.extents))

    def _check(self, case: Case) -> int:
        if not self.failure and case not in self.outcomes:
            numbers, symbols = dict(case.numbers), (each.symbol for each in parameters(self.before))
            fixed = {term: term.like(numbers[term.data]) for term in symbols if term.data in numbers}
            self.outcomes[case] = check_shape(self.before, self.after, fixed, case.extents, self.clock)
        return outcome.steps if (outcome := self.outcomes.get(case)) else 0


def _arguments_in_words(shape: Shape, program: Program, source: Source) -> list[str]:
    """Such as `%a is 3x5`, `%b has 3 elements` and `%n = 4`."""
    words = []
    for position, text in enumerate(program.argument_types):
        name, key, type_ = (
            source.argument_name(program.function, position),
            f"arg.{position}",
            read_type(text),
        )
        given = {label: number for label, number in shape.items() if f"{label}.".startswith(f"{key}.")}
        if given and isinstance(type_, MemRefType):
            sizes, strides = (
                [given.get(f"{key}.{field}{axis}", number) for axis, number in enumerate(numbers)]
                for field, numbers in (("size", type_.sizes), ("stride", type_.strides))
            )
            layout = f" with strides {strides} and offset {given.get(f'{key}.offset', type_.offset)}"
            extent = f"is {'x'.join(map(str, sizes)) or 'one element'}"
            if len(sizes) == 1:
                extent = f"has {sizes[0]} element{'s' * (sizes != [1])}"
            words.append(f"{name} {extent}{layout * (not type_.row_major)}")
        else:
            words += (f"{name}{str(label).removeprefix(key)} = {number}" for label, number in given.items())
    return words
