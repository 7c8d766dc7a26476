"""Verifies what the RUN lines of lit tests ask mlir-opt to do."""

from gpumemlab.verifier.lit import wording
from gpumemlab.verifier.lit.results import LitReport
from gpumemlab.verifier.lit.suite import verify_lit

__all__ = ["LitReport", "verify_lit", "wording"]
