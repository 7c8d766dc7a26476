"""A type's bytes, with padding drawn where it falls and totals beneath."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from gpumemlab.models.layout import Layout
from gpumemlab.models.sroa import NoSubslot, leaf
from gpumemlab.models.types import StructType
from gpumemlab.views.picture import MARGIN, WIDTH, Picture
from gpumemlab.views.ranges import Bar, add_bars
from gpumemlab.views.style import MUTED, Style
from gpumemlab.views.wording import count, interval

MOST_BYTES, MOST_FIELDS, COLUMNS = 256, 12, 24
Marks = Mapping[int, tuple[Style, str]]
"""Bytes to pick out, each with its style and its entry in the legend."""


def padding_bytes(layout: Layout) -> int:
    def held(part: Layout) -> int:
        if isinstance(part.type, StructType):
            return sum(map(held, part.children))
        return len(part.offsets) * held(part.children[0]) if part.children else part.store_size

    return layout.size - held(layout)


def describe_layout(layout: Layout) -> str:
    totals = f"size {layout.size}, alignment {layout.alignment}, padding {padding_bytes(layout)}"
    return f"{layout.target.name}: {totals}"


def path_name(layout: Layout, path: Sequence[int]) -> str:
    """The way to a field as C++ writes it, `items[1].b`, or by number, `.1.1.0`."""
    if not layout.c_name:
        return "".join(f".{index}" for index in path)
    name = ""
    for index in path:
        name += f".{layout.names[index]}" if layout.names else f"[{index}]"
        layout = layout.child(index)
    return name.removeprefix(".")


def draw_layout(*layouts: Layout, marks: Marks | None = None, names: Sequence[str] = ()) -> Picture:
    """One map for each layout, on one scale. `names` replace the numbers of the outermost fields."""
    title = layouts[0].c_name or str(layouts[0].type)
    picture = Picture("; ".join([title, *map(describe_layout, layouts)]))
    picture.heading(title)
    for layout in layouts:
        add_layout(picture, layout, marks or {}, names)
    padding = {Style.PADDING: "padding"} if any(map(padding_bytes, layouts)) else {}
    if meanings := padding | dict((marks or {}).values()):
        picture.legend(meanings)
    return picture


def add_layout(picture: Picture, layout: Layout, marks: Marks, names: Sequence[str] = ()) -> None:
    shown = range(min([0, *marks]), max([layout.size - 1, *marks]) + 1)
    if shown.stop - shown.start > MOST_BYTES:
        _add_outline(picture, layout, marks)
    elif shown:
        _add_bytes(picture, layout, shown, marks, names)
    picture.note(describe_layout(layout))
    picture.bottom += 10


def _add_bytes(picture: Picture, layout: Layout, shown: range, marks: Marks, names: Sequence[str]) -> None:
    """Each row has the byte numbers above, and the fields below."""
    width, top = (WIDTH - 2 * MARGIN) / COLUMNS, picture.bottom

    def owner(byte: int) -> tuple[int, tuple[tuple[int, ...], str] | NoSubslot]:
        found = leaf(layout, byte)
        row = (byte - shown.start) // COLUMNS
        return row, found if isinstance(found, NoSubslot) else (found[0], found[1].spelling)

    for (row, found), group in groupby(shown, owner):
        run = list(group)
        x, y = MARGIN + (run[0] - shown.start) % COLUMNS * width, top + row * 54
        for step, byte in enumerate(run):
            picture.box(x + step * width, y, width, 16, marks[byte][0] if byte in marks else Style.UNUSED)
            picture.label(x + (step + 0.5) * width, y + 8, str(byte), 10, colour=MUTED)
        if found is NoSubslot.PADDING:
            picture.box(x, y + 16, len(run) * width, 32, Style.PADDING)
        elif isinstance(found, tuple):
            path, spelling = found
            name = path_name(layout, path)
            spelling = spelling.replace("unsigned ", "u") if len(run) == 1 else spelling
            if path and path[0] < len(names):
                name = names[path[0]] + "".join(f"[{index}]" for index in path[1:])
            middle, room = x + len(run) * width / 2, len(run) * width - 3
            picture.box(x, y + 16, len(run) * width, 32, Style.USED)
            picture.wrapped(middle, y + 27, name, room, 11, font="bold")
            picture.label(middle, y + 41, spelling, 11, room=room)
        picture.bottom = y + 54


def _add_outline(picture: Picture, layout: Layout, marks: Marks) -> None:
    bars = [Bar("the whole", [(range(layout.size), Style.SPARE)], count(layout.size, "byte"))]
    for index, start in enumerate(
        layout.offsets[:MOST_FIELDS] if isinstance(layout.type, StructType) else ()
    ):
        span = range(start, start + layout.child(index).store_size)
        label = f"{path_name(layout, [index])}{':' * bool(layout.names)} {layout.child(index).spelling}"
        bars.append(Bar(label, [(span, Style.USED)], interval(span)))
    if isinstance(layout.type, StructType) and len(layout.offsets) > MOST_FIELDS:
        rest = range(layout.offsets[MOST_FIELDS], layout.size)
        bars.append(
            Bar(f"{len(layout.offsets) - MOST_FIELDS} more fields", [(rest, Style.USED)], interval(rest))
        )
    for style, text in dict(marks.values()).items():
        marked = [byte for byte in marks if marks[byte][0] is style]
        bars.append(
            Bar(text, [(range(byte, byte + 1), style) for byte in marked], f"from byte {min(marked)}")
        )
    add_bars(picture, bars)
