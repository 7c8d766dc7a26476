"""What each RUN line has mlir-opt do to the test.

Only passes are taken from it. No flag is ever passed on, so none can write a file or load a plugin.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import dropwhile

from gpumemlab.errors import InputError
from gpumemlab.verifier.compiler import pass_list
from gpumemlab.verifier.lit.script import Command, Script, commands
from gpumemlab.verifier.source import MARKER

_OPT = re.compile(r"(?:.*[/\\%])?mlir-opt(?:-\d+)?(?:\.exe)?")
_PREFIX = re.compile(r"not|--crash|env|\w+=.*")
_CHECKERS = ("FileCheck", "count", "diff", "grep")
_FLAG = re.compile(r"--?([\w-]+)(?:=(.*))?", re.DOTALL)
_WITH_VALUE = ("o", "p", "pass-pipeline")  # which may be the next word
_NOT_A_PASS = re.compile(
    r"(?:mlir|verify|emit-bytecode|elide|log|remarks?|debug|stats|color)(?:-.*)?"
    r"|allow-unregistered-dialect|split-input-file|output-split-marker|dump-pass-pipeline"
)
_NOT_FOLLOWED = re.compile(r"load-\w+-plugin|irdl-file|no-implicit-module|run-reproducer")
OUTSIDE_PASSES = r"snapshot-op-locations|gpu-module-to-binary|gpu-lower-to-\w+-pipeline|sparsifier"
"""These write files or start other programs."""
_REACHES_OUT = re.compile(
    rf"{OUTSIDE_PASSES}|(?<=[{{\s])(?:l|toolkit|(?:[\w-]+-)?(?:file|filename|paths?|dir|cmd-options))(?=\s*=)"
)


@dataclass(frozen=True)
class Run:
    """The passes that the test has been through."""

    passes: tuple[str, ...] = ()
    marker: str = ""  # at which the test is split, if it is
    verifies_diagnostics: bool = False
    checks_stderr: bool = False


@dataclass(frozen=True)
class Refusal:
    reason: str
    by_design: bool = True  # the test asks for nothing that could be verified


Stream = Run | Refusal
_FOREIGN = Refusal("mlir-opt reads another file, or another tool's output")


def runs(script: Script) -> Iterator[tuple[int, Stream]]:
    """For each RUN line, what there is to verify or why there is nothing."""
    files: dict[str, Stream] = {"%s": Run()}
    for line, text in script.commands:
        try:
            found = commands(text)
        except InputError as error:
            yield line, Refusal(f"cannot read the RUN line: {error}", by_design=False)
            continue
        if unknown := re.search(r"%(?:if\b|\{[\w:-]+\})", text.partition("FileCheck")[0]):
            yield line, Refusal(f"the RUN line uses {unknown[0]}, which only lit can expand", by_design=False)
            continue
        results = _results(found, files)
        tools = [each.words[0] for each in found if each.words[0] not in _CHECKERS]
        if not results and any(
            _OPT.fullmatch(word.lstrip("$(`{")) for each in found for word in _parts(each)
        ):
            results = [Refusal("only a shell can tell how the RUN line runs mlir-opt", by_design=False)]
        elif tools and not results:
            results = [Refusal("the RUN line runs other tools than mlir-opt")]
        yield from ((line, each) for each in results)


def _parts(command: Command) -> list[str]:
    return [*command.words, *command.redirects.values()]


def _results(found: list[Command], files: dict[str, Stream]) -> list[Stream]:
    """Of several mlir-opts in a pipe, the last stands for all."""
    results: list[Stream] = []
    printed: Stream = _FOREIGN
    for command in found:
        tool, *words = list(dropwhile(_PREFIX.fullmatch, command.words)) or [""]
        source = printed if command.piped else files.get(command.redirects.get("<", ""), _FOREIGN)
        targets = [name for sign, name in command.redirects.items() if sign in (">", "1>", "&>", ">&")]
        if _OPT.fullmatch(tool):
            flags, inputs = _flags(words)
            if inputs:
                source = next((files[name] for name in inputs if name in files), _FOREIGN)
            printed = _through(source, flags, command)
            targets += (value for name, value in flags if name == "o")
            if command.piped and results and results[-1] is source and isinstance(printed, Run):
                results.pop()
            results.append(printed)
        elif tool == "cat" and len(words) <= 1:
            printed = files.get(words[0], _FOREIGN) if words else source
        elif tool == "tee" and not any(word.startswith("-") for word in words):
            printed = source
            targets += words
        else:
            printed = _FOREIGN
        files |= dict.fromkeys(targets, printed)
    nothing = Refusal("the RUN line names no passes")
    return [nothing if isinstance(each, Run) and not each.passes else each for each in results]


def _flags(words: list[str]) -> tuple[list[tuple[str, str]], list[str]]:
    flags, inputs, rest = list[tuple[str, str]](), list[str](), iter(words)
    for word in rest:
        if word == "--":
            inputs += rest
        elif word.isdigit() and flags and not flags[-1][1]:
            flags[-1] = flags[-1][0], word
        elif flag := _FLAG.fullmatch(word):
            apart = flag[2] is None and flag[1] in _WITH_VALUE
            flags.append((flag[1], next(rest, "") if apart else flag[2] or ""))
        elif word != "-":
            inputs.append(word)
    return flags, inputs


def _through(source: Stream, flags: list[tuple[str, str]], command: Command) -> Stream:
    if "not" in command.words[: next(n for n, word in enumerate(command.words) if _OPT.fullmatch(word))]:
        return Refusal("the RUN line expects mlir-opt to fail")
    if isinstance(source, Refusal):
        return source
    run = replace(source, checks_stderr=source.checks_stderr or "2>&1" in command.redirects)
    for name, value in flags:
        if _NOT_FOLLOWED.fullmatch(name):
            return Refusal(f"the RUN line needs --{name}, which is never passed on", by_design=False)
        if name == "split-input-file" and not source.passes:
            run = replace(run, marker=value or MARKER)
        elif name == "verify-diagnostics":
            run = replace(run, verifies_diagnostics=True)
        elif name != "o" and not _NOT_A_PASS.fullmatch(name):
            run = replace(run, passes=(*run.passes, *_passes(name, value)))
    if found := _REACHES_OUT.search(",".join(run.passes)):
        return Refusal(f"`{found[0]}` may use files or start programs, so it is not run", by_design=False)
    return run


def _passes(flag: str, value: str) -> tuple[str, ...]:
    if flag not in ("p", "pass-pipeline"):
        return (f"{flag}{{{value}}}" if value.strip() else flag,)
    whole = re.fullmatch(r"\s*(?:builtin\.module|any)\s*\((.*)\)\s*", value, re.DOTALL)
    inner = whole[1] if whole else value
    return pass_list(f"builtin.module({inner})") if inner.strip(" ,") else ()
