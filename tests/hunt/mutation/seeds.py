"""The pairs that mutants are made of: those of the tests, and programs with a pass's output."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from gpumemlab import tools
from gpumemlab.ir.printer import print_op
from gpumemlab.verifier.hunt.grammars import generate
from tests.hunt.mutation.check import Pair, read
from tests.verifier import fooling, kernels, test_pairs

# For each kind of program but inline PTX, which lli cannot run.
PASSES = {
    "slots": "sroa",
    "launches": "gpu-decompose-memrefs",
    "nests": "func.func(affine-loop-unroll)",
    "loops": "convert-scf-to-cf",
    "reshapes": "fold-memref-alias-ops",
    "kernels": "gpu-kernel-outlining",
}
_CHOICE = re.compile("⟦(.*?)¦.*?⟧")  # the right text and a wrong one
Written = tuple[str, str, str]  # a name, BEFORE and AFTER


def written() -> list[Written]:
    plain = [(name, before, after) for name, (_, before, after) in test_pairs.PAIRS.items()]
    others = [
        pair for path in sorted(Path(kernels.__file__).parent.glob("*.pairs")) for pair in fooling.read(path)
    ]
    return plain + [
        (pair.name, *(_CHOICE.sub(r"\1", side) for side in (pair.before, pair.after)))
        for pair in fooling.PAIRS + others
    ]


def parsed(tool: tools.Tool, pairs: Sequence[Written]) -> list[Pair]:
    sides = iter(read(tool, [side for _, *sides in pairs for side in sides]))
    return [Pair(name, next(sides), next(sides)) for name, _, _ in pairs]


def _pipeline(name: str) -> str:
    return f"--pass-pipeline=builtin.module({name})"


def lowered(tool: tools.Tool, paths: Iterable[Path]) -> list[Pair]:
    """Each step that changes one of these kernels. Those that need the same pass share a run."""
    waiting = {path: kernels.pipeline(path) for path in sorted(paths)}
    texts = [path.read_text(encoding="utf-8") for path in waiting]
    modules, pairs = dict(zip(waiting, read(tool, texts), strict=True)), []
    while name := max(waiting.values(), key=len, default=[])[:1]:
        ready = [path for path, passes in waiting.items() if passes[:1] == name]
        outputs = read(tool, [print_op(modules[path]) for path in ready], _pipeline(*name))
        for path, after in zip(ready, outputs, strict=True):
            assert after, f"{name[0]} fails on {path}"
            if after.structure != modules[path].structure:
                pairs.append(Pair(f"{path.stem}, {name[0]}", modules[path], after))
            modules[path], waiting[path] = after, waiting[path][1:]
    return pairs


def generated(tool: tools.Tool, count: int, key: str) -> list[Pair]:
    """Up to `count` for each pass."""
    pairs = []
    for kind, name in PASSES.items():
        texts = [program.text for program in generate(kind, count, key)]
        sides = zip(read(tool, texts), read(tool, texts, _pipeline(name)), strict=True)
        pairs += [Pair(f"a program for {name}", before, after) for before, after in sides if after]
    return pairs
