"""Reads an access relation in isl's notation."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import islpy as isl

from gpumemlab.errors import InputError

EXAMPLE = "[n] -> { S[i] -> A[i] : 0 <= i < n }"


def with_parameters(text: str, names: Sequence[str]) -> str:
    """Supplies the braces, and declares these parameters, unless the text has its own."""
    text = text.strip().removesuffix(";")  # Polly prints one after each relation.
    text = text if "{" in text or "}" in text else f"{{ {text} }}"
    return f"[{', '.join(names)}] -> {text}" if text.startswith("{") else text


def parse_accesses(text: str) -> Any:
    """The elements that a relation reaches, as an isl set. Several statements may share the one array."""
    # isl stops reading at the first closing brace and would ignore the rest.
    if text.count("}") != 1 or not text.rstrip().endswith("}"):
        raise InputError(f"expected one pair of braces, as in {EXAMPLE}; separate statements with ';'")
    _refuse_exact_division(text)
    # A plain map remembers its array even when it is empty; a union does not.
    with suppress(isl.Error):
        return isl.Map(text).range()
    try:
        reached = isl.UnionMap(text).range()
    except isl.Error:
        raise InputError(
            f"isl cannot read {text!r} as an access relation. It must be affine, and declare its "
            f"parameters, as in {EXAMPLE}"
        ) from None
    arrays: list[Any] = []
    reached.foreach_set(arrays.append)
    if len(arrays) != 1:
        names = sorted(f"{array.get_tuple_name()} (rank {array.dim(isl.dim_type.set)})" for array in arrays)
        raise InputError(
            f"the relation must reach exactly one array, and reaches {', '.join(names) or 'none'}"
        )
    return arrays[0]


def _refuse_exact_division(text: str) -> None:
    """To isl, A[i/2] exists only for even i: it would drop the other accesses in silence."""
    rounded: list[bool] = []  # for each parenthesis that is open
    for token in re.findall(r"(?:\b(?:floor|ceil)\s*)?\(|\)|/+", text):
        if token.endswith("("):
            rounded.append(token != "(")
        elif token == ")":
            del rounded[-1:]
        elif token == "/" and not any(rounded):
            raise InputError("in isl, / does not round as it does in C. Write floor(i/2) in place of i/2")
