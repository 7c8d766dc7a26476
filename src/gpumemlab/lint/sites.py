"""Finds the asm statements of a C++ source with tree-sitter.

The search starts from the keyword and asks the tree what it is part of. A query for asm nodes would miss
those in macro bodies and in code that parses only partly.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import tree_sitter_cuda
from tree_sitter import Language, Node, Parser, Range

from gpumemlab.lint.macros import DEFINITION, Macros

_CUDA = Language(tree_sitter_cuda.language())
# The literal comes first so that the search is fast; the look-behinds give the word its left boundary.
_KEYWORD = re.compile(rb"asm(?:(?<![\w$]asm)|(?<=__asm)(?<![\w$]__asm)(?:__)?)(?![\w$])")
_NOT_CODE = {"comment", "string_content", "raw_string_content", "raw_string_delimiter", "system_lib_string"}
# What stands before a keyword that is only being talked about: `#undef asm`, `#define asm __asm__`.
_DIRECTIVE = re.compile(rb"[ \t]*#[ \t]*(?:define[ \t]+_*(?:$|asm_*\s)|(?!define)\w)")


def parse(source: bytes) -> Node:
    return Parser(_CUDA).parse(source).root_node


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


@dataclass(frozen=True)
class Site:
    """One asm keyword in code. `end` is the offset in `source` just past it."""

    source: bytes
    end: int
    line: int
    keyword: Node
    is_disabled: bool
    macros: Macros
    # Where its macros are expanded. A macro's body may be used anywhere, up to the end of the file.
    used_at: int


def ancestors(node: Node) -> Iterator[Node]:
    while parent := node.parent:
        yield parent
        node = parent


def _is_under_if_0(token: Node) -> bool:
    for node in ancestors(token):
        if node.type == "preproc_if" and text_of(node.child_by_field_name("condition")) == "0":
            otherwise = node.child_by_field_name("alternative")
            if otherwise is None or token.start_byte < otherwise.start_byte:
                return True
    return False


def find_sites(source: bytes) -> Iterator[Site]:
    if not _KEYWORD.search(source):
        return
    source = source.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    root = parse(source)
    has_if_0 = re.search(rb"#[ \t]*if[ \t]+0", source) is not None
    macros = Macros(source, lambda offset: has_if_0 and _is_under_if_0(_token_at(root, offset)))
    # The grammar leaves a macro's body unparsed, and ends it at the first "/*", even inside a string.
    definitions = DEFINITION.finditer(source)
    macro, body = next(definitions, None), None
    line, line_start, counted = 1, 0, 0
    for keyword in _KEYWORD.finditer(source):
        start = keyword.start()
        line += source.count(b"\n", counted, start)
        line_start = source.rfind(b"\n", counted, start) + 1 or line_start
        counted = start
        node, used_at = _token_at(root, start), start
        is_disabled = has_if_0 and _is_under_if_0(node)
        while macro and macro.end() <= start:
            macro, body = next(definitions, None), None
        if macro and macro.start() <= start and _token_at(root, macro.start()).type not in _NOT_CODE:
            body = body or _parse_part(source, *macro.span("body"))
            node, used_at = _token_at(body, start), len(source)
        if node.type not in _NOT_CODE and not _DIRECTIVE.match(source, line_start, start):
            yield Site(source, keyword.end(), line, node, is_disabled, macros, used_at)


def _parse_part(source: bytes, start: int, end: int) -> Node:
    part = Range((0, start), (0, end), start, end)
    return Parser(_CUDA, included_ranges=[part]).parse(source).root_node


def _token_at(root: Node, offset: int) -> Node:
    return root.descendant_for_byte_range(offset, offset + 1) or root
