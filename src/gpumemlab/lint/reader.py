"""Reads the template and the operands of an asm statement from its syntax tree."""

import re
from contextlib import suppress
from dataclasses import replace

from tree_sitter import Node

from gpumemlab.ir.ptx import Unreadable
from gpumemlab.lint.architecture import is_ptx
from gpumemlab.lint.isolate import isolated_forms
from gpumemlab.lint.sites import Site, parse, text_of
from gpumemlab.lint.statement import Operand, Statement

_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{1,2}|[0-7]{1,3}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "f": "\f", "v": "\v", "\n": ""}
_SIMPLE_OPERAND = re.compile(r'"([=+]?\w)"\(([\w.\[\]]+)\)')
_SIMPLE_OPERANDS = re.compile(rf":(?:[\s,]*+{_SIMPLE_OPERAND.pattern})*")
_CONSTRAINT = re.compile(r'[:,\]] "([=+&]*[A-Za-z]+)" \(')
_DOTLESS_OPCODE = re.compile(r'[^(]*\("((?!call)[%\w]+ +[%=\[\w][^";]*)')
# Microsoft's `__asm { ... }` and `__asm mov eax, 1` are x86 only.
_MICROSOFT = re.compile(rb"\s*\{|[ \t]+(?!_*(?:volatile|inline|goto))[a-z]{2,}\b(?!\s*\()")


def read_statements(site: Site) -> list[Statement]:
    """The statement at a site: one for each branch, if an #if runs through it."""
    if site.is_disabled:
        raise Unreadable("it is under #if 0")
    node = site.keyword.parent
    if node and node.type == "gnu_asm_expression" and not node.has_error:
        # If this fails, expanding its macros may help.
        with suppress(Unreadable):
            return [_read(node, site)]
    if _MICROSOFT.match(site.source, site.end):
        return []
    return [
        replace(_read_alone(form, site), is_alternative=len(forms) > 1)
        for forms in isolated_forms(site.source, site.end, site.macros, site.used_at)
        for form in forms
    ]


def _read_alone(form: bytes, site: Site) -> Statement:
    root = parse(form)
    keyword = root.descendant_for_byte_range(0, 1)
    try:
        if root.has_error or keyword is None or keyword.parent is None:
            raise Unreadable("it is built by a macro, or is not valid C++")
        return _read(keyword.parent, site)
    except Unreadable:
        # Its first words or its constraints may still show that it is for another architecture.
        text = form.decode(errors="replace")
        opening = _DOTLESS_OPCODE.match(text)
        operands = tuple(Operand.of(constraint, "_") for constraint in _CONSTRAINT.findall(text))
        part = Statement(opening[1] if opening else "", operands, True, True, True, site.keyword)
        if is_ptx(part):
            raise
        return part


def _read(node: Node, site: Site) -> Statement:
    lists = [node.child_by_field_name(field) for field in ("output_operands", "input_operands")]
    operands = [operand for items in lists if items for operand in _operands(items)]
    template = _string(node.child_by_field_name("assembly_code"))
    is_volatile = (
        any(child.type == "gnu_asm_qualifier" and "volatile" in text_of(child) for child in node.children)
        or not any(operand.is_output for operand in operands)
        or site.macros.make_asm_volatile
    )
    clobbers_memory = '"memory"' in text_of(node.child_by_field_name("clobbers"))
    is_extended = lists[0] is not None
    return Statement(template, tuple(operands), is_extended, is_volatile, clobbers_memory, site.keyword)


def _operands(items: Node) -> list[Operand]:
    if _SIMPLE_OPERANDS.fullmatch(text := text_of(items)):
        # One wgmma has hundreds of operands, and visiting their nodes is slow.
        return [Operand.of(*found) for found in _SIMPLE_OPERAND.findall(text)]
    return [_operand(item) for item in items.children_by_field_name("operand")]


def _operand(node: Node) -> Operand:
    constraint, value, name = map(node.child_by_field_name, ("constraint", "value", "symbol"))
    return Operand.of(_string(constraint), text_of(value), text_of(name) or None)


def _string(node: Node | None) -> str:
    text = text_of(node)
    match node.type if node else None:
        case "string_literal":
            return _ESCAPE.sub(_unescape, text[text.index('"') + 1 : -1])
        case "raw_string_literal":
            return text[text.index("(") + 1 : text.rindex(")")]
        case "concatenated_string" if node:
            return "".join(_string(part) for part in node.named_children if part.type != "comment")
    raise Unreadable(f"its template is built by a macro ({text[:40]})")


def _unescape(escape: re.Match[str]) -> str:
    code = escape[1]
    if code[0] in "01234567":
        return chr(int(code, 8))
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, code)
