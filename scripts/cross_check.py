"""Holds the verifier's verdicts against real runs of 10,000 generated programs. Exits 1 on a disagreement.

python scripts/cross_check.py [PROGRAMS] [SEED] [--kernels]
"""

import argparse
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import count
from pathlib import Path
from random import Random

from hypothesis.configuration import set_hypothesis_home_dir

sys.path.insert(0, str(Path(__file__).parents[1]))  # the kernels are the tests'

from gpumemlab import tools
from gpumemlab.verifier.hunt.campaign import compiler_for
from gpumemlab.verifier.hunt.execution.sandbox.oracle import Oracle
from gpumemlab.verifier.hunt.grammars import generate
from gpumemlab.verifier.hunt.judge import SOLVER_SECONDS, Judge
from tests.hunt.crosscheck import CrossCheck
from tests.hunt.mutation import check as mutation
from tests.hunt.mutation import seeds
from tests.hunt.mutation.claims import never_run
from tests.verifier.kernels import KERNELS, SMALL

# Each kind of program, its passes and version, and its percentage of the programs. The slowest come first.
SHARES = {
    ("nests", "affine-loop-fusion,affine-scalrep", 22): 3,
    ("nests", "affine-parallelize,affine-super-vectorize{virtual-vector-size=4}", 22): 3,
    ("nests", "affine-loop-unroll,lower-affine", 22): 3,
    ("loops", "scf-parallel-loop-fusion,scf-parallel-loop-tiling{parallel-loop-tile-sizes=2,2}", 22): 3,
    ("loops", "convert-scf-to-cf", 22): 3,
    ("kernels", "gpu-eliminate-barriers", 22): 3,
    ("kernels", "gpu-kernel-outlining,convert-scf-to-cf,gpu.module(convert-gpu-to-nvvm)", 22): 3,
    ("reshapes", "fold-memref-alias-ops", 22): 5,
    ("reshapes", "expand-strided-metadata,convert-vector-to-scf", 22): 4,
    ("launches", "gpu-decompose-memrefs", 19): 7,
    ("slots", "sroa", 22): 21,
    ("inline-ptx", "convert-nvvm-to-llvm", 22): 17,
    ("launches", "gpu-decompose-memrefs", 22): 18,
    ("slots", "sroa", 19): 7,
}
LOWERINGS = {SMALL: 22, SMALL / "19": 19}  # each step of each program in these is checked too
BATCH, STEPS = 200, 25
VERDICTS = ("proved", "bounded", "refuted", "unknown", "unchanged", "compiler-failed")


def check(kind: str, passes: str, version: int, wanted: int, seed: int) -> CrossCheck:
    judge, result, seen = Judge(compiler_for(kind, version), passes), CrossCheck(), set()
    with tempfile.TemporaryDirectory() as scratch:
        set_hypothesis_home_dir(scratch)
        for batch in count():
            if result.executed >= wanted:
                break
            programs = generate(kind, min(BATCH, 4 * wanted), f"check.{version}.{seed}.{batch}")
            fresh = [program for program in programs if program.text not in seen][: wanted - result.executed]
            seen.update(program.text for program in fresh)
            if fresh:
                result.add(fresh, judge)
    return result


def check_steps(folder: Path, version: int) -> CrossCheck:
    tool, tally = tools.find("mlir-opt", version), mutation.Tally()
    judge = partial(mutation.verdict_on, seconds=SOLVER_SECONDS, major=version)
    inputs = mutation.FULL_SIZE_INPUTS if folder == KERNELS else mutation.INPUTS
    pairs = seeds.lowered(tool, folder.glob("*.mlir"))
    for start in range(0, len(pairs), STEPS):
        mutation.check(pairs[start : start + STEPS], Oracle(tool), Random(start), tally, judge, inputs)
    executed = tally.executed.total()
    not_run = tally.verdicts.total() - tally.verdicts["unknown"] - executed
    disagreements = [(each, "") for each in tally.disagreements]
    return CrossCheck(tally.verdicts, executed, not_run, disagreements=disagreements, ops=tally.ops)


def main(total: int, seed: int, lowerings: dict[Path, int]) -> int:
    print(
        f"| Programs | Passes | MLIR | Run | {' | '.join(VERDICTS)} | Not run | Need the sandbox |"
        " Disagreements |"
    )
    print("|---" * (len(VERDICTS) + 7) + "|")
    problems, ops = [], set()
    with ProcessPoolExecutor() as pool:
        jobs = {
            f"`{folder.relative_to(KERNELS.parent)}` | each step | {version}": pool.submit(
                check_steps, folder, version
            )
            for folder, version in lowerings.items()
        } | {
            "`{}` | `{}` | {}".format(*key): pool.submit(check, *key, total * share // 100, seed)
            for key, share in SHARES.items()
        }
        for title, job in jobs.items():
            result = job.result()
            verdicts = (result.verdicts[verdict] for verdict in VERDICTS)
            counts = (
                result.executed,
                *verdicts,
                result.not_run,
                len(result.need_sandbox),
                len(result.disagreements),
            )
            print(f"| {title} | {' | '.join(f'{n:,}' for n in counts)} |", flush=True)
            problems += [("disagreement", *each) for each in result.disagreements]
            problems += [("needs the sandbox", *each) for each in result.need_sandbox]
            problems += [("unknown", *each) for each in result.undecided]
            ops |= result.ops
    print(f"\nOps with a meaning that no run reached: {', '.join(never_run(ops)) or 'none'}.")
    for kind, reason, text in sorted(problems, key=lambda problem: (problem[0], len(problem[2]))):
        print(f"\n{kind}: {reason}\n{text}")
    return int(any(kind == "disagreement" for kind, _, _ in problems))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("programs", type=int, nargs="?", default=10_000)
    parser.add_argument("seed", type=int, nargs="?", default=0)
    parser.add_argument("--kernels", action="store_true", help="also each step of the full-size kernels")
    options = parser.parse_args()
    sys.exit(main(options.programs, options.seed, ({KERNELS: 22} if options.kernels else {}) | LOWERINGS))
