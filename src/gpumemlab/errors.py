"""The errors that the kit raises on purpose. Their messages are written for the user."""

import linecache
import traceback


class GpumemlabError(Exception):
    """Something the user can act on; shown without a traceback in notebooks and on the command line."""

    def _render_traceback_(self) -> list[str]:
        """What IPython shows for the failed cell: the advice, and the user's own line that led to it."""
        own = [
            f"At line {number}: {line}"
            for frame, number in traceback.walk_tb(self.__traceback__)
            if frame.f_globals.get("__name__") == "__main__"
            for line in [linecache.getline(frame.f_code.co_filename, number).strip()]
            if "get_ipython().run_" not in line  # IPython wrote that for a magic, with the whole cell in it.
        ]
        return [f"\x1b[31m{type(self).__name__}\x1b[0m: {self}", *own[-1:]]


class InputError(GpumemlabError, ValueError):
    """The input is malformed, or past a stated limit."""


class ToolMissing(GpumemlabError):
    """A compiler is not installed, and no recording covers this call."""


class ToolFailed(GpumemlabError):
    """A compiler crashed, hung or reported an error."""


class GpuUnavailable(GpumemlabError):
    """CuPy, NVRTC or a CUDA device is missing."""
