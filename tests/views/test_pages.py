import pytest

from gpumemlab import InputError
from gpumemlab.views.pages import draw_pages
from gpumemlab.views.style import Style


def test_a_page_that_is_touched_and_not_locked_is_named_and_marked():
    picture = draw_pages([40, 70, 130], registered=range(40, 65), page_bytes=32)
    assert picture.summary == "Bytes [40, 65) registered; 3 pages touched, not locked: [4]"
    locked, touched = ([box.style for box in picture.boxes[row:10:2]] for row in (0, 1))
    assert locked == [Style.UNUSED, Style.RIGHT, Style.RIGHT, Style.UNUSED, Style.UNUSED]
    assert touched == [Style.UNUSED, Style.USED, Style.USED, Style.UNUSED, Style.WRONG]


def test_too_many_pages_are_refused():
    with pytest.raises(InputError, match="at most 24 pages"):
        draw_pages([0], registered=range(2**70))
