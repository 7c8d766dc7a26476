"""A memref, a chain of views that may reshape it, and scalar and vector accesses through the last."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

from gpumemlab.verifier.hunt.grammars.draws import Dice
from gpumemlab.verifier.hunt.grammars.launches import draw_slice
from gpumemlab.verifier.hunt.grammars.places import Undefined
from gpumemlab.verifier.hunt.grammars.text import Sampled, Text
from gpumemlab.verifier.hunt.grammars.transfers import Transfer, draw_transfer
from gpumemlab.verifier.hunt.grammars.views import Axis, Number, Shape, Slice, View
from gpumemlab.verifier.hunt.specimen import one_changed, one_dropped

RANK = 4  # at most
STEP_KINDS = ("subview", "expand_shape", "collapse_shape") * 2 + ("transpose", "cast")
_ONE = Number(1)


@dataclass(frozen=True)
class Step:
    """Its axes count from the last, so that it may still fit when shrinking has changed the rank."""

    kind: str
    axis: int = 0  # the one that is split, or else the later of two that are merged or swapped
    inner: Number = _ONE  # the size of the inner part of a split axis
    slices: tuple[Slice, ...] = ()

    def _view(self, rank: int) -> View:
        return View(self.kind, ((Slice(),) * rank + self.slices)[-rank:] if self.slices else ())

    def after(self, shape: Shape) -> Shape:
        axes, offset = list(shape.axes.values()), shape.offset
        at = len(axes) - 1 - self.axis
        if at < (self.kind in ("collapse_shape", "transpose")):
            raise Undefined
        if self.kind == "expand_shape":
            outer, rest = divmod(axes[at].size.value, self.inner.value)
            if rest or len(axes) == RANK or (axes[at].size.known and not self.inner.known):
                raise Undefined
            split = Axis(replace(axes[at].size, value=outer), axes[at].stride * self.inner)
            if len(axes) == 1 and axes[0].stride.known == 1 and shape.start.known == 0:
                offset = None  # MLIR takes such a layout for the identity
            axes[at : at + 1] = split, Axis(self.inner, axes[at].stride)
        elif self.kind == "collapse_shape":
            axes[at - 1 : at + 1] = [_merged(axes[at - 1], axes[at], identity=offset is None)]
        elif self.kind == "transpose":
            axes[at - 1 : at + 1], offset = (axes[at], axes[at - 1]), shape.start
        elif shape.allows(view := self._view(len(axes))):
            axes, offset = list(shape.after(view).axes.values()), shape.after(view).offset
        else:
            raise Undefined
        # A type has no form but "static" and "argument", whatever its numbers were made from.
        axes = [replace(a, size=a.size if a.size.known else replace(a.size, form="argument")) for a in axes]
        return Shape(dict(enumerate(axes)), offset) if offset else Shape.of_argument(tuple(axes), None)

    def op(self, source: str, shape: Shape, text: Text) -> str:
        rank, result = len(shape.axes), self.after(shape)
        at, before, after = rank - 1 - self.axis, shape.type("i32", 0), result.type("i32", 0)
        if self.kind == "subview":
            parts = (
                ", ".join(text.number(getattr(s, part)) for s in self._view(rank).slices)
                for part in ("start", "size", "step")
            )
            return f"memref.subview {source}[{'] ['.join(parts)}] : {before} to {after}"
        if self.kind == "transpose":
            names = [f"d{n}" for n in range(rank)]
            swapped = [*names[: at - 1], names[at], names[at - 1], *names[at + 1 :]]
            order = f"({', '.join(names)}) -> ({', '.join(swapped)})"
            return f"memref.transpose {source} {order} : {before} to {after}"
        if self.kind == "collapse_shape":
            return f"memref.collapse_shape {source} {_groups(rank, at - 1)} : {before} into {after}"
        if self.kind == "expand_shape":
            sizes = ", ".join(text.number(axis.size) for axis in result.axes.values())
            split = f"{_groups(rank + 1, at)} output_shape [{sizes}]"
            return f"memref.expand_shape {source} {split} : {before} into {after}"
        return f"memref.cast {source} : {before} to {after}"

    def simpler(self) -> Iterator[Step]:
        yield from (replace(self, inner=inner) for inner in self.inner.simpler(1))
        yield from (replace(self, slices=slices) for slices in one_changed(self.slices, Slice.simpler))


def _groups(rank: int, first: int) -> list[list[int]]:
    return [[n, n + 1] if n == first else [n] for n in range(rank) if n != first + 1]


def _merged(outer: Axis, inner: Axis, *, identity: bool) -> Axis:
    """The stride is as MLIR infers it: that of the last axis that may hold more than one element."""
    if inner.size.value != 1 and outer.stride.value != (inner.stride * inner.size).value:
        raise Undefined
    stride = outer.stride if inner.size.value == 1 else inner.stride
    if inner.size.known is None and not identity:
        stride = replace(stride, form="argument")
    return Axis(outer.size * inner.size, stride)


@dataclass(frozen=True)
class ReshapeProgram(Sampled):
    axes: tuple[Axis, ...]
    slack: Number | None  # None for the identity layout, and otherwise the offset
    steps: tuple[Step, ...]
    transfers: tuple[Transfer, ...]

    @cached_property
    def shapes(self) -> tuple[Shape, ...]:
        first = Shape.of_argument(self.axes, self.slack)
        return tuple(accumulate(self.steps, lambda shape, step: step.after(shape), initial=first))

    def write(self, text: Text) -> None:
        memref = text.argument("%m", self.shapes[0].type("i32", 0), self.shapes[0])
        for step, shape in zip(self.steps, self.shapes, strict=False):
            memref = text.value(step.op(memref, shape, text))
        for transfer in self.transfers:
            transfer.write(memref, self.shapes[-1], text)

    @cached_property
    def is_defined(self) -> bool:
        """No two indices of the argument name one element, and every view and access fits."""
        reach = 0
        for axis in reversed(self.axes):
            if axis.size.value < 1 or (self.slack and axis.stride.value <= reach):
                return False
            reach += (axis.size.value - 1) * axis.stride.value
        try:
            return bool(self.transfers and self.text)
        except Undefined:
            return False

    @property
    def traits(self) -> frozenset[str]:
        traits = [f"memref.{step.kind}" for step in self.steps]
        traits += ["a dropped axis" for step in self.steps for each in step.slices if each.dropped]
        return frozenset(traits).union(*(transfer.traits for transfer in self.transfers))

    def simpler(self) -> Iterator[ReshapeProgram]:
        yield from (replace(self, transfers=transfers) for transfers in one_dropped(self.transfers))
        if self.steps:
            second = self.shapes[1]
            yield replace(self, axes=tuple(second.axes.values()), slack=second.offset, steps=self.steps[1:])
        yield from (replace(self, steps=steps) for steps in one_dropped(self.steps))
        yield from (replace(self, axes=axes) for axes in one_dropped(self.axes) if axes)
        if self.slack:
            yield replace(self, slack=None, axes=tuple(Axis(axis.size) for axis in self.axes))
            yield from (replace(self, slack=slack) for slack in self.slack.simpler(0))
        yield from (replace(self, transfers=each) for each in one_changed(self.transfers, Transfer.simpler))
        yield from (replace(self, steps=steps) for steps in one_changed(self.steps, Step.simpler))
        yield from (replace(self, axes=axes) for axes in one_changed(self.axes, Axis.simpler))


def draw_program(dice: Dice) -> ReshapeProgram:
    """A view or an access that would not fit is left out."""

    def in_type(value: int) -> Number:
        return Number(value, dice.mostly_first(("static", "argument"), 4))

    strided, stride, axes = dice.once_in(3), dice.mostly_first((1, 2), 6), list[Axis]()
    for _ in range(dice.pick((1, 2, 2, 3))):
        size = dice.pick((4, 6, 2, 1, 3, 4))
        axes.insert(0, Axis(in_type(size), in_type(stride) if strided else Number(1)))
        stride = stride * size + dice.mostly_first((0, 1, 2))
    probe = (Transfer("load"),)
    program = ReshapeProgram(tuple(axes), in_type(dice.pick(range(4))) if strided else None, (), probe)
    for _ in range(dice.pick((1, 1, 2, 3, 0))):
        sizes = [axis.size.value for axis in program.shapes[-1].axes.values()] or [1]
        step = Step(dice.pick(STEP_KINDS), dice.pick(range(len(sizes))))
        if step.kind == "subview":
            slices = (draw_slice(dice, size, (1, 1, 1, 1, 2)) for size in sizes)
            step = Step("subview", slices=tuple(slices))
        elif step.kind == "expand_shape":
            size = sizes[-1 - step.axis]
            step = replace(step, inner=in_type(dice.pick([n for n in range(1, size + 1) if size % n == 0])))
        longer = replace(program, steps=(*program.steps, step))
        program = longer if longer.is_defined else program
    drawn = (replace(program, transfers=(draw_transfer(dice, program.shapes[-1]),)) for _ in range(4))
    fitting = [each.transfers[0] for each in drawn if each.is_defined]
    return replace(program, transfers=tuple(fitting[: dice.pick((1, 1, 2))]) or probe)
