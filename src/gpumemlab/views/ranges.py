"""Bars on one shared axis, for comparing ranges of bytes or elements of any size."""

from collections.abc import Sequence
from dataclasses import dataclass

from gpumemlab.views.picture import MARGIN, WIDTH, Picture
from gpumemlab.views.style import MUTED, Style

LEFT, RIGHT, ROW = 150, WIDTH - 190, 28


@dataclass(frozen=True)
class Bar:
    title: str
    parts: Sequence[tuple[range, Style]]
    caption: str


def add_bars(picture: Picture, bars: Sequence[Bar], unit: str = "byte") -> None:
    """The axis always includes 0, which is where the base pointer points."""
    spans = [span for bar in bars for span, _ in bar.parts if span]
    low = min([0, *(span.start for span in spans)])
    high = max([low + 1, 0, *(span.stop for span in spans)])

    def x_of(position: int) -> float:
        return LEFT + (position - low) / (high - low) * (RIGHT - LEFT)

    for bar in bars:
        middle = picture.bottom + ROW / 2
        picture.wrapped(LEFT - 10, middle, bar.title, LEFT - 10 - MARGIN, 12, "right")
        picture.box(LEFT, middle - 10, RIGHT - LEFT, 20, Style.UNUSED)
        for span, style in bar.parts:
            if span:
                picture.box(
                    x_of(span.start), middle - 10, max(x_of(span.stop) - x_of(span.start), 2), 20, style
                )
        picture.wrapped(RIGHT + 10, middle, bar.caption, WIDTH - RIGHT - 10 - MARGIN, 12, "left")
        picture.bottom += ROW
    ticks: list[int] = []
    ends = [
        end
        for bar in bars
        if len(bar.parts) == 1
        for span, _ in bar.parts
        if span
        for end in (span.start, span.stop)
    ]
    for tick in (low, high, 0, *ends):
        if all(abs(x_of(tick) - x_of(other)) > 3.5 * len(f"{tick}{other}") + 4 for other in ticks):
            ticks.append(tick)
            picture.wire((x_of(tick), picture.bottom - 3), (x_of(tick), picture.bottom + 2), Style.UNUSED)
            picture.label(x_of(tick), picture.bottom + 9, str(tick), 10, colour=MUTED, room=150)
    picture.label(MARGIN, picture.bottom + 9, f"{unit}s from the base", 10, "left", colour=MUTED)
    picture.bottom += 26
