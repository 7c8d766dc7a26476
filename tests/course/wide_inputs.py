"""For each function exercise, far more inputs than it tries, made from its statement alone."""

from functools import cache
from itertools import product
from math import prod
from random import Random

from tests.course.mutants import EVERY


def number(random, most, least=0):
    """Small numbers are as likely as large ones."""
    return least + int((most - least + 1) ** random.random() ** 2 - random.random())


def signed(random, most):
    return random.choice([1, -1]) * number(random, most)


def pages(random):
    size, stride = number(random, 10**7), signed(random, 10**3)
    offset = number(random, 10**10) + max(size - 1, 0) * max(-stride, 0)
    return number(random, 2**46), size, stride, offset, number(random, 32, 1), 2 ** number(random, 21)


def shape(random):
    sizes = [number(random, 30, random.random() > 0.03) for _ in range(random.randint(0, 7))]
    strides = [prod(sizes[:axis]) for axis in range(len(sizes))]
    for _ in range(random.randint(0, 3) if sizes else 0):
        strides[random.randrange(len(sizes))] += signed(random, 12)
    axes = [(size, random.choice([1, -1]) * stride) for size, stride in zip(sizes, strides, strict=True)]
    random.shuffle(axes)
    return tuple(size for size, _ in axes), tuple(stride for _, stride in axes)


def affine_loop(random):
    limits = signed(random, 10**7), signed(random, 10**7)
    return *limits, signed(random, 100), signed(random, 10**8), number(random, 500, 1), number(random, 32, 1)


def triangle(random):
    return *(signed(random, 10**10) for _ in range(3)), number(random, 32, 1)


def cuda_constraints(random):
    written = [random.choice("+=") + random.choice("hrlfd") for _ in range(number(random, 30))]
    return ((*written, *random.choices("hrlfd", k=number(random, 30)), *["~{memory}"] * number(random, 1)),)


def lowered_call(random):
    written = ["=" + random.choice("hrlfd") for _ in range(number(random, 30))]
    read = random.choices("hrlfd", k=number(random, 30))
    ties = [str(slot) for slot in random.sample(range(len(written)), random.randint(0, len(written)))]
    return (*written, *read, *ties), tuple(signed(random, 30000) for _ in read + ties)


def struct(random):
    alignments = random.choices([1, 2, 4, 8, 16], k=number(random, 20, 1))
    return (tuple((alignment * number(random, 500, 1), alignment) for alignment in alignments),)


def copy(random):
    (fields,), end = struct(random), 0
    for size, alignment in [*fields, (0, max(alignment for _, alignment in fields))]:
        end += -end % alignment + size
    offset = random.choice([number(random, end - 1), random.randrange(end)])
    return fields, offset, random.choice([number(random, end - offset, 1), end - offset])


def subview(random):
    rank = random.randint(1, 8)
    dropped = tuple(sorted(random.sample(range(rank), random.randint(0, rank))))
    indices, offsets = (tuple(number(random, 10**4) for _ in range(n)) for n in (rank - len(dropped), rank))
    return indices, offsets, tuple(number(random, 50, 1) for _ in range(rank)), dropped


def lookup(random):
    axes, stride = [], number(random, 9, 1)
    for _ in range(random.randint(1, 6)):
        axes.append((size := number(random, 40, 2), stride))
        stride *= size + number(random, 9)
    random.shuffle(axes)
    offset = number(random, 10**9)
    element = offset + sum(random.randint(0, size - (random.random() < 0.8)) * step for size, step in axes)
    return max(element + signed(random, 5), 0), *zip(*axes, strict=True), offset


def every_small_shape():
    for rank, sizes, strides in (
        (2, range(7), range(-7, 8)),
        (3, range(1, 5), range(-1, 9 if EVERY else 5)),
    ):
        yield from product(product(sizes, repeat=rank), product(strides, repeat=rank))


DRAWN = {
    "1.2": pages,
    "1.3": shape,
    "2.2": affine_loop,
    "2.3": triangle,
    "3.2": cuda_constraints,
    "3.3": lowered_call,
    "4.2": struct,
    "4.3": copy,
    "5.2": subview,
    "5.3": lookup,
}


@cache
def wide_inputs(exercise_number):
    random = Random(exercise_number)
    drawn = [DRAWN[exercise_number](random) for _ in range(20_000 if EVERY else 2000)]
    return [*dict.fromkeys([*drawn, *(every_small_shape() if exercise_number == "1.3" else ())])]
