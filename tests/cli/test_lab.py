import json
import os
import re
import shutil
import sys
from pathlib import Path

import nbformat
import pytest
from traitlets.utils.importstring import import_item
from typer.testing import CliRunner

from gpumemlab.cli import app
from gpumemlab.course.notebooks import NOTICE, SHIPPED, hand_out

FIRST = "00_start.ipynb"


def lab(folder):
    return CliRunner().invoke(app, ["lab", str(folder), "--copy-only"])


def edit(path, text):
    notebook = nbformat.read(path, as_version=4)
    notebook.cells[0].source += text
    nbformat.write(notebook, path)
    return path.read_bytes()


def test_running_again_keeps_work_and_restores_what_is_missing(tmp_path):
    folder = tmp_path / "my course"
    assert lab(folder).exit_code == 0
    assert {path.name for path in folder.iterdir()} == {path.name for path in SHIPPED.glob("[!.]*.*")}
    mine = edit(folder / FIRST, "my notes")
    (folder / "01_host_registration.ipynb").unlink()
    again = lab(folder).output
    assert "1 files copied" in again and "newer version" not in again
    assert (folder / FIRST).read_bytes() == mine


def test_an_upgrade_names_only_the_changed_notebooks(tmp_path):
    older, folder = shutil.copytree(SHIPPED, tmp_path / "older"), tmp_path / "course"
    edit(older / FIRST, "an earlier wording")
    hand_out(folder, older)
    mine = edit(folder / FIRST, "my notes")
    assert [line.split()[0] for line in lab(folder).output.splitlines() if "newer version" in line] == [FIRST]
    assert (folder / FIRST).read_bytes() == mine


def test_other_things_with_a_lessons_name_are_left_alone(tmp_path):
    (tmp_path / FIRST).write_bytes(b"\xff not a notebook")
    (tmp_path / "01_host_registration.ipynb").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "02_scalar_array_sizing.ipynb").write_text(json.dumps([]))
    assert lab(tmp_path).output.count("not a copy that this command made") == 3
    assert (tmp_path / FIRST).read_bytes() == b"\xff not a notebook"
    assert not (tmp_path / "elsewhere").exists()


def test_a_file_in_place_of_the_folder(tmp_path):
    (tmp_path / "file").touch()
    result = lab(tmp_path / "file")
    assert result.exit_code == 2 and "error:" in result.output


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Runs the command in tmp_path, and returns what Jupyter would have been given."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        commands = []
        monkeypatch.setattr(os, "execv", lambda _, command: commands.append(command))
        result = CliRunner().invoke(app, ["lab", *arguments])
        assert result.exit_code == 0, result.output
        return dict(word.partition("=")[::2] for word in commands[0][3:])

    return run


@pytest.mark.parametrize(
    "arguments",
    [
        "--port=8890 mine",
        "mine --port 8890",
        "--port 8890 mine",
        "--no-browser mine --port=8890",
        "--notebook-dir mine --port=8890",
        "--port=8890 --ServerApp.root_dir=mine",
    ],
)
def test_the_folder_that_is_filled_is_the_one_opened(start, tmp_path, arguments):
    options = start(*arguments.split())
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]
    assert Path(options["--ServerApp.root_dir"]).samefile("mine")
    assert options["--port"] == "8890" and "mine" not in options and "--notebook-dir" not in options


@pytest.mark.parametrize("arguments", [["one", "two"], [FIRST]])
def test_anything_but_one_folder_is_refused(start, tmp_path, arguments):
    assert CliRunner().invoke(app, ["lab", "--copy-only", *arguments]).exit_code == 2
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("place", ["mine", "mine/notes"])
def test_no_second_course_is_made_inside_the_first(start, tmp_path, monkeypatch, place):
    start("mine")
    (tmp_path / "mine" / "notes").mkdir()
    before = set(tmp_path.rglob("*"))
    monkeypatch.chdir(place)
    assert Path(start()["--ServerApp.root_dir"]).samefile(tmp_path / "mine")
    assert "inside your course" in lab("mine").output
    assert set(tmp_path.rglob("*")) == before


def test_a_stray_lesson_is_no_course(start, tmp_path):
    start("mine")
    shutil.copy(tmp_path / "mine" / FIRST, tmp_path)
    assert start()["--ServerApp.root_dir"].endswith("gpumemlab-course")


def test_jupyterlab_opens_on_the_notice_of_a_newer_version_once(start, tmp_path):
    older, folder = shutil.copytree(SHIPPED, tmp_path / "older"), tmp_path / "mine"
    edit(older / FIRST, "an earlier wording")
    hand_out(folder, older)
    assert start("mine")["--LabApp.default_url"].endswith(NOTICE)
    notice = (folder / NOTICE).read_text()
    assert f"{FIRST} has a newer version" in notice
    assert "--LabApp.default_url" not in start("mine")
    (folder / FIRST).rename(folder / "old.ipynb")
    start("mine")
    assert not (folder / NOTICE).exists()
    for mine in (f"my notes\n{notice}", f"{notice}my notes\n"):
        (folder / NOTICE).write_text(mine)
        start("mine")
        assert (folder / NOTICE).read_text() == mine


def test_notebooks_run_in_this_python_whatever_the_users_kernel(start, tmp_path, monkeypatch):
    for name in ("python3", "other"):
        (folder := tmp_path / "kernels" / name).mkdir(parents=True)
        (folder / "kernel.json").write_text(json.dumps({"argv": ["/elsewhere/python"], "display_name": name}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    kernels = import_item(start()["--ServerApp.kernel_spec_manager_class"])().get_all_specs()
    assert kernels["python3"]["spec"]["argv"][0] == sys.executable
    assert kernels["other"]["spec"]["argv"] == ["/elsewhere/python"]
    assert "/elsewhere/python" in CliRunner().invoke(app, ["doctor"]).output


def test_a_fresh_copy_claims_nothing_of_this_machine(tmp_path):
    def outputs(folder):
        notebooks = (nbformat.read(path, as_version=4) for path in sorted(folder.glob("*.ipynb")))
        cells = [cell for notebook in notebooks for cell in notebook.cells if cell.cell_type == "code"]
        return {cell.execution_count for cell in cells}, [out for cell in cells for out in cell.outputs]

    hand_out(tmp_path)
    (_, shipped), (counts, fresh) = outputs(SHIPPED), outputs(tmp_path)
    claim = re.compile(r"\blive[,:] |traced on the CPU")
    assert claim.search(str(shipped)) and not claim.search(str(fresh))
    assert "saved with the course, MLIR" in str(fresh) and "On this machine" not in str(fresh)
    assert counts == {None} and len(fresh) == len(shipped)


def test_pages_are_handed_out_like_notebooks(tmp_path):
    shipped, folder = tmp_path / "shipped", tmp_path / "mine"
    shipped.mkdir()
    (shipped / "glossary.md").write_text("# Words\n")
    assert hand_out(folder, shipped).copied == ["glossary.md"]
    (folder / "glossary.md").write_text(mine := (folder / "glossary.md").read_text() + "my word\n")
    assert hand_out(folder, shipped).current == ["glossary.md"]
    (shipped / "glossary.md").write_text("# More words\n")
    assert hand_out(folder, shipped).outdated == ["glossary.md"]
    assert (folder / "glossary.md").read_text() == mine
