"""Blocks of memory as the ops describe them: what to allocate, and what to access."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from gpumemlab.ir.text import inside
from gpumemlab.models.types import ArrayType, StructType, Type
from gpumemlab.verifier.semantics.memory import Byte
from gpumemlab.verifier.semantics.values import Descriptor
from gpumemlab.verifier.smt.terms import Term

MALLOC_ALIGNMENT, STRUCT_ALIGNMENT = 16, 8
SHARED_SPACE = "3"


def space_number(space: str) -> str:
    """A memref's space as the lowering to NVVM numbers it. The generic space is the empty string."""
    named = {"global": "1", "workgroup": "3", "private": ""}
    if space.startswith("#gpu.address_space<"):
        return named.get(inside(space), space)
    number = space.partition(" : ")[0]
    return number.lstrip("0") if number.isdigit() else space


class Storage(Enum):
    STACK = auto()  # an alloca, or a kernel's attribution
    HEAP = auto()


class Life(Enum):
    """What an op does to the life of a block."""

    START = auto()
    END = auto()
    FREE = auto()


@dataclass(frozen=True)
class Request:
    """For a new block."""

    name: str  # of the value that receives it
    size: Term
    storage: Storage
    alignment: int  # as the op states it, or else its type's
    stated: bool = False
    space: str = ""
    width: int = 64  # of its address
    shared: bool = False  # other threads may see it
    born_dead: bool = False
    type: Type | None = None  # for LLVM's memory
    lasting: bool = False  # it stands for a shared global, whose life no marker can end
    spare: int = 0  # how many of the bytes were asked for only to make room for aligning

    @property
    def starts_as_poison(self) -> bool:
        """LLVM's fresh bytes are undefined. A memref's are poison, which is what mem2reg puts for them."""
        return self.type is None or self.born_dead

    @property
    def real_alignment(self) -> int:
        """`malloc` gives more than is stated, and so does LLVM for structs whose alloca states nothing."""
        if self.storage is Storage.HEAP:
            return max(self.alignment, MALLOC_ALIGNMENT)
        element = self.type
        while isinstance(element, ArrayType):
            element = element.element
        generous = isinstance(element, StructType) and not self.stated
        return max(self.alignment, STRUCT_ALIGNMENT) if generous else self.alignment


@dataclass(frozen=True)
class Global:
    """A block that outlives the function, and that a name stands for."""

    name: str
    size: int
    alignment: int
    space: str = ""
    width: int = 64  # of its address
    constant: bool = False  # it may not be written
    contents: Sequence[Byte] | None = None  # of a constant, if they are known
    private: bool = False  # only this file can use it
    initial: Sequence[Byte] | None = None  # of a private one that is not constant, if that is known


@dataclass(frozen=True)
class Access:
    address: Term
    count: int  # bytes
    space: str = ""
    ordering: str = ""  # such as "volatile" or "atomic addi"
    view: Descriptor | None = None
    indices: Sequence[Term] = ()
    backed: bool = False  # the bytes were allocated on entry, given that the indices are in bounds
    commutes: bool = False  # with other atomics of the same ordering
