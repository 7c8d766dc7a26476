"""The IR before and after, highlighted, side by side."""

import re
from collections.abc import Collection, Sequence
from difflib import SequenceMatcher

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import RegexLexer
from pygments.token import Comment, Keyword, Name, Number, String, Text

MOST_LINES = 400
_ROW = "padding-left:5em;text-indent:-5em"
_CHANGED, _AT_FAULT = "rgba(86,180,233,.16)", "rgba(213,94,0,.28)"  # translucent, to suit either theme


class MlirLexer(RegexLexer):
    tokens = {  # noqa: RUF012 (Pygments' convention)
        "root": [
            (r"//.*", Comment.Single),
            (r'"(?:[^"\\\n]|\\.)*"', String.Double),
            (r"[%^][\w$.#-]+", Name.Variable),
            (r"[!#@][\w$.]+", Name.Class),
            (r"[a-z_]\w*(?:\.\w+)+|\b(?:module|return)\b", Keyword),
            (r"[A-Za-z_]\w*", Text),
            (r"\d+(?:\.\d+(?:e[+-]\d+)?)?", Number.Integer),
            (r"\s+|.", Text),
        ]
    }


def side_by_side(before: str, after: str, at_fault: Sequence[Collection[int]], *, renamed: bool) -> str:
    """Tints the lines that only one side has, and each side's at fault. A compiler renames every value."""
    noise = r"[%^][\w$.#-]+|\s+" if renamed else r"\s+"
    sides = [text.rstrip().split("\n") for text in (before, after)]
    shapes = [[re.sub(noise, "", text) for text in lines[:MOST_LINES]] for lines in sides]
    blocks = SequenceMatcher(None, shapes[0], shapes[1], autojunk=False).get_matching_blocks()
    columns = []
    for side, title in enumerate(("BEFORE", "AFTER")):
        kept = {block[side] + step for block in blocks for step in range(block.size)}
        tints = {
            index: _CHANGED
            for index, shape in enumerate(shapes[side])
            if index not in kept and re.search(r"\w", shape) and not shape.startswith(("//", "module{"))
        }
        columns.append(_column(title, sides[side], tints | {line - 1: _AT_FAULT for line in at_fault[side]}))
    return f'<div style="display:flex;flex-wrap:wrap;gap:1em">{"".join(columns)}</div>'


def _column(title: str, lines: list[str], tints: dict[int, str]) -> str:
    # JupyterLab's own stylesheet colours Pygments' classes, in both of its themes.
    text = "\n".join(line[:1000] for line in lines[:MOST_LINES])
    marked = highlight(text, MlirLexer(stripnl=False), HtmlFormatter(nowrap=True)).split("\n")
    rows = [
        f'<div style="{_ROW};background:{tints.get(index, "none")}">'
        f'<span style="opacity:.55;user-select:none">{index + 1:3} </span>{code}</div>'
        for index, code in enumerate(marked[: min(len(lines), MOST_LINES)])
        if lines[index].strip()
    ]
    more = f"... and {len(lines) - MOST_LINES:,} more lines" if len(lines) > MOST_LINES else ""
    look = "white-space:pre-wrap;overflow-wrap:anywhere;word-break:normal;margin:.3em 0;font-size:85%"
    block = f'<div class="highlight"><pre style="{look}">{"".join(rows)}{more}</pre></div>'
    return f'<div style="flex:1 1 22em;min-width:0"><b>{title}</b>{block}</div>'
