"""Seeded random kernels, free of undefined behaviour, whose text compiles for a GPU and for the host.

A kernel is a series of phases. Between two, its threads exchange values through shared memory and shuffles.
The host runs one phase for every thread of a block before it starts the next.
"""

import random

import numpy as np

INTEGERS = ["signed char", "unsigned char", "short", "unsigned short", "int", "unsigned", "long long", "U64"]
FLOATS = ["float", "double"]
TYPES = [*INTEGERS, *FLOATS]
PHASES, BLOCKS = 3, 3

FIELDS = "".join(f"{type_} v{n}; " for n, type_ in enumerate(TYPES))
COMMON = """
typedef unsigned long long U64;
struct alignas(16) Four { int at[4]; };
struct State { FIELDS int array[8]; unsigned thread; U64 exchanged; };
CONSTANT int table[4] = {7, -300, 65536, 2147483647};
template <class To, class From> DEVICE To within(From x) { return x > 0 && x < 127 ? To(x) : To(1); }
template <class T> DEVICE U64 bits(T x) { U64 b = 0; if (x == x) memcpy(&b, &x, sizeof x); return b; }
""".replace("FIELDS", FIELDS)
FOR_GPU = """
#define DEVICE __device__ __forceinline__
#define CALLED __device__ __attribute__((noinline))
#define CONSTANT __constant__
"""
FOR_HOST = """
#define DEVICE static inline
#define CALLED static
#define CONSTANT static const
static void atomicAdd(unsigned* at, unsigned x) { *at += x; }
static void atomicMax(unsigned* at, unsigned x) { if (x > *at) *at = x; }
static int __popc(unsigned x) { return __builtin_popcount(x); }
static int __clz(unsigned x) { return x ? __builtin_clz(x) : 32; }
"""
_SIGNATURE = "const U64* in, U64* out, unsigned* bins"
_GPU_KERNEL = """
extern "C" __global__ void random_{seed}({signature}) {{
  __shared__ U64 tile[{threads}];
  const unsigned t = threadIdx.x;
  State s = start(in, blockIdx.x * {threads} + t);
#define EXCHANGE(phase) \\
  tile[t] = phase(s, in, bins); __syncthreads(); \\
  s.exchanged = __shfl_xor_sync(~0u, tile[(t * {step} + 1) % {threads}], {lanes}); __syncthreads();
  {phases}
  finish(s, out);
}}"""
_HOST_KERNEL = """
extern "C" void random_{seed}({signature}) {{
  for (unsigned block = 0; block < {blocks}; ++block) {{
    U64 tile[{threads}];
    State s[{threads}];
#define EACH for (unsigned t = 0; t < {threads}; ++t)
    EACH s[t] = start(in, block * {threads} + t);
#define EXCHANGE(phase) \\
    EACH tile[t] = phase(s[t], in, bins); \\
    EACH s[t].exchanged = tile[((t ^ {lanes}) * {step} + 1) % {threads}];
    {phases}
    EACH finish(s[t], out);
  }}
}}"""


class RandomKernel:
    def __init__(self, seed):
        self.seed, self.rng = seed, random.Random(seed)
        self.threads, self.loops, self.may_call = self.rng.choice([32, 64, 96]), 0, False
        self.functions = f"""CALLED U64 helper(State s, int depth, const U64* in) {{
          return depth > 0 ? helper(s, depth - 1, in) * 3 + depth : {self.integer(3)};\n}}\n"""
        self.may_call = True
        for n in range(PHASES):
            body = f"{self.statements(2, 5)}\nreturn {self.integer(2)};"
            self.functions += f"DEVICE U64 phase{n}(State& s, const U64* in, unsigned* bins) {{\n{body}\n}}\n"
        shifts = [self.rng.choice([0, 40, 58]) for _ in TYPES]
        first = "".join(f"s.v{n} = (long long)in[(i + {n}) % 64] >> {by}; " for n, by in enumerate(shifts))
        last = "".join(f"out[{n}] = bits(s.v{n}); " for n in range(len(TYPES)))
        self.functions += f"""
        DEVICE State start(const U64* in, unsigned i) {{ State s = {{}}; s.thread = i; {first} return s; }}
        DEVICE void finish(State& s, U64* out) {{
          out += s.thread * 16; {last} out[10] = s.exchanged;
          *(Four*)(out + 12) = Four{{{{s.array[0], s.array[3], s.array[5], s.array[7]}}}};
        }}"""
        self.blanks = {"seed": seed, "signature": _SIGNATURE, "threads": self.threads, "blocks": BLOCKS}
        self.blanks |= {"step": self.rng.randrange(9), "lanes": self.rng.randrange(32)}
        self.blanks["phases"] = " ".join(f"EXCHANGE(phase{n})" for n in range(PHASES))

    @property
    def cuda(self):
        return FOR_GPU + COMMON + self.functions + _GPU_KERNEL.format(**self.blanks)

    @property
    def for_host(self):
        text = FOR_HOST + COMMON + self.functions + _HOST_KERNEL.format(**self.blanks)
        return f"namespace n{self.seed} {{{text}}}\n"

    def arrays(self):
        noise = np.random.default_rng(self.seed).integers(0, 2**64, 64, np.uint64)
        return noise, np.zeros(BLOCKS * self.threads * 16, np.uint64), np.zeros(16, np.uint32)

    def integer(self, depth):
        rng, type_ = self.rng, self.rng.choice(INTEGERS)
        if depth == 0:
            constant = f"{rng.getrandbits(rng.choice([2, 5, 16, 64]))}ull"
            variables = [f"s.v{rng.randrange(len(INTEGERS))}" for _ in range(5)]
            return f"({type_}){rng.choice([*variables, constant, 's.thread', 's.exchanged'])}"
        a, b, c = (f"(({type_}){self.integer(depth - 1)})" for _ in range(3))
        unsigned = "U64" if type_ in ("long long", "U64") else "unsigned"
        choices = [
            *(f"({unsigned}){a} {operator} ({unsigned}){b}" for operator in "+-*&|^"),
            *(f"{a} {operator} (({b} & 63) + 1)" for operator in "/%"),
            f"{a} {rng.choice('/%')} {rng.randrange(2, 1000)}",
            f"({unsigned}){a} << ({b} & 31)",
            f"{a} >> ({b} & 31)",
            f"{a} {rng.choice(['<', '<=', '==', '!=', '>'])} {b} ? {c} : {a}",
            f"({a} & 1 && {b} & 2) || {c} < {a}",
            f"{rng.choice(['__popc', '__clz'])}({a})",
            f"{rng.choice(['s.array', 'table'])}[{a} & 3]",
            f"((const {type_}*)in)[{a} & 63]",
            f"within<{type_}>({self.real(depth - 1)})",
            f"{self.real(depth - 1)} {rng.choice(['<', '>=', '!='])} {self.real(0)}",
            *[f"helper(s, {a} & 3, in)"] * (self.may_call and rng.random() < 0.3),
        ]
        return f"({type_})({rng.choice(choices)})"

    def real(self, depth):
        """A product is always an fma: a GPU's compiler would fuse a plain one, and the host's would not."""
        rng, type_ = self.rng, self.rng.choice(FLOATS)
        if depth == 0:
            return f"({type_}){rng.choice(['s.v8', 's.v9', f'({rng.uniform(-9, 9)})', self.integer(0)])}"
        (a, b, c), f = (f"(({type_}){self.real(depth - 1)})" for _ in range(3)), "f" * (type_ == "float")
        choices = [
            *(f"{a} {operator} {b}" for operator in "+-/"),
            *(f"{name}{f}({a})" for name in ("sqrt", "fabs", "floor", "ceil", "trunc", "rint", "-fabs")),
            f"fma{f}({a}, {b}, {c})",
            f"{a} < {b} ? {c} : {a}",
        ]
        return f"({type_})({rng.choice(choices)})"

    def statements(self, depth, count, in_loop=False):
        return "\n".join(self.statement(depth, in_loop) for _ in range(count))

    def statement(self, depth, in_loop):
        rng, kind = self.rng, self.rng.randrange(10 if depth else 6)
        if kind < 2:
            return f"s.v{rng.randrange(len(INTEGERS))} ^= {self.integer(2)};"
        if kind == 2:
            return f"s.v{rng.choice([8, 9])} = {self.real(2)};"
        if kind == 3:
            return f"s.array[{self.integer(1)} & 7] = {self.integer(1)};"
        if kind == 4:
            name, half = rng.choice([("atomicAdd", 0), ("atomicMax", 8)])
            return f"{name}(bins + {half} + ({self.integer(1)} & 7), (unsigned){self.integer(1)});"
        if kind == 5:
            leave = rng.choice(["break", "continue"]) if in_loop else f"return {self.integer(1)}"
            return f"if (({self.integer(1)} & 7) == 3) {leave};"
        first, second, third = (self.statements(depth - 1, 2, in_loop or kind == 8) for _ in range(3))
        if kind < 8:
            return f"if ({self.integer(1)} & 1) {{\n{first}\n}} else {{\n{second}\n}}"
        if kind == 8:
            self.loops += 1
            i = f"i{self.loops}"
            return f"for (int {i} = {self.integer(1)} & 7; {i} > 0; --{i}) {{\n{first}\ns.v5 += {i};\n}}"
        cases = f"case 0: {first}\ncase 2: case 3: {second} break;\ncase 5: {third}"
        return f"switch ({self.integer(1)} & 7) {{\n{cases}\n}}"
