import re
import sys
from pathlib import Path

import psutil
import pytest

from gpumemlab import InputError, tools
from gpumemlab.errors import ToolFailed, ToolMissing
from gpumemlab.models.targets import target_named
from gpumemlab.models.types import IntType
from gpumemlab.tools import recordings
from gpumemlab.tools.compile import TO_BARE_POINTER_PTX, mlir_opt, outlined_kernel
from gpumemlab.tools.llvm_layout import fold_geps
from gpumemlab.tools.output import scrub
from gpumemlab.tools.runner import install_command


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a shell script where the kit looks for compilers, and nothing else."""
    folder = tmp_path / "with space"
    folder.mkdir()
    monkeypatch.setenv("GPUMEMLAB_PATH", str(folder))
    monkeypatch.setattr(recordings, "FOLDER", tmp_path / "recorded")

    def write(name, version, body="cat"):
        script = folder / name
        script.write_text(f'#!/bin/sh\n[ "$1" = --version ] && exec echo "LLVM version {version}"\n{body}\n')
        script.chmod(0o755)
        return script

    return write


def test_versions_are_chosen_by_what_the_tool_says(install):
    install("mlir-opt", "9.0.1")
    install("mlir-opt-21", "21.1.8")
    patched = install("mlir-opt-19", "19.1.7")
    install("mlir-opt-helper", "30.0.0")
    wanted = [None, 19, "9", "20+", patched, str(patched)]
    assert [tools.find("mlir-opt", version).major for version in wanted] == [21, 19, 9, 21, 19, 19]
    assert tools.find("mlir-opt", 22) is tools.find("mlir-opt", "22+") is None


@pytest.mark.parametrize(
    ("version", "cause"), [("latest", "neither a version"), (sys.executable, "does not look like")]
)
def test_a_bad_path_names_its_cause(version, cause):
    with pytest.raises(InputError, match=cause):
        tools.find("mlir-opt", version)


def test_only_the_very_same_call_is_replayed(install, monkeypatch):
    install("mlir-opt", "22.1.8")
    monkeypatch.setenv("GPUMEMLAB_RECORD", str(recordings.FOLDER))
    live = tools.run("mlir-opt", ["--sroa"], "é\n")
    monkeypatch.setenv("GPUMEMLAB_PATH", "")
    replayed = tools.run("mlir-opt", ["--sroa"], "é\n")
    assert (live.label, replayed.label) == ("live, MLIR 22.1.8", "recorded, MLIR 22.1.8")
    assert live.stdout == replayed.stdout == "é\n"
    for arguments, stdin, version in [(["--cse"], "é\n", 22), (["--sroa"], "é", 22), (["--sroa"], "é\n", 19)]:
        with pytest.raises(ToolMissing, match=f"apt install mlir-{version}-tools"):
            tools.run("mlir-opt", arguments, stdin, version=version)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("kill -SEGV $$", r"crashed \(SIGSEGV\)"),
        ("echo '<stdin>:1:2: error: no register' >&2", "no register"),
        ("exit 3", "status 3"),
    ],
)
def test_failures_become_messages(install, body, message):
    install("mlir-opt", "22.1.8", body)
    with pytest.raises(ToolFailed, match=message):
        tools.run("mlir-opt", []).checked()


def test_a_hang_is_ended_with_its_children(install, tmp_path):
    install("mlir-opt", "22.1.8", f"sleep 600 & echo $! > '{tmp_path}/child'; wait")
    assert "time limit" in tools.run("mlir-opt", [], timeout=2).failure
    child = int((tmp_path / "child").read_text())
    if psutil.pid_exists(child):
        _, alive = psutil.wait_procs([psutil.Process(child)], timeout=2)
        assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


@pytest.mark.needs("mlir-opt-22")
@pytest.mark.parametrize("variable", ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"])
@pytest.mark.parametrize("toolkit", ["gone", "."])
def test_a_toolkit_that_is_gone_or_has_no_libdevice_is_ignored(monkeypatch, tmp_path, variable, toolkit):
    monkeypatch.setenv(variable, str(tmp_path / toolkit))
    text = (Path(__file__).parents[1] / "cases" / "decompose_dynamic_store.mlir").read_text()
    output = mlir_opt(text, "gpu-decompose-memrefs", *TO_BARE_POINTER_PTX, mlir=22)
    assert "st.global" in outlined_kernel(output).ptx


def test_a_whole_toolkit_is_passed_on(install, monkeypatch, tmp_path):
    install("mlir-opt", "22.1.8", 'printf %s "$CUDA_HOME"')
    (tmp_path / "nvvm" / "libdevice").mkdir(parents=True)
    (tmp_path / "nvvm" / "libdevice" / "libdevice.10.bc").touch()
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    assert tools.run("mlir-opt", []).stdout == str(tmp_path)


def test_a_compiler_is_found_where_the_advice_puts_it(install, monkeypatch, tmp_path):
    script = install("mlir-opt", "9.0.1")
    monkeypatch.delenv("GPUMEMLAB_PATH")
    monkeypatch.setenv("HOME", str(tmp_path))
    folder = Path(re.search(r"conda create -p (\S+)", install_command("mlir-opt", 9))[1], "bin").expanduser()
    folder.mkdir(parents=True)
    assert script.rename(folder / "mlir-opt") == tools.find("mlir-opt", 9).path


def test_llvm_is_not_asked_about_a_target_that_it_lacks():
    with pytest.raises(InputError, match="Choose nvptx64"):
        fold_geps(IntType(64), target_named("mlir-default"), [[1]])


def test_scrub_drops_only_what_varies():
    executable = "/somewhere/llc-22"
    stdout = "properties = {LLVMIRToISATimeInMs = 31 : i64, O = 2 : i32}"
    stderr = f"{executable}: error: a\nllc-22: b\nPLEASE submit a bug report\nStack dump:\n0. 0x7f"
    assert scrub(stdout, stderr, executable, "llc") == (
        "properties = {O = 2 : i32}",
        "llc: error: a\nllc: b\n",
    )
