"""The frame around every explorer: presets, controls, and a picture that follows them."""

import html
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any

import ipywidgets as widgets

from gpumemlab.errors import GpumemlabError, InputError
from gpumemlab.views.picture import WIDTH, Picture
from gpumemlab.views.saving import HAS_STILL
from gpumemlab.views.style import VERMILION

Values = Mapping[str, Any]
_LABELS = {"description_width": "96px"}
STILL = "This is a still picture. To get its controls, choose Run > Run All Cells."


class Explorer(widgets.VBox):  # type: ignore[misc]
    """`draw` takes one keyword for each control. A preset names only what differs from the starting values.

    Presets leave each `switch(..., kept=True)` as it is, unless they name it.
    `maxima` gives the upper ends of sliders that depend on the other controls.
    """

    def __init__(
        self,
        draw: Callable[..., Picture],
        controls: Mapping[str, Any],
        presets: Mapping[str, Values],
        maxima: Callable[[Values], Mapping[str, int]] = lambda values: {},
    ) -> None:
        self.controls, self.picture, self.error = controls, Picture(""), ""
        start = {name: each.value for name, each in controls.items() if not getattr(each, "kept", False)}
        self.presets = {name: {**start, **changes} for name, changes in presets.items()}
        self._draw, self._maxima, self._updating = draw, maxima, False
        frame = {
            "max_width": "100%",
            # A tall picture shrinks, so that it stays on the screen together with its controls.
            "max_height": "max(300px, 100vh - 290px)",
            "object_fit": "contain",
            "object_position": "left top",
            "margin": "4px 0",
        }
        self.image = widgets.Image(format="png", width=WIDTH, layout=frame)
        self.message = widgets.HTML()
        self.buttons = [self._button(name) for name in presets]
        rows = [
            widgets.HBox(row, layout={"flex_flow": "row wrap"})
            for row in (self.buttons, [*controls.values()])
        ]
        super().__init__([*rows, self.message, self.image], layout={"max_width": f"{WIDTH + 20}px"})
        self.add_class("gpumemlab-explorer")
        for control in controls.values():
            control.observe(lambda change: self.set(), "value")
        self.set()

    @property
    def values(self) -> dict[str, Any]:
        return {name: control.value for name, control in self.controls.items()}

    def set(self, **values: Any) -> None:
        """Move any number of controls, and redraw once."""
        if self._updating:
            return
        self._updating = True
        try:
            self._move(values)
            self.picture, self.error = self._draw(**self.values), ""
            self.image.value = self.picture.png()
        except GpumemlabError as error:
            self.error = str(error)
        finally:
            self._updating = False
        look = f"border-left:4px solid {VERMILION};padding:4px 10px;line-height:1.5"
        self.message.value = (
            self.error and f'<div role="alert" style="{look}">{html.escape(self.error)}</div>'
        )
        # The last good picture would pass for an answer to the bad input.
        self.image.layout.visibility = "hidden" if self.error else "visible"

    def _move(self, values: Values) -> None:
        try:
            for name, maximum in self._maxima({**self.values, **values}).items():
                self.controls[name].max = maximum
        finally:
            for name, value in values.items():
                self.controls[name].value = value

    def _button(self, name: str) -> Any:
        button = widgets.Button(description=name, layout={"width": "auto"})
        button.on_click(lambda _: self.set(**self.presets[name]))
        return button

    def _repr_mimebundle_(self, **options: Any) -> Any:
        """The live widget, with a still for viewers that have no kernel."""
        picture = deepcopy(self.picture)
        picture.note(STILL, "bold")
        still, metadata = picture._repr_mimebundle_()
        text = {"text/plain": self.error or self.picture.summary}
        return super()._repr_mimebundle_(**options) | still | text, metadata | {HAS_STILL: True}


def slider(label: str, value: int, low: int, high: int) -> Any:
    return widgets.IntSlider(value, low, high, description=label, style=_LABELS, layout={"width": "388px"})


def choice(label: str, options: Any, value: Any = None) -> Any:
    menu = widgets.Dropdown(options=options, description=label, style=_LABELS, layout={"width": "256px"})
    menu.value = menu.value if value is None else value
    return menu


def switch(label: str, value: bool = False, *, kept: bool = False) -> Any:
    box = widgets.Checkbox(value, description=label, style=_LABELS, layout={"width": "256px"})
    box.kept = kept
    return box


def field(label: str, value: str, width: int = 388) -> Any:
    layout = {"width": f"{width}px"}
    return widgets.Text(value, description=label, continuous_update=False, style=_LABELS, layout=layout)


def integers(text: str, what: str) -> tuple[int, ...]:
    """Reads "2, 3" or "[2, 3]"."""
    try:
        values = tuple(int(word) for word in text.strip("[]() ").replace(",", " ").split())
    except ValueError:
        raise InputError(f"{what} must be integers with commas between them, not {text!r}") from None
    if len(values) > 32 or any(abs(value) >= 2**63 for value in values):
        raise InputError(f"{what} can be at most 32 integers of 64 bits")
    return values
