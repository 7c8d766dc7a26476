"""Small questions about tree-sitter's C++ syntax trees, and refusals that name their line."""

import re
from collections.abc import Callable
from typing import TypeVar

from tree_sitter import Node

from gpumemlab.errors import InputError

RECORDS = ("struct_specifier", "class_specifier", "union_specifier")
DEFINITIONS = (*RECORDS, "enum_specifier")
_MACROS = {"under_if": "is defined under an #if", "with_arguments": "takes arguments"}
T = TypeVar("T")


def text_of(node: Node | None) -> str:
    return " ".join((node.text or b"").decode().split()) if node else ""


def part(node: Node, name: str) -> Node | None:
    return node.child_by_field_name(name)


def has_word(node: Node, word: str) -> bool:
    return any(
        each.end_byte - each.start_byte == len(word) and text_of(each) == word for each in node.children
    )


def rows(node: Node) -> range:
    return range(node.start_point[0], node.end_point[0] + 1)


def steps(declarator: Node | None) -> list[Node]:
    """From the outside in, which is the order in which they apply to the type. The name comes last."""
    if declarator is None:
        return []
    unlabelled = (
        re.search("parenthesized|reference|attributed", declarator.type) and declarator.named_children
    )
    return [declarator, *steps(unlabelled[0] if unlabelled else part(declarator, "declarator"))]


def declared_name(declarator: Node) -> str:
    return text_of(steps(declarator)[-1])


def is_function(declarator: Node) -> bool:
    kinds = [step.type for step in steps(declarator) if not re.match("parenthesized|attributed", step.type)]
    return "operator_cast" in kinds or kinds[-2:-1] == ["function_declarator"]


def first_error(node: Node) -> Node | None:
    """Outside the bodies of functions, which have no say in a layout."""
    if node.is_error or node.is_missing:
        return node
    suspects = (child for child in node.children if child.has_error and child.type != "compound_statement")
    return next(filter(None, map(first_error, suspects)), None)


def refusal(node: Node, cause: str) -> InputError:
    if macro := re.search(r"(\w+)\$(under_if|with_arguments)", cause):
        cause = (
            f"the macro {macro[1]} {_MACROS[macro[2]]}, so it is not expanded; write out what it stands for"
        )
    return InputError(f"line {rows(node).start + 1}: {cause}")


def attempt(read: Callable[..., T], *arguments: object) -> T | InputError:
    """A refusal is kept, and raised by `needed` only if something uses what was refused."""
    try:
        return read(*arguments)
    except InputError as error:
        return error


def needed(found: T | InputError) -> T:
    if isinstance(found, InputError):
        raise found
    return found
