"""Judges a kernel by tracing its launches."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace
from io import StringIO
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpumemlab.course.exercises.feedback import Evidence, Status, Verdict
from gpumemlab.tracer import Access, Trace, trace
from gpumemlab.views.picture import Picture
from gpumemlab.views.threads import draw_trace

Array = NDArray[Any]
MOST_DRAWN, MOST_NUMBERED = 4, 250
PTX_HEADER = ".version 7.0\n.target sm_75\n.address_size 64"

_CAUSES = {
    "race": "Nothing orders two threads that use the same place. Should they share it? If so, one must wait.",
    "barrier": "Some threads never reach `__syncthreads()`. Guard each access, and not the barrier.",
    "misaligned": "An address must be a multiple of the access's width. Elements for bytes?",
    "uninitialised": "Nothing was stored there. Does the thread that should store it get that far?",
}


@dataclass(frozen=True)
class Excess:
    """A right result that cost too much."""

    message: str
    access: Access  # the instruction to show


@dataclass(frozen=True)
class Launch:
    words: str  # describes the input
    grid: tuple[int, ...]
    block: tuple[int, ...]
    arguments: tuple[Any, ...]
    out: Array
    expected: Array
    source: Array = field(default_factory=lambda: np.empty(0))  # what the kernel may only read
    limits: Sequence[Callable[[Trace], Excess | None]] = ()
    why_unwritten: str = ""  # the likely cause, should an element of `out` never be stored


def sample(*shape: int) -> Array:
    """A small array holds its elements' numbers, which makes a failure easy to read.

    A large one has floats of both signs, from tiny to huge, that use every bit.
    """
    if (count := prod(shape)) <= MOST_NUMBERED:
        return np.arange(count, dtype=np.float32).reshape(shape)
    random = np.random.default_rng(shape)
    return (random.normal(size=shape) * 10 ** random.uniform(-20, 20, shape)).astype(np.float32)


def blank(*shape: int) -> Array:
    return np.full(shape, np.nan, np.float32)


def judge_launches(kernel: str, launches: Iterable[Launch]) -> Verdict:
    """Reports the first launch that faults, is wrong, or costs too much."""
    count = 0
    for launch in launches:
        count += 1
        source = launch.source.tobytes()
        with redirect_stdout(StringIO()):  # What the kernel prints is shown for the failing launch alone.
            run = trace(kernel, launch.grid, launch.block, launch.arguments)
        if failure := _fault(launch, run) or _wrong_result(launch, run):
            return failure
        if launch.source.tobytes() != source:
            stores = [access for access in run.accesses if access.kind != "load"]
            return _failure("The kernel changes its input.", launch, run, stores[:MOST_DRAWN], {})
        for limit in launch.limits:
            if excess := limit(run):
                message = f"This result is right, but {excess.message}."
                return _failure(message, launch, run, [excess.access], {})
    return Verdict(Status.SOLVED, f"Right, and free of faults, in all {count} launches.")


def _fault(launch: Launch, run: Trace) -> Verdict | None:
    if not run.faults:
        return None
    # The first of each kind. A missed barrier leads, since it causes faults of the other kinds.
    first: dict[str, str] = {}
    for fault in sorted(run.faults, key=lambda each: each.kind != "barrier"):
        first.setdefault(fault.kind, str(fault))
    evidence = Evidence(_facts(launch, run, {"fault": "\n".join(first.values())}), lambda: [draw_trace(run)])
    return Verdict(Status.WRONG, "The trace found a fault.", _CAUSES.get(next(iter(first)), ""), evidence)


def _wrong_result(launch: Launch, run: Trace) -> Verdict | None:
    if len(places := np.argwhere(launch.out != launch.expected)):
        first = tuple(places[0])
        unwritten = np.isnan(launch.out[first])
        facts = {
            "wrong": f"{len(places):,} of {launch.out.size:,} elements, first at {places[0].tolist()}",
            "expected": str(launch.expected[first]),
            "yours": "nothing" if unwritten else str(launch.out[first]),
        }
        failure = _failure("The result is wrong.", launch, run, run.accesses[:MOST_DRAWN], facts)
        return replace(failure, misconception=launch.why_unwritten) if unwritten else failure
    return None


def _failure(message: str, launch: Launch, run: Trace, shown: list[Access], facts: dict[str, str]) -> Verdict:
    def draw() -> list[Picture]:
        return [draw_trace(run, access) for access in shown]

    return Verdict(Status.WRONG, message, evidence=Evidence(_facts(launch, run, facts), draw))


def _facts(launch: Launch, run: Trace, facts: dict[str, str]) -> dict[str, str]:
    printed = "\n".join(run.printed[:1000].splitlines()[:12])
    return {"input": launch.words, **facts, **({"printed": printed} if printed else {})}


def budget(cost: str, most: int) -> Callable[[Trace], Excess | None]:
    """`cost` is "sectors" or "wavefronts"."""

    def limit(run: Trace) -> Excess | None:
        if (total := sum(getattr(access, cost) for access in run.accesses)) <= most:
            return None
        dearest = max(run.accesses, key=lambda access: getattr(access, cost))
        share = f"Line {dearest.line} takes {getattr(dearest, cost):,} of them"
        return Excess(f"it costs {total:,} {cost}, and the budget is {most:,}. {share}", dearest)

    return limit
