"""What the C++ around a statement says about it."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import Literal, NamedTuple

from tree_sitter import Node

from gpumemlab.lint.sites import ancestors, text_of
from gpumemlab.lint.statement import Operand

_LOOK_BACK = 200
_PARAMETERS = ("parameter_declaration", "optional_parameter_declaration")
_REPEATED = ("for_statement", "for_range_loop", "while_statement", "do_statement", "lambda_expression")
_BARRIER = re.compile(r'__syncthreads|__threadfence|_*asm.*"memory"', re.DOTALL)
_ACCESS = re.compile(r"[\[*.]|->|\b(?!if\b|assert\b|defined\b)\w+\s*[(<]|\breturn\b")
_CAST = re.compile(r"\s*(?:\([\w:\s*]+\)(?=\s*[\w(&])|\w+_cast\s*<[^()]*>(?=\s*\())|\s*\(")
_VARIABLE = re.compile(r"([A-Za-z_]\w*)((?:\.\w+|\[\w+\])*)")


class _Origin(NamedTuple):
    specifiers: str
    declarator: str
    value: str | None
    is_parameter: bool

    @property
    def is_pointer(self) -> bool:
        return "*" in self.declarator or ("[" in self.declarator and self.is_parameter)


def is_device_code(keyword: Node | None) -> bool:
    return keyword is None or re.search("__device__|__global__", _head(_function(keyword))) is not None


def is_emitted_once(keyword: Node | None) -> bool:
    """Whether nothing can inline or unroll the statement: it is in a kernel or the like, in no loop."""
    if keyword is None or any(node.type in _REPEATED for node in ancestors(keyword)):
        return False
    return re.search("__global__|noinline", _head(_function(keyword))) is not None


def adjoins_barrier(keyword: Node | None, side: Literal["prev", "next"]) -> bool:
    """Whether the nearest statement on that side that could touch memory stops the compiler anyway."""
    for node in takewhile(
        lambda node: node.type != "function_definition", ancestors(keyword) if keyword else ()
    ):
        other = node
        is_in_sequence = node.parent and node.parent.type.startswith(("compound_statement", "preproc_"))
        while is_in_sequence and (other := getattr(other, f"{side}_named_sibling")):
            if other.type in ("comment", "preproc_else", "preproc_elif") or other.type.endswith("expression"):
                continue
            if other.type == "expression_statement" and _BARRIER.match(text_of(other)):
                return True
            if _ACCESS.search(text_of(other)):
                return False
    return False


def holds_value(keyword: Node | None, expression: str) -> bool:
    """Whether the function visibly gives this operand a value before the statement."""
    variable = _VARIABLE.fullmatch(expression.strip())
    origin = variable and _origin(keyword, variable)
    if not variable or not origin:
        return False
    # What a reference or a pointer leads to may be fresh.
    is_elsewhere = "&" in origin.declarator or (origin.is_pointer and bool(variable[2]))
    return (origin.value is not None or origin.is_parameter) and not is_elsewhere


def address_kind(keyword: Node | None, expression: str) -> Literal["shared", "generic", "cast"] | None:
    """What sort of address the expression visibly is. The last is a generic one that has been cast."""
    variable = _VARIABLE.fullmatch(expression.strip())
    origin = _origin(keyword, variable) if variable and not variable[2] else None
    value = origin.value or "" if origin else expression
    if "cvta_shared_to_generic" in value:
        return None
    if "cvta_generic_to_shared" in value:
        return "shared"
    if origin and variable and keyword:
        conversion = rf"\b{variable[1]}\s*=[^;]*cvta"
        if re.search(conversion, text_of(_function(keyword))):
            return None  # A branch may have converted it since.
    value = bare = value.strip() or expression.strip()
    while cast := _CAST.match(bare):
        bare = bare[cast.end() :]
    if not _is_shared_variables_address(keyword, bare.strip()):
        return None
    return "generic" if bare == value else "cast"


def _is_shared_variables_address(keyword: Node | None, expression: str) -> bool:
    """A pointer that was passed in may hold an offset, so only the address of a variable is sure."""
    # What stands in an index has no say.
    expression = re.sub(r"\[(?:[^\[\]]|\[[^\[\]]*\])*\]", "[]", expression)
    target = re.fullmatch(r"(?:&\s*)?(\w+)\s*((?:\[\])*)\s*\)*(?:\s*\+[^&%-]*)?", expression)
    home = target and _origin(keyword, target, declared=True)
    if not target or not home or "__shared__" not in home.specifiers:
        return False
    return target[2].count("[") < home.declarator.count("[") + expression.startswith("&")


def may_share_register(keyword: Node | None, output: Operand, source: Operand) -> bool:
    """Whether one value can be both: in `x = f(x)` round a loop, or in `f(x, x)` for a `+` operand."""
    if keyword is None or output.letter != source.letter:
        return False
    if output.expression == source.expression != "_":
        return True
    ours, theirs = (_VARIABLE.fullmatch(operand.expression.strip()) for operand in (output, source))
    if not ours or not theirs or "_" in (ours[0], theirs[0]) or ours[2] != theirs[2]:
        return False
    if ours[0] == theirs[0]:
        return True
    given, result = _origin(keyword, theirs, declared=True), _origin(keyword, ours, declared=True)
    if not given or not result or not given.is_parameter or given.is_pointer:
        return False
    if "+" in output.constraint:
        return result.is_parameter
    is_returned = re.search(rf"\breturn\s+{ours[1]}\s*;", text_of(_function(keyword))) is not None
    return result.is_parameter or is_returned


def _function(keyword: Node) -> Node | None:
    return next((node for node in ancestors(keyword) if node.type == "function_definition"), None)


def _head(function: Node | None) -> str:
    parts = function.children if function else []
    return " ".join(text_of(part) for part in parts if part.type != "compound_statement")


def _origin(keyword: Node | None, variable: re.Match[str], declared: bool = False) -> _Origin | None:
    """The nearest assignment or declaration, or with `declared` the declaration."""
    for node in islice(_earlier(keyword) if keyword else (), _LOOK_BACK):
        if node.type == "expression_statement" and node.children[0].type == "assignment_expression":
            left, right = map(node.children[0].child_by_field_name, ("left", "right"))
            if not declared and text_of(left) in (variable[0], variable[1]):
                return _Origin("", "", text_of(right), is_parameter=False)
        elif node.type == "declaration" or node.type in _PARAMETERS:
            declarators = node.children_by_field_name("declarator")
            for declarator in declarators:
                value = declarator.child_by_field_name("value")
                text = text_of(declarator.child_by_field_name("declarator") if value else declarator)
                if re.findall(r"\w+", text.partition("[")[0])[-1:] == [variable[1]]:
                    specifiers = text_of(node).partition(text_of(declarators[0]))[0]
                    return _Origin(specifiers, text, value and text_of(value), node.type in _PARAMETERS)
    return None


def _earlier(keyword: Node) -> Iterator[Node]:
    """The statements that always run before this one, nearest first, and then the parameters."""
    for node in ancestors(keyword):
        if node.type in ("function_definition", "lambda_expression"):
            declarator = node.child_by_field_name("declarator")
            while declarator and not declarator.child_by_field_name("parameters"):
                declarator = declarator.named_children[-1] if declarator.named_children else None
            if declarator and (parameters := declarator.child_by_field_name("parameters")):
                yield from parameters.named_children
            if node.type == "function_definition":
                return
        elif node.type not in ("else_clause", "preproc_else", "preproc_elif"):
            earlier = node.prev_named_sibling
            while earlier:
                yield earlier
                earlier = earlier.prev_named_sibling
