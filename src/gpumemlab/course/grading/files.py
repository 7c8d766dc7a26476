"""Finds every hand-in in a folder. Zips are read in memory, so no name in one can reach the disk."""

import io
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from gpumemlab.course.grading.notebook import MOST_BYTES, Notebook, read_notebook
from gpumemlab.errors import InputError

# For one zip, together with the zips inside it.
MOST_ENTRIES, MOST_UNPACKED, MOST_NESTING = 10_000, 2**30, 3
_NOTEBOOKS = ".ipynb", ".ipynb.json", ".ipynb.txt"  # some browsers add an ending to a download
_LITTER = "__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini"


@dataclass(frozen=True)
class HandIn:
    name: str  # its path inside the handed-in folder, in which a zip counts as a folder
    notebook: Notebook | None = None
    problem: str = ""  # why there is no notebook


@dataclass
class _Allowance:
    entries: int
    unpacked: int


def find_hand_ins(path: Path) -> list[HandIn]:
    """One for each file at any depth, and for each empty folder or zip. Hidden files are left out."""
    if not path.exists():
        raise InputError(f"{path} is not a folder, a zip or a notebook")
    found = list(_inside(path, "") if path.is_dir() else _on_disk(path, path.name))
    if not found:
        raise InputError(f"there is no .ipynb file or zip in {path}")
    return found


def _is_litter(part: str) -> bool:
    return (part.startswith(".") and part not in (".", "..")) or part in _LITTER


def _inside(folder: Path, prefix: str) -> Iterator[HandIn]:
    for path in sorted(folder.iterdir()):
        if not _is_litter(path.name):
            yield from _on_disk(path, prefix + path.name)


def _on_disk(path: Path, name: str) -> list[HandIn]:
    try:
        if path.is_file():
            allowance = _Allowance(MOST_ENTRIES, MOST_UNPACKED)
            return _file(name, path.stat().st_size, lambda: path.open("rb"), allowance, 0)
        if path.is_symlink() or not path.is_dir():
            return [HandIn(name, problem="it is not a plain file or folder, and is not followed")]
        return list(_inside(path, f"{name}/")) or [HandIn(name, problem="the folder is empty")]
    except OSError as error:
        return [HandIn(name, problem=f"it cannot be read ({error.strerror})")]


def _file(
    name: str, size: int, opener: Callable[[], IO[bytes]], left: _Allowance, depth: int
) -> list[HandIn]:
    """`depth` is the number of zips around it."""
    is_zip = name.lower().endswith(".zip")
    try:
        if not is_zip and not name.lower().endswith(_NOTEBOOKS):
            raise InputError("it is not a notebook or a zip")
        if not is_zip and size > MOST_BYTES:
            raise InputError(f"it is larger than {MOST_BYTES >> 20} MiB")
        if is_zip and depth == MOST_NESTING:
            raise InputError(f"zips are opened only {MOST_NESTING} deep")
        if depth:
            if size > left.unpacked:
                raise InputError(f"its zip unpacks to more than {MOST_UNPACKED >> 20} MiB")
            left.unpacked -= size
        with opener() as stream:
            if is_zip:
                return _zip(name, io.BytesIO(stream.read(size)) if depth else stream, left, depth + 1)
            return [HandIn(name, read_notebook(stream.read(size)))]
    except InputError as error:
        return [HandIn(name, problem=str(error))]
    except Exception as error:  # A damaged zip raises errors of many kinds, and must not stop the others.
        return [HandIn(name, problem=f"it cannot be read ({error})")]


def _zip(name: str, stream: IO[bytes], left: _Allowance, depth: int) -> list[HandIn]:
    found, filled, folders = [], set(), []
    with zipfile.ZipFile(stream) as archive:
        if len(archive.infolist()) > left.entries:
            raise InputError(f"a zip may hold at most {MOST_ENTRIES:,} entries")
        left.entries -= len(archive.infolist())
        for entry in archive.infolist():
            path = entry.filename.replace("\\", "/")
            parts = [name, *(part for part in path.split("/") if part not in ("", "."))]
            if any(map(_is_litter, parts[1:])):
                continue
            filled |= {"/".join(parts[:end]) for end in range(1, len(parts))}
            if path.endswith("/"):
                folders.append("/".join(parts))
            else:
                found += _file("/".join(parts), entry.file_size, partial(_open, archive, entry), left, depth)
    found += (HandIn(folder, problem="the folder is empty") for folder in folders if folder not in filled)
    return sorted(found, key=lambda each: each.name) or [HandIn(name, problem="the zip is empty")]


def _open(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    if entry.flag_bits & 1:
        raise InputError("it needs a password")
    # Python puts no limit on what the other methods unpack at a time.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError("it is not compressed in the usual way (deflate); unpack its zip first")
    return archive.open(entry)
