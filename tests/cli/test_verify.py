import json
import signal
import subprocess
import sys

import psutil
import pytest
from typer.testing import CliRunner

from gpumemlab.cli import app
from tests.verifier.test_cases import CASES
from tests.verifier.test_input import FOLDS
from tests.verifier.test_pairs import PAIRS
from tests.waiting import wait_until

pytestmark = pytest.mark.needs("mlir-opt")
COMMAND = [sys.executable, "-c", "from gpumemlab.cli import app; app()", "verify"]


def run(*arguments, stdin=None):
    return CliRunner().invoke(app, ["verify", *map(str, arguments)], input=stdin)


def write_pair(folder, before, after):
    paths = folder / "before it.mlir", folder / "after it.mlir"
    for path, text in zip(paths, (before, after), strict=True):
        path.write_text(text)
    return paths


@pytest.mark.parametrize(("name", "code"), [("double", 0), ("halve", 1), ("never defined", 3)])
def test_exit_codes_and_json(name, code, tmp_path):
    verdict, *sides = PAIRS[name]
    result = run(*write_pair(tmp_path, *sides), "--json")
    content = json.loads(result.stdout)
    assert (result.exit_code, content["verdict"]) == (code, verdict)
    assert [(each["name"], each["verdict"]) for each in content["functions"]] == [("f", verdict)]


def test_standard_input():
    result = run("-", "--passes", "canonicalize", stdin=FOLDS)
    assert result.exit_code == 0
    assert "@f: proved" in result.stdout
    assert "compiler: live, MLIR" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-", "--passes", "cse"], "<stdin>:3:"),
        (["missing.mlir", "--passes", "cse"], "missing.mlir"),
        (["-"], "either"),
        (["-", "-"], "only one"),
        (["-", "--passes", "cse", "--mlir", "3"], "not installed"),
    ],
)
def test_bad_input_exits_2(arguments, message):
    result = run(*arguments, stdin=FOLDS.replace("addi", "nope"))
    assert result.exit_code == 2
    assert message in result.stderr


@pytest.mark.needs("mlir-opt-19", "mlir-runner-19")
def test_emit_with_every_version(tmp_path):
    options = "--passes", "gpu-decompose-memrefs", "--mlir", "all", "--emit", tmp_path, "--json"
    (function,) = json.loads(run(CASES / "decompose_dynamic_store.mlir", *options).stdout)["functions"]
    assert function["confirmation"].startswith("confirmed: run on mlir-runner 19")
    assert function["counterexample"]["thread"] == {"block": [0, 0, 0], "thread": [1, 0, 0]}
    assert sorted(path.name for path in (tmp_path / "k").iterdir()) == [
        "after.mlir",
        "before.mlir",
        "report.txt",
        "run.sh",
    ]


def test_names_steer_neither_the_terminal_nor_the_path(tmp_path):
    _, *sides = PAIRS["halve"]
    paths = write_pair(tmp_path, *(side.replace("@f", r'@"../\1B[2J$(x)"') for side in sides))
    result = run(*paths, "--emit", tmp_path / "out")
    assert r"@../\x1b[2J$(x): refuted" in result.stdout
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["_____2J__x_"]


@pytest.mark.gpu
@pytest.mark.needs("mlir-opt-22", "mlir-translate-22", "llc-22")
def test_the_gpu_confirms_rotated_operands(tmp_path):
    result = run(
        CASES / "ptx_operand_order.mlir", "--passes", "convert-nvvm-to-llvm", "--mlir", 22, "--emit", tmp_path
    )
    assert "confirmed: run on the GPU, byte 0 is ff in BEFORE and 01 in AFTER" in result.stdout


def test_ctrl_c_leaves_no_compiler_behind(tmp_path):
    compiler, started = tmp_path / "mlir-opt", tmp_path / "started"
    compiler.write_text(
        f'#!/bin/sh\n[ "$1" = --version ] && echo "LLVM version 22.0.0" && exit\n'
        f'sleep 99 &\necho $! > "{started}"\nwait\n'
    )
    compiler.chmod(0o755)
    command = [*COMMAND, CASES / "decompose_loop.mlir", "--passes", "cse", "--mlir", compiler]
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler)
    ) as process:
        wait_until(lambda: started.exists() and started.read_text().strip())
        sleeper = psutil.Process(int(started.read_text()))
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 130
    wait_until(lambda: not sleeper.is_running() or sleeper.status() == psutil.STATUS_ZOMBIE)
