"""A trace in a notebook: sliders over its memory instructions, and over the warps that ran each."""

from gpumemlab.tracer import Trace
from gpumemlab.views.threads import draw_trace, first_shown, requests_of
from gpumemlab.views.widget import Explorer, Values, slider


def explore_trace(run: Trace) -> Explorer:
    def last_request(values: Values) -> dict[str, int]:
        return {"request": len(requests_of(run, run.accesses[values["access"]])) - 1}

    controls = {
        "access": slider("access", first_shown(run), 0, len(run.accesses) - 1),
        "request": slider("warp", 0, 0, 0),
    }
    return Explorer(lambda **values: draw_trace(run, **values), controls, {}, last_request)
