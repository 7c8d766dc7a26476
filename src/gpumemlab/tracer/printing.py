"""A kernel's printf: a format, and a buffer in which each argument is aligned to its own size."""

import re
from typing import Any

from gpumemlab.models.numbers import round_up
from gpumemlab.tracer.memory import Memory

_CONVERSION = re.compile(r"%([-+ #0]*(?:\*|\d{0,3})(?:\.(?:\*|\d{0,3}))?)(hh?|ll?|z)?([%cdiouxXeEfFgGsp])")
_LONGEST = 4096


def printf(memory: Memory, thread: int, format_address: int, arguments_address: int) -> str:
    def text(address: int) -> str:
        return memory.peek(thread, address)[:_LONGEST].tobytes().partition(b"\0")[0].decode(errors="replace")

    arguments, used = memory.peek(thread, arguments_address), 0

    def take(kind: str, size: int) -> Any:
        nonlocal used
        used = round_up(used, size) + size
        return arguments[used - size : used].view(f"{kind}{size}").item() if used <= len(arguments) else 0

    def convert(found: re.Match[str]) -> str:
        look, length, letter = found.groups("")
        if letter == "%":
            return "%"
        look = re.sub(r"\*", lambda _: str(min(abs(take("i", 4)), 999)), look)
        kind = "f" if letter in "eEfFgG" else "i" if letter in "di" else "u"
        value = take(kind, 8 if letter in "eEfFgGsp" or length in ("l", "ll", "z") else 4)
        value = text(value) if letter == "s" else value % 256 if letter == "c" else value
        return str(("%#x" if letter == "p" else f"%{look}{letter}") % value)

    return _CONVERSION.sub(convert, text(format_address))
