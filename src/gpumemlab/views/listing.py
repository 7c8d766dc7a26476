"""Code, compiler output and tables for a notebook.

Results go in text/plain, which nbval compares. Provenance goes only in the HTML, which it does not.
"""

import html
import inspect
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from gpumemlab.errors import InputError
from gpumemlab.tools import Output

_TINTS = {"-": "rgba(248,81,73,0.25)", "+": "rgba(46,160,67,0.25)"}  # they suit light and dark themes


@dataclass(frozen=True, repr=False)
class Listing:
    text: str
    language: str = "text"
    provenance: str = ""

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        # JupyterLab's own stylesheet colours Pygments' classes, in both of its themes.
        lexer = get_lexer_by_name("llvm" if self.language == "mlir" else self.language)
        code = highlight(self.text, lexer, HtmlFormatter(nowrap=True)).replace(' class="err"', "").rstrip()
        code = "".join(map(_hanging, code.splitlines(keepends=True)))
        look = "white-space:pre-wrap;word-break:normal;margin:.3em 0;font-size:13px"
        block = f'<div class="highlight"><pre style="{look}">{code}</pre></div>'
        return badge(self.provenance) + block if self.provenance else block


def _hanging(marked: str) -> str:
    """What wraps of a long line starts to the right of the line's own indent."""
    plain = html.unescape(re.sub("<[^>]*>", "", marked))
    if len(plain) <= 80:
        return marked
    hang = 8 * (len(plain) - len(plain.lstrip()) + 4)  # in pixels, which an untrusted notebook may use too
    return f'<span style="display:block;padding-left:{hang}px;text-indent:-{hang}px">{marked}</span>'


@dataclass(frozen=True, repr=False)
class Table:
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    provenance: str = ""

    def __repr__(self) -> str:
        lines = self.header, *self.rows
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)

    def _repr_html_(self) -> str:
        def row(cells: Sequence[str], tag: str) -> str:
            parts = (f'<{tag} style="text-align:left">{html.escape(cell)}</{tag}>' for cell in cells)
            return f"<tr>{''.join(parts)}</tr>"

        body = "".join(row(cells, "td") for cells in self.rows)
        # Without these classes, MathJax takes the text between two PTX placeholders for a formula.
        opening = '<table class="mathjax_ignore tex2jax_ignore" style="margin-left:0">'
        grid = f"{opening}<thead>{row(self.header, 'th')}</thead><tbody>{body}</tbody></table>"
        return badge(self.provenance) + grid if self.provenance else grid


def badge(text: str) -> str:
    look = "display:inline-block;font-size:85%;border:1px solid #888;border-radius:1em;padding:0 .7em"
    return f'<div><span style="{look}">{html.escape(text)}</span></div>'


def patch_html(diff: str) -> str:
    """A diff in red and green, for Markdown, where JupyterLab leaves a fenced one plain."""
    lines = []
    for line in diff.splitlines():
        # MathJax would take the text between two PTX placeholders for a formula.
        text, tint = html.escape(line, quote=False).replace("$", "&#36;"), _TINTS.get(line[:1])
        lines.append(f'<span style="background-color:{tint}">{text}</span>' if tint else text or " ")
    return "<pre><code>" + "\n".join(lines) + "</code></pre>"


def table(header: Sequence[str], rows: Iterable[Iterable[object]], provenance: str = "") -> Table:
    """A table of verdicts is labelled with where they came from."""
    cells = [tuple(row) for row in rows]
    origins = dict.fromkeys(getattr(cell, "provenance", "") for row in cells for cell in row)
    provenance = provenance or "; ".join(filter(None, origins))
    return Table(tuple(header), tuple(tuple(map(str, row)) for row in cells), provenance)


def source(*functions: Any) -> Listing:
    """The model's own lines."""
    # A property keeps its function in fget, and a cached one in func.
    plain = (getattr(function, "fget", getattr(function, "func", function)) for function in functions)
    definitions = (re.sub(r"^@checked\(.*\n", "", inspect.getsource(function)) for function in plain)
    return Listing("\n\n".join(map(textwrap.dedent, definitions)).rstrip(), "python")


def show(output: Output, only: str | None = None, language: str = "mlir") -> Listing:
    """What a compiler printed, or why it failed. `only` is a regular expression that picks lines."""
    if output.failure:
        return Listing(output.failure.splitlines()[0], provenance=output.label)
    lines = [line.rstrip() for line in output.stdout.expandtabs(4).splitlines()]
    if only is not None:
        lines = [line.strip() for line in lines if re.search(only, line)]
        if not lines:
            raise InputError(f"no line of {output.tool}'s output matches {only!r}")
    return Listing(textwrap.dedent("\n".join(lines)).strip(), language, output.label)
