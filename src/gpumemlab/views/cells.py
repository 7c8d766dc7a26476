"""A view's cells, linked to the flat buffer beneath them."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise, product

from gpumemlab.errors import InputError
from gpumemlab.models.memref import MemRef
from gpumemlab.views.picture import MARGIN, WIDTH, Picture
from gpumemlab.views.ranges import Bar, add_bars
from gpumemlab.views.style import MUTED, Style
from gpumemlab.views.wording import count, interval, length, listed

MOST_CELLS, MOST_ALONG_A_SIDE, BUFFER_COLUMNS = 256, 32, 24
Index = tuple[int, ...]
Marks = Mapping[int, tuple[Style, str]]
"""Elements of the buffer to pick out, each with its style and its entry in the legend."""


def describe_view(view: MemRef) -> str:
    shape = f"sizes {listed(view.sizes)}, strides {listed(view.strides)}, offset {view.offset}"
    if not view.span():
        return f"{shape}: no elements"
    return f"{shape}: {count(view.count, 'element')} in bytes {interval(view.span())}"


def elements(view: MemRef) -> dict[Index, int] | None:
    """Each index with its place in the buffer, or None when there are too many to draw."""
    if view.count > MOST_CELLS:
        return None
    return {index: view.index(*index) for index in product(*map(range, view.sizes))} if view.count else {}


def draw_view(
    view: MemRef, chosen: Index | None = None, marks: Marks | None = None, buffer: int = 0
) -> Picture:
    """`chosen` is wired to its element, or to the marked ones. `buffer` is the allocation's length."""
    picture = Picture(describe_view(view))
    picture.heading(picture.summary)
    add_view(picture, view, chosen, marks, buffer)
    reach = replace(view, element_bytes=1).span()
    if buffer and reach and (reach.start < 0 or reach.stop > buffer):
        ends = [str(end) for end in dict.fromkeys((reach.start, reach.stop - 1)) if end not in range(buffer)]
        warning = f"The view leaves the buffer of {buffer} elements: it reaches element {' and '.join(ends)}."
        picture.note(warning, "bold")
        picture.summary += f". {warning}"
    return picture


def add_view(
    picture: Picture, view: MemRef, chosen: Index | None = None, marks: Marks | None = None, buffer: int = 0
) -> None:
    if chosen is not None:
        element = view.index(*chosen)
        if not marks and not all(0 <= index < size for index, size in zip(chosen, view.sizes, strict=True)):
            raise InputError(f"the index {listed(chosen)} is outside the sizes {listed(view.sizes)}")
        marks = marks or {element: (Style.CHOSEN, f"index {listed(chosen)}")}
    marks = marks or {}
    cells = elements(view)
    anchor = _add_grid(picture, view, cells, chosen, buffer) if cells else None
    if cells is None:
        picture.note(f"Too many to draw one by one. The view is {'dense' if view.is_dense else 'not dense'}.")
    reach = replace(view, element_bytes=1).span()
    ends = [0, buffer - 1 if buffer else 0, *marks, *((reach.start, reach.stop - 1) if reach else ())]
    shown = range(min(ends), max(ends) + 1)
    if cells is not None and length(shown) <= MOST_CELLS:
        _add_buffer(picture, shown, cells, marks, anchor, buffer)
    else:
        bars = [Bar("first to last", [(reach, Style.USED)], count(length(reach), "element"))]
        bars += [Bar("the buffer", [(range(buffer), Style.SPARE)], count(buffer, "element"))] * bool(buffer)
        bars += [
            Bar(text, [(range(at, at + 1), style)], f"element {at}") for at, (style, text) in marks.items()
        ]
        picture.bottom += 8
        add_bars(picture, bars, "element")


def _is_outside(element: int, buffer: int) -> bool:
    return bool(buffer) and not 0 <= element < buffer


def _add_grid(
    picture: Picture, view: MemRef, cells: dict[Index, int], chosen: Index | None, buffer: int
) -> tuple[float, float] | None:
    """The last axis runs across; every other index has its own row."""
    columns = view.sizes[-1] if view.rank else 1
    rows = len(cells) // columns
    if max(rows, columns) > MOST_ALONG_A_SIDE:
        picture.note(f"{count(rows, 'row')} of {columns} would not fit here.")
        return None
    left = MARGIN + max(26, 17 * view.rank)
    width, height = min(44, (WIDTH - MARGIN - left) / columns), min(24, max(12, 160 // rows))
    picture.label(
        MARGIN,
        picture.bottom + 4,
        "The view: each cell holds its place in the buffer",
        11,
        "left",
        colour=MUTED,
    )
    top, anchor = picture.bottom + 28, None
    for position, (index, element) in enumerate(cells.items()):
        x, y = left + position % columns * width, top + position // columns * height
        style = Style.WRONG if _is_outside(element, buffer) else Style.USED
        picture.box(x, y, width, height, Style.CHOSEN if index == chosen else style, str(element))
        if index == chosen:
            anchor = x + width, y + height
        if view.rank and position < columns:
            picture.label(x + width / 2, top - 8, str(index[-1]), 10, colour=MUTED)
        if view.rank > 1 and index[-1] == 0:
            picture.label(left - 6, y + height / 2, ",".join(map(str, index[:-1])), 10, "right", colour=MUTED)
    picture.bottom = top + rows * height + 14
    return anchor


def _add_buffer(
    picture: Picture,
    shown: range,
    cells: dict[Index, int],
    marks: Marks,
    anchor: tuple[float, float] | None,
    buffer: int,
) -> None:
    owners = defaultdict(list)
    for index, element in cells.items():
        owners[element].append(index)
    # A long buffer has room only for each element's number.
    roomy = len(shown) <= 4 * BUFFER_COLUMNS
    columns, height = (BUFFER_COLUMNS, 30) if roomy else (32, 14)
    width = min(44, (WIDTH - 2 * MARGIN) / min(len(shown), columns))
    top = picture.bottom + 6
    for position, element in enumerate(shown):
        x, y = MARGIN + position % columns * width, top + position // columns * height
        here = owners[element]
        if element in marks:
            picture.box(x, y, width, height, marks[element][0])
        elif not _is_outside(element, buffer):
            picture.box(x, y, width, height, Style.USED if here else Style.UNUSED)
        elif here:
            picture.box(x, y, width, height, Style.WRONG)
        picture.label(x + 3, y + 8 if roomy else y + 7, str(element), 9, "left", colour=MUTED, room=width - 4)
        if here and roomy:
            text = f"×{len(here)}" if len(here) > 1 else ",".join(map(str, here[0])) or "[]"
            picture.label(x + width / 2, y + 21, text, 11, font="bold", room=width - 4)
        if anchor and element in marks:
            # The wire follows cell borders, and bends only in the gap, so it crosses no label.
            route = anchor, (anchor[0], top - 20), (x + width, top), (x + width, y)
            for start, end in pairwise(route):
                picture.wire(start, end, marks[element][0])
        picture.bottom = y + height + 8
    shared = ", or how many indices share it" if any(len(here) > 1 for here in owners.values()) else ""
    caption = f"The buffer: each element shows the index that reaches it{shared}"
    caption = caption if roomy else "The buffer: the elements that the view reaches are coloured"
    picture.label(MARGIN, picture.bottom + 4, caption, 11, "left", colour=MUTED)
    picture.bottom += 16
    if marks:
        picture.legend(dict(marks.values()))
