"""What one warp of a copy touches: sectors of global memory, and banks of shared memory."""

from collections import Counter
from typing import Any

import numpy as np

from gpumemlab.models.memref import MemRef
from gpumemlab.tracer import counts
from gpumemlab.tracer.counts import BANK, BANKS, SECTOR
from gpumemlab.tracer.geometry import WARP
from gpumemlab.views.picture import MARGIN, WIDTH, Picture
from gpumemlab.views.style import MUTED, Style
from gpumemlab.views.wording import count, listed

LANES = np.arange(WARP)
LEFT = MARGIN + 48
STEP = (WIDTH - MARGIN - LEFT) / WARP
GAP = 5  # between sectors


def first_warp(view: MemRef, tile: int = 0, padding: int = 0) -> dict[str, Any]:
    """The byte address of each thread, at each step of copying a 2-D view to a dense array.

    With no tile, thread t copies element [0, t]. With one, the threads read along whichever axis lies
    closest in memory, and write along the output's rows.
    """
    across, down = LANES % (tile or WARP), LANES // (tile or WARP)
    is_turned = bool(tile) and 0 < abs(view.strides[0]) < abs(view.strides[1])
    row, column = (across, down) if is_turned else (down, across)
    elements = {"load": view.offset + row * view.strides[0] + column * view.strides[1]}
    if tile:
        elements["write to the tile"] = down * (tile + padding) + across
        elements["read from the tile"] = row * (tile + padding) + column
    elements["store"] = down * view.sizes[1] + across
    return {step: places * view.element_bytes for step, places in elements.items()}


def draw_copy(view: MemRef, tile: int = 0, padding: int = 0) -> Picture:
    picture = Picture("")
    shape = f"{listed(view.sizes)} with strides {listed(view.strides)}"
    picture.heading(f"The first warp of a copy of {shape}, counted from its addresses")
    costs = [
        (_add_banks if "tile" in step else _add_sectors)(picture, step, addresses, view.element_bytes)
        for step, addresses in first_warp(view, tile, padding).items()
    ]
    picture.summary = "; ".join(costs)
    conflicts = {Style.WRONG: "a bank with several words to serve, one at a time"} if tile else {}
    picture.legend({Style.USED: "wanted", Style.PADDING: "fetched for nothing"} | conflicts)
    return picture


def _add_sectors(picture: Picture, step: str, addresses: Any, width: int) -> str:
    """Only the sectors that are touched are drawn, each with its number."""
    touched, fetched = sorted(set(addresses // SECTOR)), counts.sectors(LANES, addresses)
    wanted = len(set(addresses)) * width
    cost = f"{step}: {count(fetched, 'sector')}"
    columns = [touched.index(address // SECTOR) for address in addresses]
    size = min(STEP * WARP / len(touched), STEP * SECTOR / width)
    byte = (size - GAP) / SECTOR
    starts = [
        LEFT + at * size + GAP / 2 + address % SECTOR * byte
        for at, address in zip(columns, addresses, strict=True)
    ]
    ends = [start + width * byte / 2 for start in starts]
    top = _add_threads(
        picture, f"{cost}, which is {fetched * SECTOR:,} bytes moved for {wanted} wanted", ends
    )
    picture.label(LEFT - 6, top + 8, "sector", 10, "right", colour=MUTED)
    for column, sector in enumerate(touched):
        picture.box(LEFT + column * size + GAP / 2, top, size - GAP, 16, Style.PADDING)
        picture.label(LEFT + (column + 0.5) * size, top + 23, str(sector), 9, colour=MUTED, room=size - 2)
    for start in set(starts):
        picture.box(start, top, width * byte, 16, Style.USED)
    picture.bottom = top + 32
    return cost


def _add_banks(picture: Picture, step: str, addresses: Any, width: int) -> str:
    words = Counter(word % BANKS for word in set(addresses // BANK))
    turns = counts.wavefronts(LANES, addresses, width)
    cost = f"{step}: " + (f"{turns}-way bank conflict" if turns > 1 else "no bank conflict")
    top = _add_threads(
        picture, cost, [LEFT + (address // BANK % BANKS + 0.5) * STEP for address in addresses]
    )
    picture.label(LEFT - 6, top + 8, "bank", 10, "right", colour=MUTED)
    for bank in range(BANKS):
        style = Style.WRONG if words[bank] > 1 else Style.USED if words[bank] else Style.UNUSED
        picture.box(LEFT + bank * STEP, top, STEP, 16, style, f"×{words[bank]}" * (words[bank] > 1))
        picture.label(LEFT + (bank + 0.5) * STEP, top + 23, str(bank), 9, colour=MUTED)
    picture.bottom = top + 32
    return cost


def _add_threads(picture: Picture, title: str, ends: list[float]) -> float:
    """Returns the height at which the threads' wires end."""
    picture.note(title.capitalize(), "bold")
    top = picture.bottom
    picture.label(LEFT - 6, top + 7, "thread", 10, "right", colour=MUTED)
    for lane, end in enumerate(ends):
        picture.box(LEFT + lane * STEP, top, STEP, 14, Style.UNUSED, str(lane))
        picture.wire((LEFT + (lane + 0.5) * STEP, top + 14), (end, top + 42), Style.USED)
    return top + 42
