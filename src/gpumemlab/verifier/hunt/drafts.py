"""Writes a finding's program, and a draft of the report that one might file."""

import hashlib
import re
import shlex
from itertools import count
from pathlib import Path

from gpumemlab import tools
from gpumemlab.verifier.hunt.findings import Finding


def save(finding: Finding, folder: Path, tool: tools.Tool) -> None:
    """Never writes over a file. One that already says exactly this is left as it is."""
    digest = hashlib.sha256(f"{tool.version}{finding.text}".encode()).hexdigest()[:8]
    last_pass = re.findall(r"[\w-]+", re.sub(r"\{.*?\}", "", finding.explanation.pipeline))[-1]
    stem = f"{last_pass}-{finding.category.split()[0]}-{digest}"
    for attempt in count(1):
        file = folder / f"{stem}{f'-{attempt}' * (attempt > 1)}.mlir"
        contents = {file: finding.text, file.with_suffix(".md"): draft(finding, file.name, tool)}
        if all(_is_free(path, text) for path, text in contents.items()):
            for path, text in contents.items():
                if not path.exists():
                    with path.open("xb") as stream:
                        stream.write(text.encode())
            finding.file, finding.draft = contents
            return


def _is_free(path: Path, text: str) -> bool:
    return not path.is_symlink() and (
        not path.exists() or (path.is_file() and path.read_bytes() == text.encode())
    )


def draft(finding: Finding, name: str, tool: tools.Tool) -> str:
    explanation = finding.explanation
    pipeline = explanation.pipeline
    option = (
        f"--{pipeline}"
        if re.fullmatch(r"[\w-]+", pipeline)
        else f"--pass-pipeline=builtin.module({pipeline})"
    )
    parts = [
        f"# [mlir] {option}: {finding.title}",
        f"Kind: {finding.category}. {explanation.summary[:1].upper()}{explanation.summary[1:]}.",
        f"Version: LLVM {tool.version}",
        "## Command",
        _fenced("sh", shlex.join([tool.path.name, option, name])),
        _fenced("mlir", finding.text),
        "## Expected",
        _fenced("text", explanation.expected),
        "## Actual",
        _fenced("text", explanation.actual),
    ]
    if explanation.report:
        parts += ["## Counterexample", _fenced("text", explanation.report)]
    if explanation.confirmation:
        parts += ["## Confirmation", explanation.confirmation]
    return "\n\n".join(parts) + "\n"


def _fenced(language: str, text: str) -> str:
    return f"```{language}\n{text.rstrip()}\n```"
