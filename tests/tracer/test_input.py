"""What trace() takes, and what it says of the rest."""

import contextlib
import random
import re

import numpy as np
import pytest

from gpumemlab import GpumemlabError, InputError, tools, trace
from gpumemlab.errors import ToolFailed, ToolMissing
from gpumemlab.gpu.probe import GpuStatus
from gpumemlab.tools import recordings
from gpumemlab.tracer import compile as compiling
from gpumemlab.tracer import schedule

SCALE = """__global__ void scale(float* __restrict__ data, const float factor, int n) {
  if (threadIdx.x < n) data[threadIdx.x] *= factor;
}"""
DOUBLE = """// Doubles each element.
.version 7.0
.target sm_75
.address_size 64
.visible .entry double(.param .u64 data, .param .u32 n)
{
  .reg .b32 %r<4>;  .reg .b64 %rd<3>;  .reg .pred p;
  ld.param.u64 %rd1, [data];  ld.param.u32 %r3, [n];
  mov.u32 %r1, %tid.x;
  setp.ge.u32 p, %r1, %r3;  @p bra DONE;
  mad.wide.u32 %rd2, %r1, 4, %rd1;
  ld.global.u32 %r2, [%rd2];  /* the element */
  shl.b32 %r2, %r2, 1;
  st.global.u32 [%rd2], %r2;
DONE:
  ret;
}
"""


def floats():
    return np.arange(4, dtype=np.float32)


@pytest.mark.parametrize(
    "saved",
    [DOUBLE, "\ufeff" + DOUBLE.replace("\n", "\r\n"), DOUBLE.replace(" ", "\t") + "\0", DOUBLE.strip()],
)
def test_ptx_as_it_is_saved(saved):
    data = np.arange(4, dtype=np.int32)
    run = trace(saved, 1, 5, (data, 5))
    assert data.tolist() == [0, 2, 4, 6]
    assert [(fault.line, fault.thread, fault.block) for fault in run.faults] == [
        (n, (4, 0, 0), (0, 0, 0)) for n in (12, 14)
    ]


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        (
            "shl.b32 %r2, %r2, 1",
            "movmatrix.sync.aligned.m8n8.trans.b16 %r2, %r2",
            "PTX line 13: .* cannot run movmatrix",
        ),
        ("shl.b32", "shl.fast.b32", "PTX line 13: .* cannot run shl.fast.b32"),
        ("shl.b32", "shl", "PTX line 13: .* cannot run shl"),
        ("shl.b32", "shl.u32", "PTX line 13: shl has no .u32; it takes .b16, .b32, .b64"),
        ("shl.b32", "mul.s32", "PTX line 13: an integer mul must say which part"),
        ("shl.b32", "div.f32", "PTX line 13: div must say how it rounds"),
        ("%r1, %r3;", "%r1, n;", "PTX line 10: n is not a register; put it in one first, with ld.param"),
        ("%r1, %r3;", "%tid.x, %r3;", "PTX line 10: %tid.x must first be put in a register"),
        (".reg .b32", ".reg .f32", "PTX line 8: %r3 is .f32, where an integer must stand"),
        (".u32 n)", ".u32 n, )", "PTX line 5: this list of parameters has a comma too many"),
        ("%tid.x", "%clock", "PTX line 9: %clock is not"),
        ("%r2, %r2, 1", "%r2, %r2", "PTX line 13: shl takes 3 operands"),
        ("%r2, %r2, 1", "%r2, %rd2, 1", "PTX line 13: %rd2 is .b64, where 32 bits"),
        ("%r2, %r2, 1", "%r4, %r2, 1", "PTX line 13: %r4 is not a register"),
        ("%r2, %r2, 1;", "%r2, %r2, 1", "PTX line 13: cannot read"),
        ("@p", "@%r1", "PTX line 10: %r1 is .b32, where a predicate"),
        ("bra DONE", "bra END", "PTX line 10: there is no label END"),
        ("ret;\n}", "ret;", "PTX line 5: double has no closing brace"),
        (".entry", ".func", "there is no kernel"),
        ("size 64", "size 32", "PTX line 4: only 64-bit"),
        (")\n{", ") .reqntid 64\n{", "blocks of 64 threads"),
        (".reg .pred p;", ".reg .pred p; .local .b8 vast[99999999999];", "bytes of local memory"),
    ],
)
def test_what_cannot_run_is_refused_by_name_and_line(right, wrong, words):
    data = np.arange(4, dtype=np.int32)
    with pytest.raises(InputError, match=words):
        trace(DOUBLE.replace(right, wrong), 1, 4, (data, 4))
    assert data.tolist() == [0, 1, 2, 3]


def test_garbled_ptx_never_raises_anything_else(monkeypatch):
    monkeypatch.setattr(schedule, "MOST_WORK", 10**7)
    rng, words = random.Random(0), re.findall(r"\s+|\w+|.", DOUBLE)
    extras = [
        *words,
        *re.findall(r"\w+", "f32 s8 f16x2 v2 shared local atom add cvt call bar sync shfl 0f3F800000 rn"),
    ]
    ran = 0
    for _ in range(1500):
        garbled = words[:12] + [rng.choice(extras) if rng.random() < 0.008 else word for word in words[12:]]
        with contextlib.suppress(GpumemlabError):
            ran += bool(trace("".join(garbled), 1, 4, (np.zeros(4, np.int32), 4)))
    assert 100 < ran < 1400


@pytest.mark.parametrize(
    ("launch", "words"),
    [
        ((0, 4), "a grid has"),
        ((1, (33, 32)), "a block has"),
        ((1, (1, 1, 65)), "a block has"),
        ((1.0, 4), "grid must be"),
        ((1, ()), "block must be"),
        (((1, 1, 1, 1), 4), "grid must be"),
        ((2**30, 1024), "at most 2,097,152 warps"),
    ],
)
def test_a_wrong_launch(launch, words):
    with pytest.raises(InputError, match=words):
        trace(DOUBLE, *launch, (np.zeros(4, np.int32), 4))


@pytest.mark.nvrtc
@pytest.mark.parametrize(
    ("args", "words"),
    [
        ((floats(), 2.0), r"scale takes 3 arguments \(data, factor, n\), and was given 2"),
        (floats(), "args must be a tuple"),
        ((np.arange(4.0), 2.0, 4), "data points to float32, and was given an array of float64"),
        ((np.arange(4, dtype=np.int32), 2.0, 4), "data points to float32"),
        (([1.0], 2.0, 4), "data must be a NumPy array"),
        ((1234, 2.0, 4), "data must be a NumPy array"),
        ((floats().astype(">f4"), 2.0, 4), "cannot read"),
        ((np.array([None]), 2.0, 4), "cannot read"),
        ((floats(), np.float64(2), 4), "factor must be a number of type np.float32"),
        ((floats(), np.int32(2), 4), "factor must be"),
        ((floats(), "2", 4), "factor must be"),
        ((floats(), 2.0, np.int64(4)), "n must be a number of type np.int32"),
        ((floats(), 2.0, np.float32(4)), "n must be"),
        ((floats(), 2.0, floats()), "n must be"),
        ((floats(), 2.0, 2**31), "n holds"),
    ],
)
def test_a_wrong_argument(args, words):
    with pytest.raises(InputError, match=words):
        trace(SCALE, 1, 4, args)


@pytest.mark.nvrtc
def test_every_kind_of_argument(capsys):
    source = """#include <cstdint>
    #include <stdio.h>
    struct Pair { short a; double b; };
    namespace mine { __global__ void k(Pair pair, bool on, int8_t small, int64_t large,
                                       double* out, int* none) {
      *out = pair.a + pair.b + on + small + large + (none == nullptr);
      printf("%s %*d|%.2f|%lld%%\\n", "pair", 3, pair.a, pair.b, (long long)large);
    } }
    __global__ void other() {}"""
    pair, out = np.array((-3, 0.5), np.dtype("i2,f8", align=True)), np.zeros(())
    trace(source, 1, 1, (pair[()], True, -100, 2**40, out, None), name="k")
    assert out == -3 + 0.5 + 1 - 100 + 2**40 + 1
    assert capsys.readouterr().out == f"pair  -3|0.50|{2**40}%\n"
    with pytest.raises(InputError, match="several kernels; give name= as one of other, k"):
        trace(source, 1, 1, ())


@pytest.mark.nvrtc
def test_a_compile_error_names_its_line():
    with pytest.raises(ToolFailed, match=r'\(2\): error: identifier "facter"'):
        trace(SCALE.replace("*= factor", "*= facter"), 1, 4, (floats(), 2.0, 4))
    with pytest.raises(InputError, match="line 4 is host code"):
        trace(SCALE + "\nint main() { scale<<<1, 4>>>(0, 2, 4); }", 1, 4, (floats(), 2.0, 4))


@pytest.mark.nvrtc
@pytest.mark.needs("clang")
def test_nvrtc_then_clang_then_a_recording(monkeypatch, tmp_path):
    def label(source=SCALE):
        run = trace(source, 1, 8, (data := floats(), 2, 5))
        assert data.tolist() == [0, 2, 4, 6] and [fault.line for fault in run.faults] == [2, 2]
        return run.label

    monkeypatch.setenv("GPUMEMLAB_RECORD", str(tmp_path))
    monkeypatch.setattr(recordings, "FOLDER", tmp_path)
    assert "live, NVRTC" in label()
    monkeypatch.setattr(compiling, "probe", GpuStatus)
    assert "live, clang" in label()
    monkeypatch.setenv("GPUMEMLAB_PATH", "")
    assert "recorded, NVRTC" in label()
    with pytest.raises(ToolMissing, match="Install NVRTC"):
        label(SCALE + "// changed")


@pytest.mark.needs("clang")
def test_clang_moves_a_vector_in_one_access():
    source = """__global__ void k(const uint4* in, uint4* out, int n) {
      uint4 held = {};
      if (threadIdx.x < n) held = in[threadIdx.x];
      out[threadIdx.x] = held;
    }"""
    ptx = compiling.with_clang(source, tools.find("clang")).checked().stdout
    run = trace(ptx, 1, 32, (np.zeros(128, np.uint32), np.zeros(128, np.uint32), 32))
    assert [(each.line, each.width) for each in run.accesses] == [(3, 16), (4, 16)]
