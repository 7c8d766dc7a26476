"""One small kernel for each spelling of each instruction, and operands that sit on every edge."""

import re
from itertools import product

import numpy as np

from gpumemlab import trace

THREADS = 1024


def spellings(pattern):
    """ "add.{s,u}32" stands for add.s32 and add.u32."""
    parts = [part.split(",") if n % 2 else [part] for n, part in enumerate(re.split(r"[{}]", pattern))]
    return ["".join(choice) for choice in product(*parts)]


def _table(rows):
    """A row is an opcode and its operands' types, in which T and U are the opcode's first and last."""
    table = {}
    for row in rows.strip().splitlines():
        pattern, *operands = row.split()
        for opcode in spellings(pattern):
            types = re.findall(r"\.(pred|(?:[bsuf]|bf)\d+(?:x2)?)", opcode)
            named = {
                "T": types[0],
                "U": types[-1],
                "W": re.sub(r"\d+", lambda bits: str(2 * int(bits[0])), types[0]),
            }
            table[opcode] = [named.get(operand, operand) for operand in operands]
    return table


INTEGER = _table("""
    {add,sub,min,max,mul.lo,mul.hi,div,rem}.{s,u}{16,32,64} T T T
    {add,sub}.sat.s32 T T T
    mul.wide.{s,u}{16,32} W T T
    mad.wide.{s,u}{16,32} W T T W
    {mad.lo,mad.hi,sad}.{s,u}{16,32,64} T T T T
    mul24.{lo,hi}.{s,u}32 T T T
    mad24.{lo,hi}.{s,u}32 T T T T
    {abs,neg}.s{16,32,64} T T
    {and,or,xor}.{pred,b16,b32,b64} T T T
    not.{pred,b16,b32,b64} T T
    cnot.b{16,32,64} T T
    {shl.b,shr.b,shr.u,shr.s}{16,32,64} T T u32
    shf.{l,r}.{wrap,clamp}.b32 T T T u32
    {popc,clz}.b{32,64} u32 T
    bfind{,.shiftamt}.{s,u}{32,64} u32 T
    brev.b{32,64} T T
    bfe.{s,u}{32,64} T T small small
    bfi.b{32,64} T T T small small
    prmt.b32 T T T T
    dp4a.{s,u}32.{s,u}32 b32 T U b32
    dp2a.{lo,hi}.{s,u}32.{s,u}32 b32 T U b32
    bmsk.{wrap,clamp}.b32 T small small
    szext.{wrap,clamp}.{s,u}32 T T small
    setp.{eq,ne,lt,le,gt,ge}.{s,u}{16,32,64} pred T T
    setp.{lo,ls,hi,hs}.{and,or,xor}.u32 pred T T pred
    set.lt.{u32,f32}.s32 T U U
    selp.{b16,u32,s64} T T T pred
    slct.b32.s32 T T T U
    cvt.{s,u}{8,16,32,64}.{s,u}{8,16,32,64} T U
    cvt.sat.{s8,u8,s16,u16,s32,u32}.{s,u}64 T U
    cvt.sat.{u16,u32,u64}.s32 T U
""")
ROUNDED = _table("""
    {add,sub,mul,div}.{rn,rz,rm,rp}.f{32,64} T T T
    fma.{rn,rz,rm,rp}.f{32,64} T T T T
    {sqrt,rcp}.{rn,rz,rm,rp}.f{32,64} T T
    cvt.{rn,rz,rm,rp}.f{16,32,64}.{s,u}{32,64} T U
    cvt.{rn,rz,rm,rp}.{f32.f64,f16.f32,f16.f64} T U
""")
OTHER_FLOAT = _table("""
    {add,mul}.rn{.ftz,.sat}.f32 T T T
    fma.rn{.ftz,.sat}.f32 T T T T
    {add,sub,mul}.rn.f16{,x2} T T T
    fma.rn{,.relu}.{f16,f16x2,bf16,bf16x2} T T T T
    {min,max}.{f16,f16x2,bf16,f32,f64} T T T
    {min,max}.NaN.f32 T T T
    {abs,neg}.{f16,bf16x2,f32,f64} T T
    copysign.f{32,64} T T T
    testp.{finite,infinite,number,notanumber,normal,subnormal}.f{32,64} pred T
    setp.{eq,ne,lt,le,gt,ge,equ,neu,ltu,leu,gtu,geu,num,nan}.f{16,32,64} pred T T
    setp.lt.ftz.f32 pred T T
    set.lt.{f16x2,u32}.f16x2 T U U
    cvt.{rni,rzi,rmi,rpi}.{s,u}{8,16,32,64}.f{16,32,64} T U
    cvt.{rni,rzi,rmi,rpi}.{f16.f16,f32.f32,f64.f64} T U
    cvt.{f32.f16,f64.f16,f64.f32,f32.bf16,sat.f32.f32,ftz.f32.f32} T U
    cvt.{rn,rz}.bf16.f32 T U
    cvt.rn.{f16x2,bf16x2}.f32 T U U
""")
APPROXIMATE = _table("""
    {rsqrt,sqrt,rcp,sin,cos,lg2,ex2,tanh}.approx.f32 T T
    div.{approx,full}.f32 T T T
""")
OPCODES = INTEGER | ROUNDED | OTHER_FLOAT | APPROXIMATE
HEADER = ".version 7.8\n.target sm_80\n.address_size 64\n"


def bits_of(type_):
    return {"pred": 1, "small": 32}.get(type_) or (32 if "x2" in type_ else int(re.search(r"\d+", type_)[0]))


def entry(opcode):
    """Thread t finds its operands in row t of an array of 64-bit words, and leaves the result in column 0."""
    lines = ["ld.param.u64 row, [rows];", "mov.u32 t, %ctaid.x;", "mad.lo.u32 t, t, 256, lane;"]
    lines = [".reg .b64 row, wide;", ".reg .b32 t, lane;", "mov.u32 lane, %tid.x;", *lines]
    lines.append("mad.wide.u32 row, t, 40, row;")
    result, *sources = types = OPCODES[opcode]
    for n, type_ in enumerate(types):
        lines.append(f".reg .{'pred' if type_ == 'pred' else f'b{max(bits_of(type_), 16)}'} x{n};")
    for n, type_ in enumerate(sources, 1):
        loaded = "wide" if type_ == "pred" else f"x{n}"
        lines.append(f"ld.b{max(bits_of(type_), 8)} {loaded}, [row+{8 * n}];")
        lines += [f"setp.ne.b64 x{n}, wide, 0;"] * (type_ == "pred")
    lines.append(f"{opcode} {', '.join(f'x{n}' for n in range(len(types)))};")
    lines += ["selp.b64 wide, 1, 0, x0;"] * (result == "pred")
    lines.append(f"st.b{max(bits_of(result), 8)} [row], {'wide' if result == 'pred' else 'x0'};")
    return f".visible .entry {name_of(opcode)}(.param .u64 rows) {{\n" + "\n".join(lines) + "\nret;\n}\n"


def name_of(opcode):
    return "run_" + opcode.replace(".", "_")


def _floats(rng, dtype):
    info, integers = np.finfo(dtype), 2.0 ** np.array([7, 8, 11, 15, 16, 24, 31, 32, 53, 63, 64])
    edges = [0, 0.5, 1, 1.5, 2.5, np.inf, np.nan, info.max, info.tiny, info.smallest_subnormal, 1 + info.eps]
    kinds = [
        rng.choice([*edges, *edges, *integers, *(integers - 0.5)], THREADS),
        rng.normal(size=THREADS),
        rng.integers(0, 4096, THREADS) / 2.0 ** rng.integers(0, 30, THREADS),
        rng.random(THREADS) * 2.0 ** rng.integers(info.minexp - info.nmant, info.maxexp, THREADS),
    ]
    with np.errstate(over="ignore"):
        values = np.choose(rng.integers(0, 4, THREADS), kinds) * rng.choice([-1, 1], THREADS)
        return values.astype(dtype).view(f"u{info.bits // 8}").astype(np.uint64)


def _column(rng, type_):
    if type_.endswith("x2"):
        return _column(rng, type_[:-2]) << 16 | _column(rng, type_[:-2])
    if type_ == "bf16":
        return _floats(rng, "f4") >> 16
    if type_.startswith("f"):
        return _floats(rng, f"f{bits_of(type_) // 8}")
    small, noise = rng.integers(0, 70, THREADS, np.uint64), rng.integers(0, 2**64, THREADS, np.uint64)
    near_a_power = (np.uint64(1) << small % bits_of(type_)) + noise % 3 - np.uint64(1)
    kinds = [small, -(small % 3), noise, noise >> small, near_a_power]
    return (
        small if type_ == "small" else np.choose(rng.integers(0, 5, THREADS), kinds) & 2 ** bits_of(type_) - 1
    )


def operands(opcode):
    rng, rows = np.random.default_rng(list(opcode.encode())), np.zeros((THREADS, 5), np.uint64)
    for n, type_ in enumerate(OPCODES[opcode][1:], 1):
        rows[:, n] = _column(rng, type_)
    if opcode in APPROXIMATE:  # where PTX bounds their error
        rows[:, 1:3] = rng.uniform(0.01, 3, (THREADS, 2)).astype("f4").view("u4")
    elif re.fullmatch(r"fma\.r.\.f(32|64)", opcode):  # Half the sums nearly cancel.
        size = bits_of(opcode[-3:]) // 8
        a, b = (rows[::2, n].astype(f"u{size}").view(f"f{size}") for n in (1, 2))
        with np.errstate(all="ignore"):
            rows[::2, 3] = (-a * b).view(f"u{size}")
    elif re.match(r"(div|rem)\.[su]", opcode):  # PTX leaves division by zero open.
        rows[rows[:, 2] == 0, 2] = 3
    return rows


def traced(opcode):
    rows = operands(opcode)
    run = trace(HEADER + entry(opcode), THREADS // 256, 256, (rows,))
    assert run.faults == []
    return rows


def canonical(bits, type_):
    if type_.endswith("x2"):
        return np.stack([canonical(bits >> 16, type_[:-2]), canonical(bits & 0xFFFF, type_[:-2])], axis=1)
    if type_ == "bf16":
        return canonical(bits << 16, "f32")
    if not type_.startswith("f"):
        return bits
    values = bits.astype(f"u{bits_of(type_) // 8}").view(f"f{bits_of(type_) // 8}")
    return np.where(np.isnan(values), np.iinfo(np.uint64).max, bits)


def differences(opcode, rows, expected):
    """Some rows whose results differ, in hexadecimal. Every NaN counts as the same."""
    type_ = OPCODES[opcode][0]
    differs = (canonical(rows[:, 0], type_) != canonical(expected, type_)).reshape(THREADS, -1).any(axis=1)
    return [
        f"{opcode} of {[*map(hex, row[1:].tolist())]}: {row[0]:#x}, not {right:#x}"
        for row, right in zip(rows[differs][:2], expected[differs][:2], strict=True)
    ]
