"""Teaches IPython to draw the kit's values, so that the models need know nothing of notebooks."""

from typing import Any


def attach(shell: Any) -> None:
    """Types are named, not imported: a notebook pays only for the lessons it uses."""
    formatter = shell.display_formatter.mimebundle_formatter
    formatter.for_type_by_name("gpumemlab.models.memref", "MemRef", _memref)
    formatter.for_type_by_name("gpumemlab.models.layout", "Layout", _layout)
    formatter.for_type_by_name("gpumemlab.models.sizing", "Allocation", _allocation)
    formatter.for_type_by_name("gpumemlab.models.inline_ptx", "InlineAsm", _inline_asm)
    formatter.for_type_by_name("gpumemlab.verifier.report", "Report", _report)
    formatter.for_type_by_name("gpumemlab.verifier.report", "LabelledVerdict", _verdict)
    formatter.for_type_by_name("gpumemlab.tracer.result", "Trace", _trace)
    latex = shell.display_formatter.formatters["text/latex"]
    latex.for_type_by_name("sympy.printing.defaults", "Printable", _formula)


def _memref(view: Any) -> Any:
    from gpumemlab.views.cells import draw_view

    return None if view.is_symbolic else draw_view(view)._repr_mimebundle_()


def _layout(layout: Any) -> Any:
    from gpumemlab.views.bytemap import draw_layout

    return draw_layout(layout)._repr_mimebundle_()


def _allocation(array: Any) -> Any:
    from gpumemlab.views.extent import draw_allocation

    return None if array.parameters else draw_allocation(array)._repr_mimebundle_()


def _inline_asm(asm: Any) -> Any:
    from gpumemlab.views.wires import MOST_SLOTS, draw_wires

    return None if len(asm.constraints) > MOST_SLOTS else draw_wires(asm)._repr_mimebundle_()


def _report(report: Any) -> Any:
    from gpumemlab.views.report import report_bundle

    return report_bundle(report)


def _trace(run: Any) -> Any:
    from gpumemlab.views.threads import draw_trace
    from gpumemlab.views.trace_explorer import explore_trace

    return (explore_trace(run) if run.accesses else draw_trace(run))._repr_mimebundle_()


def _verdict(verdict: Any) -> Any:
    from gpumemlab.views.listing import Listing

    return {"text/html": Listing(repr(verdict), provenance=verdict.provenance)._repr_html_()}


def _formula(formula: Any) -> str:
    """With no sign between its factors, i times s₀ reads as a word."""
    from sympy import latex

    return rf"$\displaystyle {latex(formula, mul_symbol='dot')}$"
