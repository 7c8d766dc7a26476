"""Proves that a rewrite of MLIR is right for every shape, or finds a small input on which it is wrong."""

from gpumemlab.verifier import wording
from gpumemlab.verifier.driver import verify
from gpumemlab.verifier.pairing import compare
from gpumemlab.verifier.refute.counterexample import Counterexample
from gpumemlab.verifier.report import Cause, FunctionReport, Report, Verdict

__all__ = ["Cause", "Counterexample", "FunctionReport", "Report", "Verdict", "compare", "verify", "wording"]
