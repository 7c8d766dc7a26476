"""Each instruction against the PTX manual's definition, the host's floating point, and a card."""

import ctypes
import re
from fractions import Fraction

import numpy as np
import pytest

from gpumemlab.gpu.probe import require_device
from tests.tracer import opcodes
from tests.tracer.host import build, needs_compiler
from tests.tracer.opcodes import (
    APPROXIMATE,
    INTEGER,
    OPCODES,
    OTHER_FLOAT,
    ROUNDED,
    bits_of,
    differences,
    traced,
)

RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
RELATIONS |= {"lo": "<", "ls": "<=", "hi": ">", "hs": ">="}
ORDERS = {"<": {-1}, "<=": {-1, 0}, "==": {0}, "!=": {-1, 1}, ">": {1}, ">=": {0, 1}}


def signed(value, bits):
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def as_integer(value, type_):
    return signed(value, bits_of(type_)) if type_[0] == "s" else value


def clamp(value, type_):
    low = -(2 ** (bits_of(type_) - 1)) if type_[0] == "s" else 0
    return min(max(value, low), low + 2 ** bits_of(type_) - 1)


def integer_result(opcode, a, b=0, c=0, d=0):
    """In Python's unbounded integers; the caller keeps the low bits."""
    (name, *words), (result, first, *_) = opcode.split("."), OPCODES[opcode]
    bits, is_signed = bits_of(first), first[0] == "s"
    match name:
        case "add" | "sub" | "cvt":
            value = a - b if name == "sub" else a + b
            return clamp(value, result) if "sat" in words else value
        case "mul" | "mad":
            return (a * b >> bits * ("hi" in words)) + c
        case "mul24" | "mad24":
            a, b = (signed(each, 24) if is_signed else each % 2**24 for each in (a, b))
            return (a * b >> 16 * ("hi" in words)) + c
        case "div" | "rem":
            return int(Fraction(a, b)) if name == "div" else a - b * int(Fraction(a, b))
        case "shl" | "shr":
            return a << min(b, bits) if name == "shl" else a >> min(b, bits)
        case "shf":
            count = min(c, 32) if "clamp" in words else c % 32
            return (b << 32 | a) >> (32 - count if "l" in words else count)
        case "bfind":
            length = (~a if a < 0 else a).bit_length()
            return bits - length if length and "shiftamt" in words else length - 1
        case "bfe":
            return signed(a >> b, c) if is_signed and c else (a >> b) % 2**c
        case "bfi":
            return sum(((a >> n - c if c <= n < c + d else b >> n) & 1) << n for n in range(bits))
        case "prmt":
            chosen = [((b << 32 | a) >> 8 * (c >> 4 * n & 7) & 255, c >> 4 * n & 8) for n in range(4)]
            return sum(
                (255 * (byte >> 7) if spread else byte) << 8 * n for n, (byte, spread) in enumerate(chosen)
            )
        case "dp4a" | "dp2a":
            width = 32 // int(name[2])
            left = [as_integer((a >> at) % 2**width, f"{first[0]}{width}") for at in range(0, 32, width)]
            right = [
                as_integer(b >> at & 255, f"{words[-1][0]}8") for at in range(16 * ("hi" in words), 32, 8)
            ]
            return c + sum(x * y for x, y in zip(left, right, strict=False))
        case "bmsk" | "szext":
            start, count = (min(each, 32) if "clamp" in words else each % 32 for each in (a, b))
            if name == "bmsk":
                return 2**count - 1 << start
            return signed(a, count) if is_signed and count else a % 2**count
        case "setp" | "set":
            holds = (a > b) - (a < b) in ORDERS[RELATIONS[words[0]]]
            holds = {"and": holds & c, "or": holds | c, "xor": holds ^ c}.get(words[1], holds)
            return holds * (0x3F800000 if result == "f32" else -1)
    return {
        "min": min(a, b),
        "max": max(a, b),
        "sad": c + abs(a - b),
        "abs": abs(a),
        "neg": -a,
        "and": a & b,
        "or": a | b,
        "xor": a ^ b,
        "not": ~a,
        "cnot": a == 0,
        "popc": a.bit_count(),
        "clz": bits - a.bit_length(),
        "brev": int(f"{a % 2**bits:0{bits}b}"[::-1], 2),
        "selp": a if c else b,
        "slct": a if c >= 0 else b,
    }[name]


def test_integers_agree_with_the_manual():
    wrong = []
    for opcode, (result, *types) in INTEGER.items():
        rows = traced(opcode)
        values = ([*map(as_integer, row[1:], types)] for row in rows.tolist())
        expected = [integer_result(opcode, *each) % 2 ** bits_of(result) for each in values]
        wrong += differences(opcode, rows, np.array(expected, np.uint64))
    assert wrong == []


C_TYPES = {"f16": "_Float16", "f32": "float", "f64": "double"}
C_TYPES |= {f"{kind}{bits}": f"{'u' * (kind == 'u')}int{bits}_t" for kind in "su" for bits in (8, 16, 32, 64)}
C_MODES = {"rn": "FE_TONEAREST", "rz": "FE_TOWARDZERO", "rm": "FE_DOWNWARD", "rp": "FE_UPWARD"}
C_FORMULAS = {"add": "a + b", "sub": "a - b", "mul": "a * b", "div": "a / b", "rcp": "1 / a", "cvt": "a"}
C_FORMULAS |= {"fma": "std::fma(a, b, c)", "sqrt": "std::sqrt(a)"}


def in_c(opcode):
    (name, mode, *_), (result, *types) = opcode.split("."), [C_TYPES[each] for each in OPCODES[opcode]]
    reads = "".join(f"{type_} {'abc'[n]} = *({type_}*)(row + {n + 1}); " for n, type_ in enumerate(types))
    return f"""extern "C" void {opcodes.name_of(opcode)}(uint64_t* row) {{
      fesetround({C_MODES[mode]});
      for (int t = 0; t < {opcodes.THREADS}; ++t, row += 5) {{ {reads}*({result}*)row = {C_FORMULAS[name]}; }}
      fesetround(FE_TONEAREST);
    }}"""


@needs_compiler
def test_rounding_agrees_with_the_host_in_every_mode(tmp_path):
    library, wrong = build("\n".join(map(in_c, ROUNDED)), tmp_path, "-O0", "-frounding-math"), []
    for opcode in ROUNDED:
        expected = opcodes.operands(opcode)
        library[opcodes.name_of(opcode)](ctypes.c_void_p(expected.ctypes.data))
        wrong += differences(opcode, traced(opcode), expected[:, 0])
    assert wrong == []


def column(rows, n, type_):
    return rows[:, n].astype(f"u{bits_of(type_) // 8}").view(f"f{bits_of(type_) // 8}").tolist()


def test_comparisons_and_conversions_of_floats_agree_with_the_manual():
    to_whole = {"rni": round, "rzi": int, "rmi": np.floor, "rpi": np.ceil}
    for opcode, (result, source, *_) in OTHER_FLOAT.items():
        if found := re.fullmatch(r"setp\.(..)(u?)\.f\d+", opcode):
            rows, orders = traced(opcode), ORDERS[RELATIONS[found[1]]]
            pairs = zip(column(rows, 1, source), column(rows, 2, source), strict=True)
            expected = [bool(found[2]) if a != a or b != b else (a > b) - (a < b) in orders for a, b in pairs]
        elif found := re.fullmatch(r"cvt\.(r.i)\.[su].*", opcode):
            rows, for_nan = traced(opcode), 2 ** (bits_of(result) - 1) * ("64" in result + source)
            values = np.clip(column(rows, 1, source), -1e30, 1e30).tolist()
            expected = [
                for_nan if a != a else clamp(int(to_whole[found[1]](a)), result) % 2 ** bits_of(result)
                for a in values
            ]
        else:
            continue
        assert differences(opcode, rows, np.array(expected, np.uint64)) == []


@pytest.mark.gpu
@pytest.mark.card("the stand-in runs kernels with the tracer")
def test_every_instruction_agrees_with_a_card(tmp_path):
    cupy, wrong = require_device(), []
    if int(cupy.cuda.Device().compute_capability) < 80:
        pytest.skip("some of these instructions need compute capability 8.0")
    (tmp_path / "all.ptx").write_text(opcodes.HEADER + "".join(map(opcodes.entry, OPCODES)))
    module = cupy.RawModule(path=str(tmp_path / "all.ptx"))
    for opcode in OPCODES:
        on_card = cupy.asarray(opcodes.operands(opcode))
        module.get_function(opcodes.name_of(opcode))((opcodes.THREADS // 256,), (256,), (on_card,))
        rows, expected = traced(opcode), on_card.get()
        if opcode not in APPROXIMATE:
            wrong += differences(opcode, rows, expected[:, 0])
        elif not np.allclose(
            column(rows, 0, "f32"), column(expected, 0, "f32"), 2**-11 if "tanh" in opcode else 2**-20, 2**-20
        ):
            wrong.append(opcode)
    assert not wrong, "\n".join(wrong)
