"""Every kind of NumPy view that pinned() must take."""

import numpy as np


def grid():
    return np.arange(60 * 70, dtype=np.float32).reshape(60, 70)


def frozen(array):
    array.flags.writeable = False
    return array


def records():
    array = np.zeros(500, [("tag", "u1"), ("value", "f8")])
    array["value"] = np.arange(500)
    return array


VIEWS = {
    "dense": grid,
    "rank 0": lambda: grid()[3, 4, ...],
    "empty": lambda: grid()[:0],
    "empty and reversed": lambda: grid()[::-1, 5:5],
    "reversed": lambda: grid()[::-1, ::-1],
    "strided": lambda: grid()[3:50:4, 60:2:-3],
    "transposed": lambda: grid().T,
    "broadcast": lambda: np.broadcast_to(grid()[7], (9, 70)),
    "read-only": lambda: frozen(grid()),
    "over bytes": lambda: np.frombuffer(bytes(range(200)), np.uint8)[3:],
    "records": records,
    "field": lambda: records()["value"][::-1],
    "big-endian": lambda: grid().astype(">f4"),
}


def span(array):
    """By brute force, from the address of every element."""
    starts = array.ctypes.data + sum(map(np.multiply, np.indices(array.shape), array.strides))
    return range(np.min(starts), np.max(starts) + array.itemsize) if array.size else range(0)


def mapped_grid(folder, mode):
    np.save(folder / "grid.npy", grid())
    return np.load(folder / "grid.npy", mmap_mode=mode)
