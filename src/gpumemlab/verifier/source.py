"""The user's file: its limits, and the sections that `// -----` divides it into."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import BinaryIO

from gpumemlab.errors import InputError
from gpumemlab.ir import Op
from gpumemlab.ir.text import STRING, check_nesting

MAX_BYTES = 8 * 2**20
MARKER = "// -----"
_MARKER_LINE = re.compile(rf"^[ \t]*{MARKER}[ \t]*$", re.MULTILINE)
# mlir-opt would also split at a marker in the middle of a comment, and 22 checks for diagnostics unasked.
_HEEDED = re.compile(r"// ----|expected-(?:error|warning|remark|note)")


@dataclass(frozen=True)
class Source:
    """BEFORE as the user wrote it."""

    lines: Sequence[str] = ()
    shared: bool = True  # AFTER's locations point into it too, because a pass made AFTER from it

    def argument_name(self, function: Op, index: int) -> str:
        entry = function.regions[0][0]
        place = entry.argument_places[index] if entry.argument_places else None
        if place and 0 < place[0] <= len(self.lines):
            rest = self.lines[place[0] - 1].encode()[place[1] - 1 :]
            if name := re.match(rb"%[\w$.-]+", rest):
                return name[0].decode()
        return f"%arg{index}"


@dataclass(frozen=True)
class File:
    text: str
    name: str = "input"

    @classmethod
    def of(cls, content: str | PathLike[str] | File, name: str = "input") -> File:
        if isinstance(content, File):
            return content
        if isinstance(content, PathLike):
            with Path(content).open("rb") as stream:
                return cls.read(stream, str(content))
        if not isinstance(content, str):
            raise InputError(f"{name} must be MLIR text or a Path, not {type(content).__name__}")
        if len(content) > MAX_BYTES:
            raise InputError(f"{name} is larger than {MAX_BYTES >> 20} MiB, which is the limit")
        text = re.sub(r"\r\n?", "\n", content.removeprefix("\ufeff"))
        if re.fullmatch(r"[^\n{}]*\.mlir", text):
            raise InputError(f"{text!r} looks like a file name; pass its text, or pathlib.Path({text!r})")
        check_nesting(re.sub(rf"{STRING}|//.*", "", text), name)
        return cls(text, name)

    @classmethod
    def read(cls, stream: BinaryIO, name: str) -> File:
        data = stream.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise InputError(f"{name} is larger than {MAX_BYTES >> 20} MiB, which is the limit")
        if data.startswith(b"ML\xefR"):
            raise InputError(f"{name} is MLIR bytecode; print it with mlir-opt first")
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise InputError(f"{name}:{line}: this is not UTF-8 text; save the file as UTF-8") from None
        if "\0" in text:
            raise InputError(f"{name} holds NUL bytes, so it is not UTF-8 text; save the file as UTF-8")
        return cls.of(text, name)

    @property
    def sections(self) -> list[str]:
        return _MARKER_LINE.split(self.text)

    def only(self, wanted: Collection[int]) -> str:
        """The text of these sections, each on the lines where the user has it."""
        parts, seen = [], False
        for number, section in enumerate(self.sections):
            kept = re.sub(rf"{STRING}|(//.*)", lambda m: "" if _HEEDED.search(m[1] or "") else m[0], section)
            parts.append(MARKER * seen + kept if number in wanted else "\n" * section.count("\n"))
            seen |= number in wanted
        return "".join(parts)

    def locate(self, message: str) -> str:
        """Put the user's file name and line numbers into mlir-opt's diagnostics."""

        def place(match: re.Match[str]) -> str:
            return f"{self.name}:{int(match[1] or 1) - 1 + int(match[2])}"

        return re.sub(r"(?:within split at <stdin>:(\d+) offset |<stdin>):(\d+)", place, message)
