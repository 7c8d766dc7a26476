"""Writes the caller that sets up one input, calls the function, and shows the bytes that matter."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import count, groupby

from gpumemlab.ir import Op
from gpumemlab.ir.printer import print_op
from gpumemlab.ir.text import quote
from gpumemlab.ir.types import MemRefType, read_type
from gpumemlab.models.types import PointerType
from gpumemlab.verifier.refute.buffers import is_chosen
from gpumemlab.verifier.refute.concrete import Concrete
from gpumemlab.verifier.refute.inputs import buffer_start
from gpumemlab.verifier.semantics.memory import Byte, byte_value, to_bytes
from gpumemlab.verifier.semantics.values import Descriptor, Scalar, Value, refines
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.smt.terms import FALSE, TRUE, Term

ENTRY = "reproduce"
MOST_WATCHED = 32  # bytes of memory
WHOLLY_FILLED = 4096  # of a larger buffer, only the bytes that the runs touched are set
MOST_BYTES = 2**30
SLACK = 64  # after each buffer, and a multiple of every alignment


def _is_known(byte: Byte) -> bool:
    value = byte_value(byte)
    return value.bits.value is not None and value.undefined.value == 0 and value.poison is FALSE


def _as_llvm(text: str) -> str:
    """LLVM holds a vector of several dimensions as an array of its rows."""
    rows = re.fullmatch(r"vector<(\d+)x(\d+x.*)>", text)
    return f"!llvm.array<{rows[1]} x {_as_llvm(f'vector<{rows[2]}>')}>" if rows else text


class Harness:
    """On a CPU it prints each watched byte. On a GPU it is a kernel that stores them, in order."""

    def __init__(self, before: Concrete, after: Concrete, names: Sequence[str], *, on_gpu: bool) -> None:
        self.runs, self.on_gpu = (before, after), on_gpu
        self.given, self.target = before.given, before.program.target
        self.globals: list[str] = []
        self.body: list[str] = []
        self.numbers = count()
        self.origins: dict[int, tuple[str, int]] = {}  # by buffer: a pointer, and the address it stands for
        self.watched = 0
        if any(map(is_chosen, self.given.globals.values())):
            raise Unsupported("the harness cannot set what a global holds")
        if before.sampled and self.given.has_pointers:
            raise Unsupported("only some threads were run, so the sizes of its buffers are not known")
        if not self.given.buffers.keys() >= before.memory.outer.keys() - self.given.globals.keys():
            raise Unsupported("it follows a pointer that no argument holds")
        for start in sorted(self.given.buffers):
            self._buffer(start)
        arguments = [
            self._argument(*pair) for pair in zip(self.given.arguments, self.given.types, strict=True)
        ]
        self._call(arguments)
        for address in self._addresses():
            owner = self.given.buffers[buffer_start(address)].argument
            name = names[owner] if names else f"%arg{owner}"
            self._watch(f"byte {address - buffer_start(address)} of {name}", self._pointer(address))

    def module(self, subject: Op, name: str) -> str:
        """The harness beside the functions of `subject`, calling the one so named."""
        callee = next(op for op in subject.children if op.symbol == name)
        if callee.name == "gpu.func" or (self.on_gpu and callee.name != "llvm.func"):
            raise Unsupported(f"the harness cannot call a {callee.name}")
        call = f"{callee.name.partition('.')[0]}.call @{quote(name)}"
        opening, closing = f"func.func @{ENTRY}() {{", "return"
        if callee.name == "llvm.func" and self.runs[0].program.function.name == "func.func":
            # A call through a pointer is lowered to pass its memrefs as the callee now takes them.
            opening += f"\n  %address = llvm.mlir.addressof @{quote(name)} : !llvm.ptr"
            opening += (
                f"\n  %callee = builtin.unrealized_conversion_cast %address : !llvm.ptr to {self.signature}"
            )
            call = "func.call_indirect %callee"
        declarations = ["llvm.func @printf(!llvm.ptr, ...) -> i32"]
        if self.on_gpu:
            opening, closing = (
                f"llvm.func @{ENTRY}(%out: !llvm.ptr) attributes {{nvvm.kernel}} {{",
                "llvm.return",
            )
        if self.on_gpu or any(op.symbol == "printf" for op in subject.children):
            declarations = []
        functions = "".join(print_op(op) for op in subject.children if op.name != "gpu.module_end")
        functions = re.sub(r"(?<=[{ ])nvvm\.kernel(, |(?=\}))|, nvvm\.kernel(?=\})", "", functions)
        lines = (
            f"  {line.replace('CALL', call, 1) if 'CALL(' in line else line}"
            for line in [*self.body, closing]
        )
        text = "\n".join([functions, *declarations, *self.globals, "", opening, *lines, "}", ""])
        return re.sub(r", #gpu\.address_space<\w+>", "", text)

    def _value(self, definition: str) -> str:
        name = f"%h{next(self.numbers)}"
        self.body.append(f"{name} = {definition}")
        return name

    def _integer(self, value: int | None) -> str:
        return self._value(f"llvm.mlir.constant({value} : i64) : i64")

    def _global(self, content: bytes | int) -> str:
        """Constant bytes, or so many zeros."""
        name, aligned = f"@reproduce.{next(self.numbers)}", f"{{alignment = {SLACK} : i64}}"
        if isinstance(content, bytes):
            self.globals.append(f"llvm.mlir.global private constant {name}({quote(content)}) {aligned}")
        else:
            type_ = f"!llvm.array<{content} x i8>"
            zeros = f"{{ %0 = llvm.mlir.zero : {type_}  llvm.return %0 : {type_} }}"
            self.globals.append(f"llvm.mlir.global private {name}() {aligned} : {type_} {zeros}")
        return self._value(f"llvm.mlir.addressof {name} : !llvm.ptr")

    def _step(self, pointer: str, offset: int) -> str:
        step = f"llvm.getelementptr {pointer}[{self._integer(offset)}] : (!llvm.ptr, i64) -> !llvm.ptr, i8"
        return self._value(step)

    def _pointer(self, address: int, type_: str = "!llvm.ptr") -> str:
        origin, at = self.origins[buffer_start(address)]
        pointer = self._step(origin, address - at)
        return (
            pointer
            if type_ == "!llvm.ptr"
            else self._value(f"llvm.addrspacecast {pointer} : !llvm.ptr to {type_}")
        )

    def _buffer(self, start: int) -> None:
        touches = [each for run in self.runs for each in run.touches if each.buffer.base.value == start]
        touched = {each.offset + at for each in touches for at in range(each.access.count)}
        extent = self.runs[0].memory.outer[start].extent if start in self.runs[0].memory.outer else range(0)
        low, high = min([extent.start, *touched]) // SLACK * SLACK, max([extent.stop, *touched]) + SLACK
        if high - low > MOST_BYTES:
            raise Unsupported("its buffers are too large")
        self.origins[start] = self._global(high - low), start + low
        filled = sorted({*touched, *(extent if len(extent) <= WHOLLY_FILLED else ())})
        for _, run in groupby(enumerate(filled), lambda pair: pair[1] - pair[0]):
            addresses = [start + offset for _, offset in run]
            operands = (
                self._pointer(addresses[0]),
                self._global(bytes(map(self.given.byte, addresses))),
                self._integer(len(addresses)),
            )
            copy = f'"llvm.intr.memcpy"({", ".join(operands)}) <{{isVolatile = false}}>'
            self.body.append(f"{copy} : (!llvm.ptr, !llvm.ptr, i64) -> ()")

    def _argument(self, value: Value, text: str) -> str:
        type_ = read_type(text)
        if isinstance(value, Descriptor) and isinstance(type_, MemRefType):
            return self._memref(value, type_, text)
        if isinstance(value, Scalar) and text == "index":
            return self._value(f"arith.constant {value.bits.signed} : index")
        if (
            isinstance(value, Scalar)
            and isinstance(type_, PointerType)
            and not (self.on_gpu and type_.address_space > 1)
        ):
            return self._pointer(value.bits.value or 0, text)
        if type_ is None or isinstance(type_, MemRefType) or "ptr" in text or "index" in text:
            raise Unsupported(f"the harness cannot make an argument of type {text}")
        data = bytes(byte_value(byte).bits.value or 0 for byte in to_bytes(value, type_, self.target))
        held = _as_llvm(text)
        loaded = self._value(f"llvm.load {self._global(data + bytes(1))} : !llvm.ptr -> {held}")
        return self._cast(loaded, held, text)

    def _cast(self, value: str, source: str, target: str) -> str:
        cast = f"builtin.unrealized_conversion_cast {value} : {source} to {target}"
        return value if source == target else self._value(cast)

    def _memref(self, view: Descriptor, type_: MemRefType, text: str) -> str:
        space, rank = type_.space.partition(" ")[0], len(view.sizes)
        pointer = f"!llvm.ptr<{space}>" if space.isdigit() else "!llvm.ptr"
        shape = f", array<{rank} x i64>" * 2 if rank else ""
        descriptor = f"!llvm.struct<({pointer}, {pointer}, i64{shape})>"
        base = self._pointer(view.base.value or 0, pointer)
        numbers: dict[str, Term] = {"2": view.offset}
        numbers |= {
            f"{3 + kind}, {axis}": n
            for kind, each in enumerate((view.sizes, view.strides))
            for axis, n in enumerate(each)
        }
        value = self._value(f"llvm.mlir.undef : {descriptor}")
        for position, field in {
            "0": base,
            "1": base,
            **{at: self._integer(n.signed) for at, n in numbers.items()},
        }.items():
            value = self._value(f"llvm.insertvalue {field}, {value}[{position}] : {descriptor}")
        return self._cast(value, descriptor, text)

    def _call(self, arguments: list[str]) -> None:
        types, results = self.runs[0].ending.last_op.operand_types, self.runs[0].ending.results or []
        names = [f"%result{index}" for index in range(len(types))]
        self.signature = signature = f"({', '.join(self.given.types)}) -> ({', '.join(types)})"
        self.body.append(
            f"{', '.join(names) + ' = ' if names else ''}CALL({', '.join(arguments)}) : {signature}"
        )
        for index, (name, text, value) in enumerate(zip(names, types, results, strict=True)):
            type_ = read_type(text)
            if type_ is None or isinstance(type_, MemRefType) or "ptr" in text:
                continue
            if text == "index":
                name, text = self._value(f"arith.index_cast {name} : index to i64"), "i64"
            elif re.fullmatch(r"i\d+", text) and (spare := -int(text[1:]) % 8):
                assert isinstance(value, Scalar)
                wider = f"i{int(text[1:]) + spare}"
                name, text = self._value(f"llvm.zext {name} : {text} to {wider}"), wider
            data = to_bytes(value, type_, self.target)
            scratch = self._global(len(data) + SLACK)
            name = self._cast(name, text, held := _as_llvm(text))
            self.body.append(f"llvm.store {name}, {scratch} : {held}, !llvm.ptr")
            for offset, byte in enumerate(data):
                if _is_known(byte) or (
                    isinstance(value, Scalar) and value.undefined.value == 0 and value.poison is FALSE
                ):
                    self._watch(f"byte {offset} of result {index}", self._step(scratch, offset))

    def _addresses(self) -> list[int]:
        """Bytes that either side writes and BEFORE defines, those that the model finds wrong first."""
        before, after = self.runs

        def written() -> Iterator[tuple[int, int]]:
            for start, buffer in before.memory.outer.items():
                other = after.memory.locate(buffer.base)[0] or buffer
                for offset in {*buffer.cells, *other.cells} if buffer.grows else ():
                    expected, actual = before.memory.byte(buffer, offset), after.memory.byte(other, offset)
                    # The model need not know the value: atomics may come in any order, but loops have one.
                    if byte_value(expected).undefined.value == 0 and byte_value(expected).poison is not TRUE:
                        agree = refines(byte_value(expected), byte_value(actual))
                        doubt = 1 if before.memory.trusts(buffer, offset) else 2
                        yield {FALSE: 0, TRUE: 3}.get(agree, doubt), start + offset

        return sorted(address for _, address in sorted(written())[:MOST_WATCHED])

    def _watch(self, label: str, pointer: str) -> None:
        byte = self._value(f"llvm.load {pointer} : !llvm.ptr -> i8")
        if self.on_gpu:
            self.body.append(f"llvm.store {byte}, {self._step('%out', self.watched)} : i8, !llvm.ptr")
        else:
            text = self._global(f"{label.replace('%', '%%')}: %02x\n\0".encode())
            number = self._value(f"llvm.zext {byte} : i8 to i32")
            call = f"llvm.call @printf({text}, {number}) vararg(!llvm.func<i32 (ptr, ...)>)"
            self._value(f"{call} : (!llvm.ptr, i32) -> i32")
        self.watched += 1
