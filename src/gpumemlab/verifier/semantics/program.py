"""One side of a comparison: a function, and the module in which its calls can be followed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass, field
from functools import cached_property

from gpumemlab.ir import Op
from gpumemlab.ir.text import dictionary, inside, split
from gpumemlab.models.targets import LlvmTarget
from gpumemlab.verifier.semantics.symbol_table import Entry, SymbolTable


@dataclass(frozen=True)
class Handover:
    """What the callers in the file may pass, which therefore cannot be assumed away."""

    poison: frozenset[int] = frozenset()  # positions of arguments
    undefined: frozenset[int] = frozenset()
    memory: bool = False  # it may hold poison
    unbacked: bool = False  # a memref may have been freed, or may overrun its allocation

    def __or__(self, other: Handover) -> Handover:
        return Handover(*(ours | theirs for ours, theirs in zip(astuple(self), astuple(other), strict=True)))


@dataclass(frozen=True, eq=False)
class Program:
    entry: Entry
    symbols: SymbolTable
    target: LlvmTarget
    major: int | None = None  # of the MLIR that printed it; some enumerations were renumbered
    concurrent: bool = False  # the whole body may run beside other threads
    handover: Handover = field(default_factory=Handover)
    keeps_undef: bool = False  # what comes out of a loop, a call or memory may have undefined bits
    skipped: frozenset[Op] = frozenset()
    no_alias: bool = False  # the user says that no argument overlaps another, or a global

    @property
    def function(self) -> Op:
        return self.entry.op

    @cached_property
    def ops(self) -> list[Op]:
        return list(self.function.walk())

    @cached_property
    def definitions(self) -> dict[str, Op]:
        return {result: op for op in self.ops for result in op.results}

    @cached_property
    def used(self) -> set[str]:
        return {operand for op in self.ops for operand in op.operands}

    @cached_property
    def argument_attributes(self) -> set[str]:
        """The names of those on any argument or result."""
        listed = (each for key in ("arg_attrs", "res_attrs") for each in attributes_at(self.function, key))
        return {name for attributes in listed for name in attributes}

    @cached_property
    def apart(self) -> frozenset[int]:
        """The positions of the arguments whose memory nothing else reaches."""
        if self.no_alias:
            return frozenset(range(len(self.entry.argument_types)))
        return frozenset(at for at, each in enumerate(attributes_at(self.function)) if "llvm.noalias" in each)

    @cached_property
    def born_dead(self) -> set[str]:
        """The allocas that have a `lifetime.start`, and so do not live until they meet it."""
        names = set()
        for marker in self.ops:
            if marker.name == "llvm.intr.lifetime.start" and marker not in self.skipped:
                name = marker.operands[0]
                while (source := self.definitions.get(name)) and source.name in _POINTER_CASTS:
                    name = source.operands[0]
                names.add(name)
        return names

    @cached_property
    def ends_lifetimes(self) -> bool:
        """Whether an alloca may die before the function returns."""
        return not self.names.isdisjoint(("llvm.intr.lifetime.end", "llvm.intr.stackrestore"))

    @cached_property
    def names(self) -> set[str]:
        return {op.name for op in self.ops}

    @property
    def makes_undef(self) -> bool:
        """Aggregates do not count: they start as undef only to be filled."""
        ops = (op for op, _ in self.ops_run_by(self.function) if op.name == "llvm.mlir.undef")
        return any(not op.result_types[0].startswith(("!llvm.struct", "!llvm.array", "vector")) for op in ops)

    @property
    def is_for_nvptx(self) -> bool:
        triple = self.entry.inherited("llvm.target_triple")
        return triple.startswith("nvptx") if triple else self.target.name != "x86-64"

    def of(self, entry: Entry) -> Program:
        """Another function of the same module."""
        return Program(entry, self.symbols, self.target, self.major)

    def ops_run_by(self, op: Op) -> Iterator[tuple[Op, Entry | None]]:
        """The ops in this one and in all that it calls, each with the body that it calls in turn."""
        seen, pending = set(), [op]
        while pending:
            for inner in pending.pop().walk():
                callee = self.symbols.callee(inner, self.entry)
                callee = callee if callee and callee.has_final_body else None
                yield inner, callee
                if callee and callee not in seen:
                    seen.add(callee)
                    pending += callee.op.children


_POINTER_CASTS = ("llvm.getelementptr", "llvm.bitcast", "llvm.addrspacecast")


def attributes_at(op: Op, key: str = "arg_attrs") -> list[Mapping[str, str]]:
    """The attributes of each argument of a function, or of each operand of a call or an intrinsic."""
    return [dictionary(each) for each in split(inside(op.attributes.get(key, "")))]
