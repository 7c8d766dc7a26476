"""From paths to the pieces of work: one section of one test, under the passes of one RUN line."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from gpumemlab.errors import InputError
from gpumemlab.verifier.compiler import GARBLED
from gpumemlab.verifier.lit.results import Skipped
from gpumemlab.verifier.lit.runs import OUTSIDE_PASSES, Refusal, Run, runs
from gpumemlab.verifier.lit.script import Script
from gpumemlab.verifier.source import File

_PRINTS_TEXT = re.compile(r"(?<![\w-])(?:test|print|view)-")  # passes that may print more than IR
_NEVER_PASSES = {("XFAIL", "*"), ("XFAIL", "true"), ("UNSUPPORTED", "*"), ("UNSUPPORTED", "true")}
EXPECTS_ERROR = "the section expects an error"


@dataclass(frozen=True)
class Case:
    path: str
    line: int  # on which the section starts
    text: str
    run: Run
    conditions: str  # such as "REQUIRES: asserts"

    @property
    def file(self) -> File:
        """With the test's own line numbers."""
        return File("".join(File("\n" * (self.line - 1) + self.text).sections), self.path)

    @property
    def expects_error(self) -> bool:
        return "expected-error" in self.text

    def excuse(self, failure: str) -> str | None:
        """Why this failure of the compiler need not be a fault. A crash always is one."""
        if "error: " in failure:
            if self.expects_error or self.run.checks_stderr:
                return EXPECTS_ERROR
            if self.conditions:  # only lit knows which features a build has
                return f"the compiler printed an error, and the test has {self.conditions}"
        elif failure.startswith(GARBLED) and _PRINTS_TEXT.search(",".join(self.run.passes)):
            return "the passes print other text than IR"
        return None

    def skipped(self, reason: str, by_design: bool = False) -> Skipped:
        return Skipped(self.path, self.line, reason, by_design)


def find_tests(paths: Iterable[str | PathLike[str]]) -> list[Path]:
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"there is no file or folder {path}")
        files = sorted(each for each in path.rglob("*.mlir") if each.is_file()) if path.is_dir() else [path]
        if not files:
            raise InputError(f"there is no .mlir file in {path}")
        for file in files:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def cases(path: Path) -> Iterator[Case | Skipped]:
    try:
        file = File.of(path)
        script = Script.of(file.text)
    except (InputError, OSError) as error:
        yield Skipped(str(path), 1, f"cannot read the file: {error}")
        return
    if not script.commands:
        yield Skipped(file.name, 1, "the file has no RUN line", by_design=True)
    elif never := sorted(_NEVER_PASSES.intersection(script.conditions)):
        yield Skipped(file.name, 1, f"the test is marked {': '.join(never[0])}", by_design=True)
    else:
        conditions = ", ".join(": ".join(each) for each in script.conditions)
        seen = set()
        for line, run in runs(script):
            if isinstance(run, Refusal):
                yield Skipped(file.name, line, run.reason, run.by_design)
            elif run not in seen:
                seen.add(run)
                yield from _sections(file, run, conditions)


def _sections(file: File, run: Run, conditions: str) -> Iterator[Case | Skipped]:
    line = 1
    for text in re.split(rf"{re.escape(run.marker)}-*", file.text) if run.marker else [file.text]:
        case = Case(file.name, line, text, run, conditions)
        code = re.sub(r"//.*", "", text)
        if case.expects_error and run.verifies_diagnostics:
            yield case.skipped(EXPECTS_ERROR, by_design=True)
        elif outside := re.search(f'"({OUTSIDE_PASSES})"', code):  # a transform script can run any pass
            yield case.skipped(f"`{outside[1]}` may use files or start programs, so it is not run")
        elif code.strip():
            yield case
        line += text.count("\n")
