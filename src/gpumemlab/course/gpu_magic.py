"""`%%gpu name ...`: runs a cell on the card, shows what a real card printed, or says that it did not run."""

import hashlib
import html
import json
import linecache
import os
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from IPython.display import display
from IPython.utils.capture import capture_output

from gpumemlab.gpu import sources
from gpumemlab.gpu.probe import probe, require_device
from gpumemlab.views.listing import badge

FOLDER = Path(__file__).parent / "gpu_recorded"
Bundle = dict[str, Any]


def gpu(line: str, cell: str) -> None:
    """Run CuPy code that sees only the variables named after %%gpu, and keeps none of its own."""
    variables = InteractiveShell.instance().user_ns
    if undefined := [name for name in line.split() if name not in variables]:
        raise UsageError(f"%%gpu needs {', '.join(undefined)}: run the cells above this one first")
    inputs = {name: variables[name] for name in line.split()}
    name = f"{fingerprint(cell, inputs)}.json"
    linecache.cache[f"<gpu {name[:8]}>"] = len(cell), None, cell.splitlines(keepends=True), "%%gpu"
    code = compile(cell, f"<gpu {name[:8]}>", "exec")
    if probe().problem is None:
        _say(f"{'live' if probe().is_card else 'not a card'}, {probe().device}")
        outputs = _execute(code, inputs)
        if probe().is_card and (folder := os.environ.get("GPUMEMLAB_RECORD_GPU")):
            saved = {
                "card": probe().device,
                "date": date.today().isoformat(),
                "cell": cell,
                "outputs": outputs,
            }
            Path(folder).mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(json.dumps(saved, indent=1) + "\n", encoding="utf-8")
    elif (FOLDER / name).exists():
        saved = json.loads((FOLDER / name).read_bytes())
        _say(f"recorded, {saved['card']}, {saved['date']}")
        _show(saved["outputs"])
    else:
        _say("not run", "This cell needs a GPU, and no recording of it exists. Nothing below depends on it.")


def fingerprint(cell: str, inputs: dict[str, Any]) -> str:
    """Changes whenever the cell, an input or a kernel does, so that a stale recording is never shown."""
    digest = hashlib.sha256(cell.strip().encode())
    for name, value in sorted(inputs.items()):
        # An array's repr leaves out its middle.
        whole = (
            (value.dtype, value.shape, value.strides, value.tobytes())
            if isinstance(value, np.ndarray)
            else value
        )
        digest.update(repr((name, whole)).encode())
    for path in sorted(sources.FOLDER.glob("*.cu*")):
        digest.update(path.read_text(encoding="utf-8").encode())
    return digest.hexdigest()[:16]


def _execute(code: Any, inputs: dict[str, Any]) -> list[Bundle]:
    cupy = require_device()
    namespace = {**inputs, "display": display}
    try:
        with capture_output(stderr=False) as captured:
            exec(code, namespace)
            cupy.cuda.Device().synchronize()
    finally:
        printed = (
            [{"data": {"text/plain": captured.stdout.rstrip()}, "metadata": {}}] if captured.stdout else []
        )
        outputs = printed + [{"data": shown.data, "metadata": shown.metadata} for shown in captured.outputs]
        _show(outputs)
        # A classroom may share one card.
        namespace.clear()
        cupy.get_default_memory_pool().free_all_blocks()
        cupy.get_default_pinned_memory_pool().free_all_blocks()
    return outputs


def _show(outputs: list[Bundle]) -> None:
    for output in outputs:
        display(output["data"], metadata=output["metadata"], raw=True)  # type: ignore[no-untyped-call]


def _say(label: str, explanation: str = "") -> None:
    _show([{"data": {"text/html": badge(label) + html.escape(explanation)}, "metadata": {}}])
