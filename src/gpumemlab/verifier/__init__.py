"""Proves that a rewrite of MLIR is right for every shape, or finds a small input on which it is wrong."""

from gpumemlab.verifier.driver import verify
from gpumemlab.verifier.pairing import compare
from gpumemlab.verifier.report import Counterexample, FunctionReport, Report, Verdict

__all__ = ["Counterexample", "FunctionReport", "Report", "Verdict", "compare", "verify"]
