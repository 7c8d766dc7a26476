"""A verdict on an answer, and how a notebook shows it. Colours come from the theme, or suit any."""

import html
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum

from gpumemlab.views.listing import Listing
from gpumemlab.views.picture import Picture
from gpumemlab.views.style import GREEN, VERMILION


class Status(Enum):
    """From worst to best."""

    NOT_RUN = "not run"
    NOT_ATTEMPTED = "not attempted"
    WRONG = "not solved"
    NO_COMPILER = "needs a compiler"  # the answer may be right
    SOLVED = "solved"


@dataclass(frozen=True)
class Evidence:
    facts: dict[str, str]  # such as input, expected and yours
    draw: Callable[[], Sequence[Picture]] = tuple  # put off, since grading shows no pictures

    def __str__(self) -> str:
        width = max(map(len, self.facts)) + 2
        lines = (f"{name + ':':{width}}{value}" for name, value in self.facts.items())
        return "\n".join(line.replace("\n", "\n" + " " * width) for line in lines)

    def html(self) -> str:
        facts = f'<pre style="white-space:pre-wrap;margin:0.4em 0">{html.escape(str(self))}</pre>'
        pictures = [f"<div>{picture.html()}</div>" for picture in self.draw()]
        if len(pictures) > 2:
            pictures[1:] = [_fold("More pictures", "".join(pictures[1:]))]
        return facts + "".join(pictures)


@dataclass(frozen=True)
class Verdict:
    status: Status
    message: str = ""
    misconception: str = ""
    evidence: Evidence | None = None
    spoiler: Evidence | None = None  # evidence that is the answer itself, so it stays folded


@dataclass(frozen=True, repr=False)
class Help:
    words: str
    code: str = ""

    def __repr__(self) -> str:
        return f"{self.words}\n\n{self.code}".rstrip()

    def _repr_html_(self) -> str:
        return _paragraph(self.words) + (Listing(self.code, "python")._repr_html_() if self.code else "")


_MARKS = {Status.SOLVED: ("✓", GREEN), Status.WRONG: ("✗", VERMILION)}


@dataclass(frozen=True, repr=False)
class Feedback:
    number: str
    verdict: Verdict
    hints: Sequence[str]
    solution: Help

    @property
    def solved(self) -> bool:
        return self.verdict.status is Status.SOLVED

    def __bool__(self) -> bool:
        return self.solved

    @property
    def _headline(self) -> str:
        return f"Exercise {self.number}: {self.verdict.status.value}"

    @property
    def _diagnosis(self) -> str:
        return self.verdict.misconception and f"Likely cause: {self.verdict.misconception}"

    def __repr__(self) -> str:
        parts = self._headline, self.verdict.message, self._diagnosis, self.verdict.evidence
        return "\n".join(str(part) for part in parts if part)

    def _repr_html_(self) -> str:
        verdict = self.verdict
        mark, colour = _MARKS.get(verdict.status, ("○", "#888"))
        parts = [f"<div><b>{mark} {self._headline}</b></div>"]
        parts += map(_paragraph, [*verdict.message.splitlines(), *self._diagnosis.splitlines()])
        if verdict.evidence:
            parts.append(verdict.evidence.html())
        if not self.solved:
            parts.append(self._nested_hints())
        if verdict.spoiler:
            parts.append(_fold("Where it goes wrong (gives the answer away)", verdict.spoiler.html()))
        parts.append(_fold("Worked solution", self.solution._repr_html_()))
        # The classes keep MathJax away from PTX's dollar signs.
        look = f"border-left:4px solid {colour};padding:0.2em 0.8em"
        return f'<div class="tex2jax_ignore mathjax_ignore" style="{look}">{"".join(parts)}</div>'

    def _nested_hints(self) -> str:
        """Each hint holds the next, so they open one at a time with no script and no kernel."""
        inner = ""
        for number, hint in reversed([*enumerate(self.hints, 1)]):
            inner = _fold(f"Hint {number} of {len(self.hints)}", _paragraph(hint) + inner)
        return inner


def _paragraph(text: str) -> str:
    marked = re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(text))
    return f'<p style="margin:0.4em 0">{marked}</p>'


def _fold(summary: str, body: str) -> str:
    return (
        f'<details style="margin:0.2em 0"><summary style="cursor:pointer">{summary}</summary>{body}</details>'
    )
