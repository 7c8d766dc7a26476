"""What a comparison found."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, cast, get_args

from gpumemlab import tools
from gpumemlab.ir import Op
from gpumemlab.models.inline_ptx import InlineAsm
from gpumemlab.models.layout import Layout
from gpumemlab.models.memref import MemRef
from gpumemlab.verifier.refute.races import ThreadId

if TYPE_CHECKING:
    from gpumemlab.verifier.refute.concrete import Concrete

Verdict = Literal["refuted", "compiler-failed", "unknown", "proved", "unchanged"]
"""From worst to best."""

EXIT_CODES: dict[Verdict, int] = {
    "refuted": 1,
    "compiler-failed": 1,
    "unknown": 3,
    "proved": 0,
    "unchanged": 0,
}

Kind = Literal[
    "address", "type", "undefined", "result", "memory", "text", "guard", "binding", "constraint", "use"
]


class LabelledVerdict(str):
    """A verdict that a notebook shows with its origin, such as "recorded, MLIR 22.1.8"."""

    provenance = ""


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=get_args(Verdict).index, default="unchanged")


@dataclass(frozen=True)
class Argument:
    name: str
    type: str
    value: str
    view: MemRef | None = None


@dataclass(frozen=True)
class WrongElement:
    view: MemRef
    index: tuple[int, ...]
    expected: int  # elements from the base pointer
    actual: int | None  # None when AFTER reaches the same element


@dataclass(frozen=True)
class WrongBytes:
    layout: Layout
    offsets: tuple[int, ...]


@dataclass(frozen=True)
class WrongWires:
    actual: InlineAsm
    expected: InlineAsm


Figure = WrongElement | WrongBytes | WrongWires


@dataclass(frozen=True)
class Counterexample:
    kind: Kind
    summary: str  # what AFTER does wrong
    expected: str
    actual: str
    line: int | None = None
    thread: ThreadId | None = None
    figure: Figure | None = None
    arguments: tuple[Argument, ...] = ()
    conditions: tuple[str, ...] = ()  # what else is chosen: bytes in memory, what PTX writes
    runs: tuple[Concrete, Concrete] | None = field(default=None, compare=False, repr=False)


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

    @property
    def title(self) -> str:
        return "::".join(f"@{name}" for name in (*self.scope, self.name)) if self.name else "the module"

    def __repr__(self) -> str:
        from gpumemlab.verifier.wording import function_text

        return function_text(self)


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
        from gpumemlab.verifier.wording import report_text

        return report_text(self)
