import json
from importlib.metadata import version
from pathlib import Path

import pytest
from typer.testing import CliRunner

from gpumemlab.cli import app
from gpumemlab.errors import InputError
from gpumemlab.lint import lint_paths
from gpumemlab.lint.files import MAX_BYTES

SAMPLE = Path(__file__).with_name("inline_asm.cu").read_bytes()


def run(*arguments):
    return CliRunner().invoke(app, ["lint", *map(str, arguments)])


@pytest.mark.parametrize(
    "saved",
    [
        SAMPLE,
        SAMPLE.replace(b"\n", b"\r\n"),
        SAMPLE.replace(b"\n", b"\r"),
        b"\xef\xbb\xbf" + SAMPLE,
        SAMPLE.replace(b"Wrong", "Défaut".encode("latin-1")),
        SAMPLE.replace(b"Wrong", "错误".encode("gbk")),
    ],
    ids=["plain", "crlf", "cr", "bom", "latin-1", "gbk"],
)
def test_json_for_a_file_as_people_save_it(tmp_path, saved):
    path = tmp_path / "my kernel [v2].cu"
    path.write_bytes(saved)
    result = run(path, "--json")
    report = json.loads(result.stdout)
    assert result.exit_code == 1
    assert [(found["file"], found["line"], found["severity"]) for found in report["findings"]] == [
        (str(path), line, "error") for line in (7, 12, 17)
    ]
    assert (report["checked"], report["not_checked"]) == (5, 0)


def test_warnings_exit_0_and_the_text_is_the_repr(tmp_path):
    path = tmp_path / "a.cu"
    path.write_text('void f() { asm("bar.sync 0;" :: "r"(x /* \x1b[2J */ + 1)); asm(TEXT); }')
    result = run(path)
    assert (result.exit_code, run(path, "--strict").exit_code) == (0, 1)
    assert result.stdout == f"{lint_paths(path)!r}\n"
    assert "0 errors, 1 warning" in result.stdout
    assert f"{path}:1: not checked: " in result.stdout
    assert "\x1b" not in repr(lint_paths(path))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (SAMPLE.decode().encode("utf-16"), "UTF-16"),
        (b" " * (MAX_BYTES + 1), "16 MiB"),
    ],
    ids=["missing", "utf-16", "huge"],
)
def test_a_named_file_that_cannot_be_read_exits_2(tmp_path, content, cause):
    if content:
        (tmp_path / "a.cu").write_bytes(content)
    result = run(tmp_path / "a.cu")
    assert result.exit_code == 2
    assert cause in result.output


def test_a_folder_is_searched_once_and_unread_files_are_listed(tmp_path):
    for name in ("src/a.cu", "include/cuda/pipeline", "notes.md", ".git/old.cu"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(SAMPLE)
    (tmp_path / "src/blob.h").write_bytes(b"\0asm")
    (tmp_path / "src/loop").symlink_to(tmp_path)
    (tmp_path / "src/same.cu").symlink_to(tmp_path / "src/a.cu")
    (tmp_path / "src/self.cu").symlink_to(tmp_path / "src/self.cu")
    report = lint_paths([tmp_path, tmp_path / "src/a.cu"])
    assert (report.files, report.checked) == (2, 10)
    assert [Path(place.file).name for place in report.unread_files] == ["blob.h", "self.cu"]


def test_a_folder_with_nothing_to_read_says_so(tmp_path):
    result = run(tmp_path)
    assert f"{tmp_path}: not checked: no C, C++, CUDA or Python file" in result.stdout
    assert "Nothing was checked" in result.stdout and "0 errors" not in result.stdout
    assert (result.exit_code, run(tmp_path, "--strict").exit_code) == (0, 1)


@pytest.mark.parametrize(
    ("arguments", "files"),
    [
        (". --exclude vendor/", 1),
        (". --exclude ./src/vendor --exclude *.cu", 0),
        (". --exclude vendor/**", 1),
        ("src/a.cu src/vendor/deep/b.cu --exclude vendor", 1),
        (". --exclude build", 2),
    ],
)
def test_exclude(tmp_path, monkeypatch, arguments, files):
    (tmp_path / "build/src/vendor/deep").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "build")
    for name in ("src/a.cu", "src/vendor/deep/b.cu"):
        Path(name).write_bytes(SAMPLE)
    assert json.loads(run(*arguments.split(), "--json").stdout)["files"] == files


def test_a_comment_silences_one_rule_at_one_statement(tmp_path):
    bad = 'asm("add.s32 %0, %0, 1;" : "=r"(a));'
    comment = "// gpumemlab: ignore[read-before-write] any value will do"
    lines = [f"{bad} {comment}", bad, comment, bad, bad, f"{bad} // gpumemlab: ignore[unused-operand]"]
    lines += [f"#define M {bad} {comment}", bad, f"/* why */ {bad} {comment}", bad]
    (tmp_path / "a.cu").write_text("\n".join(lines))
    report = lint_paths(tmp_path)
    assert [finding.line for finding in report.findings] == [2, 5, 6, 8, 10]
    assert repr(report).endswith("4 findings silenced.")


def test_github_annotations_are_escaped(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a,b.cu").write_bytes(SAMPLE)
    first, _, _, stop, *report, resume = run(".", "--github").stdout.splitlines()
    assert resume == f"::{stop.removeprefix('::stop-commands::')}::" and report[0].startswith("a,b.cu:7")
    assert first.startswith("::error file=a%2Cb.cu,line=7,title=read-before-write::%250 is read")


@pytest.mark.parametrize(
    ("glob", "left"), [("gen/**/*.cu", 1), ("gen/**", 1), ("gen/*.cu", 2), ("**/*.cu", 0)]
)
def test_two_stars_stand_for_any_number_of_folders(tmp_path, glob, left):
    (tmp_path / "gen/x/y").mkdir(parents=True)
    for name in ("a.cu", "gen/a.cu", "gen/x/y/a.cu"):
        (tmp_path / name).touch()
    assert lint_paths(tmp_path, glob).files == left


@pytest.mark.parametrize("arguments", [(None,), ([1.5],), (".", None)])
def test_what_is_no_path_is_refused(arguments):
    with pytest.raises(InputError, match="must be a path"):
        lint_paths(*arguments)


def test_version():
    assert CliRunner().invoke(app, ["--version"]).stdout == f"gpumemlab {version('gpumemlab')}\n"
