"""Floating-point arithmetic. An approximate instruction gets the correctly rounded answer."""

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from gpumemlab.tracer import rounding
from gpumemlab.tracer.geometry import Array
from gpumemlab.tracer.operands import Action, Operands

Compute = Callable[..., Array]

_APPROXIMATE: dict[str, Compute] = {
    "rsqrt": lambda a: 1 / np.sqrt(a),
    "sin": np.sin,
    "cos": np.cos,
    "lg2": np.log2,
    "ex2": np.exp2,
    "tanh": np.tanh,
}
# The nearest float64, and a number with the sign of what that lacks.
_EXACT: dict[str, tuple[Compute, Callable[..., Fraction]]] = {
    "add": (np.add, lambda result, a, b: a + b - result),
    "sub": (np.subtract, lambda result, a, b: a - b - result),
    "mul": (np.multiply, lambda result, a, b: a * b - result),
    "fma": (rounding.fused, lambda result, a, b, c: a * b + c - result),
    "div": (np.divide, lambda result, a, b: a / b - result),
    "rcp": (lambda a: 1 / a, lambda result, a: 1 / a - result),
    "sqrt": (np.sqrt, lambda result, a: a - result * result),
}
_SOURCES = {"add": 2, "sub": 2, "mul": 2, "div": 2, "min": 2, "max": 2, "copysign": 2, "fma": 3, "mad": 3}
# Each of these is a sum of two terms, which are exact when the operands are narrower than float64.
_TERMS: dict[str, Callable[..., tuple[Array, Array]]] = {
    "add": lambda a, b: (a, b),
    "sub": lambda a, b: (a, -b),
    "fma": lambda a, b, c: (a * b, c),
}


def saturate(values: Array) -> Array:
    return np.where(values > 0, np.minimum(values, 1.0), 0.0)


def rectify(values: Array) -> Array:
    return np.where(values <= 0, 0.0, values)


def _finish(operands: Operands, compute: Compute, mode: str = "rn") -> Action:
    """Applies .ftz, .sat and .relu, and rounds."""
    (result, *sources), type_ = (
        operands.expect(1 + _SOURCES.get(operands.name, 1)),
        operands.type(("f", "bf")),
    )
    flushes = operands.take("ftz")
    clamp = {"sat": saturate, "relu": rectify, None: None}[operands.take("sat", "relu")]
    write, readers = operands.writer(result, type_, mode), [operands.reader(text, type_) for text in sources]

    def answer(*values: Array) -> Array:
        if flushes:
            value = type_.flush(type_.decode(type_.encode(compute(*map(type_.flush, values)), mode)))
        else:
            value = compute(*values)
        return clamp(value) if clamp else value

    return lambda threads: write(threads, answer(*[read(threads) for read in readers]))


def _exact(operands: Operands) -> Action:
    name = "fma" if operands.name == "mad" else operands.name
    mode, is_double = operands.take(*rounding.TO_INTEGER) or "rn", operands.type().bits == 64
    operands.take("approx", "full")
    nearest, shortfall = _EXACT[name]

    def signed_zero(result: Array, *values: Array) -> Array:
        """Rounding down, terms that cancel give -0."""
        if mode != "rm" or name not in _TERMS:
            return result
        a, b = _TERMS[name](*values)
        return np.where((result == 0) & (np.signbit(a) | np.signbit(b)), -0.0, result)

    def directed(*values: Array) -> Array:
        result = nearest(*values)
        lacking = rounding.lack_by_fractions(result, shortfall, *values)
        return np.where(lacking, rounding.adjust(result, lacking, mode), signed_zero(result, *values))

    def narrow_sum(*values: Array) -> Array:
        total, lacking = rounding.two_sum(*_TERMS[name](*values))
        return rounding.adjust(signed_zero(total, *values), lacking, "odd")

    if is_double:
        return _finish(operands, nearest if mode == "rn" else directed)
    # For the others, float64 has digits enough that rounding twice does no harm.
    needs_care = name == "fma" or (name in _TERMS and mode != "rn")
    return _finish(operands, narrow_sum if needs_care else nearest, mode)


def _approximate(operands: Operands) -> Action:
    operands.take("approx")
    return _finish(operands, _APPROXIMATE[operands.name])


def _extreme(operands: Operands) -> Action:
    """A number beats a NaN, unless .NaN is given, and -0 is less than +0."""
    wants_least, keeps_nan = operands.name == "min", operands.take("NaN")

    def pick(a: Array, b: Array) -> Array:
        takes_a = np.where(a == b, np.signbit(a), a < b) == wants_least
        if keeps_nan:
            return np.where(np.isnan(a) | np.isnan(b), np.nan, np.where(takes_a, a, b))
        return np.where(np.isnan(b) | (takes_a & ~np.isnan(a)), a, b)

    return _finish(operands, pick)


def _copy_sign(operands: Operands) -> Action:
    return _finish(operands, lambda sign, size: np.copysign(size, sign))


def _test(operands: Operands) -> Action:
    type_ = operands.type("f")
    tests: dict[str, Compute] = {
        "finite": np.isfinite,
        "infinite": np.isinf,
        "number": lambda a: ~np.isnan(a),
        "notanumber": np.isnan,
        "normal": lambda a: np.isfinite(a) & (type_.flush(a) == a),
        "subnormal": lambda a: np.isfinite(a) & (type_.flush(a) != a),
    }
    return operands.elementwise(tests[operands.take(*tests) or operands.refuse()], 1)


HANDLERS: dict[str, Callable[[Operands], Action]] = {
    **dict.fromkeys([*_EXACT, "mad"], _exact),
    **dict.fromkeys(_APPROXIMATE, _approximate),
    **dict.fromkeys(["min", "max"], _extreme),
    "abs": lambda operands: _finish(operands, np.abs),
    "neg": lambda operands: _finish(operands, np.negative),
    "copysign": _copy_sign,
    "testp": _test,
}
