"""Dtypes against CUDA's own layout of the same structs."""

import random

import numpy as np
import pytest

from gpumemlab.errors import ToolFailed
from gpumemlab.gpu.nvrtc import compile_source
from gpumemlab.gpu.probe import require_device
from gpumemlab.ir.llvm_types import parse_type
from gpumemlab.models.layout import lay_out
from gpumemlab.models.targets import TARGETS

SCALARS = {
    "i8": "signed char",
    "i16": "short",
    "i32": "int",
    "i64": "long long",
    "f32": "float",
    "f64": "double",
}
VECTORS = {"2xi8": "char2", "4xi16": "short4", "2xf32": "float2", "4xf32": "float4", "2xf64": "double2"}
# NVRTC has no <stddef.h>; this is its front end's own way to fold an address.
OFFSETOF = "#define offsetof(type, member) __INTADDR__(&((type*)0)->member)"


class Struct:
    """A random struct in both languages. Each leaf is a number: its path in C++, and in NumPy."""

    def __init__(self, seed):
        self.rng, self.declarations = random.Random(seed), []
        text, self.name, self.leaves = self.record(2)
        self.dtype = lay_out(parse_type(f"!llvm.{text}"), TARGETS["nvptx64"]).dtype()

    def record(self, depth):
        members, leaves, texts = "", [], []
        for n in range(self.rng.randint(1, 4)):
            text, name, inner = self.member(depth)
            if count := self.rng.choice([0, 0, 0, 2, 3]):
                text = f"array<{count} x {text}>"
                inner = [(f"[{k}]{path}", [k, *keys]) for k in range(count) for path, keys in inner]
            texts.append(text)
            members += f"{name} f{n}{f'[{count}]' if count else ''}; "
            leaves += [(f".f{n}{path}", [f"f{n}", *keys]) for path, keys in inner]
        name = f"S{len(self.declarations)}"
        self.declarations.append(f"struct {name} {{ {members}}};")
        return f"struct<({', '.join(texts)})>", name, leaves

    def member(self, depth):
        kind = self.rng.random()
        if depth and kind < 0.3:
            return self.record(depth - 1)
        if kind < 0.6:
            shape, name = self.rng.choice(list(VECTORS.items()))
            return f"vector<{shape}>", name, [(f".{'xyzw'[k]}", [k]) for k in range(int(shape[0]))]
        return *self.rng.choice(list(SCALARS.items())), [("", [])]

    def columns(self, values):
        for _, keys in self.leaves:
            column = values
            for key in keys:
                column = column[key] if isinstance(key, str) else column[:, key]
            yield column

    def assertions(self, dtype):
        values = np.zeros(1, dtype)
        lines = [OFFSETOF, *self.declarations, f"static_assert(sizeof({self.name}) == {dtype.itemsize});"]
        for (path, _), column in zip(self.leaves, self.columns(values), strict=True):
            offset = column.ctypes.data - values.ctypes.data
            lines.append(f"static_assert(offsetof({self.name}, {path[1:]}) == {offset});")
            lines.append(f"static_assert(sizeof({self.name}(){path}) == {column.itemsize});")
        return "\n".join([*lines, self.reader()])

    def reader(self):
        reads = "".join(f"  *out++ = in[1]{path};\n" for path, _ in self.leaves)
        return f"__global__ void read_fields(const {self.name}* in, double* out) {{\n{reads}}}"


@pytest.mark.nvrtc
def test_offsets_and_sizes_are_those_of_nvrtc():
    structs = [Struct(seed) for seed in range(60)]
    spaces = [f"namespace n{n} {{\n{each.assertions(each.dtype)}\n}}" for n, each in enumerate(structs)]
    assert compile_source("\n".join(spaces)).cubin


@pytest.mark.nvrtc
def test_numpy_s_own_alignment_fails_the_same_check():
    struct = Struct(0)
    struct.name, struct.declarations = "S", ["struct S { int f0; float4 f1; };"]
    struct.leaves = [(".f1.x", ["f1", 0])]
    with pytest.raises(ToolFailed, match=r"(?s)static assertion failed.*offsetof"):
        compile_source(struct.assertions(np.dtype([("f0", "i4"), ("f1", "f4", 4)], align=True)))


@pytest.mark.gpu
@pytest.mark.parametrize("seed", range(20))
def test_a_kernel_reads_every_field(seed):
    cupy, struct = require_device(), Struct(seed)
    values, expected = np.zeros(2, struct.dtype), np.arange(len(struct.leaves)) % 100 + 1
    for column, number in zip(struct.columns(values), expected, strict=True):
        column[1] = number
    source = "\n".join([*struct.declarations, 'extern "C"', struct.reader()])
    out = cupy.zeros(len(expected), np.float64)
    cupy.RawKernel(source, "read_fields")((1,), (1,), (cupy.asarray(values.view(np.uint8)), out))
    assert np.array_equal(out.get(), expected)
