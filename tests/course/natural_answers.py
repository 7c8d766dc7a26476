"""Answers as learners write them, unlike the worked solutions."""

import math

import numpy as np


def pages_by_cases(base, size, stride, offset, element_bytes, page_bytes):
    if not size:
        return None
    start = base + offset * element_bytes
    reach = (size - 1) * stride * element_bytes
    low, stop = (
        (start, start + reach + element_bytes) if stride >= 0 else (start + reach, start + element_bytes)
    )
    return math.floor(low / page_bytes), math.ceil(stop / page_bytes) - 1


def pages_in_numpy(base, size, stride, offset, element_bytes, page_bytes):
    if size > 0:
        ends = base + element_bytes * (offset + stride * np.array([0, size - 1]))
        return np.array([ends.min(), ends.max() + element_bytes - 1]) // page_bytes


def fills_by_division(sizes, strides):
    if math.prod(sizes) == 0:
        return True
    left = math.prod(sizes)
    for stride, size in sorted(zip(map(abs, strides), sizes, strict=True), reverse=True):
        left = left / size
        if size > 1 and stride != left:
            return False
    return True


def fills_in_numpy(sizes, strides):
    sizes, strides = np.array(sizes, int), np.abs(np.array(strides, int))
    order = [axis for axis in np.argsort(strides) if sizes[axis] > 1]
    return np.prod(sizes) == 0 or np.all(strides[order] == np.cumprod(sizes[order]) / sizes[order])


def affine_by_trips(lo, hi, scale, shift, width, element_bytes):
    trips = len(range(lo, hi))
    lowest = shift + scale * (lo if scale > 0 else hi - 1)
    return (lowest * width, (abs(scale) * (trips - 1) + 1) * width * element_bytes) if trips else (0, 0)


def affine_in_numpy(lo, hi, scale, shift, width, element_bytes):
    rows = scale * np.array([lo, hi - 1]) + shift
    return np.array([rows.min(), (np.ptp(rows) + 1) * element_bytes]) * width * (hi > lo)


def triangle_by_stop(lo, hi, n, element_bytes):
    if lo >= hi or lo >= n:
        return 0, 0
    return 2 * lo, element_bytes * ((n if n < hi else hi) + n - 1 - 2 * lo)


def triangle_by_range(lo, hi, n, element_bytes):
    rows = len(range(lo, min(n, hi)))
    return [2 * lo, len(range(2 * lo, lo + rows - 1 + n)) * element_bytes] if rows else [0, 0]


def ties_in_one_pass(constraints):
    operands, ties, clobbers = [], [], []
    for text in constraints:
        if text[0] == "+":
            ties.append(f"{len(operands)}")
            text = "=" + text[1:]
        (clobbers if text == "~{memory}" else operands).append(text)
    return *operands, *ties, *clobbers


def ties_by_insertion(constraints):
    result = [text.replace("+", "=") for text in constraints]
    at = len(result) - ("~{memory}" in result)
    result[at:at] = [str(slot) for slot in range(at) if "+" in constraints[slot]]
    return result


def entry_by_queue(constraints, arguments):
    queue, registers = list(arguments), []
    for text in constraints:
        if "=" in text:
            registers.append(None)
        elif text in ("h", "r", "l", "f", "d"):
            registers.append(queue.pop(0))
        else:
            registers[int(text)] = queue.pop(0)
    return registers


def entry_by_counting(constraints, arguments):
    outputs = sum(text.startswith("=") for text in constraints)
    given = dict(zip(constraints[outputs:], arguments, strict=True))
    return [given.get(str(slot)) for slot in range(outputs)] + [
        *arguments[: sum(map(str.isalpha, constraints))]
    ]


def holes_by_ceiling(fields):
    found, end = [], 0
    for size, a in fields:
        start = a * math.ceil(end / a)
        found.append((end, start))
        end = start + size
    a = max(a for _, a in fields)
    return [(low, high) for low, high in [*found, (end, a * math.ceil(end / a))] if low != high]


def holes_byte_by_byte(fields):
    used = []
    for size, alignment in fields:
        while len(used) % alignment:
            used.append(0)
        used += [1] * size
    used += [0] * (-len(used) % max(alignment for _, alignment in fields))
    return np.flatnonzero(np.diff([1, *used, 1])).reshape(-1, 2)


def split_by_ceiling(fields, offset, nbytes):
    end = 0
    for number, (size, a) in enumerate(fields):
        start = a * math.ceil(end / a)
        end = start + size
        if offset < end and start < offset + nbytes:
            skipped = max(offset - start, 0)
            yield number, skipped, min(size, offset + nbytes - start) - skipped


def split_byte_by_byte(fields, offset, nbytes):
    owners, pieces = [], {}
    for number, (size, alignment) in enumerate(fields):
        while len(owners) % alignment:
            owners.append(None)
        owners += [(number, byte) for byte in range(size)]
    for number, byte in filter(None, owners[offset : offset + nbytes]):
        pieces.setdefault(number, [number, byte, 0])[2] += 1
    return list(pieces.values())


def source_by_insertion(indices, offsets, steps, dropped):
    full = list(indices)
    for axis in dropped:
        full.insert(axis, 0)
    return np.array(offsets) + np.array(full) * steps


def source_from_offsets(indices, offsets, steps, dropped):
    result = list(offsets)
    for place, axis in enumerate(sorted(set(range(len(steps))) - set(dropped))):
        result[axis] += indices[place] * steps[axis]
    return tuple(result)


def index_by_remainders(element, sizes, strides, offset):
    """Relies on each stride dividing the next."""
    rest, index = element - offset, []
    for stride in strides:
        larger = [other for other in strides if other > stride]
        index.append((rest % min(larger) if larger else rest) // stride)
    inside = all(0 <= i < size for i, size in zip(index, sizes, strict=True))
    return index if inside and rest % min(strides) == 0 else None


def index_by_floats(element, sizes, strides, offset):
    rest, index = element - offset, {}
    for stride in sorted(strides, reverse=True):
        index[stride] = int(rest / stride)
        rest -= index[stride] * stride
    found = tuple(index[stride] for stride in strides)
    if element >= offset and not rest and all(np.less(found, sizes)):
        return found


RIGHT = {
    "1.2": (pages_by_cases, pages_in_numpy),
    "1.3": (fills_by_division, fills_in_numpy),
    "2.2": (affine_by_trips, affine_in_numpy),
    "2.3": (triangle_by_stop, triangle_by_range),
    "3.2": (ties_in_one_pass, ties_by_insertion),
    "3.3": (entry_by_queue, entry_by_counting),
    "4.2": (holes_by_ceiling, holes_byte_by_byte),
    "4.3": (split_by_ceiling, split_byte_by_byte),
    "5.2": (source_by_insertion, source_from_offsets),
    "5.3": (index_by_remainders, index_by_floats),
}


def fills_if_strides_are_distinct(sizes, strides):
    axes = [(size, abs(stride)) for size, stride in zip(sizes, strides, strict=True) if size > 1]
    steps = {stride for _, stride in axes}
    counts_agree = math.prod(sizes) == 1 + sum((size - 1) * stride for size, stride in axes)
    return 0 in sizes or (counts_agree and len(steps) == len(axes) and 0 not in steps)


def fills_if_strides_divide(sizes, strides):
    axes = sorted((abs(stride), size) for size, stride in zip(sizes, strides, strict=True) if size > 1)
    counts_agree = math.prod(sizes) == 1 + sum((size - 1) * stride for stride, size in axes)
    pairs = zip([(1, 1), *axes], axes, strict=False)
    return 0 in sizes or (counts_agree and all(b and b % a == 0 for (a, _), (b, _) in pairs))


def fills_if_the_ends_fit(sizes, strides):
    axes = sorted((abs(stride), size) for size, stride in zip(sizes, strides, strict=True) if size > 1)
    counts_agree = math.prod(sizes) == 1 + sum((size - 1) * stride for stride, size in axes)
    ends_fit = not axes or (axes[0][0] == 1 and math.prod(axes[-1]) == math.prod(sizes))
    return 0 in sizes or (counts_agree and ends_fit)


def entry_with_only_r(constraints, arguments):
    queue, registers = list(arguments), []
    for text in constraints:
        if text.isdigit():
            registers[int(text)] = queue.pop(0)
        else:
            registers.append(None if text == "=r" else queue.pop(0))
    return registers


WRONG = {
    "1.3": (fills_if_strides_are_distinct, fills_if_strides_divide, fills_if_the_ends_fit),
    "3.3": (entry_with_only_r,),
}
