"""Pairs that were written to fool the verifier, read from the `.pairs` files in this folder.

Each starts with `== right: name` or `== wrong: name`, which says what AFTER is, and a comment that says why.
`wrong at scale` is for a pair that differs only on sizes too vast to run, which a bounded check never lists.
`open` is for one on which the documents and the hardware part ways, so that it may get neither verdict.
A line that starts with `-` is only in BEFORE, one with `+` is only in AFTER, and `«old→new»` edits a line.
Constants need no definition: `%c4` is an index, `%b4` an i8, `%k4` an i32 and `%l4` an i64.
`launch(%c2, %c8)` launches 2 blocks of 8 threads, and `ALIASES` has short names for the usual types.
"""

import re
from dataclasses import dataclass
from pathlib import Path

ALLOWED = {"right": ("proved", "bounded", "unknown"), "wrong": ("refuted", "unknown")}
ALLOWED["open"] = ("unknown",)
ALLOWED["wrong at scale"] = (*ALLOWED["wrong"], "bounded")
ALIASES = """!p = !llvm.ptr
!s = memref<i32>
!m = memref<4xi32>
!d = memref<?xi32>
!any = memref<?xi32, strided<[?], offset: ?>>
!shared = memref<4xi32, #gpu.address_space<workgroup>>
!own = memref<4xi32, #gpu.address_space<private>>
"""
_TYPES = {"c": "index", "b": "i8", "k": "i32", "l": "i64"}
_FUNCTION = re.compile(r"^ *(func|llvm|gpu)\.func .*\{$", re.MULTILINE)
_LAUNCH = (
    r"gpu.launch blocks(%bx, %by, %bz) in (%gx = \1, %gy = %c1, %gz = %c1) "
    r"threads(%tx, %ty, %tz) in (%sx = \2, %sy = %c1, %sz = %c1)"
)


@dataclass(frozen=True)
class Pair:
    name: str
    allowed: tuple[str, ...]
    reason: str
    before: str
    after: str


def read(path: Path) -> list[Pair]:
    pairs = []
    for section in re.split("^== ", path.read_text(encoding="utf-8"), flags=re.MULTILINE)[1:]:
        title, reason, text = section.split("\n", 2)
        answer, name = title.split(": ")
        sides = _side(text, "+", r"\1"), _side(text, "-", r"\2")
        pairs.append(Pair(f"{path.stem}: {name}", ALLOWED[answer], reason.removeprefix("// "), *sides))
    return pairs


def _side(text: str, other: str, choice: str) -> str:
    text = "\n".join(line.lstrip("+-") for line in text.splitlines() if not line.startswith(other))
    text = re.sub(r"\blaunch\((\S+), (\S+)\)", _LAUNCH, re.sub("«(.*?)→(.*?)»", choice, text))

    def with_constants(header: re.Match[str]) -> str:
        body = _FUNCTION.split(text[header.end() :])[0]
        spelling = "llvm.mlir.constant({0} : {1}) : {1}" if header[1] == "llvm" else "arith.constant {} : {}"
        used = sorted(set(re.findall(r"%([cbkl])(-?\d+)\b", body)))
        return header[0] + "".join(f"\n%{k}{n} = {spelling.format(n, _TYPES[k])}" for k, n in used)

    return ALIASES + _FUNCTION.sub(with_constants, text) + "\n"


PAIRS = [pair for path in sorted(Path(__file__).parent.glob("*.pairs")) for pair in read(path)]
