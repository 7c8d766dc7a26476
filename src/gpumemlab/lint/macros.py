"""The macros of one file that change how its asm statements read."""

import re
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
    def __init__(self, source: bytes) -> None:
        self._source = source

    @cached_property
    def _definitions(self) -> list[tuple[bytes, bytes | None, list[bytes]]]:
        """Name, parameters and body."""
        code = _BLANK.sub(lambda found: found[1] or b" ", self._source)
        heads = (_HEAD.match(found["body"]) for found in DEFINITION.finditer(code))
        return [(head[1], head[2], _PIECE.findall(head.string, head.end())) for head in heads if head]

    @cached_property
    def _bodies(self) -> dict[bytes, list[list[bytes]]]:
        """A name that is also some macro's parameter may stand for anything."""
        parameters = {name for _, takes, _ in self._definitions for name in _PIECE.findall(takes or b"")}
        bodies: dict[bytes, list[list[bytes]]] = {}
        for name, takes, body in self._definitions:
            if takes is None and name not in parameters:
                bodies.setdefault(name, []).append(body)
        return bodies

    @cached_property
    def make_asm_volatile(self) -> bool:
        return any(name == b"asm" and b"volatile" in b"".join(body) for name, _, body in self._definitions)

    def expansions(self, tokens: list[bytes]) -> list[list[bytes]]:
        """The tokens with the macros outside parentheses expanded, once for each choice of definitions."""
        done: list[list[bytes]] = []
        pending = [tokens]
        for _ in range(_MAX_STEPS):
            if not pending:
                return done
            form = pending.pop()
            depths = accumulate((token == b"(") - (token == b")") for token in form)
            outer = [at for at, depth in enumerate(depths) if not depth and form[at] in self._bodies]
            if not outer:
                done.append(form)
                continue
            name = form[outer[0]]
            for body in reversed(self._bodies[name]):
                parts = [[token] for token in form]
                for at in outer:
                    parts[at] = body if form[at] == name else parts[at]
                if sum(map(len, parts)) > MAX_TOKENS:
                    raise Unreadable("its macros expand too far")
                pending.append(list(chain.from_iterable(parts)))
        raise Unreadable("its macros expand too far")
