"""What a symbolic run finds must hold, and what a search may take as given."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from gpumemlab.ir import Op
from gpumemlab.verifier.prove.plan import LoopRun
from gpumemlab.verifier.semantics.events import Event
from gpumemlab.verifier.semantics.values import terms_of
from gpumemlab.verifier.semantics.world import Breach
from gpumemlab.verifier.smt.smtlib import Exact
from gpumemlab.verifier.smt.terms import TRUE, Term, all_of


@dataclass(frozen=True)
class Requirement:
    condition: Term
    why: str
    breach: Breach
    op: Op


@dataclass(frozen=True)
class LocalClaim:
    """That an access to one of the function's own blocks is as aligned as it says."""

    as_stated: Term  # given only the alignment that the block states
    in_fact: Term
    op: Op


@dataclass
class Conditions:
    """A proof rests on these."""

    requirements: list[Requirement] = field(default_factory=list)
    facts: list[Term] = field(default_factory=list)  # about every input
    consequences: list[Term] = field(default_factory=list)  # of the requirements, so no help in proving those
    invariants: list[Term] = field(default_factory=list)  # of the symbols for a turn or a point
    obligations: list[tuple[Term, str]] = field(
        default_factory=list
    )  # to prove even of BEFORE, or else a doubt
    loops: list[LoopRun] = field(default_factory=list)  # in the order in which they end
    local_claims: list[LocalClaim] = field(default_factory=list)
    exact: list[Exact] = field(default_factory=list)
    choices: list[tuple[int, ...]] = field(
        default_factory=list
    )  # the regions around each read of undefined bits

    def assumptions(self) -> list[Term]:
        return [
            *self.facts,
            *self.invariants,
            *self.consequences,
            *(each.condition for each in self.requirements),
        ]

    def visible_terms(self, events: Iterable[Event]) -> list[Term]:
        """All that the requirements and the events depend on."""
        terms = [each.condition for each in self.requirements]
        for event in events:
            terms += (
                event.guard,
                *terms_of(tuple(event.values)),
                *(event.memory.arrays() if event.memory else ()),
            )
        return terms

    def definedness(self) -> Term:
        """What a run must meet to be free of undefined behaviour."""
        kept = (each.condition for each in self.requirements if each.breach is not Breach.UNMODELLED)
        return all_of(dict.fromkeys([*self.facts, *kept]))


@dataclass(frozen=True)
class Counter:
    """A thread id or an induction variable: one symbol that stands for a whole range."""

    symbol: Term
    first: Term
    last: Term
    starts: Mapping[Term, Term] = field(default_factory=dict)  # what a loop carries into its first iteration
    occurs: Term = TRUE  # holds of the values that it takes
    ends: Term | None = None  # the symbol for whether what follows the loop is reached


@dataclass
class Hints:
    """These guide the search for an input, and no proof assumes them."""

    wishes: list[Term] = field(default_factory=list)
    safeguards: list[Term] = field(default_factory=list)  # under which the ops with no model are defined
    preferences: list[Term] = field(default_factory=list)
    counters: list[Counter] = field(default_factory=list)
    endings: dict[Term, Term] = field(default_factory=dict)  # when what follows each loop is reached
    extents: dict[Term, Term] = field(default_factory=dict)  # of each id that a device function reads
    usual: dict[Term, int] = field(default_factory=dict)  # inputs other than arguments, and their best values
    pins: dict[Term, Term] = field(default_factory=dict)  # what a search may take for granted
    alignments: set[int] = field(default_factory=lambda: {1})  # that accesses claim
