"""Every run of mlir-opt: over a user's file, or over a batch of the hunt's programs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from gpumemlab import tools
from gpumemlab.errors import InputError, ToolFailed
from gpumemlab.ir import GENERIC_FORM, Op, parse_module
from gpumemlab.ir.printer import print_op
from gpumemlab.ir.reader import NotGenericForm
from gpumemlab.ir.text import split
from gpumemlab.verifier.isolation import Failed, isolate, narrow
from gpumemlab.verifier.semantics.symbol_table import FUNCTIONS, SymbolTable, entries
from gpumemlab.verifier.source import MARKER, File

_COMMON = ("--allow-unregistered-dialect", "--mlir-disable-threading")
PRINTING = (*_COMMON, *GENERIC_FORM, "--mlir-print-debuginfo")
_ERROR = re.compile(r"^(?:within split at \S+ offset )?(?:\S+: )?error: .*", re.MULTILINE)
_BAD_PIPELINE = re.compile(
    r"PassPipeline Parser|failed to add `|<Pass-Options-Parser>|unable to schedule pass"
)
_NEEDS_NESTING = re.compile(r"on a PassManager intended to run on 'builtin.module'")
GARBLED = "mlir-opt garbled its output"

HANG_SECONDS = 10.0  # a batch of the hunt takes a fraction of one
_BATCH = (*GENERIC_FORM, "--split-input-file", "--mlir-disable-threading")
# Asked to show its pipeline, mlir-opt does so before each section, on the stream that a crash does not lose.
_STARTED = re.compile(r"^Pass Manager with \d+ passes:", re.MULTILINE)


def pass_list(passes: str | Sequence[str]) -> tuple[str, ...]:
    """Takes "a,b", "--a --b", "builtin.module(a,func.func(b))" or a list of such."""
    found: list[str] = []
    for text in passes if isinstance(passes, Iterable) and not isinstance(passes, str) else [passes]:
        if not isinstance(text, str):
            raise InputError(f"passes must be a string or a list of strings, and {text!r:.60} is neither")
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
        if output.returncode in (0, 1) and _first_error(output):
            lines = file.locate(output.stderr.strip()).splitlines()
            raise InputError("\n".join(line[:400] for line in lines[:20]).replace("error: ", "", 1))
        if isinstance(modules := _modules(output, len(file.sections), file), Failed):
            raise ToolFailed(modules.message)
        return modules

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

        def attempt(numbers: Sequence[int]) -> list[Op] | Failed:
            output = self.apply(passes, file.only(numbers))
            result = _modules(output, len(numbers), file)
            # Halving a hang would only hang again.
            return (
                replace(result, cuts=())
                if isinstance(result, Failed) and output.returncode is None
                else result
            )

        outcomes: list[Outcome] = []
        for numbers, result in isolate(range(len(before)), attempt):
            if not isinstance(result, Failed):
                outcomes += (Outcome(n, before[n], after) for n, after in zip(numbers, result, strict=True))
            elif len(numbers) == 1 and result.cuts != ():
                outcomes += self._by_function(passes, file, numbers[0], before[numbers[0]], result)
            else:
                outcomes += (Outcome(n, before[n], None, result.message) for n in numbers)
        return outcomes

    def stages(self, passes: Sequence[str], file: File, outcome: Outcome) -> Iterator[Op | None]:
        """What ever more of the passes, short of all, make of an outcome's input; None where they fail."""
        text = (
            file.only([outcome.section]) if outcome.only is None else print_op(outcome.before, locations=True)
        )
        for count in range(1, len(passes)):
            result = _modules(self.apply(passes[:count], text), 1, file)
            yield None if isinstance(result, Failed) else result[0]

    def _by_function(
        self, passes: Sequence[str], file: File, section: int, module: Op, failed: Failed
    ) -> Iterator[Outcome]:
        names = list(dict.fromkeys(entry.name for entry in entries(module).values() if entry.has_body))

        def attempt(some: Sequence[str]) -> list[Op] | Failed:
            return _modules(self.apply(passes, print_op(excerpt(module, some), locations=True)), 1, file)

        for some, result in narrow(names, failed, attempt):
            part, only = (module, None) if len(some) == len(names) else (excerpt(module, some), tuple(some))
            if isinstance(result, Failed):
                yield Outcome(section, part, None, result.message, only)
            else:
                yield Outcome(section, part, result[0], only=only)


def excerpt(module: Op, names: Sequence[str]) -> Op:
    """The module without the functions that these do not need."""
    needed = SymbolTable(module).reachable(names)

    def trimmed(op: Op) -> Op:
        if not op.name.endswith(".module"):
            return op
        kept = (child for child in op.children if child.name not in FUNCTIONS or child.symbol in needed)
        return replace(op, regions=((replace(op.regions[0][0], ops=tuple(map(trimmed, kept))),),))

    return trimmed(module)


def _pipeline(passes: Iterable[str]) -> str:
    return f"--pass-pipeline=builtin.module({','.join(passes)})"


def _modules(output: tools.Output, count: int, file: File) -> list[Op] | Failed:
    """A module for each section that went in, or why not."""
    if output.failure:
        return Failed(_failure(output, file))
    texts = re.split(rf"^{MARKER}$", output.stdout, flags=re.MULTILINE)
    if not output.stdout.strip():
        return Failed("mlir-opt printed no IR")
    if len(texts) != count:
        return Failed(f"mlir-opt was given {count} of the file's sections, and printed {len(texts)}")
    try:
        return [parse_module(text) for text in texts]
    except NotGenericForm as error:
        return Failed(f"{GARBLED}: {error}")


def _first_error(output: tools.Output) -> str:
    found = _ERROR.search(output.stderr)
    return found[0][:400] if found else ""


def _failure(output: tools.Output, file: File) -> str:
    """The first line only: the source that mlir-opt quotes is not always the user's."""
    if output.returncode is not None and output.returncode >= 0 and (error := _first_error(output)):
        return re.sub(r"^(.*?:\d+):\d+: error", r"\1: error", file.locate(error))
    return _ending(output)


def _ending(output: tools.Output) -> str:
    ending = (output.failure or "mlir-opt lost some of its output").partition("\n")[0][:400]
    assertion = re.search(r"Assertion .*|LLVM ERROR: .*|UNREACHABLE .*", output.stderr)
    return f"{ending}: {assertion[0][:400]}" if assertion else ending


def _check_pipeline(output: tools.Output) -> tools.Output:
    if output.returncode and _BAD_PIPELINE.search(output.stderr):
        cause = _first_error(output).rpartition("error: ")[2]
        raise InputError(f"mlir-opt {output.version.partition('.')[0]} cannot run these passes: {cause}")
    return output


@dataclass(frozen=True)
class Compiled:
    """What the pass made of a program, in generic form, or why it made nothing."""

    after: str = ""
    failure: str = ""
    fatal: bool = False  # a crash or a hang, as opposed to an error message


def read_all(tool: tools.Tool, texts: Sequence[str]) -> list[str]:
    """Each program in generic form. As nested modules, they are read eight times as fast as sections are."""
    modules = (text if text.startswith("module") else f"module {{\n{text}}}\n" for text in texts)
    output = tools.execute(tool, _BATCH, f"module {{\n{''.join(modules)}}}\n")
    if output.failure:
        raise InputError(
            f"mlir-opt {tool.version} cannot read the programs of this hunt: {_cause(output.failure)}"
        )
    return re.findall(r'^  "builtin\.module".*?^  \}\).*?$', output.stdout, re.MULTILINE | re.DOTALL)


def compile_some(tool: tools.Tool, pipeline: str, texts: Sequence[str]) -> list[Compiled]:
    """The results for the leading programs: at least one, and none past the first that is fatal."""

    def attempt(some: Sequence[str]) -> list[Compiled] | Failed:
        output = _run_batch(tool, pipeline, some)
        messages, afters = _STARTED.split(output.stderr)[1:], output.stdout.split(f"{MARKER}\n")
        if output.returncode == 1 and not messages:
            cause = _cause(output.stderr)
            raise InputError(
                f"mlir-opt {tool.version} cannot run {pipeline} on this hunt's programs: {cause}"
            )
        if output.returncode in (0, 1) and len(messages) == len(afters) == len(some):
            return list(map(_result, afters, messages))
        # The last to start is only a suspect: an earlier one may have spoilt the heap. A hang names none.
        ending = (
            f"mlir-opt exited with status {output.returncode}"
            if (output.returncode or 0) > 0
            else _ending(output)
        )
        return Failed(
            ending, (len(messages) - 1, len(messages)) if messages else range(len(some)), owned=True
        )

    results: list[Compiled] = []
    for _, result in isolate(texts, attempt):
        if isinstance(result, Failed):
            return [*results, Compiled(failure=result.message, fatal=True)]
        results += result
    return results


def first_fatal(tool: tools.Tool, pipeline: str, texts: Sequence[str]) -> int | None:
    """The position of the program during which the compiler dies, from a single run unless it hangs."""
    output = _run_batch(tool, pipeline, texts)
    if output.returncode in (0, 1):
        return None
    if started := len(_STARTED.findall(output.stderr)):
        return started - 1
    return next((n for n, text in enumerate(texts) if compile_some(tool, pipeline, [text])[0].fatal), None)


def _run_batch(tool: tools.Tool, pipeline: str, texts: Sequence[str]) -> tools.Output:
    arguments = (_pipeline([pipeline]), "--dump-pass-pipeline", *_BATCH)
    return tools.execute(tool, arguments, f"{MARKER}\n".join(texts), timeout=HANG_SECONDS)


def _result(after: str, messages: str) -> Compiled:
    if "error: " in messages:
        return Compiled(failure=_cause(messages))
    return Compiled(after) if after.strip() else Compiled(failure="mlir-opt printed no IR")


def _cause(message: str) -> str:
    """The first error, without its place in the batch."""
    error = re.search(r"error: (.*)", message)
    return (error[1] if error else message.strip().partition("\n")[0])[:400]
