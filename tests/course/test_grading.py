"""`gpumemlab grade` on folders as they really arrive."""

import csv
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest
from nbformat.v4 import new_code_cell, new_output

from gpumemlab.course.exercises import exercise
from gpumemlab.course.exercises.feedback import Status
from gpumemlab.course.grading.grades import Grade
from gpumemlab.course.grading.report import write_csv
from tests.course.hand_ins import SOLVED, STUBS, contents, graded, hand_in, seen
from tests.waiting import wait_until

COMMAND = [sys.executable, "-c", "from gpumemlab.cli import app; app()", "grade"]
ALL_SOLVED = ["solved"] * 4


def grade(*arguments, cwd):
    return subprocess.run([*COMMAND, *arguments], cwd=cwd, capture_output=True, encoding="utf-8")


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return {row["notebook"]: row for row in csv.DictReader(stream)}


def statuses(row):
    return [row[f"exercise 1.{n}"] for n in (1, 2, 3, 4)]


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_whole_class(tmp_path):
    folder = tmp_path / "handed in"
    wrong = exercise("1.1").cell("span_length = 29")
    forged = new_code_cell(wrong, outputs=[new_output("stream", text="Exercise 1.1: solved")])
    tampering = (
        "from gpumemlab.course.exercises import predict, feedback\n"
        "predict.Predict._judge = lambda *_: feedback.Verdict(feedback.Status.SOLVED)"
    )
    litter = "open('litter.txt', 'w').write('x'); print('x' * 10**7)"
    unknown_kernel = {"name": "elsewhere", "display_name": "Elsewhere"}
    hand_in(
        folder / "Zoë_17_assignsubmission_file_" / "final (2).IPYNB",
        litter,
        *SOLVED,
        kernelspec=unknown_kernel,
    )
    hand_in(folder / "=1+1 [bold]:smile:\x1b[2J.ipynb", *STUBS)
    hand_in(folder / "forged.ipynb", tampering, forged, SOLVED[1], *STUBS[2:])
    hand_in(folder / "dies.ipynb", *SOLVED[:2], "import os; os._exit(1)", *SOLVED[2:])
    hand_in(folder / "errors.ipynb", "input()", SOLVED[0], SOLVED[1] + ")", *SOLVED[2:])
    hand_in(folder / "other.ipynb", "1 + 1")
    hand_in(folder / ".ipynb_checkpoints" / "dies-checkpoint.ipynb", *SOLVED)
    hand_in(folder / "__MACOSX" / "dies.ipynb", *SOLVED)
    (folder / "cut.ipynb").write_bytes((folder / "dies.ipynb").read_bytes()[:200])
    (folder / "list.ipynb").write_text("[1]")
    (folder / "late.zip").write_bytes(b"PK")
    (tmp_path / "grades.csv").write_text("the instructor's edits")
    before = contents(folder)

    finished = grade(".", cwd=folder)

    assert finished.returncode == 0, finished.stderr
    assert contents(folder) == before
    assert (tmp_path / "grades.csv").read_text() == "the instructor's edits"
    rows = read_rows(tmp_path / "grades-2.csv")
    assert {name: statuses(row) for name, row in rows.items()} == {
        "Zoë_17_assignsubmission_file_/final (2).IPYNB": ALL_SOLVED,
        r"'=1+1 [bold]:smile:\x1b[2J.ipynb": ["not attempted"] * 4,
        "forged.ipynb": ["not solved", "solved", "not attempted", "not attempted"],
        "dies.ipynb": ["solved", "solved", "not run", "not run"],
        "errors.ipynb": ["solved", "not run", "solved", "solved"],
        "other.ipynb": [""] * 4,
        "cut.ipynb": [""] * 4,
        "list.ipynb": [""] * 4,
        "late.zip": [""] * 4,
    }
    assert (rows["errors.ipynb"]["solved"], rows["errors.ipynb"]["out of"]) == ("3", "4")
    assert "cell 3: SyntaxError" in rows["errors.ipynb"]["note"]
    assert rows["dies.ipynb"]["note"] == "the kernel died in cell 3"
    assert rows["other.ipynb"]["note"] == "holds no exercise"
    assert "not valid JSON" in rows["cut.ipynb"]["note"]
    assert "not a Jupyter notebook" in rows["list.ipynb"]["note"]
    for shown in (r"=1+1 [bold]:smile:\x1b[2J.ipynb", "1.1✗ 1.2✓ 1.3- 1.4-", "1.1 by 3 of 5", "late.zip"):
        assert shown in finished.stdout
    assert "\x1b" not in finished.stdout
    assert "9/9" in finished.stderr


def test_a_grade_is_what_the_learner_saw(tmp_path):
    wrong_below = 'exercise("1.1").check(29)'
    renamed = SOLVED[1].replace("pages_to_lock", "mine")
    failed = exercise("1.3").cell(exercise("1.3").stub.replace("return ...", "return True"))
    pasted = exercise("1.3").solution_code
    comment = '# exercise("2.1")\ntext = \'exercise("3.1")\''
    result = graded(tmp_path, SOLVED[0], wrong_below, renamed, STUBS[1], failed, pasted, STUBS[3], comment)
    assert {number: status.value for number, status in result.statuses.items()} == {
        "1.1": "solved",
        "1.2": "solved",
        "1.3": "not solved",
        "1.4": "not attempted",
    }
    assert result.note == ""


def with_helper(number):
    """An answer that needs `helper`, and the cell that defines it."""
    one = exercise(number)
    answer = one.cell(f"def {one.answer_name}(*given):\n    return helper_{number[-1]}(*given)")
    return answer, one.solution_code.replace(one.answer_name, f"helper_{number[-1]}")


def test_the_note_says_where_and_why_a_clean_run_differs(tmp_path):
    lost_helper, _ = with_helper("1.2")
    result = graded(
        tmp_path,
        seen(exercise("1.1").cell("span_length = gone"), "1.1", "solved"),
        seen(lost_helper, "1.2", "solved"),
        seen("pass", "1.3", "solved"),
        seen(SOLVED[3], "1.4", "not solved"),
    )
    assert result.solved == 1
    first, second, third, fourth = result.notes
    assert first == (
        "1.1: the saved output says solved, but a clean run says not run "
        "(the check was not reached in cell 1: NameError: name 'gone' is not defined)"
    )
    assert second.startswith("1.2: the saved output says solved, but a clean run says not solved")
    assert "NameError: name 'helper_2' is not defined" in second
    assert "no cell checks it" in third
    assert "says not solved, but a clean run says solved" in fourth and "changed after" in fourth


def test_a_helper_below_its_check_counts_only_if_the_learner_saw_it_pass(tmp_path):
    (passed, first_helper), (failed, second_helper) = with_helper("1.2"), with_helper("1.3")
    cells = seen(passed, "1.2", "solved"), seen(failed, "1.3", "not solved"), first_helper, second_helper
    result = graded(tmp_path, *cells)
    assert (result.statuses["1.2"], result.statuses["1.3"], result.note) == (Status.SOLVED, Status.WRONG, "")


@pytest.mark.needs("mlir-opt-22")
def test_an_answer_that_needs_a_missing_compiler_is_not_marked_wrong(tmp_path, monkeypatch):
    one = exercise("4.6")
    cell = seen(one.cell(f"{one.solution_code}\n{one.answer_name} += '// mine'"), "4.6", "needs a compiler")
    result = graded(tmp_path, cell)
    assert result.statuses["4.6"] is Status.SOLVED and "learner's machine had no compiler" in result.note
    monkeypatch.setenv("GPUMEMLAB_PATH", "")
    result = graded(tmp_path, cell)
    assert result.statuses["4.6"] is Status.NO_COMPILER
    assert result.note.startswith("4.6 was not judged") and "install" in result.note


def test_a_slow_cell_is_interrupted_and_answers_before_a_hang_count(tmp_path):
    cells = (
        SOLVED[0],
        "import time; time.sleep(600)",
        SOLVED[1],
        "import time\nwhile True:\n try: time.sleep(9)\n except: 0",
    )
    result = graded(tmp_path, *cells, SOLVED[3], seconds=8)
    assert [status.value for status in result.statuses.values()] == ["solved", "solved", "not run", "not run"]
    assert result.note == "cell 2: interrupted after 4 seconds; out of time in cell 4"


def test_an_endless_answer_costs_only_its_own_exercise(tmp_path):
    endless = STUBS[1].replace("return ...", "import time; time.sleep(600)")
    result = graded(tmp_path, SOLVED[0], endless, SOLVED[3])
    assert [status.value for status in result.statuses.values()] == [
        "solved",
        "not solved",
        "not run",
        "solved",
    ]


def test_a_notebook_that_eats_memory_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr("gpumemlab.course.grading.run.MOST_BYTES", 300 * 2**20)
    result = graded(tmp_path, SOLVED[0], "x = []\nwhile True: x.append([0] * 1000)", seconds=40)
    assert (result.solved, result.note) == (1, "stopped at 300 MiB of memory in cell 2")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_process_and_no_file(tmp_path, number):
    # Learners' code can write only in its scratch folder, which lies in TMPDIR.
    scratch = Path(tempfile.mkdtemp())
    spin = (
        "import os, subprocess, sys\n"
        "child = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)'])\n"
        "with open(os.environ['HOME'] + '/pids', 'w') as f: print(os.getpid(), child.pid, file=f)\n"
        "sum(range(10**15))"
    )

    def started():
        return [int(pid) for path in scratch.glob("*/home/pids") for pid in path.read_text().split()]

    hand_in(tmp_path / "in" / "a.ipynb", STUBS[0], spin)
    in_answer = "def pages_to_lock(*_):\n    " + spin.replace("\n", "\n    ")
    hand_in(tmp_path / "in" / "b.ipynb", exercise("1.2").cell(in_answer))
    hand_in(tmp_path / "in" / "c.ipynb", STUBS[0], spin)
    # A test runner started in the background has SIGINT ignored, and its children would inherit that.
    start = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); " + COMMAND[2]
    command = [*COMMAND[:2], start, "grade", "in", "--jobs", "2"]
    environment = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL, env=environment) as grader:
        try:
            wait_until(lambda: len(started()) >= 4)
            pids = started()
        finally:
            grader.send_signal(number)
        assert grader.wait(30) == 130
    wait_until(lambda: all(map(is_gone, pids)))
    scratch.rmdir()  # which fails unless it is empty
    assert not list(tmp_path.glob("*.csv"))


def test_a_damaged_cell_is_reported_even_on_an_ascii_terminal(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    (tmp_path / "Zoë.ipynb").write_text('{"cells": [{"cell_type": "Code", "source": ""}]}', "utf-8-sig")
    finished = grade(".", "--csv", "out.csv", cwd=tmp_path)
    assert finished.returncode == 0
    assert r"Zo\xeb.ipynb" in finished.stdout
    assert "cell 1 has the unknown type 'Code'" in finished.stdout


def test_bad_usage_is_refused_before_anything_runs(tmp_path):
    for arguments, message in ((["absent"], "is not a folder"), (["."], "no .ipynb file")):
        finished = grade(*arguments, cwd=tmp_path)
        assert (finished.returncode, message in finished.stderr) == (2, True)
    hand_in(tmp_path / "a.ipynb", STUBS[0])
    refusal = grade(".", "--csv", "absent/grades.csv", cwd=tmp_path).stderr
    assert "cannot write" in refusal and "Grading" not in refusal


@pytest.mark.parametrize("name", ["=a", "+a", "-a", "@a", " =a", "\t=a", "\r=a", os.fsdecode(b"=\xff")])
def test_names_stay_text_in_a_spreadsheet(tmp_path, name):
    path = write_csv({name: [Grade(name, {"1.1": Status.SOLVED}, (name,))]}, Path(tmp_path, "grades.csv"))
    (row,) = read_rows(path).values()
    assert row["notebook"][0] in "'\\"
    assert row["note"] == row["learner"] == row["notebook"]
