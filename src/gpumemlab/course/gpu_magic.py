"""`%%gpu name ...`: runs a cell on the card, shows what a real card printed, or says that it did not run."""

import html
from typing import Any

from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from IPython.display import display

from gpumemlab.course.gpu_cell import compile_cell, run_cell
from gpumemlab.course.gpu_recordings import key_of, replay
from gpumemlab.gpu.probe import probe
from gpumemlab.views.listing import badge


def gpu(line: str, cell: str) -> None:
    """Run CuPy code that sees only the variables named after %%gpu, and keeps none of its own."""
    inputs = named_inputs(line)
    key = key_of(cell, inputs)
    code = compile_cell(cell, key)
    if probe().problem is None:
        _say(f"{'live' if probe().is_card else 'not a card'}, {probe().device}")
        run_cell(code, inputs, display)
    elif recording := replay(key):
        _say(f"recorded, {recording['card']}, {recording['date']}")
        for output in recording["outputs"]:
            _show(**output)
    else:
        _say("not run", "This cell needs a GPU, and no recording of it exists. Nothing below depends on it.")


def named_inputs(line: str) -> dict[str, Any]:
    variables = InteractiveShell.instance().user_ns
    if undefined := [name for name in line.split() if name not in variables]:
        raise UsageError(f"%%gpu needs {', '.join(undefined)}: run the cells above this one first")
    return {name: variables[name] for name in line.split()}


def _show(data: dict[str, Any], metadata: dict[str, Any]) -> None:
    display(data, metadata=metadata, raw=True)  # type: ignore[no-untyped-call]


def _say(label: str, explanation: str = "") -> None:
    _show({"text/html": badge(label) + html.escape(explanation)}, {})
