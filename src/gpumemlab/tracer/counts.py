"""What a memory instruction costs, as Nsight Compute counts it.

`threads` is ascending, and numbered so that thread // 32 is the warp. `addresses` are in bytes.
"""

import numpy as np

from gpumemlab.tracer.geometry import WARP, Array

SECTOR = 32  # bytes
BANKS, BANK = 32, 4  # in shared memory, and the bytes in each


def requests(threads: Array) -> int:
    return _runs(threads // WARP)


def sectors(threads: Array, addresses: Array) -> int:
    """Each warp fetches a sector once, however many of its threads want a part of it."""
    # No memory lies above 2^52, and a wave has at most 2^16 warps.
    sector = (addresses // SECTOR).astype(np.int64) & (2**47 - 1)
    return _runs(np.sort(threads // WARP << 47 | sector))


def wavefronts(threads: Array, addresses: Array, width: int = BANK, broadcast: bool = True) -> int:
    """A bank serves one word at a time, to all the threads that read or write it. Atomics take turns."""
    word = (addresses // BANK).astype(np.int64) & (2**30 - 1)
    wanted = np.sort(_passes(threads, word, width) << 35 | word % BANKS << 30 | word)
    if broadcast:
        wanted = wanted[_run_starts(wanted)]
    bank_starts = _run_starts(wanted >> 30)
    words_in_bank = np.diff(bank_starts, append=len(wanted))
    return int(np.maximum.reduceat(words_in_bank, _run_starts(wanted[bank_starts] >> 35)).sum())


def _passes(threads: Array, word: Array, width: int) -> Array:
    """Wide accesses are served 128 bytes' worth of lanes at a time, or twice as many if lanes pair up."""
    if width <= BANK:
        return threads // WARP
    lanes = BANKS * BANK // width
    by_lane = np.full((threads[-1] // WARP + 1) * WARP, -1)
    by_lane[threads] = word
    paired = np.zeros(len(by_lane) // WARP, bool)
    for distance in (1, 2):
        partner = by_lane[np.arange(len(by_lane)) ^ distance]
        paired |= ((by_lane == partner) | (by_lane < 0) | (partner < 0)).reshape(-1, WARP).all(axis=1)
    return np.where(paired[threads // WARP], threads // (2 * lanes) * 2, threads // lanes)


def _runs(values: Array) -> int:
    return 1 + int(np.count_nonzero(values[1:] != values[:-1]))


def _run_starts(values: Array) -> Array:
    return np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1]]))
