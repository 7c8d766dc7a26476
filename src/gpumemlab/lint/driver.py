"""From paths or text to a report."""

import os
from collections.abc import Iterable
from pathlib import Path

from gpumemlab.errors import InputError
from gpumemlab.ir.ptx import Unreadable
from gpumemlab.lint.architecture import is_ptx
from gpumemlab.lint.files import check_source, read_source, sources_under
from gpumemlab.lint.reader import read_statements
from gpumemlab.lint.report import Finding, Report, Unchecked
from gpumemlab.lint.rules import Fault, missing_operands, operand_faults
from gpumemlab.lint.sites import Site, find_sites

PathName = str | os.PathLike[str]


def lint_source(text: str, name: str = "<string>") -> Report:
    """Check the inline PTX in CUDA or C++ source, such as the string given to `cupy.RawKernel`."""
    if not isinstance(text, str):
        raise InputError(f"lint_source takes source text, not {type(text).__name__}; see also lint_paths.")
    source = text.encode(errors="replace")
    try:
        check_source(source)
    except InputError as error:
        raise InputError(f"Cannot read {name}: {error}.") from None
    report = Report()
    _lint(source, name, report)
    return report


def lint_paths(paths: PathName | Iterable[PathName]) -> Report:
    """Check files and folders. A named file must be readable; one met in a folder is listed if it is not."""
    report = Report()
    seen = set()

    def note_folder(error: OSError) -> None:
        report.unread_files.append(Unchecked(str(error.filename), None, str(error.strerror)))

    for named in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        for path in sources_under(named, note_folder) if named.is_dir() else [named]:
            if (real := os.path.realpath(path)) in seen:
                continue
            try:
                source = read_source(path)
            except InputError as error:
                if path == named:
                    raise InputError(f"Cannot read {str(path)!r}: {error}.") from None
                report.unread_files.append(Unchecked(str(path), None, str(error)))
            else:
                seen.add(real)
                _lint(source, str(path), report)
    return report


def _lint(source: bytes, name: str, report: Report) -> None:
    report.files += 1
    for site in find_sites(source):
        faults: list[Fault] = []
        try:
            if _check(site, faults):
                report.checked += 1
            else:
                report.other_architecture += 1
        except Unreadable as reason:
            report.not_checked.append(Unchecked(name, site.line, str(reason)))
        report.findings += [Finding(name, site.line, *fault) for fault in dict.fromkeys(faults)]


def _check(site: Site, faults: list[Fault]) -> bool:
    """Whether the site holds PTX. Faults found before it proves unreadable are kept."""
    statements = [statement for statement in read_statements(site) if is_ptx(statement, site)]
    for statement in statements:
        missing = missing_operands(statement)
        faults += missing
        faults += operand_faults(statement, site, numbering_is_sound=not missing)
    return bool(statements)
