"""One explorer for each lesson. They use the models alone, so every control works on every machine."""

import numpy as np
import sympy

from gpumemlab.api import allocation, layout
from gpumemlab.errors import InputError
from gpumemlab.ir.accesses import parse_accesses, with_parameters
from gpumemlab.ir.slices import apply_slices
from gpumemlab.models import inline_ptx, sroa
from gpumemlab.models.decomposition import decompose, decompose_like_mlir19
from gpumemlab.models.layout import Layout
from gpumemlab.models.memref import MemRef
from gpumemlab.models.sizing import PARAM
from gpumemlab.models.sizing_history import upstream_offset
from gpumemlab.models.targets import TARGETS
from gpumemlab.views.bytemap import draw_layout, path_name
from gpumemlab.views.cells import Index, draw_view
from gpumemlab.views.extent import draw_allocation
from gpumemlab.views.picture import Picture
from gpumemlab.views.registration import draw_registration
from gpumemlab.views.style import Style
from gpumemlab.views.warp import draw_copy
from gpumemlab.views.widget import Explorer, Values, choice, field, integers, slider, switch
from gpumemlab.views.wires import draw_wires

ELEMENT_BYTES = (1, 2, 4, 8, 16)


def explore_view() -> Explorer:
    def draw(rows: int, columns: int, row_stride: int, column_stride: int, offset: int) -> Picture:
        return draw_view(MemRef((rows, columns), (row_stride, column_stride), offset), buffer=24)

    controls = {
        "rows": slider("rows", 2, 0, 16),
        "row_stride": slider("row stride", 6, -16, 16),
        "columns": slider("columns", 3, 0, 16),
        "column_stride": slider("column stride", 1, -16, 16),
        "offset": slider("offset", 7, 0, 32),
    }
    presets: dict[str, Values] = {
        "tile": {},
        "dense": {"rows": 4, "columns": 6, "offset": 0},
        "transposed": {"rows": 6, "columns": 4, "row_stride": 1, "column_stride": 6, "offset": 0},
        "rows reversed": {"rows": 4, "columns": 6, "row_stride": -6, "offset": 18},
        "broadcast": {"rows": 4, "columns": 6, "row_stride": 0, "offset": 0},
        "empty": {"rows": 0},
    }
    return Explorer(draw, controls, presets)


def explore_registration() -> Explorer:
    def draw(sizes: str, strides: str, offset: int, element_bytes: int, page_bytes: int) -> Picture:
        view = MemRef(integers(sizes, "sizes"), integers(strides, "strides"), offset, element_bytes)
        return draw_registration(view, page_bytes)

    controls = {
        "sizes": field("sizes", "2, 3"),
        "strides": field("strides", "6, 1"),
        "offset": slider("offset", 7, 0, 32),
        "element_bytes": choice("element bytes", ELEMENT_BYTES, 4),
        "page_bytes": choice("page bytes", {"32 (a toy)": 32, "4096": 4096, "65536": 65536}),
    }
    presets: dict[str, Values] = {
        "tile": {},
        "dense": {"strides": "3, 1", "offset": 0},
        "rank 0": {"sizes": "", "strides": "", "offset": 0},
        "empty": {"sizes": "0, 5", "strides": "5, 1", "offset": 0},
        "size-1 axis": {"sizes": "1, 5", "strides": "9, 1", "offset": 0},
        "reversed": {"sizes": "4", "strides": "-1", "offset": 3},
        "broadcast": {"sizes": "3, 5", "strides": "0, 1", "offset": 0},
        "a billion": {"sizes": "1000, 1000, 1000", "strides": "1048576, 1024, 1", "page_bytes": 4096},
    }
    return Explorer(draw, controls, presets)


def explore_allocation() -> Explorer:
    def draw(access: str, inner: str, element_bytes: int, **sliders: int) -> Picture:
        relation = with_parameters(access, [*sliders])
        sources = _slider_of_each(parse_accesses(relation).get_var_names(PARAM), [*sliders])
        array = allocation(relation, element_bytes, integers(inner, "inner sizes"))
        array = array.at(**{name: sliders[source] for name, source in sources.items()})
        picture = draw_allocation(array)
        if borrowed := [f"{source} sets {name}" for name, source in sources.items() if name != source]:
            picture.note(f"The slider {' and '.join(borrowed)}.")
        if upstream_offset(array) != array.offset:
            picture.note(
                f"Polly's formula gives the offset {upstream_offset(array)}, which is wrong.", "bold"
            )
        return picture

    controls = {
        "access": field("access", "S[i] -> A[i] : lo <= i < hi", width=780),
        "lo": slider("lo", 3, -4, 12),
        "hi": slider("hi", 9, -4, 12),
        "n": slider("n", 6, 0, 12),
        "inner": field("inner sizes", ""),
        "element_bytes": choice("element bytes", ELEMENT_BYTES, 4),
    }
    rows = "S[i, j] -> A[i, j] : lo <= i < hi and 0 <= j < 3"
    presets: dict[str, Values] = {
        "a range": {},
        "empty loop": {"hi": 3},
        "one scalar": {"access": "S[] -> A[0]"},
        "holes": {"access": "S[i] -> A[2i] : lo <= i < hi"},
        "stencil": {"access": "S[i] -> A[i - 1] : lo <= i < hi; S[i] -> A[i + 1] : lo <= i < hi", "lo": 0},
        "rows": {"access": rows, "inner": "3", "lo": 1, "hi": 10},
        "one column": {"access": "S[i] -> A[i, 1] : lo <= i < hi", "inner": "4"},
        "a billion": {"access": "S[i] -> A[i] : lo <= i < lo + 1000000000"},
    }
    return Explorer(draw, controls, presets)


def _slider_of_each(parameters: list[str], sliders: list[str]) -> dict[str, str]:
    """A parameter takes the slider of its own name, or else the next one that is free."""
    if len(parameters) > len(sliders):
        raise InputError(f"there are sliders for {len(sliders)} parameters, and this has {len(parameters)}")
    free = (name for name in sliders if name not in parameters)
    return {name: name if name in sliders else next(free) for name in parameters}


def explore_inline_ptx() -> Explorer:
    def draw(
        rw: int, w: int, r: int, rw_type: str, w_type: str, r_type: str, guard: bool, mlir22: bool
    ) -> Picture:
        roles = ("w", w), ("rw", rw), ("r", r)
        operands = ", ".join(f"{{${role}{number}}}" for role, count in roles for number in range(count))
        op = inline_ptx.InlinePtx(f"op {operands};", (rw_type,) * rw, (w_type,) * w, (r_type,) * r, guard)
        right = inline_ptx.lower(op)
        return draw_wires(inline_ptx.lower_like_mlir22(op) if mlir22 else right, right)

    types = list(inline_ptx.LETTERS)
    controls = {
        "rw": slider("read-write", 1, 0, 4),
        "rw_type": choice("of type", types, "i32"),
        "w": slider("written", 1, 0, 4),
        "w_type": choice("of type", types, "i32"),
        "r": slider("read", 1, 0, 4),
        "r_type": choice("of type", [*types, inline_ptx.IMMEDIATE], "i32"),
        "guard": switch("predicate"),
        "mlir22": switch("as MLIR 22 does it", kept=True),
    }
    presets: dict[str, Values] = {
        "one of each": {},
        "no read-write": {"rw": 0, "r": 2},
        "accumulator": {"w": 0, "r": 2, "rw_type": "f32", "r_type": "f32"},
        "two read-writes": {"rw": 2, "w": 0, "r": 0},
        "guarded": {"rw": 0, "r": 2, "guard": True},
        "constant": {"rw": 0, "r_type": inline_ptx.IMMEDIATE},
        "no operands": {"rw": 0, "w": 0, "r": 0},
    }
    return Explorer(draw, controls, presets)


def explore_layout() -> Explorer:
    def draw(type_text: str, target: str, offset: int) -> Picture:
        laid_out = layout(type_text, target)
        answer = f"byte {offset}: {_owner(laid_out, offset)}"
        picture = draw_layout(laid_out, marks={offset: (Style.CHOSEN, answer)})
        picture.summary += f"; {answer}"
        return picture

    def maxima(values: Values) -> dict[str, int]:
        # Browsers hold integers exactly only up to 2**53.
        return {"offset": min(layout(values["type_text"], values["target"]).size + 1, 2**53)}

    controls = {
        "type_text": field("type", "struct S { char a; double b; short c; };", width=780),
        "offset": slider("byte offset", 9, 0, 25),
        "target": choice("target", list(TARGETS)),
    }
    packed, inner = "struct __attribute__((packed))", "struct In { char b; short c; };"
    presets: dict[str, Values] = {
        "in a field": {},
        "in padding": {"offset": 3},
        "past the end": {"offset": 24},
        "packed": {"type_text": f"{packed} S {{ char a; double b; short c; }};", "offset": 3},
        "nested": {
            "type_text": f"{inner} {packed} S {{ char a; In in; }};",
            "offset": 3,
        },
        "float3, float4": {"type_text": "struct S { int a; float3 b; int c; float4 d; };", "offset": 20},
        "array of i24": {"type_text": "!llvm.array<4 x i24>", "offset": 4},
        "MLIR's i64": {"type_text": "!llvm.struct<(i32, i64)>", "offset": 4, "target": "mlir-default"},
        "a billion": {"type_text": "struct S { char a; float b[1000000000]; };"},
    }
    return Explorer(draw, controls, presets, maxima)


def _owner(laid_out: Layout, offset: int) -> str:
    """What the picture shows at this byte, and, if that lies deeper, the field that SROA would pick."""
    outer, inner = sroa.subslot(laid_out, offset), sroa.leaf(laid_out, offset)
    if isinstance(outer, sroa.NoSubslot):
        return str(outer)
    piece = f"field {outer.index}" + (f" ({laid_out.names[outer.index]})" if laid_out.names else "")
    if isinstance(inner, sroa.NoSubslot):
        return f"{inner}, inside {piece}"
    path, _, byte = inner
    deeper = f", which is byte {byte} of {path_name(laid_out, path)}" if len(path) > 1 else ""
    return f"{piece}, byte {outer.offset}{deeper}"


def explore_decomposition() -> Explorer:
    def draw(rows: int, columns: int, slices: str, thread: int, static: bool, mlir19: bool) -> Picture:
        view = _sliced(rows, columns, slices)
        if not view.count:
            return draw_view(view, buffer=rows * columns)
        index: Index = tuple(map(int, np.unravel_index(thread, view.sizes)))
        right = decompose(view, index).offset
        marks = {right: (Style.CHOSEN, f"thread {thread} wants element {right}")}
        if mlir19 and (reached := decompose_like_mlir19(view, index).offset) != right:
            marks[reached] = Style.WRONG, f"MLIR 19 gives it element {reached}"
        picture = draw_view(view, index, marks, buffer=rows * columns)
        names = sympy.symbols("i j")[: view.rank]
        formula = f"index = {(view if static else _of_any_shape(view, slices)).index(*names)}"
        picture.note(formula, "mono")
        picture.summary += f"; {formula}; " + ", ".join(text for _, text in marks.values())
        return picture

    def maxima(values: Values) -> dict[str, int]:
        return {"thread": max(_sliced(values["rows"], values["columns"], values["slices"]).count - 1, 0)}

    controls = {
        "rows": slider("rows", 4, 1, 16),
        "columns": slider("columns", 6, 1, 16),
        "slices": field("subviews", "[1:, ::2]"),
        "thread": slider("thread", 4, 0, 8),
        "static": switch("shape is static", True, kept=True),
        "mlir19": switch("as MLIR 19 does it", kept=True),
    }
    presets: dict[str, Values] = {
        "strided": {},
        "whole": {"slices": ""},
        "chained": {"slices": "[1:, 1:][::2, 1::2]", "thread": 3},
        "one column": {"slices": "[:, 2]", "thread": 2},
        "one element": {"slices": "[2, 3]", "thread": 0},
        "reversed": {"slices": "[::-1, :3]"},
        "empty": {"slices": "[2:2]", "thread": 0},
        "lost offset": {"mlir19": True},
    }
    return Explorer(draw, controls, presets, maxima)


def explore_copy() -> Explorer:
    # The strides and the offset of each 64 × 64 view.
    views = {
        "dense": ((64, 1), 0),
        "transposed": ((1, 64), 0),
        "every other column": ((128, 2), 0),
        "from column 1": ((128, 1), 1),
        "rows reversed": ((-64, 1), 63 * 64),
        "columns reversed": ((64, -1), 63),
        "broadcast": ((1, 0), 0),
    }

    def draw(view: str, element_bytes: int, tile: int, padding: int) -> Picture:
        return draw_copy(MemRef((64, 64), *views[view], element_bytes), tile, padding)

    controls = {
        "view": choice("view", list(views), "transposed"),
        "element_bytes": choice("element bytes", (1, 2, 4), 4),
        "tile": choice("tile", {"none": 0, "8 × 8": 8, "16 × 16": 16, "32 × 32": 32}, 32),
        "padding": slider("tile padding", 0, 0, 8),
    }
    presets: dict[str, Values] = {
        "dense": {"view": "dense", "tile": 0},
        "transposed": {"tile": 0},
        "tiled": {},
        "padded": {"padding": 1},
        "every other column": {"view": "every other column", "tile": 0},
        "broadcast": {"view": "broadcast", "tile": 0},
        "bytes": {"element_bytes": 1},
    }
    return Explorer(draw, controls, presets)


def _sliced(rows: int, columns: int, slices: str) -> MemRef:
    whole = MemRef.dense((rows, columns))
    return [whole, *apply_slices(whole, slices)][-1]


def _of_any_shape(view: MemRef, slices: str) -> MemRef:
    """A stride or offset that changes with the array's shape becomes a symbol: the `?` in a type."""
    unknown = [*sympy.symbols(f"stride:{view.rank}"), sympy.Symbol("offset")]
    try:
        views = view, _sliced(1009, 1013, slices), _sliced(2003, 2011, slices)
    except InputError:  # These slices fit only a small array.
        numbers = unknown
    else:
        found = zip(*((*each.strides, each.offset) for each in views), strict=True)
        numbers = [
            same[0] if len(set(same)) == 1 else name for same, name in zip(found, unknown, strict=True)
        ]
    return MemRef(view.sizes, tuple(numbers[:-1]), numbers[-1])
