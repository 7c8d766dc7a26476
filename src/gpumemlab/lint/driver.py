"""From paths or text to a report."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from gpumemlab.errors import InputError
from gpumemlab.ir.ptx import Unreadable
from gpumemlab.lint.addresses import address_faults
from gpumemlab.lint.architecture import is_ptx
from gpumemlab.lint.body import Body, read_body
from gpumemlab.lint.files import check_source, exclusion, read_source, sources_under
from gpumemlab.lint.python import find_in_python
from gpumemlab.lint.reader import read_statements
from gpumemlab.lint.report import Fault, Finding, Report, Unchecked, silenced_rules
from gpumemlab.lint.rules import missing_operands, missing_semicolons, operand_faults
from gpumemlab.lint.sequence import sequence_faults
from gpumemlab.lint.sites import find_sites
from gpumemlab.lint.statement import Found, Statement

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
    _lint(source, name, report, is_python=False)
    return report


def lint_paths(paths: PathName | Iterable[PathName], exclude: str | Iterable[str] = ()) -> Report:
    """Check files and folders. A named file must be readable; one met in a folder is listed if it is not."""
    report = Report()
    seen = set()
    patterns = _names(exclude, "exclude")

    def note_folder(error: OSError) -> None:
        report.unread_files.append(Unchecked(str(error.filename), None, str(error.strerror)))

    for named in map(Path, _names(paths, "paths")):
        is_excluded = exclusion(patterns, named)
        if is_excluded(named):
            continue
        found = list(sources_under(named, is_excluded, note_folder)) if named.is_dir() else [named]
        if not found:
            report.empty_folders.append(str(named))
        for path in found:
            if (real := os.path.realpath(path)) in seen:
                continue
            try:
                _lint(read_source(path), str(path), report, is_python=path.suffix.lower() == ".py")
                seen.add(real)
            except InputError as error:
                if path == named:
                    raise InputError(f"Cannot read {str(path)!r}: {error}.") from None
                report.unread_files.append(Unchecked(str(path), None, str(error)))
    return report


def _names(given: PathName | Iterable[PathName], what: str) -> list[str]:
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(name, str | os.PathLike) for name in names):
        raise InputError(f"{what} must be a path or several paths, not {given!r}.")
    return [os.fspath(name) for name in names]


def _lint(source: bytes, name: str, report: Report, is_python: bool) -> None:
    if is_python:
        units = find_in_python(source)
    else:
        units = [[Found(site.line, partial(read_statements, site)) for site in find_sites(source)]]
    report.files += 1
    lines = source.splitlines() if b"gpumemlab:" in source else []
    for unit in units:
        for line, faults in _check(unit, name, report):
            silenced = silenced_rules(lines, line)
            for fault in faults:
                (report.silenced if fault.rule in silenced else report.findings).append(
                    Finding(name, line, *fault)
                )


def _check(unit: list[Found], name: str, report: Report) -> Iterator[tuple[int, list[Fault]]]:
    """Counts each statement. Faults found before one proves unreadable are kept."""
    placed: list[tuple[int, list[tuple[Statement, list[Fault]]]]] = []
    parsed: list[tuple[Body, list[Fault]]] = []
    for at, found in enumerate(unit):
        forms = []
        try:
            forms = [
                (statement, missing_operands(statement)) for statement in found.read() if is_ptx(statement)
            ]
            for statement, faults in forms:
                body = read_body(statement)
                if body.unterminated:
                    faults += missing_semicolons(body, _templates(unit[at + 1 : at + 2]))
                faults += [*operand_faults(body), *address_faults(body)]
                parsed.append((body, faults))
        except Unreadable as reason:
            report.not_checked.append(Unchecked(name, found.line, str(reason)))
        else:
            report.checked += bool(forms)
            report.other_architecture += not forms
        placed.append((found.line, forms))
    for (_, faults), more in zip(parsed, sequence_faults([body for body, _ in parsed]), strict=True):
        faults += more
    return ((line, _merged(forms)) for line, forms in placed)


def _merged(forms: list[tuple[Statement, list[Fault]]]) -> list[Fault]:
    """The faults of any #if branch, but only those that every definition of a macro has."""
    alternatives = [
        {fault[:2] for fault in faults} for statement, faults in forms if statement.is_alternative
    ]
    if alternatives:
        # One definition speaks for them all.
        first = next(form for form in forms if form[0].is_alternative)
        forms = [form for form in forms if form is first or not form[0].is_alternative]
    merged = [
        fault._replace(message=re.sub(r"%(?=\d)", "$", fault.message)) if statement.is_triton else fault
        for statement, faults in forms
        for fault in faults
        if not statement.is_alternative or all(fault[:2] in kinds for kinds in alternatives)
    ]
    return list(dict.fromkeys(merged))


def _templates(places: list[Found]) -> list[str]:
    try:
        return [statement.template for found in places for statement in found.read()]
    except Unreadable:
        return ["?"]
