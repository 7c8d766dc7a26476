"""Loads, stores, atomics and fences."""

from collections.abc import Callable

import numpy as np

from gpumemlab.tracer.geometry import Array
from gpumemlab.tracer.instructions.conversions import columns, take_space
from gpumemlab.tracer.memory import Site
from gpumemlab.tracer.numbers import Type
from gpumemlab.tracer.operands import Action, Operands
from gpumemlab.tracer.threads import Threads

_CACHE_HINTS = r"weak|nc|ca|cg|cs|lu|wb|wt|L[12]::(?:evict_\w+|no_allocate|\d+B)"
ASSOCIATIVE = {
    "add": np.add,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}
_UPDATES: dict[str, Callable[..., Array]] = {
    **ASSOCIATIVE,
    "inc": lambda old, limit: np.where(old >= limit, 0, old + 1),
    "dec": lambda old, limit: np.where((old == 0) | (old > limit), limit, old - 1),
    "exch": lambda old, new: new,
    "cas": lambda old, expected, new: np.where(old == expected, new, old),
}


class _Semantics:
    """What an access promises about order."""

    def __init__(self, operands: Operands) -> None:
        operands.ignore(_CACHE_HINTS)
        self.order = operands.take("volatile", "cv", "relaxed", "acquire", "release", "acq_rel", "sc")
        self.whole_device = operands.take("cta", "gl", "gpu", "sys") != "cta"

    def release(self, threads: Threads) -> None:
        if self.order in ("release", "acq_rel"):
            threads.machine.memory.ordering.fence(threads.ids, self.whole_device)


def _vector(operands: Operands, text: str) -> list[str]:
    elements, count = operands.elements(text), int((operands.take("v2", "v4", "v8") or "v1")[1:])
    if len(elements) != count or count * operands.type().storage.itemsize > 32:
        operands.refuse(f"{text} is not a vector of {count} that fits 32 bytes")
    return elements


def _element(operands: Operands) -> Type:
    return operands.type(("b", "u", "s", "f", "bf"))


def _load(operands: Operands) -> Action:
    (result, place), type_, space = operands.expect(2), _element(operands), take_space(operands)
    texts, polls, usage = _vector(operands, result), bool(_Semantics(operands).order), operands.usage
    names = [operands.scoped(text) for text in texts]
    site = Site(
        operands.line,
        operands.text,
        "load",
        space,
        type_.storage.itemsize,
        len(texts),
        is_strong=polls or usage.seeds_a_swap(names[0]),
        needed=[n for n, name in enumerate(names) if not usage.is_only_stored(name)],
        copies=any(map(usage.is_copied_out, names)),
        may_copy_padding=space != "global" and usage.may_copy_a_struct(operands.instruction),
    )
    address, writers = operands.address(place, space), [operands.bits_writer(text, type_) for text in texts]

    def run(threads: Threads) -> None:
        memory = threads.machine.memory
        for write, column in zip(writers, memory.load(site, threads.ids, address(threads)).T, strict=True):
            write(threads, column)
        if polls:
            memory.ordering.acquire(threads.ids)
            threads.machine.polled = True

    return run


def _store(operands: Operands) -> Action:
    (place, source), type_, space = operands.expect(2), _element(operands), take_space(operands)
    texts, semantics = _vector(operands, source), _Semantics(operands)
    literals = [type_.literal(operands.usage.constant(operands.scoped(text)) or text) for text in texts]
    constant = b"".join(each.tobytes() for each in literals if each is not None)
    size = type_.storage.itemsize
    site = Site(
        operands.line,
        operands.text,
        "store",
        space,
        size,
        len(texts),
        is_strong=bool(semantics.order),
        constant=constant if len(constant) == size * len(texts) else None,
    )
    address, readers = operands.address(place, space), [operands.bits(text, type_) for text in texts]

    def run(threads: Threads) -> None:
        semantics.release(threads)
        threads.machine.memory.store(site, threads.ids, address(threads), columns(threads, readers))

    return run


def _atomic(operands: Operands) -> Action:
    name, type_, space = (
        operands.take(*_UPDATES) or operands.refuse(),
        _element(operands),
        take_space(operands),
    )
    if type_.is_float and name != "add":
        operands.refuse()
    operands.take("noftz")
    semantics, texts = _Semantics(operands), operands.expect(2 + (operands.name == "atom") + (name == "cas"))
    result, place, *sources = texts if operands.name == "atom" else ["_", *texts]
    is_used, size = bool(operands.usage.readers[operands.scoped(result)]), type_.storage.itemsize
    needed = [] if name == "exch" and not is_used else [0]
    site = Site(operands.line, operands.text, "atomic", space, size, is_strong=True, needed=needed)
    address, write = operands.address(place, space), operands.bits_writer(result, type_)
    readers = [operands.bits(text, type_) for text in sources]

    def run(threads: Threads) -> None:
        machine, values = threads.machine, [threads.each(read(threads)) for read in readers]

        def apply(words: Array, offsets: Array, rows: Array) -> Array:
            found = _in_turn(name, type_, words, offsets, [each[rows] for each in values])
            machine.polled |= is_used and np.array_equal(found, words[offsets])
            return found

        semantics.release(threads)
        write(threads, machine.memory.update(site, threads.ids, address(threads), apply))
        if is_used:
            machine.memory.ordering.acquire(threads.ids)

    return run


def _in_turn(name: str, type_: Type, words: Array, offsets: Array, values: list[Array]) -> Array:
    """Threads that update one word go in ascending order. Returns the bits that each found."""
    order = np.argsort(offsets, kind="stable")
    found, starts = np.empty(len(order), words.dtype), np.flatnonzero(np.diff(offsets[order], prepend=-1))
    if name in ASSOCIATIVE and type_.lanes == 1 and type_.kind != "bf" and len(starts) * 16 <= len(order):
        for rows in np.split(order, starts[1:]):
            terms = np.concatenate([words[offsets[rows[:1]]], values[0][rows]]).view(type_.dtype)
            running = ASSOCIATIVE[name].accumulate(terms, dtype=type_.dtype).view(words.dtype)
            found[rows], words[offsets[rows[0]]] = running[:-1], running[-1]
        return found
    while len(order):
        # At each word, all threads up to the first that changes it find the same value.
        places = offsets[order]
        old = found[order] = words[places]
        new = type_.encode(_UPDATES[name](*map(type_.decode, [old, *(each[order] for each in values)])))
        changes = new != old
        earlier = np.cumsum(changes) - changes
        is_done = earlier == earlier[np.searchsorted(places, places)]
        words[places[is_done & changes]] = new[is_done & changes]
        order = order[~is_done]
    return found


def _fence(operands: Operands) -> Action:
    whole_device = _Semantics(operands).whole_device
    return lambda threads: threads.machine.memory.ordering.fence(threads.ids, whole_device)


def _nothing(operands: Operands) -> Action:
    operands.modifiers.clear()
    return lambda threads: None


HANDLERS: dict[str, Callable[[Operands], Action]] = {
    **dict.fromkeys(["ld", "ldu"], _load),
    "st": _store,
    **dict.fromkeys(["atom", "red"], _atomic),
    **dict.fromkeys(["fence", "membar"], _fence),
    **dict.fromkeys(["prefetch", "prefetchu", "nanosleep"], _nothing),
}
