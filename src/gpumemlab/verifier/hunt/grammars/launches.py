"""Programs for `gpu-decompose-memrefs`: a memref, a chain of views, and a launch that accesses the last."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise, product
from typing import ClassVar

from gpumemlab.verifier.hunt.grammars.draws import Dice
from gpumemlab.verifier.hunt.grammars.views import FORMS, VIEW_KINDS, Axis, Number, Shape, Slice, View
from gpumemlab.verifier.hunt.specimen import Specimen, one_changed, one_dropped, plainer, rarest, without

ELEMENTS = ("i32", "f32", "i8", "i64", "f64")
SPACES = (0, 1, 3)
ACCESS_KINDS = ("store", "load", "atomic")
# An index is its value, as a constant or an argument; or that plus the thread's id or the loop's counter;
# or the axis's size, less one, less that.
INDEX_FORMS = ("constant", "argument", "thread", "loop", "from the end")
THREADS = 2


@dataclass(frozen=True)
class Index:
    value: int = 0
    form: str = "constant"

    def at(self, size: int, thread: int, trip: int) -> int:
        if self.form == "from the end":
            return size - 1 - self.value
        return self.value + {"thread": thread, "loop": trip}.get(self.form, 0)

    def simpler(self) -> Iterator[Index]:
        return plainer(self, value=range(self.value + 1), form=INDEX_FORMS)


@dataclass(frozen=True)
class Access:
    kind: str
    indices: tuple[Index, ...]  # one for each axis of the argument, dropped ones included
    guarded: bool = False  # only thread 0 makes it

    def simpler(self) -> Iterator[Access]:
        yield from plainer(self, kind=ACCESS_KINDS, guarded=(False, True))
        yield from (replace(self, indices=indices) for indices in one_changed(self.indices, Index.simpler))


@dataclass(frozen=True)
class LaunchProgram(Specimen):
    axes: tuple[Axis, ...]
    slack: Number | None  # None for the identity layout; otherwise the distance to the lowest element
    views: tuple[View, ...]
    accesses: tuple[Access, ...]
    element: str = ELEMENTS[0]
    space: int = 0
    trips: ClassVar[int] = 2  # of each loop, on the sample input

    @cached_property
    def shapes(self) -> tuple[Shape, ...]:
        return tuple(accumulate(self.views, Shape.after, initial=Shape.of_argument(self.axes, self.slack)))

    def indices(self, access: Access) -> list[Index]:
        return [access.indices[position] for position in self.shapes[-1].axes]

    @property
    def threads(self) -> int:
        varies = any(a.guarded or any(i.form == "thread" for i in self.indices(a)) for a in self.accesses)
        return THREADS if varies else 1

    @cached_property
    def is_defined(self) -> bool:
        """Every view and access is in bounds, and no two threads race."""
        if any(axis.size.value < 1 or axis.stride.value == 0 for axis in self.axes):
            return False
        if any(earlier.inside > later.inside for earlier, later in pairwise(self.views)):
            return False
        if not all(map(Shape.allows, self.shapes, self.views)):
            return False
        axes = list(self.shapes[-1].axes.values())
        # MLIR folds `memref.dim` wrongly where a view drops an axis, with or without the pass.
        measures = any(i.form == "from the end" for access in self.accesses for i in self.indices(access))
        if measures and len(axes) < len(self.axes):
            return False
        visitors: dict[int, set[tuple[int, str]]] = {}
        for access, thread, trip in product(self.accesses, range(self.threads), range(self.trips)):
            if access.guarded and thread:
                continue
            address = 0
            for index, axis in zip(self.indices(access), axes, strict=True):
                if not 0 <= (value := index.at(axis.size.value, thread, trip)) < axis.size.value:
                    return False
                address += value * axis.stride.value
            visitors.setdefault(address, set()).add((thread, access.kind))
        pairs = (pair for visits in visitors.values() for pair in product(visits, repeat=2))
        races = any(a[0] != b[0] and (a[1] != b[1] or a[1] == "store") for a, b in pairs)
        return bool(self.accesses) and not races

    @cached_property
    def text(self) -> str:
        return LaunchText(self).module()

    @property
    def traits(self) -> frozenset[str]:
        return rarest(
            {"a subview that drops an axis": any(s.dropped for view in self.views for s in view.slices)},
            {"another address space": self.space, "another element type": self.element != ELEMENTS[0]},
            {"an atomic": any(access.kind == "atomic" for access in self.accesses)},
            {f"a {view.kind}": True for view in self.views},
        )

    def simpler(self) -> Iterator[LaunchProgram]:
        if len(self.axes) > 1 or self.views:
            # Many failures need only one index, and all that do then meet in the same few programs.
            for access in self.accesses:
                for index in self.indices(access):
                    alone = Access(access.kind, (Index(int(index.form == "constant"), index.form),))
                    yield LaunchProgram((Axis(Number(2)),), None, (), (alone,))
        if self.views and (bare := self._views_alone()) != self:
            yield bare
        if len(self.accesses) > 1:
            yield from (replace(self, accesses=(access,)) for access in self.accesses)
        if len(self.views) > 1:
            yield replace(self, views=())
        yield from (replace(self, views=views) for views in one_dropped(self.views))
        if self.views:
            yield self._first_view_as_argument()
        yield from (replace(self, accesses=accesses) for accesses in one_dropped(self.accesses))
        yield from map(self._without_axis, range(len(self.axes)))
        yield from plainer(self, element=ELEMENTS, space=SPACES)
        if self.slack:
            yield replace(self, slack=None, axes=tuple(Axis(axis.size) for axis in self.axes))
            yield from (replace(self, slack=slack) for slack in self.slack.simpler(0))
        yield from (replace(self, accesses=changed) for changed in one_changed(self.accesses, Access.simpler))
        yield from (replace(self, views=views) for views in one_changed(self.views, View.simpler))
        yield from (replace(self, axes=axes) for axes in one_changed(self.axes, Axis.simpler))

    def _views_alone(self) -> LaunchProgram:
        """The views' forms and steps, on one element, with a plain store."""

        def least(taken: Slice) -> Slice:
            return replace(taken, start=Number(0), size=replace(taken.size, value=1))

        views = tuple(replace(view, slices=tuple(map(least, view.slices))) for view in self.views)
        rank = len(self.axes)
        return LaunchProgram((Axis(Number(1)),) * rank, None, views, (Access("store", (Index(),) * rank),))

    def _first_view_as_argument(self) -> LaunchProgram:
        def in_type(number: Number) -> Number:
            return replace(number, form="argument") if number.known is None else number

        shape, program = self.shapes[1], replace(self, views=self.views[1:])
        for position in reversed(range(len(self.axes))):
            program = program if position in shape.axes else program._without_axis(position)
        axes = tuple(Axis(in_type(axis.size), in_type(axis.stride)) for axis in shape.axes.values())
        return replace(
            program, axes=axes, slack=in_type(replace(shape.start, value=min(shape.start.value, 1)))
        )

    def _without_axis(self, position: int) -> LaunchProgram:
        return replace(
            self,
            axes=without(self.axes, position),
            views=tuple(replace(view, slices=without(view.slices, position)) for view in self.views),
            accesses=tuple(replace(a, indices=without(a.indices, position)) for a in self.accesses),
        )


def draw_program(dice: Dice) -> LaunchProgram:
    """An access that would race with an earlier one is left out."""

    def in_type(values: range | tuple[int, ...]) -> Number:
        return Number(dice.pick(values), dice.pick(("static", "argument")))

    strided = dice.once_in(2)
    axes = tuple(
        Axis(in_type(range(1, 7)), in_type((1, 2, 3, 7, 12, -1, -6)) if strided else Number(1))
        for _ in range(dice.pick((1, 2, 2, 3, 3, 0)))
    )
    slack = in_type(range(4)) if strided else None
    program = LaunchProgram(axes, slack, (), (), dice.mostly_first(ELEMENTS), dice.mostly_first(SPACES, 5))
    inside = False
    for _ in range(dice.pick((0, 1, 1, 2))):
        inside = inside or not dice.once_in(3)
        kind, slices = dice.mostly_first(VIEW_KINDS, 4), [Slice()] * len(axes)
        for position, axis in program.shapes[-1].axes.items():
            slices[position] = draw_slice(dice, axis.size.value)
        view = View(kind, tuple(slices) if kind == "subview" else (), inside)
        program = replace(program, views=(*program.views, view))
    for _ in range(dice.pick((1, 1, 2, 3))):
        indices = [Index()] * len(axes)
        for position, axis in program.shapes[-1].axes.items():
            form = dice.pick(INDEX_FORMS if axis.size.value > 1 else ("constant", "argument", "from the end"))
            indices[position] = Index(dice.pick(range(axis.size.value - (form in ("thread", "loop")))), form)
        access = Access(dice.pick(("store", "load") * 3 + ("atomic",)), tuple(indices), dice.once_in(8))
        longer = replace(program, accesses=(*program.accesses, access))
        program = longer if longer.is_defined else program
    return program


def draw_slice(dice: Dice, extent: int, steps: tuple[int, ...] = (1, 1, 2, 3, -1)) -> Slice:
    start, step = dice.pick(range(extent)), dice.pick(steps)
    most = len(range(start, extent if step > 0 else -1, step))
    values = (start, dice.pick(range(most, 0, -1)), step)
    taken = Slice(*(Number(value, dice.mostly_first(FORMS)) for value in values))  # type: ignore[arg-type]
    return replace(taken, dropped=taken.size.known == 1 and dice.once_in(2))


class LaunchText:
    """The function takes the memref, a value to store, a cell that sums what is loaded, and indices."""

    def __init__(self, program: LaunchProgram) -> None:
        self.program = program
        self.stores = any(access.kind != "load" for access in program.accesses)
        self.loads = any(access.kind == "load" for access in program.accesses)
        self.arguments: dict[str, int] = {}
        self.constants: dict[int, str] = {}
        self.names = 0
        host: list[str] = []
        kernel: list[str] = []
        for number, view in enumerate(program.views):
            (kernel if view.inside else host).extend(self.view(number, view))
        for access in program.accesses:
            kernel += self.access(access)
        one, threads = self.constant(1), self.constant(program.threads)
        self.lines = [
            *host,
            f"gpu.launch blocks(%bx, %by, %bz) in (%gx = {one}, %gy = {one}, %gz = {one})",
            f"           threads(%tx, %ty, %tz) in (%sx = {threads}, %sy = {one}, %sz = {one}) {{",
            *_indented([*kernel, "gpu.terminator"]),
            "}",
            "return",
        ]

    def module(self) -> str:
        element = self.program.element
        parameters = [f"%m0: {self.type(self.program.shapes[0])}"]
        parameters += [f"%value: {element}"] * self.stores + [f"%sum: memref<{element}>"] * self.loads
        parameters += [f"{name}: index" for name in self.arguments]
        constants = [
            f"{name} = arith.constant {value} : index" for value, name in sorted(self.constants.items())
        ]
        return "\n".join(
            [f"func.func @f({', '.join(parameters)}) {{", *_indented(constants + self.lines), "}\n"]
        )

    def type(self, shape: Shape) -> str:
        return shape.type(self.program.element, self.program.space)

    def constant(self, value: int) -> str:
        return self.constants.setdefault(value, f"%c{value}")

    def argument(self, value: int) -> str:
        name = f"%n{len(self.arguments)}"
        self.arguments[name] = value
        return name

    def fresh(self) -> str:
        self.names += 1
        return f"%{self.names - 1}"

    def number(self, number: Number) -> str:
        if number.form == "static":
            return str(number.value)
        return self.constant(number.value) if number.form == "constant" else self.argument(number.value)

    def view(self, number: int, view: View) -> list[str]:
        shape = self.program.shapes[number]
        source, result = f"%m{number}", f"%m{number + 1}"
        before, after = self.type(shape), self.type(self.program.shapes[number + 1])
        if view.kind == "cast":
            return [f"{result} = memref.cast {source} : {before} to {after}"]
        if view.kind == "subview":
            slices = [view.slices[position] for position in shape.axes]
            lists = (
                ", ".join(self.number(getattr(s, part)) for s in slices) for part in ("start", "size", "step")
            )
            return [f"{result} = memref.subview {source}[{'] ['.join(lists)}] : {before} to {after}"]
        rank, parts, base = len(shape.axes), f"%parts{number}", self.type(Shape({}, None))
        sizes, strides = (", ".join(f"{parts}#{first + n}" for n in range(rank)) for first in (2, 2 + rank))
        return [
            f"{parts}:{2 + 2 * rank} = memref.extract_strided_metadata {source} : {before}"
            f" -> {base}{', index' * (1 + 2 * rank)}",
            f"{result} = memref.reinterpret_cast {parts}#0 to offset: [{parts}#1], sizes: [{sizes}],"
            f" strides: [{strides}] : {base} to {after}",
        ]

    def access(self, access: Access) -> list[str]:
        element, indices = self.program.element, self.program.indices(access)
        memref, type_ = f"%m{len(self.program.views)}", self.type(self.program.shapes[-1])
        lines: list[str] = []
        place = f"{memref}[{', '.join(self.index(index, axis, lines) for axis, index in enumerate(indices))}]"
        add = f"memref.atomic_rmw add{element[0]}"
        if access.kind == "store":
            lines.append(f"memref.store %value, {place} : {type_}")
        elif access.kind == "atomic":
            lines.append(f"{self.fresh()} = {add} %value, {place} : ({element}, {type_}) -> {element}")
        else:
            lines.append(f"{(loaded := self.fresh())} = memref.load {place} : {type_}")
            lines.append(
                f"{self.fresh()} = {add} {loaded}, %sum[] : ({element}, memref<{element}>) -> {element}"
            )
        if any(index.form == "loop" for index in indices):
            bounds = f"{self.constant(0)} to {self.argument(self.program.trips)} step {self.constant(1)}"
            lines = [f"scf.for %k = {bounds} {{", *_indented(lines), "}"]
        if access.guarded:
            test = f"{(first := self.fresh())} = arith.cmpi eq, %tx, {self.constant(0)} : index"
            lines = [test, f"scf.if {first} {{", *_indented(lines), "}"]
        return lines

    def index(self, index: Index, axis: int, lines: list[str]) -> str:
        if index.form in ("constant", "argument"):
            return self.number(Number(index.value, index.form))
        if index.form == "from the end":
            memref, type_ = f"%m{len(self.program.views)}", self.type(self.program.shapes[-1])
            lines.append(f"{(size := self.fresh())} = memref.dim {memref}, {self.constant(axis)} : {type_}")
            lines.append(
                f"{(name := self.fresh())} = arith.subi {size}, {self.constant(index.value + 1)} : index"
            )
            return name
        name = counter = "%tx" if index.form == "thread" else "%k"
        if index.value:
            lines.append(
                f"{(name := self.fresh())} = affine.apply affine_map<(d0) -> (d0 + {index.value})>({counter})"
            )
        return name


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]
