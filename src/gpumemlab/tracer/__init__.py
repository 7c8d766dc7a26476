"""Executes PTX on the CPU, many threads at once, and reports what each of them touched."""

from gpumemlab.tracer.arguments import shifted
from gpumemlab.tracer.driver import trace
from gpumemlab.tracer.result import Access, Fault, Trace

__all__ = ["Access", "Fault", "Trace", "shifted", "trace"]
