"""Verdicts and times for each step that changes a kernel on its way down to NVVM, at the default timeout.

The aims are 80% proved, 90% proved or bounded, none refuted, and 10 seconds for all the steps of one kernel.

python benchmarks/kernels.py [NAME, FILE or FOLDER ...] [--steps] [--timeout S]
"""

import argparse
import os
import sys
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from gpumemlab import verify
from gpumemlab.verifier.pairing import SOLVER_SECONDS
from gpumemlab.verifier.report import Report
from tests.verifier.kernels import KERNELS, MLIR, steps

COLUMNS = ("proved", "bounded", "unknown", "refuted", "compiler-failed")


def kernels(names: list[str]) -> list[Path]:
    paths = (Path(name) if Path(name).exists() else KERNELS / f"{name}.mlir" for name in names or [KERNELS])
    return [each for path in paths for each in (sorted(path.glob("*.mlir")) if path.is_dir() else [path])]


def cpu_seconds() -> float:
    """This process's, and those of the compilers that it has run."""
    return sum(os.times()[:4])


def why(report: Report) -> str:
    function = next(each for each in report.functions if each.verdict == report.verdict)
    detail = "; ".join(function.shapes) or function.reason or " ".join(str(function).split())
    return f"{function.title}: {f'{function.cause}: ' if function.cause else ''}{detail[:300]}"


def row(name: str, verdicts: Counter[str], seconds: float, cpu: float) -> str:
    counts = " | ".join(str(verdicts[verdict]) for verdict in COLUMNS)
    return f"| {name} | {verdicts.total()} | {counts} | {seconds:.1f} | {cpu:.1f} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("kernels", nargs="*", help=f"by default, all in {KERNELS}")
    parser.add_argument("--steps", action="store_true", help="also list the steps that are proved")
    parser.add_argument("--timeout", type=float, default=SOLVER_SECONDS)
    options = parser.parse_args()
    paths = kernels(options.kernels)
    if missing := [path for path in paths if not path.is_file()]:
        parser.error(f"there is no {missing[0]}")

    print(f"| Kernel | Steps | {' | '.join(COLUMNS)} | Seconds | CPU seconds |")
    print("|---" * (len(COLUMNS) + 4) + "|")
    total, total_seconds, total_cpu, remarks = Counter(), 0.0, 0.0, []
    for path in paths:
        verdicts, seconds, cpu = Counter(), 0.0, 0.0
        for step in list(steps(path)):
            start, start_cpu = time.perf_counter(), cpu_seconds()
            report = verify(step.before, passes=step.pass_name, mlir=MLIR, timeout=options.timeout)
            took, took_cpu = time.perf_counter() - start, cpu_seconds() - start_cpu
            seconds, cpu = seconds + took, cpu + took_cpu
            if report.verdict == "unchanged":  # only the order or the names of things changed
                continue
            verdicts[report.verdict] += 1
            if report.verdict != "proved" or options.steps:
                what = f"{path.stem}, step {step.number}, `{step.pass_name}`: {report.verdict}"
                reason = "" if report.verdict == "proved" else f" {why(report)}"
                remarks.append(f"- {what} in {took:.1f} s ({took_cpu:.1f} of CPU).{reason}")
        print(row(path.stem, verdicts, seconds, cpu), flush=True)
        total, total_seconds, total_cpu = total + verdicts, total_seconds + seconds, total_cpu + cpu
    print(row("all", total, total_seconds, total_cpu))
    if count := total.total():
        proved, settled = total["proved"] / count, (total["proved"] + total["bounded"]) / count
        print(f"\n{proved:.1%} of the steps are proved, and {settled:.1%} are proved or bounded.")
    print("", *remarks, sep="\n")
    return 1 if total["refuted"] or total["compiler-failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
