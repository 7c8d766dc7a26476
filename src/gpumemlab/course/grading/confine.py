"""Runs a module so that it can write only inside one folder: `confine.py FOLDER MODULE ARGUMENT...`

This is started as a script, and imports nothing of the kit. It guards against accidents, not attacks.
"""

import ctypes
import os
import re
import runpy
import struct
import sys
from pathlib import Path
from typing import Any

DEVICES = "/dev/null", "/dev/ptmx", "/dev/pts", "/dev/shm"  # for `!commands` and multiprocessing

# From linux/landlock.h and linux/prctl.h.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION, _PATH_BENEATH, _NO_NEW_PRIVILEGES = 1, 1, 38
_WRITE_FILE, _MAKE_AND_REMOVE, _REFER, _TRUNCATE = 1 << 1, 0x1FF << 4, 1 << 13, 1 << 14
_SCOPE_SIGNALS = 1 << 1

# Python's audit events that change a file. Each path is at a position, and so is the folder it starts from.
_CHANGES = {
    "os.chmod": {0: 2},
    "os.chown": {0: 3},
    "os.link": {0: 2, 1: 3},
    "os.mkdir": {0: 2},
    "os.remove": {0: 1},
    "os.rename": {0: 2, 1: 3},
    "os.rmdir": {0: 1},
    "os.symlink": {1: 2},
    "os.utime": {0: 3},
}
_LAUNCHES = "subprocess.Popen", "os.exec", "os.posix_spawn"
_COMPILER = re.compile(r"(mlir-[a-z-]+|clang|llc|lli|opt|nvcc|ptxas)(-\d+)?")


def landlock_version() -> int:
    """0 or less where there is none: before Linux 5.13, in some containers, and on other systems."""
    if sys.platform != "linux":
        return 0
    return int(ctypes.CDLL(None).syscall(_CREATE_RULESET, None, 0, _ASK_VERSION))


def landlock(folder: Path) -> None:
    """Linux itself refuses every other write, to this process and to all that it starts."""
    libc, version = ctypes.CDLL(None, use_errno=True), landlock_version()

    def checked(result: int) -> int:
        if result < 0:
            raise OSError(ctypes.get_errno(), "cannot apply Landlock")
        return result

    on_files = _WRITE_FILE | _TRUNCATE * (version >= 3)
    on_folders = on_files | _MAKE_AND_REMOVE | _REFER * (version >= 2)
    handled = struct.pack("=3Q", on_folders, 0, _SCOPE_SIGNALS * (version >= 6))
    ruleset = checked(libc.syscall(_CREATE_RULESET, handled, len(handled), 0))
    for path in filter(Path.exists, [folder, *map(Path, DEVICES)]):
        descriptor = os.open(path, os.O_PATH)
        rule = struct.pack("=Qi", on_folders if path.is_dir() else on_files, descriptor)
        checked(libc.syscall(_ADD_RULE, ruleset, _PATH_BENEATH, rule, 0))
        os.close(descriptor)
    checked(libc.prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0))
    checked(libc.syscall(_RESTRICT_SELF, ruleset, 0))
    os.close(ruleset)


def guard(folder: str) -> None:
    """Without Landlock, Python refuses other writes, and starts nothing but itself and the compilers."""
    writable = [Path(path).resolve() for path in (folder, *DEVICES)]

    def check(path: Any) -> None:
        if isinstance(path, int):  # a file that is already open
            return
        place = Path(os.fsdecode(path)).resolve()
        if not any(map(place.is_relative_to, writable)):
            raise PermissionError(f"{place} is outside the grader's scratch folder")

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        opens_to_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR | os.O_CREAT)
        if opens_to_write or event in ("os.truncate", "shutil.rmtree", "sqlite3.connect"):
            check(arguments[0])
        elif event in _CHANGES:
            # A path from an open folder is rmtree's, whose own event was checked.
            for path, start in _CHANGES[event].items():
                if arguments[start] == -1:
                    check(arguments[path])
        elif event in _LAUNCHES:
            program = os.fsdecode(arguments[0])
            if program != sys.executable and not _COMPILER.fullmatch(Path(program).name):
                raise PermissionError(f"the grader does not run {program}")

    sys.addaudithook(audit)
    os.system = lambda command: 1  # It fails without raising, as a command that is not found does.


def main() -> None:
    folder, sys.argv[:] = sys.argv[1], sys.argv[2:]
    if landlock_version() > 0 and not os.environ.get("GPUMEMLAB_NO_LANDLOCK"):
        landlock(Path(folder))
    else:
        # Each Python that this one starts must guard itself too.
        (site := Path(folder, "site")).mkdir()
        (site / "sitecustomize.py").write_text(
            f"__import__('runpy').run_path({__file__!a})['guard']({folder!a})"
        )
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
        os.environ["GPUMEMLAB_NO_LANDLOCK"] = "1"
        guard(folder)
    sys.path.append("")  # A notebook may write a module, and then import it.
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main()
