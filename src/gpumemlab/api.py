"""The public functions that read text. Each imports its machinery when first called."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from gpumemlab.errors import InputError
from gpumemlab.models.checks import expect, sequence
from gpumemlab.models.layout import Layout, lay_out
from gpumemlab.models.numbers import Number, whole
from gpumemlab.models.targets import target_named

if TYPE_CHECKING:
    from gpumemlab.models.sizing import Allocation


def layout(type_text: str, target: str = "nvptx64") -> Layout:
    """Size, alignment and field offsets of the last type in some CUDA C++, or of an LLVM-dialect type.

    The target is nvptx64, x86-64 or mlir-default.
    """
    from gpumemlab.ir import parse_type
    from gpumemlab.ir.c_builtins import BUILTINS
    from gpumemlab.ir.text import STRING

    expect(type_text, str, "the type")
    if type_text.strip() in BUILTINS:
        return BUILTINS[type_text.strip()].on(target_named(target))
    if re.search("[{;]", re.sub(STRING, "", type_text)):
        from gpumemlab.ir.c_structs import read_layout

        return read_layout(type_text, target_named(target))
    return lay_out(parse_type(type_text), target_named(target))


def allocation(accesses: str, element_bytes: int = 4, inner: Sequence[Number | str] = ()) -> Allocation:
    """The device memory that covers an isl access relation on one array.

    `inner` has the sizes of the dimensions after the first: integers, or names of the relation's parameters.
    """
    from gpumemlab.ir.accesses import parse_accesses
    from gpumemlab.models.isl_to_sympy import parameter
    from gpumemlab.models.sizing import PARAM, Allocation

    expect(accesses, str, "the access relation")
    inner = sequence(inner, "inner=")
    accessed = parse_accesses(accesses)
    names = accessed.get_var_names(PARAM)
    sizes = [parameter(str(size)) if str(size) in names else whole(size, "an inner size") for size in inner]
    for size in sizes:
        if not isinstance(size, int) and str(size) not in names:
            raise InputError(f"the inner size {size} is neither an integer nor a parameter of the relation")
    return Allocation(accessed, whole(element_bytes, "element_bytes"), tuple(sizes))
