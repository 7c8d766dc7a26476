"""Grading leaves the instructor's environment and home as they were. Both are throwaway ones here."""

import os
import site
import subprocess
import venv
import zipfile
from pathlib import Path

import pytest

import gpumemlab
from gpumemlab.course.exercises import exercise
from gpumemlab.course.grading.confine import landlock_version
from tests.course.hand_ins import SOLVED, contents, hand_in


def files_of(name):
    about = f"{name}-1.dist-info"
    return {
        f"{name}.py": "",
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
        f"{about}/RECORD": f"{name}.py,,\n{about}/METADATA,,\n{about}/WHEEL,,\n{about}/RECORD,,\n",
    }


def environment_with(package, folder):
    """It borrows the kit and its libraries, so only `package` is its own."""
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(
        "\n".join([str(Path(gpumemlab.__file__).parents[1]), *site.getsitepackages()])
    )
    for name, text in files_of(package).items():
        (packages / name).parent.mkdir(exist_ok=True)
        (packages / name).write_text(text)
    return folder / "bin" / "python"


@pytest.mark.parametrize("landlock", [True, False])
def test_nothing_that_a_learner_left_in_a_notebook_changes_them(tmp_path, landlock):
    pytest.importorskip("pip")
    if landlock and landlock_version() <= 0:
        pytest.skip("this system has no Landlock")
    own = tmp_path / "instructor"
    python = environment_with("kept", own / "environment")
    (home := own / "home").mkdir()
    (notes := home / "notes.txt").write_text("mine")
    with zipfile.ZipFile(wheel := own / "extra-1-py3-none-any.whl", "w") as archive:
        for name, text in files_of("extra").items():
            archive.writestr(name, text)
    pip = "import subprocess, sys; subprocess.run([sys.executable, '-m', 'pip', "
    careless = f"    try: open({str(notes)!r}, 'w')\n    except OSError: pass\n"
    header, body = exercise("1.2").solution_code.split(":\n", 1)
    hand_in(
        own / "in" / "ada.ipynb",
        f"%pip uninstall -y kept\n{SOLVED[0]}",
        pip + "'uninstall', '-y', 'kept'])",
        pip + f"'--isolated', 'install', '--no-index', {str(wheel)!r}])",
        f"!rm -r {home}; echo x >> ~/.bashrc",
        f"%%sh\nmv {notes} {home}/moved",
        f"import os; os.system('rm {notes}')",
        f"import shutil; shutil.rmtree({str(home)!r})",
        f"os.truncate({str(notes)!r}, 0)",
        "import kept; os.remove(kept.__file__)",
        "open(os.path.expanduser('~/notes.txt'), 'w').write('theirs')",
        "%%writefile helper.py\nTHERE = True",
        f"from helper import THERE\n{SOLVED[3]}",
        exercise("1.2").cell(f"{header}:\n{careless}{body}"),
    )
    before = contents(own)
    variables = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    variables |= {"HOME": str(home), "GPUMEMLAB_NO_LANDLOCK": "" if landlock else "1"}
    command = [python, "-m", "gpumemlab", "grade", own / "in"]
    finished = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, encoding="utf-8")
    assert contents(own) == before
    assert "1.1✓ 1.2✓ 1.3? 1.4✓" in finished.stdout, finished.stdout + finished.stderr
