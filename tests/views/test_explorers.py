import inspect
import io
from itertools import product

import ipywidgets as widgets
import pytest
from PIL import Image

from gpumemlab.ir.accesses import EXAMPLE
from gpumemlab.views import explorers
from gpumemlab.views.glyphs import text_width
from gpumemlab.views.picture import WIDTH
from gpumemlab.views.saving import WIDGET_VIEW, keep_stills
from gpumemlab.views.style import Style

MAKERS = [maker for name, maker in inspect.getmembers(explorers) if name.startswith("explore_")]
each_explorer = pytest.mark.parametrize("make", MAKERS, ids=lambda maker: maker.__name__)


def extremes(control):
    if isinstance(control, widgets.IntSlider):
        return [control.min, control.max]
    if isinstance(control, widgets.Dropdown):
        return list(control.options.values() if isinstance(control.options, dict) else control.options)
    return [False, True] if isinstance(control, widgets.Checkbox) else []


def assert_drawn(explorer):
    picture = explorer.picture
    assert not explorer.error
    assert Image.open(io.BytesIO(explorer.image.value)).size == (2 * WIDTH, 2 * picture.height)
    for box in picture.boxes:
        assert 0 <= box.x <= box.x + box.width <= WIDTH and 0 <= box.y <= box.y + box.height <= picture.height
    for label in picture.labels:
        width = text_width(label.text, label.font) * label.size
        left = label.x - width * {"left": 0, "center": 0.5, "right": 1}[label.align]
        assert 0 <= left <= left + width <= WIDTH, label
        assert not label.text.endswith("…"), label


def test_every_lesson_has_one():
    assert len(MAKERS) == 7


@each_explorer
def test_each_preset_lands_on_its_own_picture(make):
    explorer, seen = make(), set()
    for button in explorer.buttons:
        button.click()
        assert explorer.values.items() >= explorer.presets[button.description].items()
        assert_drawn(explorer)
        seen.add(bytes(explorer.image.value))
    assert len(seen) == len(explorer.presets)


@each_explorer
def test_each_control_at_its_extremes_from_each_preset(make):
    explorer = make()
    for preset, (name, control) in product(explorer.presets.values(), explorer.controls.items()):
        explorer.set(**preset)
        for value in extremes(control):
            control.value = value
            # Shrinking the parent can leave a typed index outside it.
            if name in ("rows", "columns") and "is outside an axis" in explorer.error:
                continue
            assert_drawn(explorer)


@each_explorer
@pytest.mark.parametrize("end", [0, -1])
def test_all_controls_at_one_extreme(make, end):
    explorer = make()
    explorer.set(
        **{name: ends[end] for name, control in explorer.controls.items() if (ends := extremes(control))}
    )
    assert_drawn(explorer)


@pytest.mark.parametrize(
    ("make", "control", "text", "cause"),
    [
        (explorers.explore_registration, "sizes", "2, 3, 4", "same length"),
        (explorers.explore_registration, "sizes", "2, -3", "negative size"),
        (explorers.explore_registration, "strides", "<b>six</b>", "&lt;b&gt;six"),
        (explorers.explore_registration, "sizes", f"2, {10**400}", "64 bits"),
        (explorers.explore_allocation, "access", "S[i] -> A[i] : lo <= i", "unbounded"),
        (explorers.explore_allocation, "access", "", "exactly one array"),
        (explorers.explore_allocation, "inner", "3", "inner= needs 0"),
        (explorers.explore_allocation, "access", "S[i] -> A[i/2] : lo <= i < hi", "floor(i/2)"),
        (explorers.explore_allocation, "access", "S[i] -> A[floor(i/2)] : lo <= i < hi/2", "floor(i/2)"),
        (explorers.explore_allocation, "access", "[a, b, c, d] -> { S[] -> A[a] }", "sliders for 3"),
        (explorers.explore_decomposition, "slices", "[..., ...]", "only one"),
        (explorers.explore_decomposition, "slices", "a + b[1]", "cannot read"),
        (explorers.explore_layout, "type_text", "!llvm.struct<(int)>", "int"),
        (explorers.explore_layout, "type_text", "i32", "no fields"),
        (explorers.explore_decomposition, "slices", "[7]", "outside an axis"),
    ],
)
def test_bad_input_shows_in_place_and_the_widget_recovers(make, control, text, cause):
    explorer = make()
    good = explorer.controls[control].value
    explorer.controls[control].value = text
    assert cause in explorer.message.value
    assert explorer.image.layout.visibility == "hidden"
    explorer.controls[control].value = good
    assert (explorer.message.value, explorer.image.layout.visibility) == ("", "visible")
    assert_drawn(explorer)


@pytest.mark.parametrize(
    "make", [explorers.explore_registration, explorers.explore_allocation, explorers.explore_layout]
)
def test_a_billion_elements_are_summarised(make):
    explorer = make()
    explorer.set(**explorer.presets["a billion"])
    assert len(explorer.picture.boxes) < 20


def test_static_viewers_get_a_still_and_stable_text():
    bundle, _ = explorers.explore_view()._repr_mimebundle_()
    assert bundle["text/plain"] == "sizes [2, 3], strides [6, 1], offset 7: 6 elements in bytes [28, 64)"
    assert bundle["image/png"].startswith("iVBOR")


def test_only_an_explorer_is_saved_as_its_still():
    data, metadata = explorers.explore_view()._repr_mimebundle_()
    ours = {"data": data, "metadata": metadata}
    theirs = {"data": widgets.IntSlider()._repr_mimebundle_(), "metadata": {}}
    keep_stills({"type": "notebook", "content": {"cells": [{}, {"outputs": [ours, theirs, {}]}]}})
    assert sorted(ours["data"]) == ["image/png", "text/plain"]
    assert WIDGET_VIEW in theirs["data"]


def shows_a_fault(explorer):
    picture = explorer.picture
    return "wrong: " in picture.summary or any(box.style is Style.WRONG for box in picture.boxes)


@pytest.mark.parametrize(
    ("make", "switch", "faulty"),
    [
        (explorers.explore_inline_ptx, "mlir22", {"one of each", "accumulator", "guarded"}),
        (
            explorers.explore_decomposition,
            "mlir19",
            {"strided", "whole", "chained", "one column", "one element", "reversed", "lost offset"},
        ),
    ],
)
def test_presets_leave_the_choice_of_compiler_alone(make, switch, faulty):
    explorer, found = make(), set()
    explorer.controls[switch].value = True
    for button in explorer.buttons:
        button.click()
        found |= {button.description} if shows_a_fault(explorer) else set()
    assert found == faulty


@pytest.mark.parametrize(
    ("slices", "formula"),
    [
        ("", "i*stride0 + j"),
        ("[:, 1::2]", "i*stride0 + 2*j + 1"),
        ("[1:, ::2]", "i*stride0 + 2*j + offset"),
        ("[0, ::-1]", "-i + offset"),
        ("[0, 3]", "3"),
        ("[-3:4][0]", "i*stride0 + offset"),
    ],
)
def test_only_what_depends_on_the_shape_is_unknown(slices, formula):
    explorer = explorers.explore_decomposition()
    explorer.set(slices=slices, static=False)
    assert f"index = {formula};" in explorer.picture.summary


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("a[1:, ::2]", "[1:, ::2]"),
        ("1:, ::2", "[1:, ::2]"),
        ("[..., 2]", "[:, 2]"),
        (" x_1 [1, ...][..., ::2] ", "[1][::2]"),
        ("...", ""),
    ],
)
def test_slices_as_numpy_users_write_them(typed, plain):
    explorer = explorers.explore_decomposition()
    explorer.set(slices=plain)
    expected = explorer.picture.summary
    explorer.set(slices=typed)
    assert (explorer.error, explorer.picture.summary) == ("", expected)


@pytest.mark.parametrize(
    ("access", "rows"),
    [
        ("S[i] -> A[i] : 0 <= i < n", "[0, 6)"),
        (EXAMPLE, "[0, 6)"),
        ("{ S[i] -> A[i] : lo <= i < hi }", "[3, 9)"),
        ("[hi, lo] -> { S[i] -> A[i] : lo <= i < hi }", "[3, 9)"),
        ("[begin, end] -> { S[i] -> A[i] : begin <= i < end };", "[3, 9)"),
        ("S[i] -> A[floor((i)/2)] : lo <= i < hi", "[1, 5)"),
        ("S[i] -> A[i//2] : lo <= i < hi", "[1, 5)"),
    ],
)
def test_relations_as_the_lesson_and_the_messages_write_them(access, rows):
    explorer = explorers.explore_allocation()
    explorer.set(access=access)
    assert (explorer.error, explorer.picture.summary.partition(":")[0]) == ("", f"rows {rows}")


@pytest.mark.parametrize(("offset", "reached"), [(18, None), (0, "element -18."), (19, "element 24.")])
def test_a_view_that_leaves_its_buffer_is_marked(offset, reached):
    explorer = explorers.explore_view()
    explorer.set(**explorer.presets["rows reversed"] | {"offset": offset})
    assert shows_a_fault(explorer) == bool(reached)
    assert explorer.picture.summary.partition("it reaches ")[2] == (reached or "")


def test_padding_inside_a_field_is_called_padding():
    explorer = explorers.explore_layout()
    explorer.set(**explorer.presets["nested"] | {"offset": 2})
    assert explorer.picture.summary.endswith("byte 2: padding, inside field 1 (in)")
