"""Named SymPy formulas, typeset so that a product cannot be read as a word."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import sympy


@dataclass(frozen=True, repr=False)
class Formulas:
    named: Mapping[str, Any]

    def __repr__(self) -> str:
        return "\n".join(f"{name} = {formula}" for name, formula in self.named.items())

    def _repr_latex_(self) -> str:
        rows = (rf"\text{{{name}}} &= {_typeset(formula)}" for name, formula in self.named.items())
        return r"$\displaystyle \begin{aligned}" + r" \\[4pt] ".join(rows) + r"\end{aligned}$"


def _typeset(formula: Any) -> str:
    """Symbols keep the spelling that they have in the code."""
    symbols = sympy.Tuple(formula).free_symbols
    names = {symbol: rf"\mathrm{{{symbol}}}".replace("_", r"\_") for symbol in symbols}
    return str(sympy.latex(formula, mul_symbol="dot", symbol_names=names))
