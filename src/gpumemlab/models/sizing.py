"""Device array sizing: from the elements that a loop touches to the bytes that must be allocated."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Any

import islpy as isl
import sympy

from gpumemlab.errors import InputError
from gpumemlab.models.checks import expect, wholes
from gpumemlab.models.isl_to_sympy import condition_formula, parameter, value_formula
from gpumemlab.models.numbers import Number, integer, is_negative, whole

PARAM, ELEMENT = isl.dim_type.param, isl.dim_type.set


def buffer_for(
    first: Number, stop: Number, inner: Sequence[Number], element_bytes: int
) -> tuple[Number, Number]:
    """The offset in elements and the size in bytes, for whole rows from `first` up to `stop`."""
    row = prod(inner)
    return first * row, (stop - first) * row * element_bytes


@dataclass(frozen=True, repr=False)
class Allocation:
    """Every row from the first one touched to the last, whole. Figures are formulas until `at` fixes them."""

    accessed: Any  # an isl set of array elements
    element_bytes: int
    inner: tuple[Number, ...] = ()  # the sizes of all dimensions but the first

    def __post_init__(self) -> None:
        expect(self.accessed, isl.Set, "accessed")
        object.__setattr__(self, "element_bytes", integer(self.element_bytes, "element_bytes"))
        object.__setattr__(self, "inner", wholes(self.inner, "inner="))
        if self.element_bytes < 1:
            raise InputError(f"element_bytes must be a positive integer, not {self.element_bytes}")
        if len(self.inner) != max(self.rank - 1, 0):
            raise InputError(
                f"the array has rank {self.rank}, so inner= needs {max(self.rank - 1, 0)} size(s), "
                f"one for each dimension after the first; it has {len(self.inner)}"
            )
        for size in self.inner:
            if is_negative(size):
                raise InputError(f"inner= has the negative size {size}")
        if not self.accessed.is_bounded():
            raise InputError(f"the access set {self.accessed} is unbounded: every loop needs both its bounds")
        # Some parameter values may be fine even though others overflow a row; `at` decides those.
        if not self.is_empty and self.accessed.params().is_subset(self._overflow.params()):
            self._require_rows_fit()

    @property
    def rank(self) -> int:
        return int(self.accessed.dim(ELEMENT))

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(self.accessed.get_var_names(PARAM))

    @property
    def is_empty(self) -> bool:
        """No element is touched, whatever the parameters are."""
        return bool(self.accessed.is_empty())

    @cached_property
    def rows(self) -> tuple[Number, Number]:
        """The first row touched and one past the last, where any is touched."""
        self._require_rows_fit()
        if self.is_empty or self.rank == 0:
            return 0, int(not self.is_empty)
        first, last = value_formula(self.accessed.dim_min(0)), value_formula(self.accessed.dim_max(0))
        return whole(first, "a row"), whole(last + 1, "a row")

    @property
    def bounds(self) -> tuple[Number, ...]:
        """The size of each dimension, as if the array began at row 0."""
        return (self._unless_empty(self.rows[1]), *self.inner)[: self.rank]

    @property
    def offset(self) -> Number:
        """Elements before the first row touched. The kernel gets the device pointer minus this."""
        return self._unless_empty(buffer_for(*self.rows, self.inner, self.element_bytes)[0])

    @property
    def nbytes(self) -> Number:
        return self._unless_empty(buffer_for(*self.rows, self.inner, self.element_bytes)[1])

    def at(self, /, **values: int) -> Allocation:
        """The same allocation with some or all of its parameters fixed."""
        accessed = self.accessed
        for name, value in values.items():
            if name not in self.parameters:
                raise InputError(
                    f"{name!r} is not one of the parameters: {', '.join(self.parameters) or 'none'}"
                )
            if not isinstance(whole(value, name), int):
                raise InputError(f"{name} must be an integer, not {value!r}")
            position = accessed.find_dim_by_name(PARAM, name)
            accessed = accessed.fix_val(PARAM, position, isl.Val(str(int(value)))).project_out(
                PARAM, position, 1
            )
        known = {parameter(name): value for name, value in values.items()}
        inner = tuple(whole(sympy.sympify(size).subs(known), "an inner size") for size in self.inner)
        return replace(self, accessed=accessed, inner=inner)

    def __repr__(self) -> str:
        return f"Allocation(offset={self.offset}, nbytes={self.nbytes})"

    def _unless_empty(self, value: Number) -> Number:
        touched = condition_formula(self.accessed.params())
        return whole(sympy.Piecewise((value, touched), (0, True)), "a size")

    @cached_property
    def _declared(self) -> Any:
        indices = [f"_{axis}" for axis in range(self.rank)]
        limits = [f"0 <= {index} < {size}" for index, size in zip(indices[1:], self.inner, strict=True)]
        header = f"[{', '.join(self.parameters)}] -> {{ {self.accessed.get_tuple_name() or ''}"
        return isl.Set(f"{header}[{', '.join(indices)}] : {' and '.join(limits)} }}")

    @cached_property
    def _overflow(self) -> Any:
        return self.accessed.subtract(self._declared)

    def _require_rows_fit(self) -> None:
        if not self._overflow.is_empty():
            raise InputError(f"the accesses {self.accessed} run outside the array's rows, {self._declared}")
