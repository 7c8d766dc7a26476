"""A memref argument and the views taken of it: their sample values, and what their types say."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from gpumemlab.verifier.hunt.specimen import one_changed, plainer

# A number is written in place, or comes from an `arith.constant`, or from an argument.
FORMS = ("static", "constant", "argument")
VIEW_KINDS = ("subview", "cast", "reinterpret_cast")


@dataclass(frozen=True)
class Number:
    value: int  # on the sample input
    form: str = "static"

    @property
    def known(self) -> int | None:
        return self.value if self.form == "static" else None

    def __add__(self, other: Number) -> Number:
        return Number(self.value + other.value, _form(self.form == other.form == "static"))

    def __mul__(self, other: Number) -> Number:
        known = (self.known, other.known)
        return Number(self.value * other.value, _form(None not in known or 0 in known))

    def simpler(self, plainest: int) -> Iterator[Number]:
        values = [plainest, self.value - 1 if self.value > plainest else -self.value]
        for value in dict.fromkeys(values):
            if (abs(value - plainest), -value) < (abs(self.value - plainest), -self.value):
                yield replace(self, value=value)
        yield from plainer(self, form=FORMS)


def _form(static: bool) -> str:
    return "static" if static else "argument"


@dataclass(frozen=True)
class Axis:
    size: Number
    stride: Number = Number(1)  # unused under the identity layout

    def simpler(self) -> Iterator[Axis]:
        yield from (replace(self, size=size) for size in self.size.simpler(1))
        yield from (replace(self, stride=stride) for stride in self.stride.simpler(1))


@dataclass(frozen=True)
class Slice:
    start: Number = Number(0)
    size: Number = Number(1)
    step: Number = Number(1)
    dropped: bool = False

    def fits(self, size: int) -> bool:
        last = self.start.value + (self.size.value - 1) * self.step.value
        valid = self.size.value > 0 and self.step.value != 0 and (self.size.known == 1 or not self.dropped)
        return valid and 0 <= self.start.value < size and 0 <= last < size

    def simpler(self) -> Iterator[Slice]:
        if self != Slice():
            yield Slice()
        yield from plainer(self, dropped=(False, True))
        yield from (replace(self, start=start) for start in self.start.simpler(0))
        yield from (replace(self, size=size) for size in self.size.simpler(1))
        yield from (replace(self, step=step) for step in self.step.simpler(1))


@dataclass(frozen=True)
class View:
    kind: str
    slices: tuple[Slice, ...] = ()  # of a subview: one for each axis of the argument, dropped ones included
    inside: bool = True  # whether it is taken inside the launch

    def simpler(self) -> Iterator[View]:
        yield from plainer(self, inside=(False, True))
        yield from (replace(self, slices=slices) for slices in one_changed(self.slices, Slice.simpler))


@dataclass(frozen=True)
class Shape:
    axes: dict[int, Axis]  # by their position in the argument
    offset: Number | None  # None under the identity layout

    @classmethod
    def of_argument(cls, axes: tuple[Axis, ...], slack: Number | None) -> Shape:
        """`slack` is how far the lowest element lies from the base."""
        if slack is None:
            stride, dense = Number(1), {}
            for position, axis in reversed(list(enumerate(axes))):
                dense[position] = replace(axis, stride=stride)
                stride *= axis.size
            return cls(dict(sorted(dense.items())), None)
        below = sum((axis.size.value - 1) * -min(axis.stride.value, 0) for axis in axes)
        return cls(dict(enumerate(axes)), replace(slack, value=slack.value + below))

    @property
    def start(self) -> Number:
        return self.offset or Number(0)

    def allows(self, view: View) -> bool:
        if not view.slices:
            return True
        if not all(view.slices[position].fits(axis.size.value) for position, axis in self.axes.items()):
            return False
        # Of several unit axes with one stride, MLIR's verifier takes the first to be the dropped ones.
        whole = self.after(replace(view, slices=tuple(replace(s, dropped=False) for s in view.slices)))
        kept = [axis.stride.known for axis in self.after(view).axes.values()]
        surplus = Counter(axis.stride.known for axis in whole.axes.values()) - Counter(kept)
        read = []
        for axis in whole.axes.values():
            if axis.size.known == 1 and surplus[axis.stride.known]:
                surplus[axis.stride.known] -= 1
            else:
                read.append(axis.stride.known)
        return read == kept

    def after(self, view: View) -> Shape:
        if view.kind != "subview":
            axes = {n: Axis(_dynamic(a.size), _dynamic(a.stride)) for n, a in self.axes.items()}
            return Shape(axes, _dynamic(self.start))
        offset, axes = self.start, {}
        for position, axis in self.axes.items():
            taken = view.slices[position]
            offset += taken.start * axis.stride
            if not taken.dropped:
                axes[position] = Axis(taken.size, axis.stride * taken.step)
        return Shape(axes, offset)

    def type(self, element: str, space: int) -> str:
        def spelled(number: Number) -> str:
            return "?" if number.known is None else str(number.value)

        words = ["".join(f"{spelled(axis.size)}x" for axis in self.axes.values()) + element]
        if self.offset:
            strides = ", ".join(spelled(axis.stride) for axis in self.axes.values())
            words.append(f"strided<[{strides}], offset: {spelled(self.offset)}>")
        return f"memref<{', '.join(words + [str(space)] * bool(space))}>"


def _dynamic(number: Number) -> Number:
    return replace(number, form="argument")
