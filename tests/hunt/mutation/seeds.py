"""The pairs that mutants are made of: those of the tests, and generated programs with a pass's output."""

from collections.abc import Sequence

from gpumemlab import tools
from gpumemlab.verifier.hunt.grammars import generate
from tests.hunt.mutation.check import Pair, read
from tests.verifier import fooling, test_pairs

PASSES = ("sroa", "gpu-decompose-memrefs")  # lli cannot run the third grammar's inline PTX
Written = tuple[str, str, str]  # a name, BEFORE and AFTER


def written() -> list[Written]:
    plain = [(name, before, after) for name, (_, before, after) in test_pairs.PAIRS.items()]
    return plain + [(pair.name, pair.before, pair.after) for pair in fooling.PAIRS]


def parsed(tool: tools.Tool, pairs: Sequence[Written]) -> list[Pair]:
    sides = iter(read(tool, [side for _, *sides in pairs for side in sides]))
    return [Pair(name, next(sides), next(sides)) for name, _, _ in pairs]


def generated(tool: tools.Tool, count: int, key: str) -> list[Pair]:
    """Up to `count` for each pass."""
    pairs = []
    for name in PASSES:
        texts = [program.text for program in generate(name, count, key)]
        sides = zip(read(tool, texts), read(tool, texts, f"--{name}"), strict=True)
        pairs += [Pair(f"a program for {name}", before, after) for before, after in sides if after]
    return pairs
