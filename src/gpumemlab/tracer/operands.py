"""Turns one instruction's operands into functions that read and write them for many threads."""

import re
from collections.abc import Callable, Collection
from typing import Any, NoReturn

import numpy as np

from gpumemlab.errors import InputError
from gpumemlab.ir.ptx import Instruction, Unreadable
from gpumemlab.ir.ptx_isa import form_of
from gpumemlab.ir.ptx_module import Function, Line, Module, Variable
from gpumemlab.tracer.geometry import WARP, Array
from gpumemlab.tracer.numbers import PRED, TYPES, U32, U64, Type
from gpumemlab.tracer.regions import WINDOW
from gpumemlab.tracer.threads import SPECIAL_REGISTERS, Threads
from gpumemlab.tracer.usage import Usage

Reader = Callable[[Threads], Array]
Writer = Callable[[Threads, Array], None]
Action = Callable[[Threads], None]

FUNCTIONS = 2**49  # the address of a module's first function
_MAY_USE_WIDER_REGISTERS = ("ld", "ldu", "st", "cvt")


def function_address(module: Module, name: str) -> int:
    return FUNCTIONS + list(module.functions).index(name)


class Operands:
    """A handler takes each modifier that it understands. Any that is left over refuses the instruction."""

    def __init__(
        self, module: Module, function: Function, usage: Usage, instruction: Instruction, line: Line
    ):
        self.module, self.function, self.usage = module, function, usage
        self.instruction, self.line = instruction, line
        self.name, *suffixes = instruction.opcode.split(".")
        self.types = [TYPES[suffix] for suffix in suffixes if suffix in TYPES]
        self.modifiers = [suffix for suffix in suffixes if suffix not in TYPES]
        self.texts = [re.sub(r"\s+", "", argument.text) for argument in instruction.arguments]
        arguments = [*instruction.arguments, *filter(None, [instruction.guard])]
        self._scoped = {name.partition("#")[0]: name for each in arguments for name in each.names}
        self.undefined: list[str] = []  # registers that it reads, and nothing has written
        self.functions: list[Function] = []  # those that it names

    @property
    def text(self) -> str:
        return f"{self.instruction.opcode} {', '.join(self.texts)}".strip()

    def refuse(self, reason: str = "") -> NoReturn:
        place = f"{self.line} (PTX line {self.line.ptx})" if self.line.source else self.line
        problem = f"{reason}, in `{self.text}`" if reason else f"trace() cannot run {self.instruction.opcode}"
        raise InputError(f"{place}: {problem}")

    def take(self, *choices: str) -> str | None:
        found = next((choice for choice in choices if choice in self.modifiers), None)
        if found:
            self.modifiers.remove(found)
        return found

    def ignore(self, pattern: str) -> None:
        self.modifiers = [modifier for modifier in self.modifiers if not re.fullmatch(pattern, modifier)]

    def expect(self, *counts: int) -> list[str]:
        if len(self.texts) not in counts:
            self.refuse(f"{self.name} takes {' or '.join(map(str, counts))} operands")
        return self.texts

    def type(self, kinds: Collection[str] = ("pred", "b", "u", "s", "f", "bf"), position: int = 0) -> Type:
        if position >= len(self.types) or self.types[position].kind not in kinds:
            self.refuse()
        return self.types[position]

    def operand_types(self) -> list[Type]:
        """What the instruction set says of each operand. Those that it leaves open are predicates."""
        try:
            names = form_of(self.instruction.opcode).types
        except Unreadable:
            self.refuse()
        if any(name and name not in TYPES for name in names):
            self.refuse()
        return [TYPES[name or "pred"] for name in names] + [PRED] * len(self.texts)

    def elementwise(self, compute: Callable[..., Array], sources: int) -> Action:
        (result, *texts), (result_type, *types) = self.expect(1 + sources), self.operand_types()
        write, readers = self.writer(result, result_type), [*map(self.reader, texts, types)]
        return lambda threads: write(threads, compute(*[read(threads) for read in readers]))

    def scoped(self, name: str) -> str:
        return self._scoped.get(name, name)

    def variable(self, name: str) -> Variable | None:
        return self.function.variable(self.scoped(name)) or self.module.variables.get(name)

    def reader(self, text: str, type_: Type) -> Reader:
        """Values: signed or unsigned integers, booleans, or float64."""
        read = self.bits(text, type_)
        return (
            read if type_.dtype == type_.storage and not type_.is_float else lambda at: type_.decode(read(at))
        )

    def bits(self, text: str, type_: Type) -> Reader:
        if text.startswith("!") and type_ is PRED:
            positive = self.bits(text[1:], type_)
            return lambda threads: ~positive(threads)
        storage = type_.storage
        if (constant := type_.literal(str(WARP) if text == "WARP_SZ" else text)) is not None:
            return lambda threads: constant
        if text in SPECIAL_REGISTERS:
            if self.name not in ("mov", "cvt"):
                self.refuse(f"{text} must first be put in a register, with mov")
            return lambda threads: threads.machine.special(text)[threads.pick].astype(storage, copy=False)
        variable = self.variable(text)
        if variable is None or variable.space != "reg":
            address = self._symbol(text)
            if self.name not in ("mov", "cvta"):
                load = f"ld.{variable.space}" if variable else "mov"
                self.refuse(f"{text} is not a register; put it in one first, with {load}")
            return lambda threads: address(threads).astype(storage)
        key, held = self._register(variable, type_)
        if self.usage.is_undefined(variable.name, self.instruction):
            self.undefined.append(text)
        if held == storage:
            return lambda threads: threads.register(key, held)[threads.pick]
        return lambda threads: threads.register(key, held)[threads.pick].astype(storage)

    def writer(self, text: str, type_: Type, mode: str = "rn") -> Writer:
        write = self.bits_writer(text, type_)
        return lambda threads, values: write(threads, type_.encode(values, mode))

    def bits_writer(self, text: str, type_: Type) -> Writer:
        if text == "_":
            return lambda threads, bits: None
        variable = self.variable(text)
        if variable is None or variable.space != "reg":
            self.refuse(f"{text} is not a register that .reg declares")
        key, held = self._register(variable, type_)
        extended = type_.dtype if type_.kind == "s" and type_.lanes == 1 and held != type_.storage else None

        def write(threads: Threads, bits: Array) -> None:
            threads.register(key, held)[threads.pick] = bits if extended is None else bits.view(extended)

        return write

    def address(self, text: str, space: str | None) -> Reader:
        parts = re.fullmatch(r"\[([^+-]+)(?:\+?([-+]?\w+))?\]", text)
        offset = U64.literal(parts[2] or "0") if parts else None
        if parts is None or offset is None:
            self.refuse(f"{text} is not an address")
        variable = self.variable(parts[1])
        is_short = variable is not None and variable.space == "reg" and variable.size == 4
        is_symbol = variable is not None and variable.space != "reg"
        base = self._symbol(parts[1]) if is_symbol else self.bits(parts[1], U32 if is_short else U64)
        if space is None and variable and variable.space not in ("reg", "global"):
            offset = offset + np.uint64(WINDOW)
        return lambda threads: base(threads) + offset

    def elements(self, text: str) -> list[str]:
        return text.strip("{}()").split(",") if text.strip("{}()") else []

    def _symbol(self, text: str) -> Reader:
        """The address of a variable within its own space, or of a function."""
        name, _, added = text.partition("+")
        variable, offset = self.variable(name), U64.literal(added or "0")
        if name in self.module.functions:
            self.functions.append(self.module.functions[name])
            return lambda threads: np.array([function_address(self.module, name)], np.uint64)
        if variable is None or variable.space == "reg" or offset is None:
            self.refuse(f"{text} is not a register, number or variable that trace() knows")
        window = 0 if variable.space == "global" else WINDOW

        def address(threads: Threads) -> Array:
            start = threads.machine.memory.regions.of(variable, threads.depth).extent.start
            return offset + np.uint64(start - window)

        return address

    def _register(self, variable: Variable, type_: Type) -> tuple[str, np.dtype[Any]]:
        if variable.type not in TYPES or variable.count != 1:
            self.refuse(f"trace() has no registers like {variable.name}")
        held, name = TYPES[variable.type].storage, variable.name.partition("#")[0]
        is_wider = held.itemsize > type_.storage.itemsize and self.name in _MAY_USE_WIDER_REGISTERS
        if held != type_.storage and not (is_wider and type_ is not PRED):
            wanted = "a predicate" if type_ is PRED else f"{8 * type_.storage.itemsize} bits"
            self.refuse(f"{name} is .{variable.type}, where {wanted} must stand")
        kind = TYPES[variable.type]
        if "b" not in (kind.kind, type_.kind) and kind.is_float != type_.is_float:
            wanted = "a float" if type_.is_float else "an integer"
            self.refuse(f"{name} is .{variable.type}, where {wanted} must stand")
        return f"{variable.name} {held}", held
