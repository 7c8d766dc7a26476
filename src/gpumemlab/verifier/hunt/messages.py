"""What the hunt and its workers say to each other."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from gpumemlab import tools
from gpumemlab.verifier.report import Verdict

Category = Literal["wrong code", "crash or invalid output", "layout mismatch", "aliasing arguments"]


@dataclass(frozen=True)
class Round:
    """A share of the hunt. What comes of it depends on nothing else, and so not on which worker plays it."""

    tool: tools.Tool
    kind: str
    passes: str
    no_alias: bool
    seed: int
    number: int
    size: int


@dataclass(frozen=True)
class Explanation:
    pipeline: str  # the passes as mlir-opt needs them, nested where they must be
    summary: str
    expected: str
    actual: str
    report: str = ""  # the verifier's, in full
    confirmation: str = ""


@dataclass(frozen=True)
class Failure:
    """A program that the pass gets wrong."""

    round: int
    text: str
    verdict: Verdict
    category: Category
    symptom: str
    traits: frozenset[str]
    explanation: Explanation | None  # left out once a worker has explained another that looks the same
    shrunk: bool = True


@dataclass(frozen=True)
class Tally:
    """Verdicts since the last tally."""

    generated: Counter[Verdict]
    verified: int  # counting the candidates of shrinking too


@dataclass(frozen=True)
class RoundOver:
    round: int


Message = Failure | Tally | RoundOver
