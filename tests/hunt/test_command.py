import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from typer.testing import CliRunner

from gpumemlab import verify
from gpumemlab.cli import app
from gpumemlab.verifier.hunt import hunt
from tests.waiting import wait_until

COMMAND = (sys.executable, "-m", "gpumemlab", "hunt")
PATIENCE = 120


def run(*arguments):
    return CliRunner().invoke(app, ["hunt", *map(str, arguments)])


def names(folder):
    return [path.name for path in folder.iterdir()]


def alive(processes):
    def running(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(running, processes))


@pytest.mark.needs("mlir-opt-22", "mlir-translate-22", "llc-22")
@pytest.mark.thorough
def test_findings_are_written_verify_alone_and_repeat_with_any_number_of_workers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = (
        "convert-nvvm-to-llvm",
        "--mlir",
        22,
        "--seed",
        1,
        "--rounds",
        3,
        "--seconds",
        PATIENCE,
        "--json",
    )
    first, second = (run(*options, "--jobs", jobs) for jobs in (1, 3))
    assert first.exit_code == 1
    findings = json.loads(first.stdout)["findings"]
    assert findings == json.loads(second.stdout)["findings"]
    assert len({finding["symptom"] for finding in findings}) >= 4
    for finding in findings:
        text, draft = (Path(finding[key]).read_text() for key in ("file", "draft"))
        assert verify(text, passes="convert-nvvm-to-llvm", mlir=22).verdict == finding["verdict"]
        assert all(part in draft for part in (text, "LLVM 22.", finding["expected"], finding["actual"]))
        assert finding["verdict"] != "refuted" or finding["confirmation"].startswith("confirmed")
    assert names(tmp_path) == ["findings"]
    assert len(names(tmp_path / "findings")) == 2 * len(findings)


@pytest.mark.needs("mlir-opt-19")
def test_the_lost_offset_is_one_small_finding():
    report = hunt("gpu-decompose-memrefs", mlir=19, seed=0, rounds=1, seconds=PATIENCE)
    (finding,) = (each for each in report.findings if each.verdict == "refuted")
    assert finding.symptom == "a wrong address"
    assert finding.count > 5
    assert finding.text.count("\n") <= 10


@pytest.mark.needs("mlir-opt-22")
def test_a_fault_that_no_release_has_is_found(patched_compiler):
    path = patched_compiler('"$real" "$@" | sed \'s/ \\* s1/ * s1 * 2/\'')
    arguments = {"seed": 0, "rounds": 1, "seconds": PATIENCE}
    assert all(each.verdict != "refuted" for each in hunt("gpu-decompose-memrefs", **arguments).findings)
    findings = hunt("gpu-decompose-memrefs", mlir=path, **arguments).findings
    assert "a wrong address" in [finding.symptom for finding in findings]


@pytest.mark.needs("mlir-opt")
def test_it_stops_on_time_even_inside_a_hanging_compiler(patched_compiler, tmp_path):
    before = set(psutil.Process().children(recursive=True))
    path = patched_compiler(f'echo $$ >> "{tmp_path}/pids"; exec sleep 600')
    report = hunt("sroa", mlir=path, seconds=5)
    assert 5 <= report.seconds < 9  # the compiler's own limit is 10
    assert report.exit_code == 3
    assert set(psutil.Process().children(recursive=True)) == before
    pids = map(int, (tmp_path / "pids").read_text().split()) if (tmp_path / "pids").exists() else ()
    sleepers = [psutil.Process(pid) for pid in pids if psutil.pid_exists(pid)]
    wait_until(lambda: not alive(sleepers), PATIENCE)


@pytest.mark.needs("mlir-opt")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_stopping_it_keeps_the_findings_and_leaves_no_process(stop, tmp_path):
    arguments = [*COMMAND, "sroa", "--seed", "1", "--seconds", "600", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(
        arguments, cwd=tmp_path, env=environment, start_new_session=True, text=True, **pipes
    ) as process:
        try:
            wait_until(lambda: process.poll() is not None or list(tmp_path.glob("findings/*.md")), PATIENCE)
            family = psutil.Process(process.pid).children(recursive=True)
        finally:
            os.killpg(process.pid, stop)
        output, messages = process.communicate(timeout=PATIENCE)
    wait_until(lambda: not alive(family), PATIENCE)
    assert "Traceback" not in messages
    if stop != signal.SIGKILL:
        report = json.loads(output)
        assert (process.returncode, report["interrupted"]) == (1, True)
        assert {tmp_path / each["file"] for each in report["findings"]} == {*tmp_path.glob("findings/*.mlir")}
        assert names(tmp_path) == ["findings"]


@pytest.mark.needs("mlir-opt")
def test_it_runs_from_a_script_with_no_main_guard(tmp_path):
    (tmp_path / "random.py").write_text("raise SystemExit('the working directory was imported')")
    script = (
        "from gpumemlab.verifier.hunt import hunt; print(hunt('sroa', rounds=1, seed=2).generated.total())"
    )
    done = subprocess.run(
        [sys.executable, "-P", "-"], input=script, cwd=tmp_path, capture_output=True, text=True
    )
    assert int(done.stdout) > 20
    assert names(tmp_path) == ["random.py"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["canonicalize"], "choose from launches, slots"),
        (["nests"], "name the passes"),
        (["nests", "--passes", ""], "no passes are named"),
        pytest.param(
            ["nests", "--passes", "cse,nothing", "--out", "."],
            "cannot run",
            marks=pytest.mark.needs("mlir-opt"),
        ),
        (["sroa", "--seconds", "0"], "above 0"),
        (["sroa", "--seconds", "nan"], "above 0"),
        (["sroa", "--jobs", "0"], "from 1 to"),
        (["sroa", "--rounds", "0"], "at least one round"),
        (["sroa", "--mlir", "7"], "mlir-opt 7 is not installed"),
        (["sroa", "--mlir", "nowhere"], "neither a version number nor"),
        pytest.param(
            ["convert-nvvm-to-llvm", "--mlir", "21"], "need MLIR 22", marks=pytest.mark.needs("mlir-opt-21")
        ),
        pytest.param(["sroa", "--out", __file__], "it is a file", marks=pytest.mark.needs("mlir-opt")),
    ],
)
def test_bad_usage_is_explained(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = run(*arguments)
    assert result.exit_code == 2
    assert message in result.stderr
    assert names(tmp_path) == []
