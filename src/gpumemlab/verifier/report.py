"""What a comparison found."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import singledispatch
from typing import Literal, cast, get_args

from gpumemlab import tools
from gpumemlab.ir import Op
from gpumemlab.verifier.refute.counterexample import Counterexample

Verdict = Literal["refuted", "compiler-failed", "unknown", "bounded", "proved", "unchanged"]
"""From worst to best."""

EXIT_CODES: dict[Verdict, int] = {
    "refuted": 1,
    "compiler-failed": 1,
    "unknown": 3,
    "bounded": 3,
    "proved": 0,
    "unchanged": 0,
}


class Cause(StrEnum):
    """Why a verdict is `unknown`."""

    OUT_OF_TIME = "out-of-time"  # the only one with which more time may help
    TOO_LARGE = "too-large"
    UNMODELLED = "unmodelled"
    STRUCTURE = "different-structure"  # the sides' loops, launches, calls or shared accesses do not line up
    UNPROVED = "unproved"  # the proof fails, but no run shows a difference
    NEVER_DEFINED = "never-defined"
    INTERFACE = "changed-interface"
    DEPENDENCY = "unproved-dependency"
    INTERNAL = "internal-error"


@singledispatch
def as_text(result: object) -> str:
    """`wording` registers the text of each kind of result, so that nothing here depends on words."""
    raise NotImplementedError


class LabelledVerdict(str):
    """A verdict that a notebook shows with its origin, such as "recorded, MLIR 22.1.8"."""

    provenance = ""


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=get_args(Verdict).index, default="unchanged")


@dataclass(frozen=True, repr=False)
class FunctionReport:
    name: str
    verdict: Verdict
    reason: str = ""  # for unknown and compiler-failed
    assumptions: tuple[str, ...] = ()
    counterexample: Counterexample | None = None
    notes: tuple[str, ...] = ()
    line: int | None = None
    mlir: tools.Version = field(default=None, compare=False)  # the compiler, as it was asked for
    scope: tuple[str, ...] = ()  # the named modules around it
    first_bad_pass: str | None = None
    modules: tuple[Op, Op | None] | None = field(default=None, compare=False)  # before and after
    cause: Cause | None = None  # for unknown
    shapes: tuple[str, ...] = ()  # for bounded: each that was run, such as "%a is 3x5, %n = 4"

    @classmethod
    def unknown(cls, name: str, cause: Cause, reason: str) -> FunctionReport:
        return cls(name, "unknown", reason, cause=cause)

    @property
    def title(self) -> str:
        return "::".join(f"@{name}" for name in (*self.scope, self.name)) if self.name else "the module"

    def __repr__(self) -> str:
        return as_text(self)


@dataclass(frozen=True, repr=False)
class Report:
    """Its text is the same on every machine. Which compiler ran is in `provenance`."""

    functions: tuple[FunctionReport, ...]
    passes: tuple[str, ...] = ()
    target: str = ""  # whose layout was used and why, if any function depends on it
    notes: tuple[str, ...] = ()
    source: str = ""  # BEFORE, as the user wrote it
    provenance: str = ""
    version: str = ""
    versions: Mapping[str, Report | str] = field(
        default_factory=dict
    )  # each one's report, or why there is none
    after: Callable[[], str] = field(default=str, compare=False)  # AFTER, for reading; may run the compiler
    pipeline: tuple[str, ...] = ()  # the passes as mlir-opt needs them, nested where they must be
    no_alias: bool = False  # the user said that no arguments overlap

    @property
    def verdict(self) -> Verdict:
        verdict = LabelledVerdict(worst(function.verdict for function in self.functions))
        verdict.provenance = self.provenance
        return cast(Verdict, verdict)

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]

    @property
    def counterexample(self) -> Counterexample | None:
        """The first one."""
        return next((each.counterexample for each in self.functions if each.counterexample), None)

    def __repr__(self) -> str:
        return as_text(self)
