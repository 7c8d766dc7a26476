"""`%%mlir PASSES [--mlir N] [--target T] [--no-alias]`: verifies what the passes make of the cell."""

import argparse
import re
import shlex
from typing import TYPE_CHECKING, NoReturn

from IPython.core.error import UsageError
from IPython.core.magic import no_var_expand

from gpumemlab.errors import GpumemlabError

if TYPE_CHECKING:
    from gpumemlab.verifier import Report

USAGE = "%%mlir PASS[,PASS...] [--mlir N|PATH|all] [--target nvptx64|x86-64] [--timeout SECONDS] [--no-alias]"
# The parts of a RUN line that are not passes.
_NOT_A_PASS = re.compile(
    r"//|RUN:|mlir-opt|%s|--(split-input-file|allow-unregistered-dialect|verify-\S+|mlir-\S+)"
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. Write {USAGE}")


def _as_pass(word: str) -> str:
    """`--name="a=1 b=2"` has lost its quotes by now, and a pipeline writes it as `name{a=1 b=2}`."""
    return re.sub(r"^-*([\w-]+)=(.*)", r"\1{\2}", word)


@no_var_expand  # IPython would otherwise evaluate a pass's {options} as Python
def mlir(line: str, cell: str) -> "Report":
    """Run passes on the MLIR in this cell, and prove the result right or show where it is wrong."""
    from gpumemlab.verifier import verify
    from gpumemlab.verifier.pairing import SOLVER_SECONDS
    from gpumemlab.verifier.source import File

    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("--passes", "--pass-pipeline", action="append", default=[])
    parser.add_argument("--mlir")
    parser.add_argument("--target")
    parser.add_argument("--timeout", type=float, default=SOLVER_SECONDS)
    parser.add_argument("--no-alias", action="store_true")
    try:
        # mlir-opt takes one dash or two.
        command = re.sub(r"(?<!\S)-(?=\w)", "--", line.partition("|")[0])
        options, words = parser.parse_known_args(shlex.split(command))
        passes = [_as_pass(word) for word in words if not _NOT_A_PASS.fullmatch(word)] + options.passes
        if not passes:
            parser.error("no pass is named")
        # The magic's own line comes first, so that line numbers are those in the cell's margin.
        text = File.of("\n" + cell, "cell")
        return verify(
            text,
            passes=passes,
            mlir=options.mlir,
            target=options.target,
            timeout=options.timeout,
            no_alias=options.no_alias,
        )
    except (GpumemlabError, ValueError) as error:
        raise UsageError(str(error)) from None
