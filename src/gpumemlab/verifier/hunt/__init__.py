"""Generates programs, verifies what the real compiler makes of them, and shrinks each failure."""

from gpumemlab.verifier.hunt.campaign import hunt
from gpumemlab.verifier.hunt.findings import Finding
from gpumemlab.verifier.hunt.report import HuntReport

__all__ = ["Finding", "HuntReport", "hunt"]
