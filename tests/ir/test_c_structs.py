"""CUDA C++ structs, against NVRTC's layout of the same text."""

import random

import numpy as np
import pytest

from gpumemlab import InputError, layout
from gpumemlab.gpu.nvrtc import to_ptx
from gpumemlab.ir.c_builtins import BUILTINS
from gpumemlab.models.sroa import leaf
from gpumemlab.views.bytemap import draw_layout, path_name

HEADERS = ("cuda_fp16.h", "cuda_bf16.h", "cuda_fp8.h", "cuComplex.h", "cuda/std/cstdint")
# NVRTC has no header for these.
HOST_ONLY = {
    "ssize_t",
    "uint",
    "ushort",
    "ulong",
    "CUdeviceptr",
    "cudaStream_t",
    "cudaEvent_t",
    "cudaArray_t",
}
NAMES = sorted(set(BUILTINS) - HOST_ONLY)


def random_source(seed):
    """Some structs, each of which may use the earlier ones."""
    rng, lines, made = random.Random(seed), [f"#define N{seed} 3", "constexpr int K = 1 << 1;"], []

    def aligned():
        form = rng.choice(["alignas(64)", "__align__({})", "__attribute__((aligned({})))"])
        return form.format(rng.choice([4, 16, 32, 64, 64])) if rng.random() < 0.12 else ""

    def member(number):
        type_ = rng.choice(
            rng.choice([NAMES, ["char", "unsigned short int", "bool", "void*"], made or NAMES])
        )
        shape = rng.choice(["", "", "", "", "[2]", f"[N{seed}][K + 1]", "[sizeof(short)]"])
        return f"{aligned()} {type_} m{number}{shape};"

    for name in (f"S{number}" for number in range(rng.randint(1, 3))):
        head = "__attribute__((packed))" if rng.random() < 0.2 else aligned()
        body = " ".join(map(member, range(rng.randint(0, 5))))
        text = rng.choice(
            [f"struct {head} {name} {{ {body} }};", f"typedef struct {head} {{ {body} }} {name};"]
        )
        pack = rng.choice([0] * 12 + [1, 2, 4, 8])
        lines.append(f"#pragma pack(push, {pack})\n{text}\n#pragma pack(pop)" if pack else text)
        made.append(name)
    return "\n".join(lines), name


def assertions(name, laid_out):
    yield f"static_assert(sizeof({name}) == {laid_out.size} && alignof({name}) == {laid_out.alignment});"

    def walk(part, path, start):
        if path:
            # NVRTC has no <stddef.h>; this is its front end's own way to fold an address.
            yield f"static_assert(__INTADDR__(&(*({name}*)0){path}) == {start});"
            yield f"static_assert(sizeof((*({name}*)0){path}) == {part.size});"
        for index in range(len(part.offsets))[0 if part.names else -1 :]:
            step = f".{part.names[index]}" if part.names else f"[{index}]"
            yield from walk(part.child(index), path + step, start + part.offsets[index])

    yield from walk(laid_out, "", 0)


def checked_source(seeds):
    """A source that compiles only if every layout is right, and how many structs were not refused."""
    spaces = []
    for seed in seeds:
        source, name = random_source(seed)
        try:
            laid_out = layout(source)
        except InputError as error:
            assert "nvcc and NVRTC may" in str(error), source
            continue
        dtype = laid_out.dtype()
        assert (dtype.itemsize, dtype.names) == (laid_out.size, laid_out.names)
        assert tuple(dtype.fields[field][1] for field in dtype.names) == laid_out.offsets
        spaces.append("\n".join([f"namespace n{seed} {{", source, *assertions(name, laid_out), "}"]))
    lines = [f"#include <{header}>" for header in HEADERS]
    lines += [
        f"using cuda::std::{name};" for name in NAMES if name.startswith(("int", "uint")) and "_t" in name
    ]
    for name in NAMES:
        lines += assertions(name, layout(name))
        if (kind := layout(name).dtype().kind) in "iu":
            lines.append(f"static_assert((static_cast<{name}>(-1) < 0) == {int(kind == 'i')});")
    return "\n".join([*lines, *spaces]), len(spaces)


@pytest.mark.nvrtc
def test_random_structs_are_laid_out_as_nvrtc_does(tmp_path):
    source, count = checked_source(range(200))
    assert count > 120 and to_ptx(source, ["--std=c++17", "--device-int128"], tmp_path).stdout


def test_the_dtype_and_the_picture_have_the_names_and_the_signs():
    out = layout("struct In { unsigned short a; float2 b; }; struct Out { bool on; In items[3]; uchar4 c; };")
    assert (out.size, out.alignment, out.offsets) == (64, 8, (0, 8, 56))
    values = np.zeros(5, out.dtype())
    found = [values["on"], values["items"]["a"], values["items"]["b"], values["c"]]
    assert [(each.dtype, each.shape) for each in found] == [
        ("?", (5,)),
        ("u2", (5, 3)),
        ("f4", (5, 3, 2)),
        ("u1", (5, 4)),
    ]
    assert path_name(out, leaf(out, 33)[0]) == "items[1].b" and out.child("items").spelling == "struct In[3]"
    assert draw_layout(out).summary == "struct Out; nvptx64: size 64, alignment 8, padding 29"


@pytest.mark.parametrize(
    ("source", "size", "offsets"),
    [
        (
            "enum class D { X, Y, N }; struct S { char a[(int)D::N], b[static_cast<size_t>(D::Y)]; };",
            3,
            (0, 2),
        ),
        ("enum Op { ADD = '+' }; struct S { char a[(ADD + 15) & ~15]; cudaStream_t s; };", 56, (0, 48)),
        (
            "struct I { char c; }; namespace x { namespace a { struct I { double d; }; }"
            " using namespace a; struct S { I i; char c; }; }",
            16,
            (0, 8),
        ),
        ("struct S { int i; double4 d; }", 48, (0, 16)),
        (
            "\ufeff// {\r\nstruct S { /* x\r\n*/ char a, *b, c[010]; long unsigned d; };\r\n",
            32,
            (0, 8, 16, 24),
        ),
        (
            "struct S { char a; int (*f)(int), *g[2], (*h)[9]; int method(int); static int shared; };",
            40,
            (0, 8, 16, 32),
        ),
        (
            "class S { char a; public: __device__ S() {} ~S(); operator int() const; std::int16_t b = 1; };",
            4,
            (0, 2),
        ),
        ("enum E : char { A, B = 2, C }; enum class F { X }; struct S { E e[C]; F f; };", 8, (0, 4)),
        ("struct I { char c; }; struct S { struct I { double d; }; I a; ::I b; };", 16, (0, 8)),
        (
            'namespace n { using T = short[3]; } extern "C" { typedef struct { n::T a; int b; } S, *P; }',
            12,
            (0, 8),
        ),
        (
            "typedef struct s_ s; typedef struct N N; struct s_ { N* n; }; struct N { char c; s v; };",
            16,
            (0, 8),
        ),
        (
            "#ifndef G\n#define G\n#include <x>\n#define A \\\n __align__(16)\nstruct A S {int a;};\n#endif",
            16,
            (0,),
        ),
        (
            "struct S { char a;\n#if 0\nint b;\n#else\nshort b;\n#endif\n#if X\nvoid f() {}\n#endif\n};",
            4,
            (0, 2),
        ),
        ("union U { int a; }; struct S { U* u; }; __global__ void k(struct S s) { struct L {}; }", 8, (0,)),
        ("struct S { static constexpr int N = 3; char a; alignas(double) char b[N]; };", 16, (0, 8)),
        ("struct S { char a; }; template <class T> auto f(T t) -> T { return t; }", 1, (0,)),
        ("#define max(a, b) a\nstruct S { char max; float b[2] __align__(16); };", 32, (0, 16)),
        ("struct S { char a; int b __attribute__((packed)); };", 5, (0, 1)),
        (
            "struct S { float half; int a; }; struct half { double d; }; struct T { char c; half h; };",
            16,
            (0, 8),
        ),
    ],
)
def test_structs_as_people_write_them(source, size, offsets):
    assert (layout(source).size, layout(source).offsets) == (size, offsets)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("struct S { int a : 3; };", "bit-field"),
        ("union U { int a; }; struct S { U u; };", "union U"),
        ("struct S { union { int a; }; };", "anonymous union"),
        ("struct B {}; struct S : B { int a; };", "base class"),
        ("struct S { virtual void f(); };", "virtual"),
        ("struct S { int& r; };", "reference"),
        ("struct S { int S::*p; };", "line 1"),
        ("struct S { int n, rest[]; };", "no elements"),
        ("struct S { long double d; };", "long double"),
        ("struct S { Eigen::Vector3f v; };", "Eigen::Vector3f is not defined"),
        ("struct S { S s; };", "S is not defined"),
        ("struct S { array<int, 3> a; };", "template"),
        ("struct A {}; template <class T> struct S { T t; };", "template"),
        ("struct A {}; template <int N = 1> struct __align__(8) S { int a; };", "struct S is a template"),
        ("struct S { [[no_unique_address]] int a; };", "no_unique_address"),
        ("struct S { alignas(3) int a; };", "power of two"),
        ("struct S { int a[(2u - 3) / 2]; };", "cannot work out"),
        ("typedef int __align__(16) I; struct S { I a; };", "I is not|alias"),
        ("struct S { int a; char a; };", "same name"),
        ("struct S { int a int b; };", "cannot read"),
        ("struct A {}; struct S { int a;", "cannot read"),
        ("int x;", "defines no type"),
        # What a macro or an #if hides must not leave an earlier struct, or a part of this one, as the answer.
        ("struct A {}; struct ALIGN(16) S { int a; };", "ALIGN"),
        ("struct A {}; struct ALIGNED S { int a; };", "ALIGNED"),
        ("struct S { char a; int b; } PACKED;", "PACKED"),
        ("struct S { FIELDS; int a; };", "FIELDS"),
        ("struct S { FIELDS\n S() {} int a; };", "FIELDS"),
        ("struct S { FIELDS(x); int a; };", "FIELDS"),
        ("struct S { int a;\n#include <fields>\n};", "line 2"),
        ("struct S { int a;\n#ifdef DEBUG\nint b;\n#endif\n};", "line 3 is under an #if"),
        (
            "#if X\n#define float double\n#endif\nstruct S { float a; };",
            "macro float is defined under an #if",
        ),
        ("#if X\n#pragma pack(1)\n#endif\nstruct S { int a; };", "which #pragma pack"),
        # The two compilers lay these out differently.
        ("struct S { char a; int b; } __attribute__((packed));", "NVRTC ignores it"),
        ("struct __attribute__((packed)) S { char a; __half b; };", "use #pragma pack"),
        ("struct S { char a; __align__(2) int b; };", "less than its own 4"),
        ("struct __align__(32) __align__(8) S { int a; };", "two alignments"),
        ("#pragma pack(2)\nstruct S { char a; __align__(8) int b; };", "more alignment"),
        ("struct A0 {};" + "".join(f"struct A{n + 1} {{ A{n} a, b; }};" for n in range(40)), "limit"),
        ("".join(f"#define A{n + 1} A{n} A{n} {'x' * 999}\n" for n in range(40)) + "A40;", "limit"),
    ],
    ids=lambda value: value[:40],
)
def test_what_is_not_laid_out_is_refused_by_name(source, cause):
    with pytest.raises(InputError, match=cause):
        layout(source)
