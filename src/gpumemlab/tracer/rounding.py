"""Correctly rounded arithmetic on float64, in PTX's four rounding modes.

A result that is still to be narrowed is rounded to odd: the last bit then remembers that something was lost,
and rounding a second time gives what rounding once would have.
"""

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from gpumemlab.tracer.geometry import Array

TO_INTEGER = {"rn": np.rint, "rz": np.trunc, "rm": np.floor, "rp": np.ceil}
_LARGEST = np.finfo(np.float64).max


def round_to(values: Array, digits: int, highest_exponent: int, mode: str) -> Array:
    """To a narrower format, still held as float64."""
    quantum = np.maximum(np.frexp(values)[1], 2 - highest_exponent) - digits
    rounded = np.ldexp(TO_INTEGER[mode](np.ldexp(values, -quantum)), quantum)
    largest = (2 - 2.0 ** (1 - digits)) * 2.0**highest_exponent
    inward = {"rn": False, "rz": True, "rm": values > 0, "rp": values < 0}[mode] & np.isfinite(values)
    return np.where(
        np.abs(rounded) > largest, np.copysign(np.where(inward, largest, np.inf), values), rounded
    )


def two_sum(a: Array, b: Array) -> tuple[Array, Array]:
    """The rounded sum, and exactly what it lacks."""
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


def adjust(nearest: Array, lacking: Array, mode: str) -> Array:
    """From the nearest float64 to the one that `mode` picks, which may be "odd"."""
    up, down = lacking > 0, lacking < 0
    if mode == "odd":
        move = (up | down) & (nearest.view(np.uint64) & 1 == 0)
    else:
        move = {"rn": up & down, "rp": up, "rm": down, "rz": (up & (nearest < 0)) | (down & (nearest > 0))}[
            mode
        ]
    return np.where(move, np.nextafter(nearest, np.where(up, np.inf, -np.inf)), nearest)


def fused(a: Array, b: Array, c: Array) -> Array:
    """a * b + c, rounded once to nearest, by Boldo and Melquiond's method."""
    a, b, c = np.broadcast_arrays(a, b, c)
    (a_high, a_low), (b_high, b_low), product = _halves(a), _halves(b), a * b
    product_lack = (a_high * b_high - product) + a_high * b_low + a_low * b_high + a_low * b_low
    total, total_lack = two_sum(c, product)
    rest = adjust(*two_sum(total_lack, product_lack), "odd")
    result = np.where(rest == 0, total, total + rest)
    result = np.where(np.isfinite(a) & np.isfinite(b), np.where(np.isinf(c), c, result), product + c)
    # The method fails where a step overflows or underflows.
    finite = np.isfinite(a) & np.isfinite(b) & np.isfinite(c)
    extreme = ~np.isfinite(result) | ((np.abs(product) < 2.0**-900) & (a != 0) & (b != 0))
    for row in np.flatnonzero(finite & extreme):
        exact = Fraction(a[row]) * Fraction(b[row]) + Fraction(c[row])
        result[row] = _nearest(exact) if exact else product[row] + c[row]
    return result


def lack_by_fractions(nearest: Array, shortfall: Callable[..., Fraction], *operands: Array) -> Array:
    """The sign of `shortfall(nearest, *operands)`, worked out exactly. It is slow, and seldom needed."""
    operands, lacking = np.broadcast_arrays(*operands), np.zeros(len(nearest))
    for row in np.flatnonzero(np.isfinite(operands).all(axis=0) & ~np.isnan(nearest)):
        result = nearest[row] if np.isfinite(nearest[row]) else np.copysign(_LARGEST, nearest[row])
        try:
            lack = shortfall(Fraction(result), *(Fraction(each[row]) for each in operands))
        except ZeroDivisionError:
            continue
        lacking[row] = (lack > 0) - (lack < 0) if np.isfinite(nearest[row]) else -np.sign(nearest[row])
    return lacking


def _halves(value: Array) -> tuple[Array, Array]:
    scaled = value * (2**27 + 1)
    high = scaled - (scaled - value)
    return high, value - high


def _nearest(exact: Fraction) -> float:
    try:
        return float(exact)
    except OverflowError:
        return np.inf if exact > 0 else -np.inf
