"""Receives a call from forward.c, and turns its words into the arguments of a function in calls.py."""

import atexit
import ctypes
import threading
import traceback
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_size_t, c_void_p

from stand_in_cuda import calls
from stand_in_cuda.status import Faulted, Refused, Status

# The garbage collector can free device memory in the middle of another call.
_one_at_a_time = threading.RLock()


def connect(library):
    slot = c_void_p.in_dll(ctypes.CDLL(library), "stand_in_answer")
    slot.value = ctypes.cast(_answer, c_void_p).value
    atexit.register(setattr, slot, "value", None)


@CFUNCTYPE(c_size_t, c_char_p, POINTER(c_size_t))
def _answer(name, words):
    try:
        with _one_at_a_time:
            return _call(name.decode(), words) or 0
    except Refused as refusal:
        status, reason = refusal.status, refusal.reason
    except BaseException:  # No exception can pass through C, and none may look like success.
        status, reason = Status.cudaErrorUnknown, traceback.format_exc()
    calls.thread.reason = ctypes.create_string_buffer(reason.encode())
    return status


def _call(name, words):
    function = getattr(calls, name, None)
    if function is None:
        raise Refused(Status.cudaErrorNotSupported, f"the stand-in has no {name}")
    arguments = [_decode(words[n], kind) for n, kind in enumerate(function.__annotations__.values())]
    try:
        return function(*arguments)
    except Faulted as fault:
        calls.context.fault = fault.status, fault.reason
        raise


def _decode(word, kind):
    """A pointer to a type stays one. Anything else becomes a Python value."""
    return ctypes.cast(word, kind) if hasattr(kind, "contents") else kind(word).value
