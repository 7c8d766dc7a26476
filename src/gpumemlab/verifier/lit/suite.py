"""`verify_lit`: shares the cases of some lit tests among the cores."""

from collections.abc import Callable, Iterable
from os import PathLike

from gpumemlab import tools
from gpumemlab.errors import InputError, ToolMissing
from gpumemlab.models.targets import LlvmTarget
from gpumemlab.tools.pool import Lost, Pool, pool_size
from gpumemlab.tools.runner import install_command
from gpumemlab.verifier.driver import check_timeout
from gpumemlab.verifier.lit.cases import Case, cases, find_tests
from gpumemlab.verifier.lit.check import Options, check
from gpumemlab.verifier.lit.results import Compared, LitReport, Skipped
from gpumemlab.verifier.pairing import SOLVER_SECONDS, real_target


def verify_lit(
    paths: Iterable[str | PathLike[str]],
    *,
    mlir: tools.Version = None,
    baseline: tools.Version = None,
    target: str | LlvmTarget | None = None,
    timeout: float = SOLVER_SECONDS,
    no_alias: bool = False,
    jobs: int | None = None,
    progress: Callable[[int, int], object] = max,
) -> LitReport:
    """Verify the passes that each test's RUN lines name. With `baseline`, only what the builds differ on.

    An interrupt ends the workers, and the report so far is returned. `progress` is called with the number
    of cases that are done, and the number of all.
    """
    check_timeout(timeout)
    size, files, compiler = pool_size(jobs), find_tests(paths), _compiler(mlir)
    old = None if baseline is None else _compiler(baseline)
    if old and old.path.resolve() == compiler.path.resolve():
        raise InputError(f"the baseline is the build under test, {old.path}; name the other with --mlir")
    options = Options(compiler.path, old.path if old else None, real_target(target), timeout, no_alias)
    report = LitReport([*map(str, files)], _label(compiler), _label(old) if old else None, no_alias)
    try:
        found = [each for file in files for each in cases(file)]
        report.skipped += (each for each in found if isinstance(each, Skipped))
        # The longest go first, so that no core is left with one of them at the end.
        work = sorted((each for each in found if isinstance(each, Case)), key=lambda each: -len(each.text))
        done = 0
        with Pool(check, ((case, options) for case in work), size) as pool:
            while pool.busy:
                progress(done, len(work))
                results = pool.receive(0.2)
                if isinstance(results, Lost):
                    results = [results.task[0].skipped("the verifier died on this section; please report it")]
                report.compared += (each for each in results or () if isinstance(each, Compared))
                report.skipped += (each for each in results or () if isinstance(each, Skipped))
                done += results is not None
    except KeyboardInterrupt:
        report.interrupted = True
    report.skipped = sorted(set(report.skipped), key=lambda each: (each.path, each.line, each.reason))
    return report


def _compiler(version: tools.Version) -> tools.Tool:
    if version == "all":
        raise InputError("lit tests are run with one build; name another to compare it with by --baseline")
    if not (tool := tools.find("mlir-opt", version)):
        wanted = "mlir-opt" if version is None else f"mlir-opt {version}"
        raise ToolMissing(f"{wanted} is not installed. To get it: {install_command('mlir-opt', version)}")
    return tool


def _label(tool: tools.Tool) -> str:
    return f"MLIR {tool.version} ({tool.path})"
