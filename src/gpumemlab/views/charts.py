"""Charts of measurements, in the kit's palette."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.figure import Figure

from gpumemlab.views.picture import WIDTH
from gpumemlab.views.style import BLUE, FAINT, SERIES


@dataclass(frozen=True, repr=False)
class Chart:
    """It needs no IPython, which a borrowed card's machine may lack."""

    png: bytes
    summary: str

    def __repr__(self) -> str:
        return self.summary

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        data = {"image/png": base64.b64encode(self.png).decode(), "text/plain": self.summary}
        return data, {"image/png": {"width": WIDTH}}


def bar_chart(values: Mapping[str, float], unit: str) -> Chart:
    figure, axes = _axes(height=0.9 + 0.36 * len(values))
    bars = axes.barh(list(values), list(values.values()), color=BLUE, height=0.65)
    axes.bar_label(bars, [_rounded(value) for value in values.values()], padding=4)
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.set_xlabel(unit)
    rows = (f"{' '.join(name.split())}: {_rounded(value)}" for name, value in values.items())
    return Chart(_png(figure), "\n".join([unit, *rows]))


def line_chart(x: Sequence[float], lines: Mapping[str, Sequence[float]], x_label: str, y_label: str) -> Chart:
    """Both axes are logarithmic."""
    figure, axes = _axes(height=3.6)
    for position, (name, y) in enumerate(lines.items()):
        colour, marker, dash = SERIES[position % len(SERIES)]
        axes.loglog(x, y, color=colour, marker=marker, linestyle=dash, label=name)
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.grid(color=FAINT, linewidth=0.5)
    axes.legend(frameon=False)
    rows = (f"{name}: {'; '.join(map(_rounded, y))}" for name, y in {x_label: x, **lines}.items())
    return Chart(_png(figure), "\n".join([y_label, *rows]))


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _axes(height: float) -> tuple[Figure, Any]:
    figure = Figure(figsize=(WIDTH / 100, height), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _png(figure: Figure) -> bytes:
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=200)
    return stream.getvalue()
