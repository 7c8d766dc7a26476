"""How Polly's GPU back end sized arrays around D35721, faults included. Read from its source.

Each strategy gives the bytes asked of the driver, or None for no allocation. Asking for 0 is an error.
"""

from dataclasses import dataclass, field, replace

from gpumemlab.models.checks import checked, expect
from gpumemlab.models.numbers import Number
from gpumemlab.models.sizing import Allocation


@dataclass(frozen=True)
class ArrayUse:
    in_statements: Allocation  # what is left in the loop
    hoisted: Allocation | None = None  # what was loaded once, before it
    values: dict[str, int] = field(default_factory=dict)  # the parameters, known only at run time

    def __post_init__(self) -> None:
        expect(self.in_statements, Allocation, "in_statements")
        expect(self.values, dict, "values")
        if self.hoisted is not None:
            expect(self.hoisted, Allocation, "hoisted")


@checked(use=ArrayUse)
def bytes_before_review(use: ArrayUse) -> Number:
    """Only what is left inside the loop counts."""
    return use.in_statements.at(**use.values).nbytes


@checked(use=ArrayUse)
def bytes_with_patch(use: ArrayUse) -> Number:
    """D35721: a 1-D array that is known to be empty at compile time is taken for one scalar."""
    array = use.in_statements
    return array.element_bytes if array.rank == 1 and array.is_empty else bytes_before_review(use)


@checked(use=ArrayUse)
def bytes_with_proposal(use: ArrayUse) -> Number:
    """The reviewer's idea: count the hoisted loads as accesses."""
    array = use.in_statements
    if use.hoisted:
        array = replace(array, accessed=array.accessed.union(use.hoisted.accessed))
    return array.at(**use.values).nbytes


@checked(use=ArrayUse)
def bytes_as_landed(use: ArrayUse) -> "Number | None":
    """D35795: an array that no statement touches stays on the host."""
    return None if use.in_statements.is_empty else bytes_before_review(use)


STRATEGIES = {
    "before": bytes_before_review,
    "patch": bytes_with_patch,
    "proposal": bytes_with_proposal,
    "landed": bytes_as_landed,
}


@checked(array=Allocation)
def upstream_offset(array: Allocation) -> Number:
    """The first row times the wrong entries of `bounds`. The right answer is `array.offset`."""
    offset = array.rows[0]
    for axis in range(1, array.rank):
        offset *= array.bounds[axis - 1]  # row-major order needs bounds[axis]
    return offset
