"""Holds the verifier's verdicts on 20,000 mutants against runs of both sides. Exits 1 on a disagreement.

python scripts/mutation_check.py [MUTANTS] [SEED]
"""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from random import Random

from hypothesis.configuration import set_hypothesis_home_dir

sys.path.insert(0, str(Path(__file__).parents[1]))  # the mutants are made of the tests' pairs

from gpumemlab import tools
from gpumemlab.verifier.hunt.execution.sandbox.oracle import Oracle
from tests.hunt.mutation import check, seeds

BATCH = 500
PROGRAMS = 60  # generated afresh for each pass, in each batch


@cache
def written_pairs() -> list[check.Pair]:
    return seeds.parsed(tools.find("mlir-opt", 22), seeds.written())


def batch(key: str, size: int) -> check.Tally:
    tool, dice, tally = tools.find("mlir-opt", 22), Random(key), check.Tally()
    with tempfile.TemporaryDirectory() as scratch:
        set_hypothesis_home_dir(scratch)
        pairs, drawn = written_pairs() + seeds.generated(tool, PROGRAMS, key), []
        while len(drawn) < size:
            drawn += check.mutants(tool, dice.sample(pairs, min(len(pairs), size - len(drawn))), dice)
        check.check(drawn, Oracle(tool, Path(scratch)), dice, tally)
    return tally


def main(total: int = 20_000, seed: int = 0) -> int:
    sizes = {f"{seed}.{start}": min(BATCH, total - start) for start in range(0, total, BATCH)}
    tally = check.Tally()
    with ProcessPoolExecutor() as pool:
        for part in pool.map(batch, sizes, sizes.values()):
            tally.add(part)
            print(*(f"disagreement: {each}\n" for each in part.disagreements), sep="", end="", flush=True)
            counts = tally.verdicts.total(), tally.executed.total(), len(tally.disagreements)
            print("{:,} mutants, {:,} run, {} disagreements".format(*counts), file=sys.stderr)
    print("| Verdict | Mutants | Run | Borne out by the run |\n|---|---|---|---|")
    for verdict in tally.verdicts:
        counts = (column[verdict] for column in (tally.verdicts, tally.executed, tally.confirmed))
        print(f"| `{verdict}` | {' | '.join(f'{n:,}' for n in counts)} |")
    print(
        f"\n{len(tally.distinct):,} of the mutants are different. Disagreements: {len(tally.disagreements)}."
    )
    return int(bool(tally.disagreements))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
