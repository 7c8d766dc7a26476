"""Finds and reads the source files under the paths that the user named."""

import os
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from pathlib import Path

from gpumemlab.errors import InputError

MAX_BYTES = 16 * 2**20
SUFFIXES = frozenset(
    {".cu", ".cuh", ".c", ".cc", ".cpp", ".cxx", ".c++", ".h", ".hh", ".hpp", ".hxx", ".h++"}
    | {".inl", ".inc", ".ipp", ".tpp", ".tcc", ".impl", ".hip", ".py"}
)


def exclusion(patterns: list[str], named: Path) -> Callable[[Path], bool]:
    """A glob is matched against the end of a path, and of each folder on the way to it."""
    if not all(Path(pattern).parts for pattern in patterns):
        raise InputError("A pattern to exclude must name a file or folder, such as third_party or '*.inl'.")
    globs = [Path(pattern.removesuffix("/**")).parts for pattern in patterns]
    # The folders that the project happens to lie in do not count.
    start = named.absolute()
    root = Path.cwd() if start.is_relative_to(Path.cwd()) else start.parent

    def is_excluded(path: Path) -> bool:
        whole = path.absolute()
        parts = [whole, *whole.parents][: len(whole.parts) - len(root.parts)]
        return any(_ends_with(part.parts, glob) for part in parts for glob in globs)

    return is_excluded if patterns else lambda path: False


def _ends_with(names: tuple[str, ...], glob: tuple[str, ...]) -> bool:
    """Path.match would take `**` for exactly one folder."""
    if glob[-1:] == ("**",):
        return any(_ends_with(names[:length], glob[:-1]) for length in range(len(names) + 1))
    return not glob or (bool(names) and fnmatch(names[-1], glob[-1]) and _ends_with(names[:-1], glob[:-1]))


def sources_under(
    folder: Path, is_excluded: Callable[[Path], bool], on_error: Callable[[OSError], None]
) -> Iterator[Path]:
    """In a fixed order. Links are followed, each folder is entered once, and hidden folders are left out."""
    entered = set()
    for parent, folders, names in os.walk(folder, onerror=on_error, followlinks=True):
        here = Path(parent)
        if (real := here.resolve()) in entered:
            folders.clear()
            continue
        entered.add(real)
        folders[:] = sorted(
            name for name in folders if not name.startswith(".") and not is_excluded(here / name)
        )
        for name in sorted(names):
            path = here / name
            # Headers in the style of the standard library, such as <cuda/pipeline>, have no suffix.
            wanted = path.suffix.lower() in SUFFIXES if path.suffix else "include" in real.parts
            wanted = wanted and not name.startswith(".") and not is_excluded(path)
            if wanted and (path.is_file() or not path.exists()):
                yield path


def read_source(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            # Sized by the file where it has a size, since a pipe has none.
            source = file.read(min(path.stat().st_size or MAX_BYTES, MAX_BYTES) + 1)
    except OSError as error:
        raise InputError(error.strerror) from None
    check_source(source)
    return source


def check_source(source: bytes) -> None:
    if len(source) > MAX_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_BYTES // 2**20} MiB")
    if b"\0" in source:
        raise InputError("it holds NUL bytes, so it is binary or UTF-16; save source files as UTF-8")
