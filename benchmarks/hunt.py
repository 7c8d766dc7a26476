"""Verified programs a second in a hunt on all cores, from its start to its end.

The aim is 100 for the first three kinds of program, whose loops need not be run.

python benchmarks/hunt.py [SECONDS]
"""

import sys

from gpumemlab.verifier.hunt import hunt

HUNTS = (
    ("launches", "gpu-decompose-memrefs", 22),
    ("launches", "gpu-decompose-memrefs", 19),
    ("slots", "sroa", 22),
    ("inline-ptx", "convert-nvvm-to-llvm", 22),
    ("nests", "affine-loop-normalize", 22),
    ("loops", "convert-scf-to-cf", 22),
    ("reshapes", "convert-vector-to-scf", 22),
    ("kernels", "gpu-kernel-outlining", 22),
)


def main(seconds: float = 40) -> None:
    print("| Pass | MLIR | Generated | Failing | Unknown | Verified, with shrinking | Verified a second |")
    print("|---|---|---|---|---|---|---|")
    for kind, pass_name, version in HUNTS:
        report = hunt(kind, passes=pass_name, mlir=version, seconds=seconds, seed=0)
        if report.interrupted:
            sys.exit(130)
        verdicts = report.generated
        counts = verdicts.total(), verdicts["refuted"] + verdicts["compiler-failed"], verdicts["unknown"]
        cells = " | ".join(f"{n:,.0f}" for n in (*counts, report.verified, report.verified / report.seconds))
        print(f"| `{pass_name}` | {version} | {cells} |", flush=True)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
