import io
from dataclasses import replace

import pytest
from PIL import Image

from gpumemlab import InputError, MemRef, layout
from gpumemlab.tools import Output
from gpumemlab.views.bytemap import draw_layout, padding_bytes
from gpumemlab.views.cells import draw_view
from gpumemlab.views.charts import bar_chart, line_chart
from gpumemlab.views.listing import Listing, show, table
from gpumemlab.views.picture import Picture
from gpumemlab.views.registration import judge_upstream
from gpumemlab.views.style import Style


def texts_in(picture, style):
    boxes = [box for box in picture.boxes if box.style is style]
    return [
        [
            label.text
            for label in picture.labels
            if 0 < label.x - box.x < box.width and 0 < label.y - box.y < box.height
        ]
        for box in boxes
    ]


def test_the_chosen_cell_is_linked_to_its_element():
    picture = draw_view(MemRef((2, 3), (6, 1), 7), chosen=(1, 1))
    assert texts_in(picture, Style.CHOSEN)[:2] == [["14"], ["14", "1,1"]]
    corners = [
        (box.x + box.width, box.y, box.y + box.height) for box in picture.boxes if box.style is Style.CHOSEN
    ]
    assert (picture.wires[0].start, picture.wires[-1].end) == (corners[0][::2], corners[1][:2])


@pytest.mark.parametrize(
    "view", [MemRef.dense((1000,) * 3), MemRef((0, 10**18), (1, 1)), MemRef((2,), (10**30,))]
)
def test_huge_views_are_summarised(view):
    picture = draw_view(view)
    assert len(picture.boxes) < 10
    assert picture.png().startswith(b"\x89PNG")


def test_padding_is_drawn_where_it_falls():
    struct = layout("!llvm.struct<(i8, f64, array<2 x i24>, i8)>")
    picture = draw_layout(struct)
    byte = picture.boxes[0].width
    assert [round(box.width / byte) for box in picture.boxes[:-1] if box.style is Style.PADDING] == [
        7,
        1,
        1,
        7,
    ]
    assert padding_bytes(struct) == 16


def test_styles_differ_without_their_hue():
    def in_grey(look):
        lightness = Image.new("RGB", (1, 1), look.fill).convert("L").getpixel((0, 0))
        return lightness > 230, look.line_width, look.hatch, look.dashed, look.edge == Style.CHOSEN.value.edge

    assert len({in_grey(style.value) for style in Style}) == len(Style)


@pytest.mark.parametrize(
    ("view", "verdict"),
    [
        (MemRef((4,), (-1,), 3), "misses 12 bytes of the span and registers 12 bytes outside"),
        (MemRef((2, 3), (1, 2)), "aborts; without, it registers exactly the span"),
        (MemRef((0,), (1,)), "0 bytes"),
    ],
)
def test_the_verdict_on_upstream(view, verdict):
    assert verdict in judge_upstream(view)


def test_users_text_stays_text():
    hostile = '"><script>alert(1)</script> $x$ 字'
    picture = Picture(hostile)
    picture.note(hostile)
    for page in (
        picture.html(),
        Listing(hostile, "mlir", hostile)._repr_html_(),
        table([hostile], [[hostile]])._repr_html_(),
    ):
        assert "<script" not in page


def test_provenance_stays_out_of_the_compared_text():
    live = Output("mlir-opt", "22.1.8", (), 0, "a\n  b\n", "")
    recorded = replace(live, recorded=True)
    assert repr(show(live, only="b")) == repr(show(recorded, only="b")) == "b"
    assert "recorded, MLIR 22.1.8" in show(recorded)._repr_html_()
    with pytest.raises(InputError, match="no line"):
        show(live, only="c")


def test_charts_follow_their_data():
    charts = [bar_chart({"a": 1, "b": value}, "ms") for value in (2, 300)]
    charts += [line_chart([1, 2], {"a": [1, value]}, "x", "y") for value in (2, 300)]
    assert len({Image.open(io.BytesIO(chart.png)).tobytes() for chart in charts}) == 4
