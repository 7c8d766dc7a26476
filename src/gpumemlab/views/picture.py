"""A figure as plain data: boxes, labels and wires in pixels, with y running down the page."""

from __future__ import annotations

import base64
import html
from dataclasses import dataclass, field
from typing import Any, Literal

from gpumemlab.views.glyphs import Font, text_width
from gpumemlab.views.style import INK, MUTED, Style

WIDTH = 780
MARGIN = 14
Align = Literal["left", "center", "right"]


@dataclass(frozen=True)
class Box:
    x: float
    y: float
    width: float
    height: float
    style: Style


@dataclass(frozen=True)
class Label:
    x: float
    y: float  # the middle of the line
    text: str
    size: float
    align: Align
    font: Font
    colour: str


@dataclass(frozen=True)
class Wire:
    start: tuple[float, float]
    end: tuple[float, float]
    style: Style


@dataclass(repr=False)
class Picture:
    """Built from the top down: `bottom` is where the next part goes.

    `summary` says in words what the picture shows. It is the alt text, and it is what nbval compares.
    """

    summary: str
    bottom: float = MARGIN
    boxes: list[Box] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    wires: list[Wire] = field(default_factory=list)

    @property
    def height(self) -> int:
        return round(self.bottom + MARGIN / 2)

    def box(self, x: float, y: float, width: float, height: float, style: Style, text: str = "") -> None:
        self.boxes.append(Box(x, y, width, height, style))
        if text:
            self.label(x + width / 2, y + height / 2, text, size=min(12, height * 0.7), room=width - 4)

    def label(
        self,
        x: float,
        y: float,
        text: str,
        size: float = 12,
        align: Align = "center",
        font: Font = "sans",
        colour: str = INK,
        room: float = WIDTH - 2 * MARGIN,
    ) -> None:
        """Text that is wider than `room` shrinks a little, and then is cut short."""
        text = text[:300]
        if (needed := text_width(text, font) * size) > room:
            size = max(size * room / needed, min(size, 7))
            while len(text) > 1 and text_width(text, font) * size > room + 0.01:
                text = text[:-2] + "…"
        self.labels.append(Label(x, y, text, size, align, font, colour))

    def wrapped(
        self,
        x: float,
        y: float,
        text: str,
        room: float,
        size: float,
        align: Align = "center",
        font: Font = "sans",
    ) -> None:
        """A label that takes two small lines, if one would be hard to read. It breaks at a space or a dot."""
        breaks = [at for at, letter in enumerate(text[:300]) if at and letter in " .["]
        if text_width(text, font) * 9 <= room or not breaks:
            self.label(x, y, text, size, align, font, room=room)
        else:
            at = min(breaks, key=lambda at: abs(2 * at - len(text)))
            for shift, line in ((-4.5, text[:at]), (4.5, text[at:].lstrip())):
                self.label(x, y + shift, line, 9, align, font, room=room)

    def wire(self, start: tuple[float, float], end: tuple[float, float], style: Style) -> None:
        self.wires.append(Wire(start, end, style))

    def heading(self, text: str) -> None:
        self.label(MARGIN, self.bottom + 9, text, 13, "left", "bold")
        self.bottom += 26

    def note(self, text: str, font: Font = "sans") -> None:
        """A paragraph, wrapped to the page."""
        lines = [""]
        for word in text.split(" "):
            longer = f"{lines[-1]} {word}".lstrip()
            fits = text_width(longer, font) * 12 <= WIDTH - 2 * MARGIN or not lines[-1]
            lines[-1:] = [longer] if fits else [lines[-1], word]
        for line in lines:
            self.label(MARGIN, self.bottom + 8, line, 12, "left", font)
            self.bottom += 18

    def legend(self, meanings: dict[Style, str]) -> None:
        x: float = MARGIN
        for style, meaning in meanings.items():
            width = 26 + 11 * text_width(meaning, "sans")
            if x > MARGIN and x + width > WIDTH - MARGIN:
                x, self.bottom = MARGIN, self.bottom + 18
            self.box(x, self.bottom + 3, 20, 13, style)
            self.label(
                x + 26, self.bottom + 10, meaning, 11, "left", colour=MUTED, room=WIDTH - MARGIN - 26 - x
            )
            x += width + 18
        self.bottom += 24

    def png(self) -> bytes:
        from gpumemlab.views.render import render

        return render(self)

    def html(self) -> str:
        """An <img> element that holds the picture."""
        source = f"data:image/png;base64,{base64.b64encode(self.png()).decode()}"
        return (
            f'<img src="{source}" width="{WIDTH}" style="max-width:100%" alt="{html.escape(self.summary)}">'
        )

    def __repr__(self) -> str:
        return self.summary

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        data = {"image/png": base64.b64encode(self.png()).decode(), "text/plain": self.summary}
        return data, {"image/png": {"width": WIDTH}}
