"""Which compiler recordings the script keeps and checks. A notebook here only names the one that it needs."""

import os
import sys
from pathlib import Path

import nbformat
import pytest

from gpumemlab.gpu.probe import STAND_IN, GpuStatus
from scripts import remake_notebooks as script


@pytest.fixture
def remake(tmp_path, monkeypatch):
    def execute(notebook, _):
        Path(os.environ["GPUMEMLAB_RECORD"], f"{notebook.cells[0].source}.json").write_text("fresh")
        return notebook

    for constant, name in ("SHIPPED", "current"), ("FIRST_EDITION", "older"):
        (tmp_path / name).mkdir()
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(name)])
        nbformat.write(notebook, tmp_path / name / "01_lesson.ipynb")
        monkeypatch.setattr(script, constant, tmp_path / name)
    monkeypatch.setattr(script.recordings, "FOLDER", tmp_path)
    monkeypatch.setattr(script, "execute", execute)
    monkeypatch.setattr(script, "LESSONS_USE", ())
    monkeypatch.setattr(os, "environ", os.environ.copy())

    def run(*arguments, device=None):
        monkeypatch.setattr(script, "probe", lambda: GpuStatus("14.2.0", "13.0", device))
        monkeypatch.setattr(sys, "argv", ["remake", *map(str, arguments)])
        try:
            script.main()
        except SystemExit as leaving:
            return leaving.code

    return run


def test_the_first_editions_recordings_are_kept_and_checked(remake, tmp_path):
    (tmp_path / "unused.json").touch()
    assert not remake(tmp_path / "current" / "01_lesson.ipynb") and (tmp_path / "unused.json").exists()
    assert remake("--check").endswith("older.json, unused.json")
    assert not remake() and not remake("--check")
    assert {path.stem for path in tmp_path.glob("*.json")} == {"current", "older"}
    (tmp_path / "older" / "01_lesson.ipynb").unlink()
    assert "would be lost" in remake() and (tmp_path / "older.json").exists()


def test_nothing_is_saved_from_the_stand_in(remake, tmp_path):
    assert "stand-in" in remake(device=STAND_IN) and not list(tmp_path.glob("*.json"))
