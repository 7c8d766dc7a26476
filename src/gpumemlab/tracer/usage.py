"""What a function does with each register, as far as the checks need to know."""

import re
from collections import defaultdict
from collections.abc import Iterator

from gpumemlab.ir.ptx import Instruction, Unreadable
from gpumemlab.ir.ptx_isa import written_and_read
from gpumemlab.ir.ptx_module import Function

# Compilers pass undefined bits through these: padding, and lanes of a vector that nobody uses.
_CARRIERS = {"mov", "st", "selp", "prmt", "bfi", "shfl", "cvt", "call"}


def _name(instruction: Instruction) -> str:
    return instruction.opcode.partition(".")[0]


class Usage:
    def __init__(self, function: Function, has_structs: bool = True) -> None:
        self.has_structs = has_structs
        self.writers: dict[str, list[Instruction]] = defaultdict(list)
        self.readers: dict[str, list[Instruction]] = defaultdict(list)
        for instruction in function.instructions:
            try:
                written, read = written_and_read(instruction)
            except Unreadable:
                continue  # Decoding refuses it, with its line.
            for name in written:
                self.writers[name].append(instruction)
            for name in [*read, *(instruction.guard.names if instruction.guard else ())]:
                self.readers[name].append(instruction)

    def is_undefined(self, name: str, reader: Instruction) -> bool:
        """As when inline PTX reads an operand that it declared with `=`."""
        return _name(reader) not in _CARRIERS and all(writer is reader for writer in self.writers[name])

    def is_only_stored(self, name: str) -> bool:
        return all(
            _name(reader) == "st" and name not in reader.arguments[0].names for reader in self.readers[name]
        )

    def is_copied_out(self, name: str) -> bool:
        """Whether it is stored where other threads or the host can see it."""
        return any(not re.search(r"\.(?:param|local)", reader.opcode) for reader in self.readers[name])

    def may_copy_a_struct(self, load: Instruction) -> bool:
        """Whether another load takes nearby bytes through the same pointer."""

        def offset(each: Instruction) -> int:
            found = re.search(r"\+(-?\d+)\s*\]", each.arguments[-1].text)
            return int(found[1]) if found else 0

        bases = load.arguments[-1].names[:1] if self.has_structs else ()
        others = (each for base in bases for each in self.readers[base])
        return any(_name(each) == "ld" and 0 < abs(offset(each) - offset(load)) <= 16 for each in others)

    def constant(self, name: str) -> str | None:
        """The literal that is the only thing ever moved into this register."""
        match self.writers[name]:
            case [Instruction(opcode, [_, source], None)] if opcode.startswith("mov."):
                return source.text if source.text.lstrip("-")[:1].isdigit() else None
        return None

    def seeds_a_swap(self, name: str) -> bool:
        """Whether it is the first guess of a compare-and-swap loop, which may safely be stale."""
        return any(
            ".cas." in reader.opcode and len(reader.arguments) > 2 and copy in reader.arguments[2].names
            for copy in self._copies(name)
            for reader in self.readers[copy]
        )

    def is_dereferenced(self, name: str) -> bool:
        return any(
            _name(reader) == "cvta"
            or any(each.shape == "address" and copy in each.names for each in reader.arguments)
            for copy in self._copies(name)
            for reader in self.readers[copy]
        )

    def _copies(self, name: str) -> Iterator[str]:
        seen, queue = {name}, [name]
        while queue:
            yield (name := queue.pop())
            moves = (reader for reader in self.readers[name] if _name(reader) == "mov")
            fresh = {copy for move in moves for copy in move.arguments[0].names} - seen
            seen |= fresh
            queue += fresh
