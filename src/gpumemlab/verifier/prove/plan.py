"""The guesses under which one side is run in lockstep. A wrong guess costs the proof, and nothing more."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from gpumemlab.ir import Op
from gpumemlab.verifier.prove.heap import Site
from gpumemlab.verifier.semantics.values import Scalar
from gpumemlab.verifier.smt.terms import FALSE, Term


@dataclass(eq=False)
class Group:
    """Variables of a loop, on either side, that are taken to be equal when each turn begins."""

    name: str
    owner: Plan  # the side whose values it stands for, which is BEFORE if it has a member there
    poison: bool = False
    undefined: bool = False

    def has_room(self, value: Scalar) -> bool:
        return (self.poison or value.poison is FALSE) and (self.undefined or value.undefined.value == 0)

    def admit(self, value: Scalar) -> bool:
        """Make room for the value. Returns whether that changed anything."""
        if self.has_room(value):
            return False
        self.poison |= value.poison is not FALSE
        self.undefined |= value.undefined.value != 0
        return True


@dataclass
class LoopPlan:
    """A variable is a scalar that the loop carries, or a slot of a private block that it writes."""

    groups: dict[Hashable, Group] = field(default_factory=dict)
    fixed: dict[Hashable, bool] = field(default_factory=dict)  # it never changes; once False, always so
    written: dict[Site, set[int]] = field(default_factory=dict)  # the offsets of the slots' bytes
    unused: set[Hashable] = field(default_factory=set)  # nothing that others can see depends on them
    fenced: bool = False  # memory may change hands during a turn
    frees: bool = False
    never_wraps: bool = False  # assumed of its counter


@dataclass
class Variable:
    key: Hashable
    group: Group
    first: Scalar
    current: Scalar
    following: Scalar


@dataclass
class LoopRun:
    """One arbitrary turn."""

    op: Op
    plan: LoopPlan
    entered: Term
    again: Term
    variables: Sequence[Variable]  # those that change
    may_wrap: bool | None  # None unless the op itself counts


class Digit(NamedTuple):
    """A symbol for any number below the radix. The digits of an axis spell the number of an iteration."""

    name: str
    radix: int = 2**64


class Axis(NamedTuple):
    digits: Sequence[Digit]  # the least significant first
    most: int | None  # iterations, if a constant bounds them


@dataclass
class NestRun:
    """One arbitrary point of a nest of parallel loops."""

    number: int
    start: int  # the numbers of its first and last events
    stop: int
    tail: int  # how many sequential loops are perfectly nested in it
    axes: list[Axis]


@dataclass(eq=False)
class Plan:
    side: str = "before"
    revised: bool = False  # the run found a guess to be wrong, and must be repeated
    loops: dict[tuple[Op, int], LoopPlan] = field(default_factory=lambda: defaultdict(LoopPlan))
    cuts: dict[Site, set[int]] = field(
        default_factory=lambda: defaultdict(set)
    )  # where accesses start or end
    digits: dict[int, Sequence[Sequence[Digit]]] = field(default_factory=dict)  # by the number of the nest
    keeps_short: bool = False  # a loop of one turn is still a loop
    groups: int = 0

    # For BEFORE only, since each picks one of the things that a program may do.
    serial: bool = False  # parallel loops run in order
    launched: bool = False  # but not the outermost nests
    rereads: frozenset[int] | None = (
        None  # a repeated read sees the same, unless it would be one of these events
    )

    # For AFTER only. A launch may stand for each of BEFORE's nests, here by the numbers of their events.
    nests: Mapping[int, NestRun] = field(default_factory=dict)

    def new_group(self) -> Group:
        self.groups += 1
        return Group(f"{self.side}{self.groups}", self)
