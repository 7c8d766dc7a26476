"""Shuffles within a warp. NVVM's is PTX's `shfl.sync`, and gpu.shuffle is a special case of that."""

from collections.abc import Callable, Sequence

from gpumemlab.ir import Op
from gpumemlab.verifier.semantics.dialects.gpu import LANE_BITS, lane
from gpumemlab.verifier.semantics.interpreter import meaning
from gpumemlab.verifier.semantics.values import Scalar, Value, scalar
from gpumemlab.verifier.semantics.world import Breach, Opaque, Steps, Thread
from gpumemlab.verifier.smt.terms import Term, binary, const, extract, ite, less, resize

WARP = const(2**LANE_BITS, 32)


def _field(word: Term, low: int = 0) -> Term:
    return resize(extract(word, low, LANE_BITS), 32)


def _source(mode: str, own: Term, offset: Term, bounds: Term) -> tuple[Term, Term]:
    """The lane that is read, and whether it is the one asked for. `bounds` packs a limit and a mask."""
    offset, segment = _field(offset), _field(bounds, 8)
    limit = own & segment | _field(bounds) & ~segment
    asked = {
        "up": own - offset,
        "down": own + offset,
        "bfly": own ^ offset,
        "idx": own & segment | offset & ~segment,
    }[mode]
    valid = ~less(asked, limit) if mode == "up" else ~less(limit, asked)
    return ite(valid, asked, own), valid


def _exchange(
    thread: Thread, value: Scalar, source: Term, members: Term, results: Callable[[Scalar], list[Value]]
) -> Steps:
    started = thread.world.shuffle(thread, value, source, members)  # it may raise Opaque, so it cannot wait

    def steps() -> Steps:
        (received,) = started if isinstance(started, list) else (yield from started)
        assert isinstance(received, Scalar)
        return results(received)

    return steps()


@meaning("gpu.shuffle", "mode")
def shuffle(thread: Thread, op: Op, value: Value, offset: Scalar, width: Scalar) -> Steps:
    if not isinstance(value, Scalar) or any((each.bits.value or 0) > 32 for each in (offset, width)):
        raise Opaque
    mode, own = op.attributes["mode"].split()[-1][:-1].replace("xor", "bfly"), resize(lane(thread), 32)
    step, count = thread.defined(offset, "offset"), thread.defined(width, "width")
    in_warp = less(step, WARP, signed=False) & less(count - 1, WARP, signed=False)
    thread.require(in_warp, "shuffles beyond a warp", Breach.EXCLUDED)
    source, valid = _source(mode, own, step, const(0, 32) if mode == "up" else count - 1)
    members = binary("lshr", const(-1, 32), WARP - count)

    def results(received: Scalar) -> list[Value]:
        return [Scalar(received.bits, received.undefined, received.poison | ~valid), scalar(valid)]

    return _exchange(thread, value, source, members, results)


@meaning("nvvm.shfl.sync", "kind return_value_and_is_valid")
def shuffle_sync(thread: Thread, op: Op, *operands: Scalar) -> Steps:
    mode = op.attributes["kind"].split()[-1][:-1]
    return shuffle_as_ptx(thread, mode, operands, flagged="return_value_and_is_valid" in op.attributes)


def shuffle_as_ptx(thread: Thread, mode: str, operands: Sequence[Scalar], *, flagged: bool = False) -> Steps:
    (mask, value, offset, bounds), own = operands, resize(lane(thread), 32)
    source, valid = _source(mode, own, thread.defined(offset, "offset"), thread.defined(bounds, "width"))

    def results(received: Scalar) -> list[Value]:
        return [(received, scalar(valid)) if flagged else received]

    return _exchange(thread, value, source, thread.defined(mask, "mask"), results)
