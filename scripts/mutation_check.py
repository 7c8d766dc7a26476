"""Holds the verifier's verdicts on mutants against runs of both sides. Exits 1 on a disagreement.

python scripts/mutation_check.py [MUTANTS] [SEED] [--planted small|kernels] [--timeout S]
"""

import argparse
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from random import Random

from hypothesis.configuration import set_hypothesis_home_dir

sys.path.insert(0, str(Path(__file__).parents[1]))  # the mutants are made of the tests' pairs

from gpumemlab import tools
from gpumemlab.verifier.decide import STRICT
from gpumemlab.verifier.hunt.execution.sandbox.oracle import Oracle
from tests.hunt.mutation import check, seeds
from tests.hunt.mutation.claims import never_run
from tests.verifier.kernels import KERNELS, SMALL

BATCH = 250
PROGRAMS = 20  # generated afresh of each kind, in each batch
FOLDERS = {"small": SMALL, "kernels": KERNELS}
OLD_SHARE = 50  # one mutant in this many is of the ops that only MLIR 19 has


@cache
def steps(folder: Path, version: int) -> list[check.Pair]:
    return seeds.lowered(tools.find("mlir-opt", version), folder.glob("*.mlir"))


@cache
def written_pairs() -> list[check.Pair]:
    return seeds.parsed(tools.find("mlir-opt", 22), seeds.written())


def batch(planted: str | None, seconds: float, key: str, size: int) -> check.Tally:
    dice, tally = Random(key), check.Tally()

    def run(mutate, pairs: list[check.Pair], count: int, version: int) -> None:
        tool, drawn = tools.find("mlir-opt", version), []
        while len(drawn) < count:
            drawn += mutate(tool, dice.choices(pairs, k=count - len(drawn)), dice)
        judge = partial(check.verdict_on, seconds=seconds, major=version)
        inputs = check.FULL_SIZE_INPUTS if planted == "kernels" else check.INPUTS
        check.check(drawn, Oracle(tool), dice, tally, judge, inputs)

    if planted:
        run(check.planted, steps(FOLDERS[planted], 22), size, 22)
        return tally
    with tempfile.TemporaryDirectory() as scratch:
        set_hypothesis_home_dir(scratch)
        pairs = (
            written_pairs()
            + steps(SMALL, 22) * 2
            + seeds.generated(tools.find("mlir-opt", 22), PROGRAMS, key)
        )
    run(check.mutants, pairs, size - size // OLD_SHARE, 22)
    run(check.mutants, steps(SMALL / "19", 19), size // OLD_SHARE, 19)
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("mutants", type=int, nargs="?", default=20_000)
    parser.add_argument("seed", type=int, nargs="?", default=0)
    parser.add_argument(
        "--planted", choices=FOLDERS, help="only plant faults in the steps of these lowerings"
    )
    parser.add_argument("--timeout", type=float, default=check.SOLVER_SECONDS, help="for each function")
    options, tally = parser.parse_args(), check.Tally()
    os.environ[STRICT] = "1"  # a fault in the verifier must not pass for an `unknown`
    starts = range(0, options.mutants, BATCH)
    sizes = {f"{options.seed}.{start}": min(BATCH, options.mutants - start) for start in starts}
    with ProcessPoolExecutor() as pool:
        for part in pool.map(partial(batch, options.planted, options.timeout), sizes, sizes.values()):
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
    if not options.planted:
        print(f"Ops with a meaning that no such run reached: {', '.join(never_run(tally.ops)) or 'none'}.")
    return int(bool(tally.disagreements))


if __name__ == "__main__":
    sys.exit(main())
