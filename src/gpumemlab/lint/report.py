"""What the lint found, and what it did not look at."""

import re
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, NamedTuple

Severity = Literal["error", "warning"]
_ONLY_A_COMMENT = re.compile(r"\W*?(?://|/\*(?!.*\*/\s*\w)|#(?!\s*define\b))")
_IGNORE = re.compile(r"gpumemlab:\s*ignore\[([^\]]*)\]")


class Fault(NamedTuple):
    rule: str
    severity: Severity
    message: str


@dataclass(frozen=True)
class Finding:
    file: str
    line: int
    rule: str
    severity: Severity
    message: str

    def __str__(self) -> str:
        return _printable(f"{self.file}:{self.line}: {self.severity}: {self.message} [{self.rule}]")

    def annotation(self) -> str:
        """The workflow command with which GitHub Actions marks the line."""
        file, message = (_printable(text).replace("%", "%25") for text in (self.file, self.message))
        file = file.replace(":", "%3A").replace(",", "%2C")
        return f"::{self.severity} file={file},line={self.line},title={self.rule}::{message}"


@dataclass(frozen=True)
class Unchecked:
    """A statement, or with no line a whole file, about which the lint says nothing."""

    file: str
    line: int | None
    reason: str

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}:{self.line}"
        return _printable(f"{place}: not checked: {self.reason}")


@dataclass(repr=False)
class Report:
    """Each asm statement is counted once: in `checked`, `not_checked` or `other_architecture`."""

    findings: list[Finding] = field(default_factory=list)
    checked: int = 0
    not_checked: list[Unchecked] = field(default_factory=list)
    other_architecture: int = 0
    files: int = 0
    unread_files: list[Unchecked] = field(default_factory=list)
    empty_folders: list[str] = field(default_factory=list)
    silenced: list[Finding] = field(default_factory=list)

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]

    @property
    def warnings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "warning"]

    @property
    def statements(self) -> int:
        return self.checked + len(self.not_checked) + self.other_architecture

    def as_json(self) -> dict[str, Any]:
        return {
            "findings": [asdict(finding) for finding in self.findings],
            "files": self.files,
            "statements": self.statements,
            "checked": self.checked,
            "not_checked": len(self.not_checked),
            "other_architecture": self.other_architecture,
            "not_checked_statements": [asdict(place) for place in self.not_checked],
            "unread_files": [{"file": place.file, "reason": place.reason} for place in self.unread_files],
            "empty_folders": self.empty_folders,
            "silenced": [asdict(finding) for finding in self.silenced],
        }

    def __repr__(self) -> str:
        summary = (
            f"{_count(len(self.errors), 'error')}, {_count(len(self.warnings), 'warning')}. "
            f"{_count(self.statements, 'asm statement')} in {_count(self.files, 'file')}: "
            f"{self.checked} checked, {len(self.not_checked)} not checked, "
            f"{self.other_architecture} for other architectures."
        )
        if not self.files:
            summary = "Nothing was checked, because no file was read."
        if self.silenced:
            summary += f" {_count(len(self.silenced), 'finding')} silenced."
        if self.unread_files:
            summary += f" {_count(len(self.unread_files), 'file')} not read."
        empty = [
            Unchecked(name, None, "no C, C++, CUDA or Python file to read") for name in self.empty_folders
        ]
        return "\n".join(map(str, [*empty, *self.unread_files, *self.not_checked, *self.findings, summary]))


def silenced_rules(lines: list[bytes], line: int) -> list[str]:
    """The rules that a comment names, on this line or alone on the one above."""
    texts = [text.decode(errors="replace") for text in lines[max(line - 2, 0) : line]]
    comments = [text for text in texts[:-1] if _ONLY_A_COMMENT.match(text)] + texts[-1:]
    return re.findall(r"[\w-]+", " ".join(_IGNORE.findall(" ".join(comments))))


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _printable(text: str) -> str:
    """Names and code come from the user's files, and must not steer a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
