import json
import os
import signal
import subprocess

import psutil
import pytest

from gpumemlab import tools
from gpumemlab.tools.pool import Lost, Pool
from tests.cli.test_verify import COMMAND, run
from tests.verifier.test_input import FOLDS
from tests.waiting import wait_until

pytestmark = pytest.mark.needs("mlir-opt")
SLOT = """func.func @{name}() -> i32 {{
  %v = arith.constant {value} : i32
  %m = memref.alloca() : memref<i32>
  memref.store %v, %m[] : memref<i32>
  %r = memref.load %m[] : memref<i32>
  return %r : i32
}}
"""
# With 41 as a constant, this build of the compiler gets it wrong.
MISCOMPILES = '"$real" "$@" | sed "s/41 : i32/42 : i32/"'


@pytest.fixture
def tests(tmp_path):
    folder = tmp_path / "my tests"
    (folder / "deeper").mkdir(parents=True)
    sections = [
        SLOT.format(name="right", value=7) + SLOT.format(name="wrong", value=41),
        "// expected-error @+1 {{no}}\nfunc.func @g() { my.op }\n",
        SLOT.format(name="last", value=8) + "// expected-remark @below {{said by another pass}}\n",
    ]
    head = f"// RUN: mlir-opt %s -sroa -mem2reg -split-input-file -verify-diagnostics -o {tmp_path}/out\n"
    (folder / "slots.mlir").write_text(head + "// -----\n".join(sections))
    (folder / "deeper" / "shell.mlir").write_text(f"// RUN: touch {tmp_path}/out\n{FOLDS}")
    return folder


def test_a_folder_ends_with_a_table(tests, tmp_path):
    result = run("--lit", tests, "--jobs", 1)
    assert result.exit_code == 0
    assert result.stdout.splitlines()[-1].split() == ["total", "-", "-", "-", "-", "3", "-", "2", "-"]
    assert "slots.mlir:16: the section expects an error" in result.stdout
    assert (result.stderr, (tmp_path / "out").exists()) == ("", False)


def test_nothing_bad_hides_the_rest(tests, patched_compiler):
    (tests / "binary.mlir").write_bytes(b"\xff\xfe")
    (tests / "pass.mlir").write_text(f"// RUN: mlir-opt %s -no-such-pass\n{FOLDS}")
    (tests / "dialect.mlir").write_text("// RUN: mlir-opt %s -cse\n\nfunc.func @g() { my.op }")
    result = run("--lit", tests, "--json", "--mlir", patched_compiler(MISCOMPILES))
    content = json.loads(result.stdout)
    assert (result.exit_code, content["verdict"]) == (1, "refuted")
    found = [(each["name"], each["line"], each["verdict"]) for each in content["functions"]]
    assert found == [("right", 2, "proved"), ("wrong", 9, "refuted"), ("last", 20, "proved")]
    binary, dialect, lacking = (each for each in content["skipped"] if not each["by_design"])
    assert "not UTF-8" in binary["reason"]
    assert (dialect["reason"], dialect["line"]) == ("mlir-opt lacks the dialect my", 3)
    assert lacking["reason"] == "mlir-opt lacks the pass no-such-pass"


def test_verifying_nothing_is_no_success(tests):
    result = run("--lit", tests / "deeper")
    assert result.exit_code == 3
    assert "Nothing could be verified" in result.stdout


@pytest.mark.parametrize(
    ("option", "row", "code"),
    [("--mlir", ["proved", "refuted"], 1), ("--baseline", ["refuted", "proved"], 0)],
)
def test_a_baseline_leaves_only_the_differences(tests, patched_compiler, option, row, code):
    builds = {"--baseline": tools.find("mlir-opt").path, option: patched_compiler(MISCOMPILES)}
    result = run("--lit", tests, "--jobs", 1, *(word for pair in builds.items() for word in pair))
    assert result.exit_code == code
    assert "differ on 1 of 2 sections" in result.stdout
    assert result.stdout.splitlines()[-1].split()[-5:-2] == ["@wrong", *row]
    assert "@right" not in result.stdout and "@last" not in result.stdout


def test_a_baseline_that_always_crashes_is_named(tests, tmp_path):
    broken = tmp_path / "broken"
    broken.write_text('#!/bin/sh\n[ "$1" = --version ] && echo "LLVM version 22.0.0" || kill -SEGV $$\n')
    broken.chmod(0o755)
    result = run("--lit", tests, "--jobs", 1, "--baseline", broken)
    assert result.exit_code == 0
    assert "only for the baseline: mlir-opt crashed" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--lit", "missing"], "no file or folder missing"),
        (["--lit", __file__, "--passes", "cse"], "neither --passes"),
        (["--lit", __file__, "--mlir", "all"], "one build"),
        (["--lit", __file__, "--baseline", "3"], "not installed"),
        (["--lit", __file__, "--baseline", "1+"], "is the build under test"),
        (["--lit", __file__, "--timeout", "0"], "above 0"),
        (["a", "--passes", "cse", "--baseline", "19"], "need --lit"),
        ([".", "--passes", "cse"], "add --lit"),
        ([__file__], "from the RUN lines"),
    ],
)
def test_bad_usage_exits_2(arguments, message):
    result = run(*arguments)
    assert result.exit_code == 2
    assert message in result.stderr


def test_ctrl_c_ends_the_workers_and_their_compilers(tests, patched_compiler, tmp_path):
    started = tmp_path / "started"
    compiler = patched_compiler(f'touch "{started}"; sleep 99')
    with subprocess.Popen(
        [*COMMAND, "--lit", tests, "--mlir", compiler, "--jobs", "1"],
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        wait_until(started.exists, 60)
        family = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.communicate(timeout=20)[0]
    assert process.returncode == 130
    wait_until(lambda: all(not each.is_running() or each.status() == psutil.STATUS_ZOMBIE for each in family))


def test_a_worker_that_dies_loses_only_its_task():
    lost = []
    with Pool(os._exit, [1, 2], 1) as pool:
        while pool.busy:
            lost += filter(None, [pool.receive(1)])
    assert lost == [Lost(1), Lost(2)]
