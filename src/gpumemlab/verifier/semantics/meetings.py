"""How the threads of a block or a warp meet to reduce their values, where every one of them is run."""

from collections.abc import Callable, Hashable, Sequence
from math import prod

from gpumemlab.verifier.semantics.assumptions import Assumption
from gpumemlab.verifier.semantics.scheduler import WARP
from gpumemlab.verifier.semantics.values import Scalar, Value, scalar
from gpumemlab.verifier.semantics.world import Steps, Thread
from gpumemlab.verifier.smt.terms import const, symbol


class Meetings:
    def __init__(self) -> None:
        self._open: dict[Hashable, dict[int, Scalar]] = {}  # what each thread offers, and later what it gets

    def attend(
        self, thread: Thread, value: Scalar, lanes: int | None, total: Callable[[Sequence[Scalar]], Scalar]
    ) -> Steps:
        """Without a mask of `lanes`, the whole block meets."""
        world, (own, count) = thread.world, _place(thread)
        group: Sequence[int] = range(count)
        if lanes is not None:
            group = [at for at in group[own - own % WARP :][:WARP] if lanes >> at % WARP & 1]
        offers = self._open.setdefault(key := (thread.calls, thread.op, group[0]), {})
        offers[own] = value
        yield from _waiting(world.shuffle(thread, value, const(own % WARP, 32), const(-1, 32)))
        if lanes is None:
            world.assume(Assumption.ALL_REDUCE)
            yield from _waiting(world.barrier(thread))
        if self._open.get(key) is offers:  # the first to go on does the work
            del self._open[key]
            if len(offers) == len(group):
                result = total([offers[at] for at in group])
            else:  # the run takes only a sample of the threads
                result = scalar(symbol(object(), value.bits.width))
            offers.update(dict.fromkeys(offers, result))
        if lanes is None:  # as when lowered, so that the sides' stretches between barriers line up
            yield from _waiting(world.barrier(thread))
        return [offers[own]]


def in_pairs(
    thread: Thread, combine: Callable[[Thread, Scalar, Scalar], Scalar], values: Sequence[Scalar]
) -> Scalar:
    """One of the orders: neighbours, then neighbouring pairs and so on, as a butterfly of shuffles goes."""
    while len(values) > 1:
        pairs = zip(values[::2], values[1::2], strict=False)
        values = [*(combine(thread, *pair) for pair in pairs), *values[len(values) & ~1 :]]
    return values[0]


def _place(thread: Thread) -> tuple[int, int]:
    """The thread's number in its block, and how many that has."""
    ids, sizes = (
        [thread.ids[f"{name} {axis}"].value or 0 for axis in "xyz"] for name in ("thread_id", "block_dim")
    )
    return ids[0] + sizes[0] * (ids[1] + sizes[1] * ids[2]), prod(sizes)


def _waiting(steps: Steps | list[Value]) -> Steps:
    return steps if isinstance(steps, list) else (yield from steps)
