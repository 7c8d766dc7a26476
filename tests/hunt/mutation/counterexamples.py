"""A counterexample as an input for the sandbox."""

from gpumemlab.ir import Op
from gpumemlab.ir.types import MemRefType
from gpumemlab.models.memref import MemRef
from gpumemlab.verifier.hunt.execution.sandbox import calls, runnable, threads
from gpumemlab.verifier.hunt.execution.sandbox.calls import WINDOW
from gpumemlab.verifier.hunt.execution.sandbox.inputs import Input, bytes_of, element_bytes
from gpumemlab.verifier.refute.counterexample import Counterexample
from gpumemlab.verifier.semantics.unknowns import Coordinate
from gpumemlab.verifier.semantics.values import Descriptor, Value

NEARBY = range(-64, 448)  # the bytes around a counterexample's pointers that are handed to the runtime


def of_counterexample(module: Op, name: str, example: Counterexample) -> Input | None:
    assert example.runs
    run, function = example.runs[0], runnable.functions(module)[name]
    leaves: list[int] = []
    views: list[tuple[int, MemRef]] = []

    def add(value: Value) -> bool:
        if isinstance(value, tuple):
            return all(map(add, value))
        terms = (value.base, *value.fields) if isinstance(value, Descriptor) else [value.bits]
        leaves.extend(term.value or 0 for term in terms)
        return all(term.value is not None for term in terms)

    for type_, value in zip(calls.signature(function)[0], run.given.arguments, strict=False):
        first = len(leaves)
        if not add(value):
            return None
        if isinstance(type_, MemRefType):
            base, offset, *rest = ((leaf + 2**63) % 2**64 - 2**63 for leaf in leaves[first + 1 :])
            sizes, strides = tuple(rest[: len(rest) // 2]), tuple(rest[len(rest) // 2 :])
            if min(sizes, default=0) >= 0:
                views.append((base, MemRef(sizes, strides, offset, element_bytes(type_))))
    pointers = {leaf for leaf in leaves if WINDOW // 2 <= leaf < 2**60}
    places = {*run.given.cells, *(pointer + step for pointer in pointers for step in NEARBY)}
    places.update(byte for view in views for byte in bytes_of(*view))

    def extent(size: str, id_: str, axis: str) -> int:
        read = {**run.given.numbers, **run.read_inputs}
        return read.get(Coordinate(size, axis), 1 + read.get(Coordinate(id_, axis), 0))

    extents = [
        extent(*pair, axis)
        for pair in (("grid_dim", "block_id"), ("block_dim", "thread_id"))
        for axis in "xyz"
    ]
    grid = (dict(enumerate(extents)) | threads.known_sizes(function)).values()
    on_device = runnable.is_for_a_device(module, name)
    cells = {place: run.given.byte(place) for place in places if 0 <= place < 2**60}
    return Input(
        leaves,
        cells=cells,
        views=views,
        grid=run.threads.schedule.grid or [size * on_device for size in grid],
    )
