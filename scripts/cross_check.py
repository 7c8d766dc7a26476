"""Holds the verifier's verdicts against real runs of 10,000 generated programs. Exits 1 on a disagreement.

python scripts/cross_check.py [PROGRAMS] [SEED]
"""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import count

from hypothesis.configuration import set_hypothesis_home_dir

from gpumemlab.verifier.hunt.campaign import compiler_for
from gpumemlab.verifier.hunt.crosscheck import CrossCheck
from gpumemlab.verifier.hunt.grammars import generate
from gpumemlab.verifier.hunt.judge import Judge

# Each pass and version, and its percentage of the programs. The slowest come first.
SHARES = {
    ("gpu-decompose-memrefs", 19): 10,
    ("sroa", 22): 30,
    ("convert-nvvm-to-llvm", 22): 25,
    ("gpu-decompose-memrefs", 22): 25,
    ("sroa", 19): 10,
}
BATCH = 200
VERDICTS = ("proved", "refuted", "unknown", "unchanged", "compiler-failed")


def check(pass_name: str, version: int, wanted: int, seed: int) -> CrossCheck:
    judge, result, seen = Judge(compiler_for(pass_name, version), pass_name), CrossCheck(), set()
    with tempfile.TemporaryDirectory() as scratch:
        set_hypothesis_home_dir(scratch)
        for batch in count():
            if result.executed >= wanted:
                break
            programs = generate(pass_name, BATCH, f"check.{version}.{seed}.{batch}")
            fresh = [program for program in programs if program.text not in seen][: wanted - result.executed]
            seen.update(program.text for program in fresh)
            if fresh:
                result.add(fresh, judge)
    return result


def main(total: int = 10_000, seed: int = 0) -> int:
    print(f"| Pass | MLIR | Run | {' | '.join(VERDICTS)} | Not lowered | Need guards | Disagreements |")
    print("|---" * 11 + "|")
    problems = []
    with ProcessPoolExecutor() as pool:
        jobs = {key: pool.submit(check, *key, total * share // 100, seed) for key, share in SHARES.items()}
        for (pass_name, version), job in jobs.items():
            result = job.result()
            verdicts = (result.verdicts[verdict] for verdict in VERDICTS)
            counts = (
                result.executed,
                *verdicts,
                result.not_lowered,
                len(result.need_guards),
                len(result.disagreements),
            )
            print(f"| `{pass_name}` | {version} | {' | '.join(f'{n:,}' for n in counts)} |", flush=True)
            problems += [("disagreement", *each) for each in result.disagreements]
            problems += [("needs guards", *each) for each in result.need_guards]
            problems += [("unknown", *each) for each in result.undecided]
    for kind, reason, text in sorted(problems, key=lambda problem: (problem[0], len(problem[2]))):
        print(f"\n{kind}: {reason}\n{text}")
    return int(any(kind == "disagreement" for kind, _, _ in problems))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
