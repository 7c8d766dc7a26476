"""Writes out a copy plan as CUDA. This needs neither CuPy nor a device."""

from collections.abc import Sequence
from string import Template

from gpumemlab.gpu.sources import FOLDER
from gpumemlab.models.checks import checked
from gpumemlab.models.copy_axes import span_words
from gpumemlab.models.copy_plan import THREADS, WIDEST, CopyPlan
from gpumemlab.models.copy_tiles import Tiling

KERNEL_NAME = "strided_copy"

_WORDS = {1: "unsigned char", 2: "unsigned short", 4: "unsigned int", 8: "unsigned long long", 16: "uint4"}


@checked(plan=CopyPlan)
def copy_source(plan: CopyPlan) -> str:
    """A kernel that takes the view's lowest address, the output, and then `arguments(plan)`."""
    if plan.tiling:
        name, blanks = "tiled", _tiled(plan.tiling)
    elif plan.skew is not None:
        name, blanks = "shifted", _shifted(plan, plan.skew)
    else:
        name, blanks = "linear", _linear(plan)
    common = {"word": _WORDS[plan.word_bytes], "index": _WORDS[plan.index_bits // 8], "threads": THREADS}
    template = Template((FOLDER / f"copy_{name}.cu.in").read_text(encoding="utf-8"))
    return template.substitute({"first": plan.first, **common, **blanks})


def arguments(plan: CopyPlan) -> dict[str, int]:
    """The 64-bit values that the kernel learns at launch: MLIR's descriptor, until it is folded."""
    if plan.folded:
        return {}
    sizes = {f"size{n}": axis.size for n, axis in enumerate(plan.axes)}
    strides = {f"stride{n}": axis.stride for n, axis in enumerate(plan.axes)}
    return {"count": plan.words, "offset": plan.first, **sizes, **strides}


def _linear(plan: CopyPlan) -> dict[str, object]:
    named = [(f"size{n}", f"stride{n}") for n in range(len(plan.axes))]
    return {
        "in_flight": plan.in_flight,
        "parameters": "".join(f",\n             long long {name}" for name in arguments(plan)),
        "in_source": _locator(plan.axes if plan.folded else named),
        "words": plan.words if plan.folded else "count",
        "first": plan.first if plan.folded else "offset",
    }


def _shifted(plan: CopyPlan, skew: int) -> dict[str, object]:
    *outer, row = plan.axes
    return {
        "row": row.size,
        "bytes": plan.words,
        "begin": WIDEST + skew,
        "end": WIDEST + skew + span_words(plan.axes),
        "row_in_source": _locator(outer),
    }


def _tiled(tiling: Tiling) -> dict[str, object]:
    return {
        **{name: getattr(tiling, name) for name in ("width", "height", "pitch", "pack", "across", "down")},
        "size_x": tiling.x.size,
        "size_y": tiling.y.size,
        "x_in_source": _locator(tiling.x.source),
        "y_in_source": _locator(tiling.y.source),
        "batch_in_source": _locator(tiling.batch.source),
        "x_in_out": _locator(tiling.x.out),
        "batch_in_out": _locator(tiling.batch.out),
    }


def _locator(axes: Sequence[tuple[object, object]]) -> str:
    """A lambda that splits an index among the axes, innermost first, and sums index x stride."""
    if not axes:
        return "[](Index) { return Index(0); }"
    (_, outermost), *inner = axes
    if not inner:
        return f"[=](Index i) {{ return i * Index({outermost}); }}"
    steps = [f"at += i % Index({size}) * Index({stride}); i /= Index({size});" for size, stride in inner]
    lines = ["Index at = 0;", *reversed(steps), f"return at + i * Index({outermost});"]
    return "[=](Index i) {" + "".join(f"\n    {line}" for line in lines) + "\n  }"
