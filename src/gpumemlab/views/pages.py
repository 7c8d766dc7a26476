"""The pages that a kernel touched, against the pages that were registered for it."""

from collections.abc import Iterable

from gpumemlab.errors import InputError
from gpumemlab.models.registration import PAGE_BYTES, pages
from gpumemlab.views.picture import MARGIN, WIDTH, Picture
from gpumemlab.views.style import MUTED, Style
from gpumemlab.views.wording import count, interval, listed

LEFT, MOST_PAGES = 110, 24


def draw_pages(touched: Iterable[int], registered: range, page_bytes: int = PAGE_BYTES) -> Picture:
    """`touched` and `registered` count bytes from a base pointer at the start of page 0."""
    used, locked = {int(byte) // page_bytes for byte in touched}, pages(registered, page_bytes)
    ends = [0, *used, *locked[:1], *locked[-1:]]
    shown = range(min(ends), max(ends) + 1)
    if shown.stop - shown.start > MOST_PAGES:
        raise InputError(f"at most {MOST_PAGES} pages can be drawn: use a smaller array, or larger pages")
    missed = sorted(used.difference(locked))
    verdict = f"not locked: {listed(missed)}" if missed else "all of them locked"
    picture = Picture(
        f"Bytes {interval(registered)} registered; {count(len(used), 'page')} touched, {verdict}"
    )
    picture.heading(picture.summary)
    width, top = (WIDTH - MARGIN - LEFT) / len(shown), picture.bottom + 16
    for y, title in ((top - 9, "page"), (top + 13, "locked"), (top + 45, "touched")):
        picture.label(LEFT - 10, y, title, align="right")
    for column, page in enumerate(shown):
        x = LEFT + column * width
        picture.label(x + width / 2, top - 9, str(page), 11, colour=MUTED)
        picture.box(x, top, width, 26, Style.RIGHT if page in locked else Style.UNUSED)
        style = Style.WRONG if page in missed else Style.USED if page in used else Style.UNUSED
        picture.box(x, top + 32, width, 26, style)
    picture.bottom = top + 66
    meanings = {Style.RIGHT: "locked", Style.USED: "touched by a thread"}
    picture.legend(meanings | ({Style.WRONG: "touched, and not locked"} if missed else {}))
    return picture
