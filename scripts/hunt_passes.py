"""Hunts through the passes of MLIR that rewrite or lower memory accesses or launches, and prints a table.

python scripts/hunt_passes.py [--only REGEX] [--seconds S] [--seed N] [--mlir N] [--jobs N] [--out FOLDER]

Arguments are assumed not to overlap, as the affine passes often assume. Exits 1 if anything is found.
"""

import argparse
import re
import sys
from typing import get_args

from gpumemlab import InputError
from gpumemlab.verifier.hunt import hunt
from gpumemlab.verifier.report import Verdict

ANY_PROGRAM = ("canonicalize", "cse", "remove-dead-values", "int-range-optimizations")
TO_GPU = "gpu-map-parallel-loops,convert-parallel-loops-to-gpu"
TO_NVVM = "gpu-kernel-outlining,lower-affine,convert-scf-to-cf,gpu.module(convert-gpu-to-nvvm)"
SWEEP = {
    "nests": (
        *ANY_PROGRAM,
        "affine-data-copy-generate{generate-dma=false fast-mem-space=0}",
        "affine-fold-memref-alias-ops",
        "affine-loop-coalescing",
        "affine-loop-fusion",
        "affine-loop-fusion{mode=producer maximal}",
        "affine-loop-fusion{mode=sibling}",
        "affine-loop-invariant-code-motion",
        "affine-loop-normalize",
        "affine-loop-normalize{promote-single-iter}",
        "affine-loop-tile{tile-size=2}",
        "affine-loop-tile{tile-size=3 separate}",
        "affine-loop-unroll{unroll-factor=2}",
        "affine-loop-unroll{unroll-factor=3 cleanup-unroll}",
        "affine-loop-unroll{unroll-factor=-1}",
        "affine-loop-unroll-jam{unroll-jam-factor=2}",
        "affine-parallelize",
        "affine-parallelize{parallel-reductions}",
        "affine-raise-from-memref",
        "affine-scalrep",
        "affine-simplify-structures",
        "affine-loop-tile{tile-size=2},affine-simplify-min-max",
        "affine-super-vectorize{virtual-vector-size=2}",
        "affine-super-vectorize{virtual-vector-size=4 vectorize-reductions}",
        "convert-affine-for-to-gpu{gpu-block-dims=1 gpu-thread-dims=0}",
        "buffer-loop-hoisting",
        "fold-memref-alias-ops",
        "loop-invariant-code-motion",
        "lower-affine",
        "mem2reg",
    ),
    "loops": (
        *ANY_PROGRAM,
        "affine-loop-coalescing",
        "arith-int-range-narrowing{int-bitwidths-supported=8,32}",
        "arith-unsigned-when-equivalent",
        "buffer-hoisting",
        "buffer-loop-hoisting",
        "control-flow-sink",
        "convert-scf-to-cf",
        "convert-scf-to-cf,lift-cf-to-scf",
        "convert-scf-to-cf,mem2reg",
        "convert-scf-to-cf,canonicalize",
        TO_GPU,
        "inline",
        "loop-invariant-code-motion",
        "mem2reg",
        "optimize-allocation-liveness",
        "promote-buffers-to-stack",
        "sccp",
        "scf-for-loop-canonicalization",
        "scf-for-loop-peeling",
        "scf-for-loop-peeling{peel-front}",
        "scf-for-loop-range-folding",
        "scf-for-loop-specialization",
        "scf-for-to-while",
        "scf-forall-to-for",
        "scf-forall-to-parallel",
        "scf-parallel-for-to-nested-fors",
        "scf-parallel-loop-fusion",
        "scf-parallel-loop-tiling{parallel-loop-tile-sizes=2,3}",
        "scf-parallel-loop-tiling{parallel-loop-tile-sizes=2,3 no-min-max-bounds}",
        "scf-parallel-loop-tiling{parallel-loop-tile-sizes=2,3},scf-parallel-loop-specialization",
        "sroa",
    ),
    "reshapes": (
        *ANY_PROGRAM,
        "affine-fold-memref-alias-ops",
        "convert-vector-to-llvm{force-32bit-vector-indices=false}",
        "convert-vector-to-scf",
        "convert-vector-to-scf{full-unroll}",
        "convert-vector-to-scf{target-rank=0}",
        "expand-strided-metadata",
        "expand-strided-metadata,lower-affine,finalize-memref-to-llvm",
        "flatten-memref",
        "fold-memref-alias-ops",
        "fold-memref-alias-ops,affine-expand-index-ops",
        "fold-memref-alias-ops,affine-expand-index-ops-as-affine",
        "memref-expand",
        "normalize-memrefs",
        "resolve-ranked-shaped-type-result-dims",
    ),
    "kernels": (
        *ANY_PROGRAM,
        "gpu-decompose-memrefs",
        "gpu-eliminate-barriers",
        "gpu-launch-sink-index-computations,gpu-kernel-outlining",
        TO_NVVM,
        "loop-invariant-code-motion",
    ),
    "launches": (
        *ANY_PROGRAM,
        "expand-strided-metadata",
        "flatten-memref",
        "fold-memref-alias-ops",
        "gpu-decompose-memrefs",
        "gpu-kernel-outlining",
        f"expand-strided-metadata,{TO_NVVM}",
    ),
    "slots": ("canonicalize", "cse", "mem2reg", "sroa", "sroa,mem2reg"),
    "inline-ptx": ("convert-nvvm-to-llvm",),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a pattern for 'KIND PASSES'")
    for option, default in {"--seconds": 20, "--seed": 0, "--jobs": None}.items():
        parser.add_argument(option, type=int, default=default)
    parser.add_argument("--mlir", default="22")
    parser.add_argument("--out", default="findings")
    options = vars(parser.parse_args())
    only, verdicts, found = options.pop("only"), get_args(Verdict), False
    print(f"| Programs | Passes | {' | '.join(verdicts)} | Findings |\n{'|---' * (3 + len(verdicts))}|")
    for kind, pipelines in SWEEP.items():
        for passes in (each for each in pipelines if re.search(only, f"{kind} {each}")):
            try:
                report = hunt(kind, passes=passes, no_alias=True, **options)
            except InputError as error:  # an older release lacks some passes
                print(f"| {kind} | `{passes}` | {error} |", flush=True)
                continue
            if report.interrupted:
                return report.exit_code
            counts = " | ".join(str(report.generated[verdict]) for verdict in verdicts)
            files = ", ".join(finding.file.stem for finding in report.findings if finding.file)
            print(f"| {kind} | `{passes}` | {counts} | {files} |", flush=True)
            found |= bool(report.findings)
    return int(found)


if __name__ == "__main__":
    sys.exit(main())
