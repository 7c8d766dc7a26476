"""Which earlier accesses a thread is sure to come after.

Time counts memory instructions. Within a thread, program order decides. Between threads it takes a barrier
that both passed, or a fence in the one followed by an atomic or volatile read in the other. That last rule
does not ask which flag was read, so it can miss a race, and never invents one.
"""

import numpy as np

from gpumemlab.tracer.geometry import WARP, Array, Geometry, Wave, lanes_of


class Ordering:
    def __init__(self, geometry: Geometry) -> None:
        self.now = 0
        self._threads = len(geometry.blocks) * geometry.slots
        self._fenced_for_all: Array | None = None  # up to when, for each thread of the launch

    def begin(self, wave: Wave) -> None:
        self.wave = wave
        # When each warp last met each warp of its block, and each thread each lane of its warp.
        self._met_warp = np.zeros((wave.size // WARP, wave.slots // WARP), np.int64)
        self._met_lane: Array | None = None
        self._fenced_for_block: Array | None = None
        self._acquired = np.zeros(wave.size, np.int64)

    def precedes(self, earlier: Array, when: Array, ids: Array, was_strong: bool) -> Array:
        """Whether what `earlier` (of the launch) did at `when` is over for `ids` (of the wave)."""
        wave, other = self.wave, earlier - self.wave.first_thread
        slot = other - (ids - wave.slot[ids])
        same_block = (slot >= 0) & (slot < wave.slots)
        met = self._met_warp[ids >> 5, np.where(same_block, slot >> 5, 0)]
        ordered: Array = (other == ids) | (same_block & (met >= when))
        if self._met_lane is not None:
            ordered |= (other >> 5 == ids >> 5) & (self._met_lane[ids, other & 31] >= when)
        fenced = np.zeros(len(ids), np.int64)
        if self._fenced_for_block is not None:
            fenced = self._fenced_for_block[np.where(same_block, other, 0)] * same_block
        if self._fenced_for_all is not None:
            fenced = np.maximum(fenced, self._fenced_for_all[np.maximum(earlier, 0)])
        # The atomic that publishes a thread's work comes after its fence, and is published with it.
        return ordered | ((fenced >= (1 if was_strong else when)) & (self._acquired[ids] >= when))

    def meet_warps(self, present: Array) -> None:
        """`present` has a row for each block, and a flag for each of its warps."""
        both = present[:, :, None] & present[:, None, :]
        self._met_warp[both.reshape(self._met_warp.shape)] = self.now
        acquired = self._acquired.reshape(*present.shape, WARP)
        latest = (acquired.max(axis=2) * present).max(axis=1, keepdims=True) * present
        np.maximum(acquired, latest[:, :, None], out=acquired)

    def meet_lanes(self, ids: Array, masks: Array) -> None:
        if self._met_lane is None:
            self._met_lane = np.zeros((self.wave.size, WARP), np.uint32)
        self._met_lane[ids] = np.where(lanes_of(masks), self.now, self._met_lane[ids])

    def share_with_lanes(self, ids: Array) -> None:
        """One lane often reads a flag for its whole warp."""
        self._acquired[ids] = self._acquired.reshape(-1, WARP).max(axis=1)[ids >> 5]

    def acquire(self, ids: Array) -> None:
        self._acquired[ids] = self.now

    def fence(self, ids: Array, whole_device: bool) -> None:
        """A fence also covers what the thread has seen others do, through barriers."""
        wave = self.wave
        fencing = wave.flags(ids).reshape(-1, WARP)
        seen = (self._met_warp * fencing.any(axis=1, keepdims=True)).reshape(
            wave.blocks, wave.slots // WARP, -1
        )
        covered = np.repeat(seen.max(axis=1), WARP)
        if self._met_lane is not None:
            lanes = self._met_lane.reshape(-1, WARP, WARP) * fencing[:, :, None]
            covered = np.maximum(covered, lanes.max(axis=1).ravel())
        covered[ids] = self.now + 1
        self.now += 1
        if whole_device:
            if self._fenced_for_all is None:
                self._fenced_for_all = np.zeros(self._threads, np.int64)
            fenced = self._fenced_for_all[wave.first_thread : wave.first_thread + wave.size]
        else:
            if self._fenced_for_block is None:
                self._fenced_for_block = np.zeros(wave.size, np.int64)
            fenced = self._fenced_for_block
        np.maximum(fenced, covered, out=fenced)
