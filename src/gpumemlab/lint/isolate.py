"""Cuts a statement that did not parse in place out of its file, in a form that parses alone.

Such a statement is in a macro's body, has an #if running through it, or is near code beyond the grammar.
"""

import re

from gpumemlab.ir.ptx import Unreadable
from gpumemlab.lint.macros import MAX_TOKENS, Macros

_TOKEN = re.compile(
    rb"""(?P<blank>//(?:\\\n|[^\n])*|/\*.*?\*/|\\[ \t]*\n|[ \t]+)
    |(?P<directive>\n[ \t]*\#[ \t]*(?:\\\n|[^\n])*)
    |R"(?P<delimiter>[^\s()\\]{0,16})\(.*?\)(?P=delimiter)"
    |"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\d[\w']*|\w+|.""",
    re.DOTALL | re.VERBOSE,
)
_OPENING = re.compile(rb"(?:\s|\\\n|/\*.*?\*/|//[^\n]*\n|\w)*+\(", re.DOTALL)
_PLAIN_EXPRESSION = re.compile(rb"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*|\[\w+\])*|\d+")
_NEXT_STATEMENT = (b"asm", b"__asm", b"__asm__")


def isolated_forms(source: bytes, offset: int, macros: Macros, used_at: int) -> list[list[bytes]]:
    """The statement whose keyword ends at `offset`, for each #if branch and each meaning of its macros."""
    opening = _OPENING.match(source, offset, offset + 400)
    if opening is None:
        raise Unreadable("it is built by a macro")
    branches = _branches(_tokens(source, opening.end()))
    # A word before the parenthesis is `volatile`, or a macro that may stand for it.
    keyword = b"asm volatile(" if re.search(rb"\w", opening[0]) else b"asm("
    return [
        [keyword + _simplified(form) + b");" for form in macros.expansions(tokens, used_at)]
        for tokens in branches
    ]


def _tokens(source: bytes, offset: int) -> list[bytes]:
    """Up to the parenthesis that closes the statement, without comments."""
    tokens: list[bytes] = []
    depth = 0
    for token in _TOKEN.finditer(source, offset):
        depth += (token[0] == b"(") - (token[0] == b")")
        if depth < 0:
            return tokens
        if token[0] in _NEXT_STATEMENT or (token[0] == b";" and depth == 0) or len(tokens) > MAX_TOKENS:
            break
        if token["blank"] is None and token[0] != b"\n":
            tokens.append(token[0])
    raise Unreadable("its closing parenthesis is missing")


def _branches(tokens: list[bytes]) -> list[list[bytes]]:
    """Several #ifs are followed only if they ask the same questions: other mixtures may never be compiled."""
    chains: list[list[bytes]] = []
    placed: list[tuple[int | None, bytes]] = []
    branch = None
    for token in tokens:
        if not token.startswith(b"\n"):
            placed.append((branch, token))
            continue
        directive = b"".join(re.split(rb"//|/\*", token)[0].split())
        if directive.startswith(b"#if") and branch is None:
            chains.append([directive])
            branch = 0
        elif directive.startswith(b"#el") and branch is not None:
            chains[-1].append(directive)
            branch += 1
        elif directive == b"#endif" and branch is not None:
            branch = None
        else:
            raise Unreadable("preprocessor directives divide it")
    questions = {tuple(directive for directive in chain if directive != b"#else") for chain in chains}
    if branch is not None or len(questions) > 1:
        raise Unreadable("preprocessor directives divide it")
    asked = questions.pop() if questions else ()
    live = [index for index in range(len(asked) + 1) if asked[index : index + 1] != (b"#if0",)]
    return [[token for branch, token in placed if branch in (None, index)] for index in live]


def _simplified(tokens: list[bytes]) -> bytes:
    """An operand's expression may be beyond the grammar (`d##i`) and is not needed, so it becomes `_`."""
    kept: list[bytes] = []
    inner: list[bytes] = []
    depth = 0
    for token in tokens:
        depth -= token == b")"
        if depth:
            inner.append(token)
        else:
            if token == b")":
                expression = b"".join(inner)
                kept.append(expression if _PLAIN_EXPRESSION.fullmatch(expression) else b"_")
                inner = []
            elif kept and kept[-1] == b")" and token[:1] in (b'"', b"["):
                # nvcc lets the comma between two operands be left out, and real code does so.
                kept.append(b",")
            elif kept and kept[-1] in (b'"="', b'"+"') and token[:1] == b'"':
                # The grammar wants a constraint in one piece.
                token = kept.pop()[:-1] + token[1:]
            kept.append(token)
        depth += token == b"("
    return b" ".join(kept)
