"""The macros of one file that change how its asm statements read."""

import re
from collections.abc import Callable
from functools import cached_property
from itertools import accumulate, chain

from gpumemlab.ir.ptx import Unreadable

DEFINITION = re.compile(
    rb"""#[ \t]*define[ \t]+(?P<body>(?:"(?:\\.|[^"\\\n])*"|//(?:\\\n|[^\n])*|/\*.*?\*/|\\\n|[^\n])*+)""",
    re.DOTALL,
)
_BLANK = re.compile(rb'("(?:\\.|[^"\\\n])*")|//(?:\\\n|[^\n])*|/\*.*?\*/|\\\n', re.DOTALL)
_HEAD = re.compile(rb"(\w+)(?:\(([^)]*)\))?")
_PIECE = re.compile(rb'"(?:\\.|[^"\\\n])*"|\w+|\S', re.DOTALL)
_MAX_STEPS = 200
MAX_TOKENS = 50_000


class Macros:
    def __init__(self, source: bytes, is_disabled: Callable[[int], bool]) -> None:
        self._source = source
        self._is_disabled = is_disabled

    @cached_property
    def _definitions(self) -> list[tuple[bytes, bytes | None, list[bytes], int]]:
        """Name, parameters, body and offset."""
        code = _BLANK.sub(lambda found: found[1] or b" " * len(found[0]), self._source)
        heads = ((_HEAD.match(found["body"]), found.start()) for found in DEFINITION.finditer(code))
        return [
            (head[1], head[2], _PIECE.findall(head.string, head.end()), offset)
            for head, offset in heads
            if head and not self._is_disabled(offset)
        ]

    @cached_property
    def _bodies(self) -> dict[bytes, list[tuple[list[bytes], int]]]:
        """A name that is also some macro's parameter may stand for anything."""
        parameters = {name for _, takes, *_ in self._definitions for name in _PIECE.findall(takes or b"")}
        bodies: dict[bytes, list[tuple[list[bytes], int]]] = {}
        for name, takes, body, offset in self._definitions:
            if takes is None and name not in parameters:
                bodies.setdefault(name, []).append((body, offset))
        return bodies

    @cached_property
    def make_asm_volatile(self) -> bool:
        return any(name == b"asm" and b"volatile" in b"".join(body) for name, _, body, _ in self._definitions)

    def _meanings(self, name: bytes, used_at: int) -> list[list[bytes]]:
        return [body for body, offset in self._bodies.get(name, ()) if offset < used_at]

    def expansions(self, tokens: list[bytes], used_at: int) -> list[list[bytes]]:
        """The tokens with the macros outside parentheses expanded, once for each choice of definitions."""
        done: list[list[bytes]] = []
        pending = [tokens]
        for _ in range(_MAX_STEPS):
            if not pending:
                return done
            form = pending.pop()
            depths = accumulate((token == b"(") - (token == b")") for token in form)
            outer = [at for at, depth in enumerate(depths) if not depth and self._meanings(form[at], used_at)]
            if not outer:
                done.append(form)
                continue
            name = form[outer[0]]
            for body in reversed(self._meanings(name, used_at)):
                parts = [[token] for token in form]
                for at in outer:
                    parts[at] = body if form[at] == name else parts[at]
                if sum(map(len, parts)) > MAX_TOKENS:
                    raise Unreadable("its macros expand too far")
                pending.append(list(chain.from_iterable(parts)))
        raise Unreadable("its macros expand too far")
