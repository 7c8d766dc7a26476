"""One warp's access to memory: its threads, wired to the sectors or the banks that they touch."""

import re
from collections import defaultdict

import numpy as np

from gpumemlab.errors import InputError
from gpumemlab.tracer import counts
from gpumemlab.tracer.geometry import WARP, spell
from gpumemlab.tracer.result import Access, Extent, Fault, Request, Trace, nearest
from gpumemlab.views.picture import MARGIN, WIDTH, Picture
from gpumemlab.views.style import MUTED, Style
from gpumemlab.views.wording import count

LEFT = MARGIN + 44
ROOM = WIDTH - MARGIN - LEFT
LANE = ROOM / WARP
WIRES = 56  # the height that they take
WHOLE = 8  # sectors; an allocation this small is drawn from end to end
STACK = 6  # words drawn in one bank


def requests_of(run: Trace, access: Access) -> list[tuple[Request, Fault | None]]:
    """Those that were kept, the faulty ones first."""
    faulty = [(fault.request, fault) for fault in run.faults if fault.access is access and fault.request]
    return [*faulty, *((request, None) for request in access.first_requests())]


def first_shown(run: Trace) -> int:
    return next((run.accesses.index(fault.access) for fault in run.faults if fault.access), 0)


def draw_trace(run: Trace, access: Access | int | None = None, request: int | None = None) -> Picture:
    """`access` is one of `run.accesses` or its position; by default, the first that is at fault."""
    if not run.accesses:
        picture = Picture(f"{run!r}\nNo thread touched global, shared or local memory.")
        for line in picture.summary.splitlines():
            picture.note(line)
        return picture
    try:
        chosen = (
            access
            if isinstance(access, Access)
            else run.accesses[first_shown(run) if access is None else access]
        )
        shown, fault = requests_of(run, chosen)[request or 0]
    except (IndexError, TypeError):
        raise InputError(f"this trace has no access {access!r} with a request {request or 0!r}") from None
    title = f"{chosen.space} {chosen.kind} of {count(chosen.width, 'byte')} for each thread"
    picture = Picture(f"{run!r}\nShown: line {chosen.line}, a {title}.")
    picture.heading(f"Line {chosen.line}: a {title}")
    picture.note(run.source.split("\n")[chosen.line - 1].strip()[:200] if run.source else chosen.text, "mono")
    _add_threads(picture, run, shown)
    (_add_banks if chosen.space == "shared" else _add_bytes)(picture, run, chosen, shown)
    picture.note(_cost(chosen, shown))
    others = [each for each in run.faults if each is not fault]
    for each in ([fault] if fault else []) + others[:2]:
        picture.note(f"Fault ({each.kind}), {each.message}.", "bold")
    # A saved picture outlives its run, so it says neither "live" nor "recorded".
    verdict = re.sub(r"PTX: \w+,", "PTX from", run.label if run.faults else f"No fault; {run.label}")
    if len(others) > 2:
        picture.note(f"The trace's .faults has {len(others) - 2} more.")
    picture.label(
        MARGIN,
        picture.bottom + 9,
        verdict,
        11,
        "left",
        colour=MUTED,
    )
    picture.bottom += 18
    return picture


def _style(at_fault: bool) -> Style:
    return Style.WRONG if at_fault else Style.USED


def _add_threads(picture: Picture, run: Trace, request: Request) -> None:
    geometry = run.geometry
    first = int(request.threads[0]) % geometry.slots // WARP * WARP
    block = spell(geometry.place(request.threads[0])[1], geometry.grid)
    picture.label(
        LEFT, picture.bottom + 12, f"warp {first // WARP} of block {block}", 11, "left", colour=MUTED
    )
    top, styles = (
        picture.bottom + 22,
        dict(zip(request.lanes.tolist(), map(_style, request.at_fault), strict=True)),
    )
    picture.label(MARGIN, top + 10, "thread", 11, "left", colour=MUTED)
    for lane in range(min(WARP, int(np.prod(geometry.block)) - first)):
        picture.box(LEFT + lane * LANE, top, LANE - 1, 20, styles.get(lane, Style.UNUSED), str(first + lane))
    picture.bottom = top + 20


def _wire(picture: Picture, lane: int, x: float, at_fault: bool) -> None:
    picture.wire((LEFT + (lane + 0.5) * LANE, picture.bottom), (x, picture.bottom + WIRES), _style(at_fault))


def _add_bytes(picture: Picture, run: Trace, access: Access, request: Request) -> None:
    """A row of sectors, without those in between that nobody touches."""
    addresses, width, size = request.addresses.tolist(), access.width, counts.SECTOR
    meant = nearest(run.extents, addresses[int(np.argmax(request.at_fault))]) or Extent("", 0, 0)
    names = dict.fromkeys(each.name for address in addresses if (each := nearest(run.extents, address)))
    sectors = {byte // size for address in addresses for byte in (address, address + width - 1)}
    if 0 < meant.size <= WHOLE * size:
        sectors |= set(range(meant.start // size, (meant.start + meant.size - 1) // size + 1))
    gaps = sum(sector - 1 not in sectors for sector in sectors) - 1
    gap = min(18.0, ROOM / 4 / max(gaps, 1))
    scale = min((ROOM - gaps * gap) / len(sectors) / size, 44 / width)
    top, x, labelled_to = picture.bottom + WIRES, float(LEFT), 0.0
    starts: dict[int, float] = {}
    for sector in sorted(sectors):
        if starts and sector - 1 not in starts:
            picture.label(x + gap / 2, top + 10, "…", min(12, gap), colour=MUTED)
            x += gap
        starts[sector], cell = x, width if width * scale >= 5 else size
        for byte in range(sector * size, (sector + 1) * size, cell):
            is_inside = any(0 <= byte - each.start < each.size for each in run.extents)
            picture.box(
                x + byte % size * scale, top, cell * scale, 22, Style.UNUSED if is_inside else Style.PADDING
            )
        home = nearest(run.extents, sector * size) or meant
        offset = f"{sector * size - home.start:,}" + f" of {home.name}" * (len(names) > 1)
        if labelled_to <= x <= WIDTH - MARGIN - 6.5 * len(offset):
            picture.wire((x, top + 22), (x, top + 34), Style.UNUSED)
            picture.label(x + 3, top + 31, offset, 10, "left", colour=MUTED)
            labelled_to = x + 6.5 * len(offset) + 6
        x += size * scale
    for lane, address, at_fault in zip(request.lanes, addresses, request.at_fault, strict=True):
        left = starts[address // size] + address % size * scale
        picture.box(left, top, max(width * scale, 2), 22, _style(at_fault))
        _wire(picture, lane, left + width * scale / 2, at_fault)
    picture.label(MARGIN, top + 31, "byte", 11, "left", colour=MUTED)
    picture.bottom = top + 42
    legend = {Style.USED: f"touched ({', '.join(names) or 'no allocation'})"}
    extras = {Style.WRONG: "at fault", Style.PADDING: "outside the allocation"}
    picture.legend(
        legend
        | {style: text for style, text in extras.items() if any(box.style is style for box in picture.boxes)}
    )


def _add_banks(picture: Picture, run: Trace, access: Access, request: Request) -> None:
    """A column for each bank, with a box for each word that the warp wants from it."""
    wanted: dict[int, dict[int, bool]] = defaultdict(dict)
    for lane, address, at_fault in zip(
        request.lanes, request.addresses.tolist(), request.at_fault, strict=True
    ):
        for word in range(address // counts.BANK, (address + access.width - 1) // counts.BANK + 1):
            words = wanted[word % counts.BANKS]
            words[word] = words.get(word, False) or at_fault
        _wire(picture, lane, LEFT + (address // counts.BANK % counts.BANKS + 0.5) * LANE, at_fault)
    top = picture.bottom + WIRES
    picture.label(MARGIN, top + 9, "bank", 11, "left", colour=MUTED)
    picture.label(MARGIN, top + 28, "word", 11, "left", colour=MUTED)
    for bank in range(counts.BANKS):
        x = LEFT + bank * LANE
        picture.box(x, top, LANE - 1, 17, Style.SPARE, str(bank))
        for row, (word, at_fault) in enumerate(sorted(wanted[bank].items())[:STACK]):
            meant = nearest(run.extents, word * counts.BANK)
            text = str(word - meant.start // counts.BANK) if meant else "?"
            picture.box(x, top + 20 + 17 * row, LANE - 1, 16, _style(at_fault))
            picture.label(x + LANE / 2 - 0.5, top + 28 + 17 * row, text, min(11, 29 / len(text)))
        if (more := len(wanted[bank]) - STACK) > 0:
            picture.label(x + LANE / 2, top + 28 + 17 * STACK, f"+{more}", 10, colour=MUTED)
    picture.bottom = top + 28 + 17 * min(max(map(len, wanted.values())), STACK + 1)


def _cost(access: Access, request: Request) -> str:
    launch = f"The launch makes {count(access.requests, 'request')} here"
    if access.space == "global":
        unit, total, here = "sector", access.sectors, counts.sectors(request.lanes, request.addresses)
    elif access.space == "shared":
        unit, total = "wavefront", access.wavefronts
        here = counts.wavefronts(request.lanes, request.addresses, access.width, access.kind != "atomic")
    else:
        return f"Each thread has a copy of its own. {launch}."
    return f"This request takes {count(here, unit)}. {launch}, for {count(total, unit)} in all."
