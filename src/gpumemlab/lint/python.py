"""Finds inline PTX in Python: in strings of CUDA source, and in Triton's `inline_asm_elementwise`."""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from functools import partial

from gpumemlab.errors import InputError
from gpumemlab.ir.ptx import Unreadable
from gpumemlab.lint.reader import read_statements
from gpumemlab.lint.sites import Site, find_sites
from gpumemlab.lint.statement import Found, Operand, Statement

_OPENING = re.compile(r"asm_*\s*(?:\w+\s*)?\(")
# Stands for a field of an f-string.
_FIELD = "_python_field_"
# Also the fields of `%`, str.format, string.Template and Jinja, which may be filled in far from the string.
_UNFILLED = re.compile(rf"{_FIELD}|%%\d|%[sd(](?!\w)|%\(|\{{\w*\}}|\{{\{{|\$(?!L_)")
_LITERAL_OR_COMMENT = re.compile(rb"""(("{3}|'{3}|"|')(?:\\.|[^\\])*?\2)|#[^\n]*""", re.DOTALL)
_TRITON_PARAMETERS = ("asm", "constraints", "args", "dtype", "is_pure")
_LLVM_ESCAPE = re.compile(r"\$(?:(\d+)|\{(\d+)\})|\$\{:uid\}|\$\$|%")


def find_in_python(source: bytes) -> list[list[Found]]:
    """One list for each kernel string or call, since those are compiled apart."""
    if b"asm" not in source:
        return []
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"it is not valid Python: {error}".replace("<unknown>, ", "")) from None
    lines = source.splitlines()
    nodes = list(ast.walk(tree))
    # Docstrings, and the pieces of f-strings, are not kernels.
    passed_over = {node.value for node in nodes if isinstance(node, ast.Expr)}
    passed_over |= {piece for node in nodes if isinstance(node, ast.JoinedStr) for piece in node.values}
    constants = _named_strings(nodes)
    replaced = _replaced_words(nodes)
    units = []
    for node in nodes:
        if isinstance(node, ast.Call) and _called(node) == "inline_asm_elementwise":
            units.append([Found(node.lineno, partial(_read_triton, node, constants))])
        elif isinstance(node, ast.Constant | ast.JoinedStr) and node not in passed_over:
            units.append(list(_in_string(node, lines, replaced)))
    return sorted(filter(None, units), key=lambda unit: unit[0].line)


def _called(call: ast.Call) -> str | None:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", None)


def _text(node: ast.expr | None) -> str | None:
    match node:
        case ast.Constant(value=str(text)):
            return text
        case ast.JoinedStr(values=pieces):
            return "".join(_text(piece) or _FIELD for piece in pieces)
    return None


def _named_strings(nodes: list[ast.AST]) -> dict[str, str | None]:
    """The names that are bound once in the whole file, with their text."""
    bound = Counter(node.id for node in nodes if isinstance(node, ast.Name) and type(node.ctx) is ast.Store)
    bound.update(node.arg for node in nodes if isinstance(node, ast.arg))
    named = {}
    for node in nodes:
        match node:
            case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
                named[name] = _text(node.value) if bound[name] == 1 else None
    return named


def _replaced_words(nodes: list[ast.AST]) -> list[str]:
    """The words that the file gives to `replace`, which may be a kernel's placeholders."""
    calls = (node for node in nodes if isinstance(node, ast.Call) and _called(node) == "replace")
    words = (_text(argument) or "" for call in calls for argument in call.args[:1])
    return [word for word in words if re.search(r"[A-Z]|[a-z]\w", word)]


def _in_string(node: ast.expr, lines: list[bytes], replaced: list[str]) -> Iterator[Found]:
    text = _text(node) or ""
    if not _OPENING.search(text):
        return
    # Escapes and joined literals move lines about, but the nth "asm" of the text is the nth in the file.
    written = lines[node.lineno - 1 : node.end_lineno]
    written[-1] = written[-1][: node.end_col_offset]
    written[0] = written[0][node.col_offset :]
    written = _LITERAL_OR_COMMENT.sub(lambda found: found[1] or b"", b"\n".join(written)).split(b"\n")
    places = [number for number, line in enumerate(written, node.lineno) for _ in range(line.count(b"asm"))]
    for site in find_sites(text.encode(errors="replace")):
        if _follows_prose(site):
            continue
        nth = site.source.count(b"asm", 0, site.end) - 1
        line = places[nth] if len(places) == text.count("asm") else node.lineno
        yield Found(line, partial(_read_cuda, site, replaced))


def _follows_prose(site: Site) -> bool:
    """In a help text or a message, words or a quotation mark lead up to the statement."""
    before = site.source[: site.end].rpartition(b"\n")[2].rstrip(b"_").removesuffix(b"asm").rstrip(b"_")
    return not re.search(rb"(?:^|[;{})]|\*/|\b(?:else|do|default\s*:)|\bcase\b.*:)\s*$|^\s*#", before)


def _read_cuda(site: Site, replaced: list[str]) -> list[Statement]:
    statements = read_statements(site)
    for statement in statements:
        text = " ".join([statement.template, *(one.constraint for one in statement.operands)])
        if _UNFILLED.search(text) or any(word in text for word in replaced):
            raise Unreadable("Python may fill in part of it")
    return statements


def _read_triton(call: ast.Call, constants: dict[str, str | None]) -> list[Statement]:
    given = dict(zip(_TRITON_PARAMETERS, call.args, strict=False))
    given |= {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
    template, constraints = (
        constants.get(node.id) if isinstance(node, ast.Name) else _text(node)
        for node in (given.get("asm"), given.get("constraints"))
    )
    if template is None or constraints is None or _FIELD in template + constraints:
        raise Unreadable("Python computes its text or its constraints")
    letters = re.findall(r"[^,\s]+", constraints)
    operands = tuple(Operand.of(letter, "") for letter in letters if not letter.startswith("~"))
    is_pure = getattr(given.get("is_pure"), "value", None) is True
    statement = Statement(
        _LLVM_ESCAPE.sub(_as_in_cuda, template),
        operands,
        is_extended=True,
        is_volatile=not is_pure,
        # Triton takes an impure call to read and write memory.
        clobbers_memory=not is_pure,
        keyword=None,
    )
    return [statement]


def _as_in_cuda(escape: re.Match[str]) -> str:
    return {"%": "%%", "$$": "$", "${:uid}": "%="}.get(escape[0]) or f"%{escape[1] or escape[2]}"
