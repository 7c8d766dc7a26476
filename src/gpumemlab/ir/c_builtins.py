"""The types that CUDA C++ and its headers provide, on 64-bit Linux."""

from dataclasses import dataclass, replace

from gpumemlab.models.layout import Layout, lay_out
from gpumemlab.models.targets import Target
from gpumemlab.models.types import FloatType, IntType, VectorType


@dataclass(frozen=True)
class Builtin:
    name: str
    scalar: IntType | FloatType
    kind: str = ""  # see Layout.kind
    lanes: int = 0
    alignment: int = 0  # of a vector type, which is a struct with an alignment of its own

    def on(self, target: Target) -> Layout:
        if not self.lanes:
            return replace(lay_out(self.scalar, target), c_name=self.name, kind=self.kind)
        type_, size = VectorType(self.lanes, self.scalar), self.lanes * self.scalar.bits // 8
        return Layout(type_, target, size, self.alignment, size, c_name=self.name, kind=self.kind)


def _vectors(stem: str, scalar: IntType | FloatType, kind: str = "") -> list[Builtin]:
    """Two or four lanes are aligned to their size, up to 16 bytes; one or three only to a lane's."""
    lane = scalar.bits // 8
    alignments = {1: lane, 2: 2 * lane, 3: lane, 4: min(4 * lane, 16)}
    found = [Builtin(f"{stem}{lanes}", scalar, kind, lanes, each) for lanes, each in alignments.items()]
    return found + [Builtin(f"{stem}4_{each}a", scalar, kind, 4, each) for each in (16, 32) if lane == 8]


def _all() -> list[Builtin]:
    half, bfloat, single, double = map(FloatType, ("f16", "bf16", "f32", "f64"))
    found = [Builtin("float", single), Builtin("double", double), Builtin("bool", IntType(8), "b")]
    found += [
        *_vectors("float", single),
        *_vectors("double", double),
        Builtin("dim3", IntType(32), "u", 3, 4),
    ]
    for name, bits in {"char": 8, "short": 16, "int": 32, "long": 64, "long long": 64}.items():
        number, stem = IntType(bits), name.replace(" ", "")
        found += [Builtin(name, number), Builtin(f"unsigned {name}", number, "u")]
        found += [Builtin(f"int{bits}_t", number), Builtin(f"uint{bits}_t", number, "u")]
        found += [*_vectors(stem, number), *_vectors(f"u{stem}", number, "u")]
    for names, bits, kind in (
        ("ptrdiff_t intptr_t ssize_t", 64, ""),
        ("size_t uintptr_t ulong CUdeviceptr cudaTextureObject_t cudaSurfaceObject_t", 64, "u"),
        ("cudaStream_t cudaEvent_t cudaArray_t", 64, "u"),
        ("unsigned uint char32_t", 32, "u"),
        ("ushort char16_t", 16, "u"),
        ("__int128 __int128_t __uint128_t", 128, "V"),
        ("__nv_fp8_e4m3 __nv_fp8_e5m2", 8, "V"),
    ):
        found += [Builtin(name, IntType(bits), kind) for name in names.split()]
    for name, scalar in {
        "half": half,
        "__half": half,
        "nv_bfloat16": bfloat,
        "__nv_bfloat16": bfloat,
    }.items():
        found += [Builtin(name, scalar), Builtin(f"{name}2", scalar, "", 2, 4)]
    found += [Builtin(name, single, "", 2, 8) for name in ("cuComplex", "cuFloatComplex")]
    found += [Builtin("cuDoubleComplex", double, "", 2, 16), Builtin("signed char", IntType(8))]
    return [*found, Builtin("unsigned __int128", IntType(128), "V")]


BUILTINS = {builtin.name: builtin for builtin in _all()}
