"""`hunt`: plays rounds on every core until the time is up."""

import math
import secrets
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from os import PathLike
from pathlib import Path

from gpumemlab import tools
from gpumemlab.errors import InputError, ToolFailed, ToolMissing
from gpumemlab.tools.pool import Lost, Pool, pool_size
from gpumemlab.tools.runner import install_command
from gpumemlab.verifier.compiler import pass_list
from gpumemlab.verifier.hunt.drafts import save
from gpumemlab.verifier.hunt.findings import Finding, Groups
from gpumemlab.verifier.hunt.kinds import KINDS, kind_of
from gpumemlab.verifier.hunt.messages import Failure, Round, RoundOver, Tally
from gpumemlab.verifier.hunt.report import HuntReport
from gpumemlab.verifier.hunt.rounds import play

GROWTH = 8  # the largest round, as a multiple of the first


def hunt(
    programs: str,
    *,
    passes: str | Sequence[str] | None = None,
    no_alias: bool = False,
    mlir: tools.Version = None,
    seconds: float = 40,
    seed: int | None = None,
    out: str | PathLike[str] | None = None,
    rounds: int | None = None,
    jobs: int | None = None,
    progress: Callable[[HuntReport], object] = bool,
) -> HuntReport:
    """Look for programs that `passes` get wrong, for so many seconds or rounds, whichever ends first.

    `programs` is a kind of program. Some kinds have a usual pass, whose name stands for both.
    With `out`, each finding is written to that folder at once. An interrupt ends the hunt, and its
    report is returned. `progress` is called with the report so far.
    """
    if not (math.isfinite(seconds) and seconds > 0):
        raise InputError("the time must be a number of seconds above 0")
    if rounds is not None and rounds < 1:
        raise InputError("a hunt needs at least one round")
    workers = pool_size(jobs)
    start, groups = time.monotonic(), Groups()
    kind = kind_of(programs)
    if passes is None and not kind.usual_pass:
        raise InputError(f"name the passes to run on {kind.name}, as in --passes canonicalize,cse")
    pipeline = ",".join(pass_list(kind.usual_pass if passes is None else passes))
    tool = compiler_for(programs, mlir)
    folder = None if out is None else _writable(Path(out))
    seed = secrets.randbelow(10**6) if seed is None else seed
    report = HuntReport(pipeline, tool.version, seed, groups.findings, kind=kind.name, no_alias=no_alias)

    def keep(findings: Iterable[Finding]) -> None:
        for finding in findings:
            if folder and not finding.file:
                save(finding, folder, tool)

    try:
        with (
            # Hypothesis would keep caches in the working directory.
            tempfile.TemporaryDirectory(prefix="gpumemlab-hunt-") as scratch,
            Pool(
                play, _rounds(tool, report, rounds), workers, {"HYPOTHESIS_STORAGE_DIRECTORY": scratch}
            ) as pool,
        ):
            while pool.busy and (left := start + seconds - time.monotonic()) > 0:
                match message := pool.receive(min(left, 0.2)):
                    case Tally():
                        report.generated += message.generated
                        report.verified += message.verified
                    case Failure():
                        groups.add(message)
                    case RoundOver():
                        groups.end_round(message.round)
                    case Lost():
                        raise ToolFailed("a worker of the hunt ended unexpectedly")
                keep(groups.new_findings())
                report.seconds = time.monotonic() - start
                progress(report)
    except KeyboardInterrupt:
        report.interrupted = True
    finally:
        keep([*groups.last_findings(), *groups.findings])
    report.seconds = time.monotonic() - start
    return report


def compiler_for(programs: str, mlir: tools.Version) -> tools.Tool:
    oldest = kind_of(programs).oldest
    if not (tool := tools.find("mlir-opt", mlir)):
        wanted = "mlir-opt" if mlir is None else f"mlir-opt {mlir}"
        command = install_command("mlir-opt", mlir)
        raise ToolMissing(f"a hunt runs the real compiler, and {wanted} is not installed: {command}")
    if tool.major < oldest:
        raise ToolMissing(
            f"the programs for {programs} need MLIR {oldest} or later, and this is {tool.version}: "
            + install_command("mlir-opt", max(kind.oldest for kind in KINDS))
        )
    return tool


def _rounds(tool: tools.Tool, report: HuntReport, most: int | None) -> Iterator[Round]:
    for number in count() if most is None else range(most):
        size = kind_of(report.kind).first_round * min(1 + number, GROWTH)
        yield Round(tool, report.kind, report.pass_name, report.no_alias, report.seed, number, size)


def _writable(folder: Path) -> Path:
    """Better to learn this now than after the first finding."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"cannot write findings to {folder}: {cause}") from None
    return folder
