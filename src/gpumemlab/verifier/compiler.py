"""Runs mlir-opt over a file, and narrows a failure down to the functions that cause it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from gpumemlab import tools
from gpumemlab.errors import InputError
from gpumemlab.ir import GENERIC_FORM, Op, parse_module
from gpumemlab.ir.printer import print_op
from gpumemlab.ir.text import split
from gpumemlab.verifier.semantics.symbol_table import FUNCTIONS, entries, reachable
from gpumemlab.verifier.source import MARKER, File

_COMMON = ("--allow-unregistered-dialect", "--mlir-disable-threading")
PRINTING = (*_COMMON, *GENERIC_FORM, "--mlir-print-debuginfo")
_ERROR = re.compile(r"^(?:within split at \S+ offset )?(?:\S+: )?error: .*", re.MULTILINE)
_BAD_PIPELINE = re.compile(
    r"PassPipeline Parser|failed to add `|<Pass-Options-Parser>|unable to schedule pass"
)
_NEEDS_NESTING = re.compile(r"on a PassManager intended to run on 'builtin.module'")


def pass_list(passes: str | Sequence[str]) -> tuple[str, ...]:
    """Takes "a,b", "--a --b", "builtin.module(a,func.func(b))" or a list of such."""
    found: list[str] = []
    for text in [passes] if isinstance(passes, str) else passes:
        for part in (word for piece in split(text.strip()) for word in split(piece, " ")):
            if whole := re.fullmatch(r"builtin\.module\((.*)\)", part, re.DOTALL):
                found += split(whole[1])
            else:
                found.append(re.sub(r"^([\w-]+)=\"?(.*?)\"?$", r"\1{\2}", part.lstrip("-")))
    if not found:
        raise InputError("no passes are named")
    return tuple(found)


@dataclass(frozen=True)
class Outcome:
    """What the passes made of one section, or of some of its functions."""

    section: int
    before: Op
    after: Op | None
    failure: str = ""
    only: tuple[str, ...] | None = None


class Compiler:
    def __init__(self, version: tools.Version) -> None:
        self.version = version
        self.last: tools.Output | None = None
        self.nested: dict[str, str] = {}

    def _run(self, arguments: Sequence[str], text: str) -> tools.Output:
        splitting = ["--split-input-file"] if f"\n{MARKER}\n" in f"\n{text}\n" else []
        output = tools.run("mlir-opt", [*arguments, *splitting], text, version=self.version)
        self.last = replace(output, stdout="")  # only its provenance is needed, and the text can be large
        return output

    @property
    def major(self) -> int | None:
        return int(self.last.version.partition(".")[0]) if self.last else None

    def read(self, file: File) -> list[Op]:
        """Each section, checked and in generic form."""
        output = self._run(PRINTING, file.only(range(len(file.sections))))
        if output.failure:
            lines = file.locate(output.failure).splitlines()
            raise InputError("\n".join(line[:400] for line in lines[:20]).replace("error: ", "", 1))
        return _modules(output)

    def apply(self, passes: Sequence[str], text: str, printing: Sequence[str] = PRINTING) -> tools.Output:
        def run() -> tools.Output:
            return self._run([_pipeline(self.pipeline(passes)), *printing], text)

        output = run()
        if _NEEDS_NESTING.search(output.stderr):
            self.nested |= {each: self._nest(each) for each in passes}
            output = run()
        return _check_pipeline(output)

    def pipeline(self, passes: Sequence[str]) -> tuple[str, ...]:
        """The passes, nested as far as `apply` has found necessary."""
        return tuple(self.nested.get(each, each) for each in passes)

    def _nest(self, element: str) -> str:
        """A pass that cannot run on a module runs on the op that it names, or else on functions."""
        refusal = self._run([_pipeline([element])], "").stderr
        if not _NEEDS_NESTING.search(refusal):
            return element
        anchor = re.search(r"restricted to '([\w.]+)'", refusal)
        return f"{anchor[1] if anchor else 'func.func'}({element})"

    def listing(self, passes: Sequence[str], file: File) -> str:
        """The result in custom form, for reading."""
        for printing in ((*_COMMON, "--mlir-print-local-scope"), (*_COMMON, *GENERIC_FORM)):
            output = self.apply(passes, file.only(range(len(file.sections))), printing)
            if output.returncode == 0:  # some versions' custom printers crash
                break
        return output.stdout.strip() or file.locate(output.failure or "")

    def transform(self, passes: Sequence[str], file: File, before: Sequence[Op]) -> list[Outcome]:
        """One run does it all. If that fails, halve the input until the failure has an owner."""

        def sections(numbers: range) -> list[Outcome]:
            output = self.apply(passes, file.only(numbers))
            if not (failure := _failure(output, file)):
                return list(map(Outcome, numbers, before[numbers.start :], _modules(output)))
            if output.returncode is None:  # halving a hang would only hang again
                return [Outcome(number, before[number], None, failure) for number in numbers]
            if len(numbers) > 1:
                return sections(numbers[: len(numbers) // 2]) + sections(numbers[len(numbers) // 2 :])
            return self._isolate(passes, file, Outcome(numbers[0], before[numbers[0]], None, failure))

        return sections(range(len(before)))

    def _isolate(self, passes: Sequence[str], file: File, whole: Outcome) -> list[Outcome]:
        def attempt(names: Sequence[str]) -> Iterator[Outcome]:
            for half in filter(None, (names[: len(names) // 2], names[len(names) // 2 :])):
                module = excerpt(whole.before, half)
                output = self.apply(passes, print_op(module, locations=True))
                failure = _failure(output, file)
                if failure and len(half) > 1:
                    yield from attempt(half)
                else:
                    after = None if failure else parse_module(output.stdout)
                    yield Outcome(whole.section, module, after, failure, tuple(half))

        names = [entry.name for entry in entries(whole.before).values() if entry.has_body]
        parts = list(attempt(list(dict.fromkeys(names)))) if len(names) > 1 else []
        return parts if any(part.failure for part in parts) else [whole]


def excerpt(module: Op, names: Sequence[str]) -> Op:
    """The module without the functions that these do not need."""
    needed = reachable(names, entries(module).values())

    def trimmed(op: Op) -> Op:
        if not op.name.endswith(".module"):
            return op
        kept = (child for child in op.children if child.name not in FUNCTIONS or child.symbol in needed)
        return replace(op, regions=((replace(op.regions[0][0], ops=tuple(map(trimmed, kept))),),))

    return trimmed(module)


def _pipeline(passes: Iterable[str]) -> str:
    return f"--pass-pipeline=builtin.module({','.join(passes)})"


def _modules(output: tools.Output) -> list[Op]:
    return [parse_module(text) for text in re.split(rf"^{MARKER}$", output.stdout, flags=re.MULTILINE)]


def _first_error(output: tools.Output) -> str:
    found = _ERROR.search(output.stderr)
    return found[0][:400] if found else ""


def _failure(output: tools.Output, file: File) -> str:
    """The first line only: the source that mlir-opt quotes is not always the user's."""
    if output.returncode is not None and output.returncode >= 0 and (error := _first_error(output)):
        return re.sub(r"^(.*?:\d+):\d+: error", r"\1: error", file.locate(error))
    assertion = re.search(r"Assertion .*|LLVM ERROR: .*", output.stderr)
    return (output.failure or "").partition("\n")[0] + (f": {assertion[0][:400]}" if assertion else "")


def _check_pipeline(output: tools.Output) -> tools.Output:
    if output.returncode and _BAD_PIPELINE.search(output.stderr):
        cause = _first_error(output).rpartition("error: ")[2]
        raise InputError(f"mlir-opt {output.version.partition('.')[0]} cannot run these passes: {cause}")
    return output
