"""From paths to the pieces of work: one section of one test, under the passes of one RUN line."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from gpumemlab.errors import InputError
from gpumemlab.verifier.lit.results import Skipped
from gpumemlab.verifier.lit.runs import OUTSIDE_PASSES, Refusal, Run, runs
from gpumemlab.verifier.lit.script import Script
from gpumemlab.verifier.source import File

_EXPECTS_ERROR = re.compile(r"expected-error|^\s*//\s*[\w-]+:.*\berror:", re.MULTILINE)
_NEVER_PASSES = {("XFAIL", "*"), ("XFAIL", "true"), ("UNSUPPORTED", "*"), ("UNSUPPORTED", "true")}
_EXPECTS = "the section expects an error"


@dataclass(frozen=True)
class Case:
    path: str
    line: int  # on which the section starts
    text: str
    passes: tuple[str, ...]
    excuse: str = ""  # why a failure of the compiler would be no fault of its own

    @property
    def file(self) -> File:
        """With the test's own line numbers."""
        return File("".join(File("\n" * (self.line - 1) + self.text).sections), self.path)

    @property
    def expects_error(self) -> bool:
        return self.excuse == _EXPECTS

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
        # Only lit knows the features of a build, so such a test is tried, and forgiven if it fails.
        conditions = ", ".join(": ".join(each) for each in script.conditions)
        excuse = conditions and f"the compiler failed, and the test has {conditions}"
        seen = set()
        for line, run in runs(script):
            if isinstance(run, Refusal):
                yield Skipped(file.name, line, run.reason, run.by_design)
            elif run not in seen:
                seen.add(run)
                yield from _sections(file, run, excuse)


def _sections(file: File, run: Run, excuse: str) -> Iterator[Case | Skipped]:
    line = 1
    for text in re.split(rf"{re.escape(run.marker)}-*", file.text) if run.marker else [file.text]:
        expects = _EXPECTS_ERROR.search(text)
        case = Case(file.name, line, text, run.passes, _EXPECTS if expects else excuse)
        code = re.sub(r"//.*", "", text)
        if expects and run.checks_errors:
            yield case.skipped(_EXPECTS, by_design=True)
        elif outside := re.search(f'"({OUTSIDE_PASSES})"', code):  # a transform script can run any pass
            yield case.skipped(f"`{outside[1]}` may use files or start programs, so it is not run")
        elif code.strip():
            yield case
        line += text.count("\n")
