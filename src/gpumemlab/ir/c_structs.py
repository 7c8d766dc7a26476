"""Reads the declarations of a CUDA C++ source with tree-sitter, and lays out the last type.

A declaration that cannot be read is an error only if that type uses it, so a whole header will do.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import tree_sitter_cuda
from tree_sitter import Language, Node, Parser

from gpumemlab.errors import InputError
from gpumemlab.ir.c_builtins import BUILTINS
from gpumemlab.ir.c_placement import Attributes, Field, place
from gpumemlab.ir.c_scope import Declared, Scope, resolved
from gpumemlab.ir.c_source import preprocess
from gpumemlab.ir.c_syntax import (
    DEFINITIONS,
    RECORDS,
    attempt,
    declared_name,
    first_error,
    has_word,
    is_function,
    needed,
    part,
    refusal,
    rows,
    text_of,
)
from gpumemlab.ir.text import MAX_NESTING
from gpumemlab.models.layout import Layout
from gpumemlab.models.targets import Target
from gpumemlab.models.types import IntType

MAX_FIELDS = 100_000
_NO_DATA = ("access_specifier", "friend_declaration", "template_declaration", "static_assert_declaration")
_MEMBERS = ("field_declaration", "type_definition", "alias_declaration", "using_declaration")
_BUILTIN_CLASSES = re.compile(r"(__)?(half|nv_\w+)2?|dim3")
_LIKE_A_MACRO = re.compile(r"__\w+|[A-Z_]{4,}|.*\$.*")
_HEAD = re.compile(r"\b(?:struct|class|union)\b(?! ?\w* ?[>,.])[^;(){}=]{,200}(?<![@ ])(?= ?\{)")


def read_layout(text: str, target: Target) -> Layout:
    try:
        reader = _Reader(text)
        code = "\n".join([*reader.source.lines, ";"]).encode(errors="replace")
        reader.read_block(Parser(Language(tree_sitter_cuda.language())).parse(code).root_node, Scope(target))
        return resolved(reader.last)
    except RecursionError:
        raise InputError("a type or a macro is defined by itself, or nests too deep") from None


class _Reader:
    def __init__(self, text: str) -> None:
        self.source = preprocess(text)
        self.last: Declared = InputError("the source defines no type; write one, as in struct S { int a; };")
        self.classes: set[str] = set()  # the structs with more in them than public data
        self.bulk: dict[str, tuple[int, int]] = {}  # each struct's depth, and its fields at all depths

    def read_block(self, block: Node, scope: Scope) -> None:
        if block.is_error:
            raise self.unreadable(block)
        for node in block.named_children:
            if node.type in ("namespace_definition", "linkage_specification") and (
                body := part(node, "body")
            ):
                inner = scope.inside(text_of(part(node, "name")))
                self.read_block(body if body.type == "declaration_list" else node, inner)
            elif (declared := self.declare(node, scope)) is not None:
                self.last = declared
            elif head := _missed_definition(node):
                template = refusal(node, f"{head[:60]} is a template, which is not laid out")
                self.last = template if node.type == "template_declaration" else self.unreadable(node)

    def declare(self, node: Node, scope: Scope) -> Declared | None:
        """Enters the types and constants of one declaration. Returns the type that it defines, if any."""
        type_node = node if node.type in DEFINITIONS else part(node, "type")
        declarators = node.children_by_field_name("declarator")
        if node.type == "using_declaration" and has_word(node, "namespace"):
            scope.use_namespace(text_of(node.named_children[-1]).replace(" ", ""))
        elif node.type == "using_declaration":
            used = node.named_children[-1]
            scope.declare(text_of(used).rpartition("::")[2].strip(), attempt(scope.find, used))
        if type_node is None or node.type == "function_definition":
            return None
        base: Callable[[], Layout] = partial(scope.type_of, type_node)
        if node.type == "alias_declaration":
            return self.declare_alias(node, text_of(part(node, "name")), base, scope)
        defined = None
        if type_node.type in DEFINITIONS and (body := part(type_node, "body")):
            tag = text_of(part(type_node, "name"))
            name = tag or next(map(declared_name, declarators), "")
            defined = attempt(self.define, node, type_node, body, name, scope)
            scope.declare(tag, defined)
            base = partial(resolved, defined)
        if node.type == "type_definition":
            aliases = [
                self.declare_alias(node, declared_name(each), partial(scope.derived, base, each), scope)
                for each in declarators
            ]
            return next(iter(aliases), defined)
        if node.type == "declaration" or has_word(node, "static"):
            for each in declarators:
                scope.declare(declared_name(each), attempt(self.named_constant, node, each, base, scope))
        return defined

    def declare_alias(self, node: Node, name: str, aliased: Callable[[], Layout], scope: Scope) -> Declared:
        def checked() -> Layout:
            self.require_certain(node)
            if scope.attributes(node, *node.children_by_field_name("declarator")) != Attributes():
                raise refusal(node, "an attribute on an alias is not laid out; put it on a struct")
            return aliased()

        meaning: Declared = attempt(checked)
        if isinstance(meaning, InputError) and "{" not in text_of(node):
            meaning = checked  # Its struct may be defined further down.
            if re.search(rf"\b(struct|class) {re.escape(name)}\b", text_of(node)):
                return meaning  # and then under this very name
        scope.declare(name, meaning)
        return meaning

    def named_constant(self, node: Node, declarator: Node, base: Callable[[], Layout], scope: Scope) -> int:
        value = part(declarator, "value") or declarator.next_named_sibling
        if not value or not (has_word(node, "const") or has_word(node, "constexpr")):
            raise refusal(node, f"{declared_name(declarator)} is not a constant")
        self.require_certain(node)
        number = scope.constant(value)
        if text_of(part(node, "type")) != "auto" and not _holds(base(), number):
            raise refusal(node, f"{declared_name(declarator)} is not an integer that can hold {number}")
        return number

    def define(self, declaration: Node, node: Node, body: Node, name: str, scope: Scope) -> Layout:
        self.require_certain(declaration, body)
        for each in declaration.children_by_field_name("declarator"):
            if declaration.type != "type_definition" and _LIKE_A_MACRO.fullmatch(text_of(each)):
                raise refusal(each, f"{text_of(each)} after the closing brace looks like a macro; #define it")
        if node.type == "enum_specifier":
            return self.enum(node, body, name, scope)
        name = f"{text_of(node.children[0])} {name}".strip()
        if node.type == "union_specifier":
            raise refusal(node, f"{name} is not laid out, since its members overlap")
        if any(child.type == "base_class_clause" for child in node.children):
            raise refusal(node, f"{name} has a base class, which is not laid out")
        pack, *others = {self.source.packing[row] for row in rows(node)}
        if pack is None or others:
            raise refusal(node, f"cannot tell which #pragma pack holds for {name}")
        inner = scope.inside(text_of(part(node, "name")) or f"({node.start_byte})")
        fields = [field for member in body.children for field in self.fields(member, inner, name)]
        if node.type == "class_specifier" or any(field.is_class for field in fields):
            self.classes.add(name)
        self.require_modest(node, name, fields)
        both = scope.attributes(node, before=body), scope.attributes(node)
        try:
            early, late = (place(name, fields, attributes, pack, scope.target) for attributes in both)
        except InputError as error:
            raise refusal(node, str(error)) from None
        if (early.size, early.alignment, early.offsets) != (late.size, late.alignment, late.offsets):
            cause = f"nvcc obeys an attribute after the closing brace of {name}, and NVRTC ignores it"
            raise refusal(node, f"{cause}; put it straight after the word struct, where both obey it")
        return late

    def fields(self, member: Node, scope: Scope, owner: str) -> Iterator[Field]:
        declarators, type_node = member.children_by_field_name("declarator"), part(member, "type")
        data = [each for each in declarators if not is_function(each)]
        if has_word(member, "virtual"):
            raise refusal(member, f"{owner} has a virtual function, which is not laid out")
        if first_error(member) or _hides_a_macro(member, owner.split()[-1]):
            raise self.unreadable(member)
        if not member.is_named:
            return
        if member.type != "field_declaration" or data != declarators or part(member, "default_value"):
            self.classes.add(owner)
        if member.type in _NO_DATA or (declarators and not data and member.type != "type_definition"):
            return
        if member.type not in _MEMBERS:
            raise self.unreadable(member)
        defined = self.declare(member, scope)
        if member.type != "field_declaration" or has_word(member, "static") or type_node is None:
            return
        if any(child.type == "bitfield_clause" for child in member.children):
            raise refusal(member, f"{text_of(member)[:60]} is a bit-field, which is not laid out")
        if not data and type_node.type in RECORDS and not part(type_node, "name"):
            raise refusal(
                member, f"{owner} has an anonymous {text_of(type_node.children[0])}, which is not laid out"
            )
        base = partial(scope.type_of, type_node) if defined is None else partial(resolved, defined)
        for each in data:
            self.require_certain(member)
            if "$" in declared_name(each):
                raise self.unreadable(member)
            if len(data) > 1 and scope.attributes(member) != scope.attributes(member, before=data[0]):
                raise refusal(member, "declare a field that has an attribute after it on its own")
            layout = scope.derived(base, each)
            is_class = _innermost(layout) in self.classes or _BUILTIN_CLASSES.fullmatch(_innermost(layout))
            yield Field(declared_name(each), layout, scope.attributes(member, each), bool(is_class))

    def enum(self, node: Node, body: Node, name: str, scope: Scope) -> Layout:
        if first_error(node) or scope.attributes(node) != Attributes():
            raise self.unreadable(node)
        is_scoped, inner = has_word(node, "class") or has_word(node, "struct"), scope.inside(name)
        values: list[int | InputError] = [-1]
        for item in body.named_children:
            following = values[-1] + 1 if isinstance(values[-1], int) else values[-1]
            value = attempt(inner.constant, given) if (given := part(item, "value")) else following
            doubt = attempt(self.require_certain, item)
            values.append(doubt or value)
            for where in [inner] if is_scoped else [inner, scope]:
                where.declare(text_of(part(item, "name")), values[-1])
        if base := part(node, "base"):
            return replace(scope.type_of(base), c_name=f"enum {name}")
        for each in (BUILTINS[word].on(scope.target) for word in ("int", "unsigned")):
            if is_scoped or all(_holds(each, needed(value)) for value in values[1:]):
                return replace(each, c_name=f"enum {name}")
        raise refusal(node, f"enum {name} needs more than 32 bits; give it a type, as in enum E : long long")

    def require_certain(self, node: Node, body: Node | None = None) -> None:
        """It was read without error, and no #if decides any of it. A body's members answer for themselves."""
        body = body or part(part(node, "type") or node, "body")
        error = first_error(node)
        if error and not (body and body.start_byte < error.start_byte < body.end_byte - 1):
            raise self.unreadable(node)
        for row in rows(node):
            if row in self.source.doubtful and not (body and row in rows(body)[1:-1]):
                raise InputError(f"line {row + 1} is under an #if that may go either way; keep one branch")

    def require_modest(self, node: Node, name: str, fields: Sequence[Field]) -> None:
        inner = [self.bulk.get(_innermost(field.layout), (0, 0)) for field in fields]
        depth, count = 1 + max((depth for depth, _ in inner), default=0), sum(1 + count for _, count in inner)
        self.bulk[name] = depth, count
        if depth > MAX_NESTING or count > MAX_FIELDS:
            raise refusal(
                node, f"{name} is past the limit of {MAX_FIELDS:,} fields, nested {MAX_NESTING} deep"
            )
        if len({field.name for field in fields}) < len(fields):
            raise refusal(node, f"two fields of {name} have the same name")

    def unreadable(self, node: Node) -> InputError:
        error = first_error(node) or node
        row = rows(error).start
        # A macro often stands on the line above the one where the grammar gives up.
        near = " ".join(" ".join(self.source.lines[max(row - 1, rows(node).start) : row + 1]).split())
        return refusal(error, f"cannot read {near[:120]!r}; check its syntax, and #define any macro in it")


def _missed_definition(node: Node) -> str:
    """The head of a template, or of a struct that a macro has made the grammar take for something else."""
    text = text_of(node) if node.has_error else "".join(text_of(node).partition("{")[:2])
    for _ in range(8):
        text = re.sub(r"\([^()]*\)", "@", text)  # A head that ends in parentheses is a function's.
    return re.sub(r"\w+ ?@ ?", "", head[0]) if (head := _HEAD.search(text)) else ""


def _hides_a_macro(member: Node, owner: str) -> bool:
    """A macro that stands for fields can read as a type with no field, or as a constructor or its type."""
    type_node, declarator = part(member, "type"), text_of(part(member, "declarator"))
    if not declarator:
        return member.type == "field_declaration" and not (type_node and type_node.type in DEFINITIONS)
    if re.match(rf"~? ?{re.escape(owner)} ?\(", declarator):
        return type_node is not None
    return type_node is None and not declarator.startswith("operator")


def _innermost(layout: Layout) -> str:
    return layout.spelling.partition("[")[0]


def _holds(layout: Layout, number: int) -> bool:
    lowest = 0 if layout.kind else -(2 ** (8 * layout.size - 1))
    is_integer = isinstance(layout.type, IntType) and layout.kind != "b"
    return is_integer and lowest <= number < lowest + 2 ** (8 * layout.size)
