"""Reads NumPy's slice notation as a chain of subviews."""

import ast
import re
from types import EllipsisType

from gpumemlab.errors import InputError
from gpumemlab.models.decomposition import subview
from gpumemlab.models.memref import MemRef

MOST_CHARACTERS = 200
Key = int | slice


def apply_slices(view: MemRef, text: str) -> list[MemRef]:
    """The view after each pair of brackets in text such as "[1:5, ::2][0]". An integer drops its axis."""
    views = []
    for written in _parse(text):
        keys = _one_for_each_axis(written, view.rank)
        picks = [_pick(key, size) for key, size in zip(keys, view.sizes, strict=True)]
        dropped = [axis for axis, key in enumerate(keys) if isinstance(key, int)]
        starts = [pick.start if pick else 0 for pick in picks]
        view = subview(view, starts, [len(pick) for pick in picks], [pick.step for pick in picks], dropped)
        views.append(view)
    return views


def _one_for_each_axis(written: list[Key | EllipsisType], rank: int) -> list[Key]:
    keys = [key for key in written if not isinstance(key, EllipsisType)]
    if len(written) > len(keys) + 1:
        raise InputError("a pair of brackets can hold only one ...")
    if len(keys) > rank:
        raise InputError(f"a rank-{rank} view takes at most {rank} indices, not {len(keys)}")
    gap = written.index(...) if ... in written else len(keys)
    return [*keys[:gap], *[slice(None)] * (rank - len(keys)), *keys[gap:]]


def _pick(key: Key, size: int) -> range:
    if isinstance(key, slice):
        if key.step == 0:
            raise InputError("a slice's step cannot be 0")
        return range(size)[key]
    if not -size <= key < size:
        raise InputError(f"the index {key} is outside an axis of size {size}")
    return range(key % size, key % size + 1)


def _parse(text: str) -> list[list[Key | EllipsisType]]:
    problem = InputError(f"cannot read {text!r}: write slices of integers, such as [1:5, ::2][0]")
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"slices can be at most {MOST_CHARACTERS} characters long")

    def integer(node: ast.expr) -> int:
        if type(value := ast.literal_eval(node)) is not int:
            raise problem
        return value

    def key(node: ast.expr) -> Key | EllipsisType:
        if isinstance(node, ast.Constant) and node.value is ...:
            return ...
        if isinstance(node, ast.Slice):
            return slice(*(part and integer(part) for part in (node.lower, node.upper, node.step)))
        return integer(node)

    # The array's name may be left out, and so may a single pair of brackets.
    subscripts = re.sub(r"^[^\W\d]\w*\s*(?=\[)", "", text.strip())
    if subscripts and "[" not in subscripts and not subscripts.startswith("+"):  # "+ 1" is a sum
        subscripts = f"[{subscripts}]"
    try:
        node, chain = ast.parse(f"view {subscripts}", mode="eval").body, []
        while isinstance(node, ast.Subscript):
            chain.append([*map(key, node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice])])
            node = node.value
    except (SyntaxError, ValueError, TypeError):
        raise problem from None
    if not isinstance(node, ast.Name):
        raise problem
    return chain[::-1]
