"""What the hunt needs of a generated program, and the steps that every grammar shrinks by."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self, TypeVar

T = TypeVar("T")


class Specimen(ABC):
    """One function, `@f`, as a frozen tree that can be printed and made smaller."""

    @property
    @abstractmethod
    def text(self) -> str:
        """The program in MLIR."""

    @property
    @abstractmethod
    def is_defined(self) -> bool:
        """Whether it is valid IR, and free of undefined behaviour on its sample input."""

    @property
    @abstractmethod
    def traits(self) -> frozenset[str]:
        """What sets it apart from the plainest program of its grammar. Shrinking leaves only what matters."""

    @abstractmethod
    def simpler(self) -> Iterator[Self]:
        """Strictly simpler programs, the boldest first. They need not be defined."""


def earlier(value: T, choices: Sequence[T]) -> Sequence[T]:
    """Every grammar lists its choices from the plainest on."""
    return choices[: choices.index(value)]


def plainer(node: Any, **choices: Sequence[Any]) -> Iterator[Any]:
    """Copies of a dataclass in which one of these fields takes an earlier choice."""
    for field, values in choices.items():
        for value in earlier(getattr(node, field), values):
            yield replace(node, **{field: value})


def without(items: tuple[T, ...], position: int) -> tuple[T, ...]:
    return items[:position] + items[position + 1 :]


def one_dropped(items: tuple[T, ...]) -> Iterator[tuple[T, ...]]:
    return (without(items, position) for position in reversed(range(len(items))))


def one_changed(items: tuple[T, ...], changes: Callable[[T], Iterable[T]]) -> Iterator[tuple[T, ...]]:
    for position, item in enumerate(items):
        for changed in changes(item):
            yield (*items[:position], changed, *items[position + 1 :])


def rarest(*tiers: Mapping[str, object]) -> frozenset[str]:
    """The traits of the first tier in which any holds. Common ones only help a rare one to show."""
    holding = (frozenset(trait for trait, holds in tier.items() if holds) for tier in tiers)
    return next(filter(None, holding), frozenset())
