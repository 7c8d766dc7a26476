"""A function's source, and the variants of it that serve as stubs, mistakes and patches."""

import ast
import inspect
import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

Function = Callable[..., Any]
Edits = Mapping[str, str]
"""Pieces of some source, each with the text that replaces it."""


@cache
def source_of(function: Function) -> str:
    return inspect.getsource(function).rstrip()


def stub_of(function: Function) -> str:
    """The signature and the docstring."""
    source = source_of(function)
    (definition,) = ast.parse(source).body
    assert isinstance(definition, ast.FunctionDef)
    return "\n".join([*source.splitlines()[: definition.body[0].end_lineno], "    return ..."])


def edited(function: Function, edits: Edits) -> str:
    return replaced(source_of(function), edits)


def replaced(source: str, edits: Edits) -> str:
    for old in edits:
        assert source.count(old) == 1, f"{old!r} must occur once in {source}"
    return re.sub("|".join(map(re.escape, edits)), lambda match: edits[match[0]], source)


@cache
def define(source: str) -> Function:
    """The function that this source of the kit's own defines."""
    names: dict[str, Function] = {}
    exec(source, names)
    return [*names.values()][-1]


def named(function: Function, case: tuple[Any, ...]) -> dict[str, Any]:
    return dict(zip(inspect.signature(function).parameters, case, strict=True))


def call_text(function: Function, case: tuple[Any, ...]) -> str:
    arguments = ", ".join(f"{name}={value!r}" for name, value in named(function, case).items())
    return f"{function.__name__}({arguments})"
