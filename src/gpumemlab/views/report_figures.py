"""A counterexample, drawn with the lessons' figures."""

from gpumemlab.verifier.refute.counterexample import Figure, WrongBytes, WrongElement, WrongWires
from gpumemlab.views.bytemap import draw_layout
from gpumemlab.views.cells import draw_view
from gpumemlab.views.picture import Picture
from gpumemlab.views.style import Style
from gpumemlab.views.wires import MOST_SLOTS, draw_wires


def draw_counterexample(figure: Figure | None) -> Picture | None:
    match figure:
        case WrongElement(view, index, expected, None):
            return draw_view(view, index, {expected: (Style.WRONG, "holds another value in AFTER")})
        case WrongElement(view, index, expected, int(actual)):
            marks = {expected: (Style.RIGHT, "where BEFORE goes"), actual: (Style.WRONG, "where AFTER goes")}
            return draw_view(view, index, marks)
        case WrongBytes(layout, offsets):
            return draw_layout(
                layout, marks=dict.fromkeys(offsets, (Style.WRONG, "bytes that AFTER gets wrong"))
            )
        case WrongWires(actual, expected) if len(actual.constraints) <= MOST_SLOTS:
            return draw_wires(actual, expected)
    return None
