"""As much of the preprocessor as a struct needs: plain macros, include guards and `#pragma pack`.

Any other #if may go either way, so the lines under it are marked, and nothing that rests on them is laid out.
"""

import re
from dataclasses import dataclass, field

from gpumemlab.errors import InputError
from gpumemlab.ir.text import MAX_NESTING

MAX_CHARACTERS = 1_000_000
_LITERAL = r"""R"(?P<end>\w*)\(.*?\)(?P=end)"|"(?:\\.|[^"\\\n])*"|\d[\w']*|'(?:\\.|[^'\\\n])*'"""
_WORD = re.compile(rf"{_LITERAL}|\w+")
_COMMENT = re.compile(rf"(?P<comment>//(?:\\\n|[^\n])*|/\*.*?(?:\*/|\Z))|{_LITERAL}|\w+", re.DOTALL)
_DIRECTIVE = re.compile(r"\s*#\s*(\w*)\s*(.*?)\s*")
_DEFINED = re.compile(r"(!?) ?defined ?\(? ?(\w+) ?\)?")
_ALIGN = re.compile(r"\b__(?:builtin_)?align__\s*\(((?:[^()]|\([^()]*\))*)\)")
_PACK = re.compile(r"pack\((?:(pop)|(?:(push),?)?(1|2|4|8|16)?)\)")
_PREDEFINED = {"__CUDACC__": "1", "__cplusplus": "__cplusplus"}


@dataclass
class Source:
    """The lines keep their numbers, which count from 0 here."""

    lines: list[str] = field(default_factory=list)
    doubtful: set[int] = field(default_factory=set)
    packing: list[int | None] = field(default_factory=list)  # 0 for no limit, None where it is not known


def preprocess(text: str) -> Source:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"the source has more than {MAX_CHARACTERS:,} characters, which is the limit")
    lines = _logical_lines(text)
    source, macros = Source(), dict(_PREDEFINED)
    branches: list[list[bool | None]] = []  # for each open #if, its conditions so far
    packs: list[int | None] = [0]
    room = 2 * MAX_CHARACTERS

    def expand(line: str, open_macros: tuple[str, ...] = ()) -> str:
        nonlocal room
        if (room := room - len(line) - 1) < 0:
            raise InputError(
                f"the macros expand to more than {MAX_CHARACTERS:,} characters, which is the limit"
            )

        def replace(word: re.Match[str]) -> str:
            name = word[0]
            known = name in macros and name not in open_macros
            if known and macros[name].endswith("$with_arguments"):
                known = line[word.end() :].lstrip().startswith("(")
            return f" {expand(macros[name], (*open_macros, name))} " if known else name

        return _WORD.sub(replace, line)

    for row, line in enumerate(lines):
        taken = [each for *earlier, last in branches for each in (last, *map(_not, earlier))]
        live, sure = False not in taken, None not in taken
        directive = _DIRECTIVE.fullmatch(line)
        word, rest = directive.groups() if directive else ("", "")
        if word in ("if", "ifdef", "ifndef"):
            following = next((lines[n] for n in range(row + 1, len(lines)) if lines[n].strip()), "")
            branches.append([_condition(word, rest, macros, following)])
            if len(branches) > MAX_NESTING:
                raise InputError(
                    f"line {row + 1}: #if nests more than {MAX_NESTING} deep, which is the limit"
                )
        elif word.startswith(("el", "endif")) and not branches:
            raise InputError(f"line {row + 1}: #{word} has no #if")
        elif word.startswith("el"):
            branches[-1].append(word == "else" or _condition(word[2:], rest, macros, ""))
        elif word == "endif":
            branches.pop()
        elif live and word in ("define", "undef") and (macro := re.fullmatch(r"(\w+)(.*)", rest)):
            name, body = macro.groups()
            macros.pop(name, None)
            if not sure or body.startswith("("):
                # A name that no C++ has, so that whatever uses it is refused.
                macros[name] = f"{name}${'with_arguments' if sure else 'under_if'}"
            elif word == "define":
                macros[name] = body
        elif live and (
            (word == "pragma" and rest.startswith("pack")) or re.search(r"_[Pp]ragma.*pack", line)
        ):
            packs = _packs_after(packs, expand(rest) if sure else "")
        # No file is read. An #include stays, so that a struct with one inside it is refused.
        kept = '#include "file"' if word == "include" else ""
        source.lines.append("" if not live else kept if directive else expand(line))
        source.packing.append(packs[-1])
        if not sure:
            source.doubtful.add(row)
    source.lines = _ALIGN.sub(r"__attribute__((aligned(\1)))", "\n".join(source.lines)).split("\n")
    return source


def _logical_lines(text: str) -> list[str]:
    """Without comments. A continued line is joined to its first, and leaves an empty one behind."""

    def blank(found: re.Match[str]) -> str:
        return " " + "\\\n" * found[0].count("\n") if found["comment"] else found[0]

    text = _COMMENT.sub(blank, re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")))
    lines: list[str] = []
    for line in re.split(r"(?<!\\)\n", text.replace("\xa0", " ")):
        parts = line.split("\\\n")
        lines += ["".join(parts), *[""] * (len(parts) - 1)] if line.lstrip("\\\n \t")[:1] == "#" else parts
    return lines


def _not(condition: bool | None) -> bool | None:
    return None if condition is None else not condition


def _condition(word: str, text: str, macros: dict[str, str], following: str) -> bool | None:
    text = {"ifdef": "defined ", "ifndef": "!defined "}.get(word, "") + text
    if not (asked := _DEFINED.fullmatch(text)):
        return {"0": False, "1": True}.get(macros.get(text, text).strip())
    negated, name = asked.groups()
    if name in macros:
        return None if macros[name].endswith("$under_if") else not negated
    is_guard = negated and re.match(rf"\s*#\s*define\s+{name}\b", following)
    return True if is_guard else None


def _packs_after(packs: list[int | None], pragma: str) -> list[int | None]:
    """The stack of `#pragma pack`. The last entry is in force."""
    if not (found := _PACK.fullmatch("".join(pragma.split()))):
        return [None]
    pop, push, size = found.groups()
    if pop:
        return packs[:-1] or [None]
    return [*packs, int(size) if size else packs[-1]] if push else [*packs[:-1], int(size or 0)]
