"""Hunts in pipelines of the user's choosing, and the grammars that they use."""

import json
import shlex
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from gpumemlab import tools
from gpumemlab.cli import app
from gpumemlab.verifier.hunt import hunt, rounds
from gpumemlab.verifier.hunt.drafts import save
from gpumemlab.verifier.hunt.findings import Finding
from gpumemlab.verifier.hunt.grammars.counting import Guard, Range
from gpumemlab.verifier.hunt.grammars.kernels import Barrier, Launch
from gpumemlab.verifier.hunt.grammars.loops import ScfLoop
from gpumemlab.verifier.hunt.grammars.nests import AffineLoop
from gpumemlab.verifier.hunt.grammars.places import Place, Sum
from gpumemlab.verifier.hunt.grammars.reshapes import ReshapeProgram, Step
from gpumemlab.verifier.hunt.grammars.statements import Assign, Atomic, Copy, TreeProgram
from gpumemlab.verifier.hunt.grammars.storage import Alias, Scratch
from gpumemlab.verifier.hunt.grammars.transfers import Transfer
from gpumemlab.verifier.hunt.grammars.views import Axis, Number
from gpumemlab.verifier.hunt.messages import Failure, Round


def at(buffer, counter="", plus=0):
    return Place(buffer, (Sum(), Sum(plus, ((counter, 1),) if counter else ())))


def loop(*body, op="affine.for", counter="i", trips=3):
    return (AffineLoop if "affine" in op else ScfLoop)(op, (Range(counter, Sum(), Sum(trips)),), body)


def is_defined(*body):
    return TreeProgram(body).is_defined


def test_nests_stay_in_bounds_and_read_only_what_was_written():
    assert is_defined(loop(Assign(at("a", "i", 13))))
    assert not is_defined(loop(Assign(at("a", "i", 14))))
    assert not is_defined(loop(Assign(at("a", "i", 13), lanes=2)))
    fill = loop(Assign(at("t", "i")))
    assert is_defined(Scratch("t", (fill, Assign(at("a"), (at("t", plus=2),)))))
    assert not is_defined(Scratch("t", (fill, Assign(at("a"), (at("t", plus=3),)))))
    assert not is_defined(Alias("a", (Copy("a", "v"),), "select"))


def test_parallel_iterations_do_not_race_even_through_a_view():
    shift = Assign(at("a", "i"), (at("a", "i", 1),))
    assert is_defined(loop(shift))
    assert not is_defined(loop(shift, op="scf.parallel"))
    assert is_defined(loop(Atomic(at("a")), op="scf.forall"))
    for plus in (0, 1):
        through_view = loop(Assign(at("a", "i", plus), (at("v", "i"),)), op="affine.parallel")
        assert is_defined(Alias("a", (through_view,))) == bool(plus)


def test_threads_meet_at_a_barrier_that_all_of_them_reach():
    write, read = Assign(at("s", "tx")), Assign(at("a", "tx"), (at("s"),))
    assert is_defined(Launch((write, Barrier(), read)))
    assert not is_defined(Launch((write, read)))
    assert not is_defined(Launch((write, Barrier(), read), blocks=2))
    assert not is_defined(Launch((write, Guard(Sum(-1, (("tx", 1),)), (Barrier(),)))))


def test_only_contiguous_axes_are_collapsed_and_only_a_transfer_overruns():
    def fits(row_stride, transfer):
        axes = Axis(Number(2), Number(row_stride)), Axis(Number(2))
        return ReshapeProgram(axes, Number(0), (Step("collapse_shape"),), (transfer,)).is_defined

    wide = Transfer("transfer", indices=(Number(1),), lanes=(4,))
    assert fits(2, Transfer("vector", lanes=(4,)))
    assert not fits(3, Transfer("load"))
    assert not fits(2, wide)
    assert fits(2, replace(wide, in_bounds=False))


def shrunk(monkeypatch, program, passes, *, no_alias):
    monkeypatch.setattr(rounds, "generate", lambda *_: [program])
    messages = rounds.play(Round(tools.find("mlir-opt", 22), "nests", passes, no_alias, 0, 0, 1))
    return [each for each in messages if isinstance(each, Failure) and each.shrunk]


@pytest.mark.needs("mlir-opt-22", "mlir-runner-22")
def test_a_fault_of_any_pass_is_shrunk_and_its_draft_has_a_command_that_runs(monkeypatch, tmp_path):
    program = TreeProgram((loop(Assign(at("b", "i"), (at("c", "i"),)), Assign(at("a", "i", 1), lanes=2)),))
    (failure,) = shrunk(monkeypatch, program, "cse,affine-parallelize{max-nested=1}", no_alias=True)
    assert (failure.category, failure.symptom, failure.traits) == (
        "wrong code",
        "a race",
        {"a vector access"},
    )
    assert "load" not in failure.text
    tool = tools.find("mlir-opt", 22)
    save(finding := Finding.of(failure), tmp_path, tool)
    _, option, name = shlex.split(finding.draft.read_text().partition("```sh\n")[2].partition("\n")[0])
    assert "affine.parallel" in tools.execute(tool, [option], (tmp_path / name).read_text()).checked().stdout


@pytest.mark.needs("mlir-opt-22", "mlir-runner-22")
def test_a_fault_that_needs_aliasing_is_kept_apart(monkeypatch):
    program = TreeProgram((loop(Assign(at("a", "i"), (at("b"),)), trips=2),))
    passes = "affine-loop-invariant-code-motion"
    (failure,) = shrunk(monkeypatch, program, passes, no_alias=False)
    assert failure.category == "aliasing arguments"
    assert not shrunk(monkeypatch, program, passes, no_alias=True)


@pytest.mark.needs("mlir-opt-22")
def test_the_command_counts_bounded_verdicts(tmp_path):
    options = "--passes affine-loop-unroll{unroll-factor=-1} --no-alias --mlir 22 --seed 0 --rounds 1 --json"
    arguments = ["hunt", "nests", *options.split(), "--jobs", "1", "--seconds", "120", "--out", str(tmp_path)]
    result = CliRunner().invoke(app, arguments)
    report = json.loads(result.stdout)
    assert (result.exit_code, report["kind"], report["no_alias"]) == (0, "nests", True)
    assert report["verdicts"]["bounded"] and report["verdicts"]["proved"]


@pytest.mark.needs("mlir-opt")
def test_passes_that_change_nothing_are_pointed_out():
    report = hunt("kernels", passes=["symbol-dce"], seed=0, rounds=1, jobs=1, seconds=120)
    assert "The passes changed none of these programs" in repr(report)
