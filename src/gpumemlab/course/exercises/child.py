"""The process in which an answer runs. It is started as a script, and imports nothing of the kit.

It reads a pickled request, and writes one line of JSON when it is ready and one for each call. Only plain
data goes back, so an answer has no say in how it is compared.
"""

import builtins
import io
import json
import operator
import os
import pickle
import signal
import sys
import traceback
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

MOST_VALUES, MOST_DEPTH, MOST_BITS = 2000, 8, 256
MOST_PRINTED, MOST_CHARACTERS = 1000, 20_000


class Printed(io.TextIOBase):
    """Keeps the start of what one call prints."""

    text = ""

    def write(self, text: str) -> int:
        self.text += text[: MOST_PRINTED - len(self.text)]
        return len(text)


def plain(value: Any, seen: Iterator[int], depth: int = 0) -> Any:
    """JSON for a result. What JSON has no place for becomes {"foreign": a description}."""
    if next(seen) > MOST_VALUES or depth > MOST_DEPTH:
        raise OverflowError("the result is far too long, or too deeply nested")
    library = type(value).__module__.partition(".")[0]
    if library == "numpy" and hasattr(value, "tolist"):
        value = value.tolist()
    elif library == "sympy" and type(value).__name__ in ("BooleanTrue", "BooleanFalse"):
        value = bool(value)
    if value is None or isinstance(value, bool | float):
        return value
    if value is ...:
        return {"blank": True}
    if isinstance(value, str):
        return value if len(value) <= MOST_CHARACTERS else {"foreign": f"over {MOST_CHARACTERS:,} characters"}
    if hasattr(type(value), "__index__"):
        number = operator.index(value)
        return number if number.bit_length() <= MOST_BITS else {"foreign": "an enormous integer"}
    if isinstance(value, Mapping):
        return {"mapping": {str(key)[:80]: plain(item, seen, depth + 1) for key, item in value.items()}}
    if isinstance(value, list | tuple | range | Iterator):
        return [plain(item, seen, depth + 1) for item in value]
    return {"foreign": f"an object of type {type(value).__name__}"}


def failure(error: BaseException, answer: Any) -> dict[str, Any]:
    """The error, and the last line that it passed through in the answer's own cell."""
    own = getattr(getattr(answer, "__code__", None), "co_filename", None)
    lines = [
        line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == own
    ]
    place = [own, lines[-1]] if lines else None
    return {"error": type(error).__name__, "text": str(error)[:300], "place": place}


def main() -> None:
    packed, cases, sys.path[:], lifetime = pickle.load(sys.stdin.buffer)
    signal.alarm(lifetime)  # Ends even a long C call, should the parent die first.
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    vars(builtins)["display"] = print  # IPython provides this name without an import.
    try:
        answer = pickle.loads(packed)
    except BaseException as error:
        print(json.dumps(failure(error, None)), file=replies)
        return
    print(json.dumps({"value": callable(answer)}), file=replies)
    for arguments in cases:
        sys.stdout = sys.stderr = printed = Printed()
        try:
            reply = {"value": plain(answer if arguments is None else answer(*arguments), count())}
        except BaseException as error:
            reply = failure(error, answer)
        print(json.dumps(reply | {"printed": printed.text}), file=replies)


if __name__ == "__main__":
    main()
