"""Every small change to a piece of code. GPUMEMLAB_ALL_MUTANTS=1 makes the tests try them all."""

import ast
import os
import re
from random import Random

EVERY = bool(os.environ.get("GPUMEMLAB_ALL_MUTANTS"))

_OPERATORS = "+", "-", "*", "//", "%", "|"
_COMPARISONS = "==", "!=", "<", "<=", ">", ">="
_CALLS = {"min": "max", "max": "min", "sorted": "list", "all": "any", "any": "all", "sum": "max"}


def some(items, count):
    """A seeded sample, or everything in a full run."""
    items = list(dict.fromkeys(items))
    return items if EVERY or len(items) <= count else Random(0).sample(items, count)


def python_mutants(source):
    """The source must be ASCII, since the parser counts columns in bytes."""
    tree = ast.parse(source)
    function = tree.body[-1]
    names = {node.arg for node in ast.walk(function) if isinstance(node, ast.arg)}
    names |= {n.id for n in ast.walk(function) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    starts = [0, *(match.end() for match in re.finditer("\n", source))]
    for statement in function.body[ast.get_docstring(function) is not None :]:
        for node in ast.walk(statement):
            for text in _replacements(node, sorted(names)):
                start = starts[node.lineno - 1] + node.col_offset
                stop = starts[node.end_lineno - 1] + node.end_col_offset
                yield source[:start] + (text if isinstance(node, ast.stmt) else f"({text})") + source[stop:]


def _replacements(node, names):
    def written(part):
        return f"({ast.unparse(part)})"

    match node:
        case ast.Assign() | ast.AugAssign() | ast.Expr() | ast.Return():
            yield "pass"
        case ast.BinOp(left, _, right):
            yield from (f"{written(left)} {operator} {written(right)}" for operator in _OPERATORS)
            yield from (written(left), written(right))
        case ast.Compare(left, _, rest):
            yield from (f"{written(left)} {operator} {written(rest[0])}" for operator in _COMPARISONS)
            yield from ("True", "False")
        case ast.BoolOp(_, values):
            yield from (word.join(map(written, values)) for word in (" and ", " or "))
            yield from map(written, values)
        case ast.UnaryOp(_, operand):
            yield written(operand)
        case ast.IfExp(_, body, other):
            yield from (written(body), written(other))
        case ast.Constant(bool(value)):
            yield str(not value)
        case ast.Constant(int(value)):
            yield from (str(value + step) for step in (1, -1, 2))
        case ast.Constant(str(value)):
            yield from (repr(value + letter) for letter in "hrlfd")
            yield from (repr(tuple(value + one for one in "hrlfd" if one != letter)) for letter in "hrlfd")
            yield from map(repr, "=+~")
        case ast.Constant(None):
            yield "0"
        case ast.Call(ast.Name(name), [first, *_]):
            yield from map(written, node.args)
            if name in _CALLS:
                yield ast.unparse(node).replace(name, _CALLS[name], 1)
            yield f"{name}({written(first)})"
        case ast.Name(name, ast.Load()) if name in names:
            yield from (other for other in names if other != name)
            forms = "{} + 1", "{} - 1", "-{}", "abs({})", "max({}, 0)", "max({}, 1)", "min({}, 8)", "{} or 1"
            yield from (form.format(name) for form in (*forms, "{}[:4]", "{}[::-1]", "sorted({})", "set({})"))
            yield from ("0", "1", "4")


_SWAPS = (
    ("<", "<=", ">"),
    ("+", "-"),
    ("*", "+"),
    ("&&", "||"),
    ("=", "+"),
    ("int", "unsigned", "short", "char"),
    ("x", "y"),
    ("rows", "cols"),
    ("row", "col"),
    ("top", "left"),
    ("row_stride", "col_stride", "cols", "1"),
    ("offset", "stride0"),
    ("blockIdx", "threadIdx", "blockDim", "gridDim"),
    ("tid", "ctaid"),
    ("ge", "gt", "lt", "le", "eq"),
    ("u32", "s32", "u16"),
    ("s64", "u64", "s32"),
    ("shr", "shl"),
    ("and", "or"),
    ("add", "sub"),
    ("addi", "subi", "ori"),
    ("shrsi", "shrui", "shli"),
    ("slt", "sle", "ult", "sgt"),
    ("s0", "s1", "s2", "s3"),
    ("?", "0", "1"),
)


def text_mutants(code):
    """Of CUDA, PTX or MLIR: each line deleted or doubled, and each word replaced by its likes."""
    lines = re.sub(r" *//.*", "", code).splitlines(keepends=True)
    for number, line in enumerate(lines):
        yield from ("".join([*lines[:number], line * times, *lines[number + 1 :]]) for times in (0, 2))
    code = "".join(lines)
    values = sorted(set(re.findall(r"%[a-z]\w*\b(?!\.)", code)))
    for word in re.finditer(r"%?\w+|&&|\S", code):
        likes = [other for group in _SWAPS if word[0] in group for other in group]
        if re.fullmatch(r"[0-9]+|0x\w+", word[0]):
            number = int(word[0], 0)
            likes += map(str, (number + 1, abs(number - 1), number + 8, number * 2, number // 2))
        for other in values if word[0] in values else likes:
            if other != word[0]:
                yield code[: word.start()] + other + code[word.end() :]
