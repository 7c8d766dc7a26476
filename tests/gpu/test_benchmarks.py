"""The GPU benchmarks check their results, judge by the stated targets, and give a speed only on a card."""

import re

import pytest

from benchmarks import pinning, strided_copy
from gpumemlab.gpu.probe import STAND_IN, GpuStatus

on_the_stand_in = pytest.mark.stand_in("on a card the benchmarks run by themselves, at full size")


@pytest.fixture
def run(monkeypatch):
    def main(benchmark, *arguments):
        monkeypatch.setattr("sys.argv", [benchmark.__file__, *arguments])
        return benchmark.main()

    return main


@on_the_stand_in
@pytest.mark.parametrize(
    ("benchmark", "arguments"),
    [(pinning, []), (strided_copy, ["--steps"]), (strided_copy, ["--dtype", "uint8"])],
    ids=["pinning", "strided_copy --steps", "strided_copy uint8"],
)
def test_the_stand_in_checks_results_and_prints_no_speed(run, capsys, benchmark, arguments):
    assert run(benchmark, *arguments) == 0
    assert re.fullmatch(
        rf"{STAND_IN}: every [\w ]+ was right\. Only a card gives a speed\.\n", capsys.readouterr().out
    )


@on_the_stand_in
def test_a_wrong_copy_stops_the_benchmark(run, monkeypatch):
    monkeypatch.setattr(strided_copy, "strided_copy", lambda view, out: None)
    with pytest.raises(SystemExit, match="strided_copy gave a wrong result"):
        run(strided_copy)


@on_the_stand_in
def test_a_short_transfer_stops_the_benchmark(run, monkeypatch):
    from stand_in_cuda import calls

    whole = calls.context.memory.bytes
    monkeypatch.setattr(calls.context.memory, "bytes", lambda *where, **how: whole(*where, **how)[:-1])
    with pytest.raises(SystemExit, match="wrong result"):
        run(pinning)


@pytest.mark.parametrize("benchmark", [pinning, strided_copy], ids=["pinning", "strided_copy"])
def test_no_device_measures_nothing(run, monkeypatch, capsys, benchmark):
    monkeypatch.setattr(benchmark, "probe", lambda: GpuStatus(problem="CuPy is not installed"))
    with pytest.raises(SystemExit, match="2"):
        run(benchmark)
    assert capsys.readouterr() == ("", "Nothing was measured: CuPy is not installed.\n")


@pytest.mark.parametrize(
    ("title", "ours", "dense", "met"),
    [
        ("crop", 97, 200, True),
        ("crop", 96, 100, False),
        ("transpose", 100, 125, True),
        ("transpose", 100, 126, False),
    ],
)
def test_the_copy_is_judged_against_the_faster_rival_and_a_dense_copy(capsys, title, ours, dense, met):
    speeds = {"strided_copy": ours, "slow": 10, "fast": 100, "dense copy": dense}
    assert strided_copy.report(title, speeds, ["slow", "fast"]) is met
    assert ("MISSED" not in capsys.readouterr().out) is met


@pytest.mark.parametrize(("ours", "met"), [(95, True), (94, False)])
def test_pinning_is_judged_against_cuda_s_own_memory(capsys, ours, met):
    speeds = {"pinned()": ours, "cudaHostAlloc": 100}
    assert pinning.report(speeds, speeds, 0.1) is met
    assert ("MISSED" not in capsys.readouterr().out) is met
