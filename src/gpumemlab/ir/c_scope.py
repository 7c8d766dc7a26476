"""What a C++ type, constant or attribute means, given the names that have been declared so far."""

import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile

from tree_sitter import Node

from gpumemlab.errors import InputError
from gpumemlab.ir.c_builtins import BUILTINS
from gpumemlab.ir.c_placement import Attributes
from gpumemlab.ir.c_syntax import DEFINITIONS, attempt, needed, part, refusal, steps, text_of
from gpumemlab.models.layout import Layout, lay_out, lay_out_array
from gpumemlab.models.targets import Target
from gpumemlab.models.types import PointerType

Declared = Layout | InputError | Callable[[], Layout]
"""A type; why it cannot be used; or an alias of a type that may be defined further down."""

_NUMBER = re.compile(r"(-?(?:0x[\da-f]{1,16}|0b[01]{1,64}|0[0-7]{,22}|[1-9]\d{,19}))[ul]*")
_WIDE = r"(?:std::)?(?:(?:unsigned )?int|unsigned|size_t|u?int(?:32|64)_t)"
_WIDE_CAST = re.compile(rf"\( ?{_WIDE} ?\)|(?:static_cast ?< ?{_WIDE} ?>|{_WIDE}) ?\(")
_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.floordiv,
    "%": operator.mod,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
}
_HARMLESS = {"deprecated", "maybe_unused", "unused", "nodiscard", "may_alias", "visibility"}


def resolved(declared: Declared) -> Layout:
    return declared() if callable(declared) else needed(declared)


@dataclass(frozen=True)
class Scope:
    target: Target
    prefix: str = ""  # such as "physics::Particle::"
    names: dict[str, Declared | int] = field(default_factory=dict)  # of every scope, in full

    def inside(self, name: str) -> "Scope":
        return replace(self, prefix=f"{self.prefix}{name}::") if name else self

    def declare(self, name: str, meaning: Declared | int) -> None:
        self.names[self.prefix + name] = meaning

    def use_namespace(self, name: str) -> None:
        """C++ shows its names in the nearest namespace that holds both it and this one."""
        outer = [] if name.startswith("::") else self.prefix.split("::")[:-1]
        for depth in range(len(outer), -1, -1):
            path = [*outer[:depth], *name.removeprefix("::").split("::")]
            shared = takewhile(
                lambda pair: pair[0] == pair[1], zip(path, self.prefix.split("::"), strict=False)
            )
            home, prefix = "".join(f"{each}::" for each, _ in shared), "::".join([*path, ""])
            if members := [each for each in self.names if each.startswith(prefix)]:
                for member in members:
                    self.names.setdefault(home + member.removeprefix(prefix), self.names[member])
                return

    def find(self, node: Node) -> Layout | int:
        name = text_of(node).replace(" ", "")
        outer = [] if name.startswith("::") else self.prefix.split("::")[:-1]
        for depth in range(len(outer), -1, -1):
            found = self.names.get("::".join([*outer[:depth], name.removeprefix("::")]))
            if found is not None:
                return found if isinstance(found, int) else resolved(found)
        if builtin := BUILTINS.get(re.sub(r"^(::)?((cuda::)?std::)?", "", name)):
            return builtin.on(self.target)
        if "<" in name:
            raise refusal(node, f"{name} is a template, which is not laid out")
        raise refusal(node, f"{name} is not defined above its use, and no #include is read")

    def type_of(self, node: Node) -> Layout:
        if node.type == "type_descriptor" and (inner := part(node, "type")):
            if self.attributes(node) != Attributes():
                raise refusal(node, f"the attribute in {text_of(node)} is not laid out; put it on a struct")
            return self.derived(partial(self.type_of, inner), part(node, "declarator"))
        if node.type == "parenthesized_expression":
            return self.type_of(node.named_children[0])
        if node.type == "sized_type_specifier":
            words = [word for word in text_of(node).split() if word not in ("const", "volatile")]
            name = " ".join(word for word in words if word not in ("signed", "unsigned", "int")) or "int"
            if "unsigned" in words or ("signed" in words and name == "char"):
                name = f"{'unsigned' if 'unsigned' in words else 'signed'} {name}"
            if name not in BUILTINS:
                raise refusal(node, f"{name} is not laid out")
            return BUILTINS[name].on(self.target)
        tag = part(node, "name") if node.type in DEFINITIONS and not part(node, "body") else None
        if isinstance(found := self.find(tag or node), int):
            raise refusal(node, f"{text_of(node)} is not a type")
        return found

    def derived(self, base: Callable[[], Layout], declarator: Node | None) -> Layout:
        """What a declarator makes of its type. A pointer needs nothing of what it points to."""
        path = steps(declarator)
        if "::" in text_of(declarator).partition("[")[0]:
            raise refusal(path[0], f"{text_of(declarator)} is a pointer to a member, which is not laid out")
        start = max((n + 1 for n, step in enumerate(path) if "pointer_declarator" in step.type), default=0)
        layout = replace(lay_out(PointerType(), self.target), c_name="pointer") if start else base()
        for step in path[start:]:
            if "array_declarator" in step.type:
                size = part(step, "size")
                if not size or (count := self.constant(size)) < 1:
                    raise refusal(
                        step, f"{text_of(step)} is an array with no elements, which is not laid out"
                    )
                name, bracket, inner = layout.spelling.partition("[")
                layout = replace(lay_out_array(count, layout), c_name=f"{name}[{count}]{bracket}{inner}")
            elif found := re.search("reference|function", step.type):
                raise refusal(step, f"{text_of(step)[:60]} is a {found[0]}, which is not laid out")
        return layout

    def constant(self, node: Node) -> int:
        text, inner, sign = text_of(node), node.named_children, text_of(part(node, "operator"))
        if number := _NUMBER.fullmatch(text.lower().replace("'", "")):
            return int(re.sub(r"^(-?)0(?=\d)", r"\g<1>0o", number[1]), 0)
        match node.type:
            case "parenthesized_expression" | "initializer_list" if len(inner) == 1:
                return self.constant(inner[0])
            case "identifier" | "qualified_identifier" if isinstance(found := self.find(node), int):
                return found
            case "sizeof_expression":
                return self.type_of(inner[0]).size
            case "alignof_expression":
                return self.type_of(inner[0]).alignment
            case "char_literal" if re.fullmatch("'[ -~]'", text):
                return ord(text[1])
            case "cast_expression" | "call_expression" if _WIDE_CAST.match(text):
                operands = inner[-1:] if node.type == "cast_expression" else inner[-1].named_children
                if len(operands) == 1 and 0 <= (value := self.constant(operands[0])) < 2**31:
                    return value
            case "binary_expression" if sign == "&" and text_of(part(inner[-1], "operator")) == "~":
                left, right = self.constant(inner[0]), self.constant(inner[-1].named_children[0])
                if 0 <= left < 2**32 and right >= 0:
                    return left & ~right
            case "binary_expression" if sign in _OPERATORS and len(inner) == 2:
                # The operands' types are not tracked, so only what cannot wrap or change sign is worked out.
                left, right = map(self.constant, inner)
                allowed = range(sign in ("/", "%"), 32 if sign in ("<<", ">>") else 2**32)
                if left >= 0 and right in allowed and 0 <= (value := _OPERATORS[sign](left, right)) < 2**32:
                    return value
        raise refusal(node, f"cannot work out the constant {text[:80]}; write its value")

    def attributes(self, node: Node, *declarators: Node, before: Node | None = None) -> Attributes:
        """Those that stand directly in the node, or anywhere in the declarators."""
        packed, alignments = False, set()
        for item in _attribute_items([node, *(step for each in declarators for step in steps(each))]):
            word = text_of(item).partition("(")[0].strip("_ ").lower()
            if before and item.start_byte > before.start_byte:
                continue
            if word == "packed" and item.type == "identifier":
                packed = True
            elif word in ("aligned", "alignas") and item.type in ("call_expression", "alignas_qualifier"):
                alignments.add(self._alignment(item))
            elif word not in _HARMLESS:
                raise refusal(item, f"the attribute {text_of(item)[:60]} is not laid out")
        if len(alignments) > 1:
            raise refusal(node, "nvcc and NVRTC may choose differently between two alignments; keep one")
        return Attributes(packed, max(alignments, default=0))

    def _alignment(self, request: Node) -> int:
        argument = next(iter((part(request, "arguments") or request).named_children), request)
        value = attempt(self.find, argument)  # The grammar cannot tell a type's name from a constant's.
        if isinstance(value, InputError):
            value = self.type_of(argument) if argument.type == "type_descriptor" else self.constant(argument)
        value = value.alignment if isinstance(value, Layout) else value
        if value < 1 or value & (value - 1):
            raise refusal(request, f"the alignment {value} is not a power of two")
        return value


def _attribute_items(holders: list[Node]) -> Iterator[Node]:
    for child in (child for holder in holders for child in holder.children):
        match child.type:
            case "type_qualifier":
                yield from _attribute_items([child])
            case "attribute_specifier":
                yield from child.named_children[0].named_children
            case "attribute_declaration":
                yield from child.named_children
            case "alignas_qualifier" | "ms_declspec_modifier":
                yield child
