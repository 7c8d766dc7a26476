"""Each kind of fault is found, on its line and with its thread; a near miss of each is left alone."""

import re

import numpy as np
import pytest

from gpumemlab import InputError, trace
from gpumemlab.tracer import launch, schedule, shifted

pytestmark = pytest.mark.nvrtc

FRAME = """__global__ void k(int* a, int* b, int n) {
  __shared__ int s[64], other[64]; const int t = threadIdx.x, i = blockIdx.x * 64 + t;
%s
}"""
PUBLISH = "if (i == 0) { a[0] = n; FENCE; atomicExch(b, 7); }\n"
RECEIVE = "if (i == 64) { while (atomicAdd(b, 0) != 7) {} __threadfence(); b[1] = a[0]; }"
# Two blocks of 64 threads run each, on arrays of 128 ints, with n = 64. A body starts on line 3.
WRONG = {
    "one past the end": (
        "a[i + 1] = t;",
        "out-of-bounds",
        3,
        "thread 63 of block 1 writes 4 bytes at byte 512 of a",
    ),
    "one before the start": (
        "b[i] = a[i - 1];",
        "out-of-bounds",
        3,
        "thread 0 of block 0 reads 4 bytes at byte -4 of a",
    ),
    "an atomic past the end": ("if (i == 0) atomicAdd(a + 2 * n, 1);", "out-of-bounds", 3, "updates"),
    "into the next shared array": (
        "other[t] = t; s[t + 1] = t; __syncthreads();\nb[i] = other[t] + s[n / 2];",
        "out-of-bounds",
        3,
        "byte 256 of s, which has 256 bytes",
    ),
    "past a local array": (
        "int own[4] = {1, 2, 3, 4};\nb[i] = own[t % 5];",
        "out-of-bounds",
        4,
        "thread 4 of block 0",
    ),
    "a wild pointer": ("b[i] = *(int*)(size_t)(4 * n);", "out-of-bounds", 3, "address 0x100"),
    "a shared offset as a pointer": (
        "s[t] = t; __syncthreads();\nb[i] = *(int*)__cvta_generic_to_shared(s + t);",
        "out-of-bounds",
        4,
        "no global memory|no such memory",
    ),
    "a vector off its grid": (
        "if (i == 3) *(int4*)(a + 1) = make_int4(n, n, n, n);",
        "misaligned",
        3,
        "multiple of 16",
    ),
    "half a tile": (
        "if (t < 32) s[t] = t; __syncthreads();\nb[i] = s[t];",
        "uninitialised",
        4,
        "thread 32 of block 0",
    ),
    "another block's tile": (
        "if (blockIdx.x == 0) s[t] = t; __syncthreads();\nb[i] = s[t ^ 1];",
        "uninitialised",
        4,
        "thread 0 of block 1",
    ),
    "a counter never cleared": ("atomicAdd(s, 1); __syncthreads(); b[i] = s[0];", "uninitialised", 3, "of s"),
    "a local never written": (
        "int own[8]; own[t % 8] = n;\nb[i] = own[n % 8] + 1;",
        "uninitialised",
        4,
        "thread 1 ",
    ),
    "one byte of an int": (
        "((char*)s)[4 * t] = n; __syncthreads();\nb[i] = s[t ^ 1] + 1;",
        "uninitialised",
        4,
        "of s",
    ),
    "= for +": (
        'int x = a[i];\nasm("add.s32 %0, %0, 1;" : "=r"(x)); b[i] = x;',
        "uninitialised",
        4,
        "register",
    ),
    "no barrier": ("s[t] = a[i];\nb[i] = s[63 - t];", "race", 4, "thread 63 of block 0 wrote on line 3"),
    "no barrier within a warp": ("s[t] = a[i];\nb[i] = s[t ^ 1];", "race", 4, "thread 1 of block 0 wrote"),
    "a warp's barrier for a block's": (
        "s[t] = a[i]; __syncwarp();\nb[i] = s[t ^ 32];",
        "race",
        4,
        "thread 32 ",
    ),
    "half a warp's barrier": (
        "s[t] = a[i]; __syncwarp(t % 32 < 16 ? 0xffff : 0xffff0000);\nb[i] = s[t ^ 16];",
        "race",
        4,
        "thread 16 ",
    ),
    "no second barrier": (
        "s[t] = a[i]; __syncthreads(); b[i] = s[n - 64];\nif (t == 0) s[n - 64] = n;",
        "race",
        4,
        "thread 63 of block 0 read on line 3",
    ),
    "a lost update": ("a[0] += t;", "race", 3, "byte 0 of a"),
    "two values in one store": ("a[i / 2] = t;", "race", 3, "thread 1 of block 0 writes"),
    "two constants": ("if (t == 0) a[0] = 1;\nif (t == 1) a[n - 64] = 2;", "race", 4, "wrote on line 3"),
    "between blocks": ("a[t] = i;", "race", 3, "thread 0 of block 1 writes .* thread 0 of block 0 wrote"),
    "a barrier does not join blocks": (
        "a[i] = t; __syncthreads();\nb[i] = a[i ^ 64];",
        "race",
        None,
        "(?=.*block 0).*block 1",
    ),
    "a byte of another's word": ("b[i] = a[i];\n((char*)a)[4 * (i ^ 1) + 3] = n;", "race", 4, "1 byte at"),
    "reading a sum too soon": (
        "atomicAdd(a, t);\nif (i == 127) b[0] = a[0];",
        "race",
        4,
        "updated on line 3",
    ),
    "a flag with no fence": (PUBLISH.replace("FENCE", "") + RECEIVE, "race", 4, "wrote on line 3"),
    "a fence for the block only": (
        PUBLISH.replace("FENCE", "__threadfence_block()") + RECEIVE,
        "race",
        4,
        "line 3",
    ),
    "a fence with no flag": (
        "a[i] = t; __threadfence();\nb[i] = a[i ^ 64];",
        "race",
        None,
        "(?=.*line 3).*line 4",
    ),
    "a barrier in a branch": (
        "if (t < 16) __syncthreads();\nb[i] = t;",
        "barrier",
        3,
        "thread 16 of block 0 goes round",
    ),
    "a barrier in each branch": (
        "if (t < 32) { a[i] = 1; __syncthreads(); a[i] += b[i]; }\n"
        "else { b[i] = n; __syncthreads(); b[i] *= a[i]; }",
        "barrier",
        None,
        "waits at another",
    ),
    "a barrier in an uneven loop": (
        "for (int k = 0; k < t % 3; ++k) __syncthreads();\nb[i] = t;",
        "barrier",
        3,
        "goes round",
    ),
    "a shuffle in a branch": (
        "int x = t; if (t % 32 < 16) x = __shfl_sync(~0u, x, 0);\nb[i] = x;",
        "barrier",
        3,
        "shfl",
    ),
    "a mask without its own lane": ("b[i] = __shfl_sync(1, t, 0);", "barrier", 3, "leaves out"),
    "a barrier in the last branch": (
        "if (t < 32) { __syncthreads(); b[i] = t; }",
        "barrier",
        3,
        "goes round",
    ),
    "a barrier in a branch, after a guard": (
        "if (t > 60) return;\nif (t < 16) __syncthreads();\nb[i] = t;",
        "barrier",
        4,
        "thread 16 of block 0 goes",
    ),
    "a barrier inside a reduction's branch": (
        "s[t] = t; __syncthreads();\n"
        "for (int k = n / 2; k; k /= 2) if (t < k) { s[t] += s[t + k]; __syncthreads(); }",
        "barrier",
        4,
        "goes round",
    ),
    "an unwritten halo": (
        "if (t < 63) s[t + 1] = t; __syncthreads();\nif (t < 63) b[i] = s[t], a[i] = s[t + 1];",
        "uninitialised",
        4,
        "byte 0 of s",
    ),
    "two arrays on one line": (
        "if (i > 99) s[t] = a[i + 1] + b[i + 9]; __syncthreads(); if (i == 100) a[0] = s[t + 1];",
        "out-of-bounds",
        3,
        "thread 55 .* of b",
    ),
    "far into another shared array": (
        "other[t] = t; __syncthreads(); b[i] = other[t ^ 1] + s[t + 4096 * n] + s[t - 4096 * n]; s[t] = 0;",
        "out-of-bounds",
        3,
        "of s",
    ),
    "a deadlock": ("if (t % 2) __syncwarp();\nelse __syncthreads();", "barrier", None, "for ever"),
    "an assert": ("assert(t != 9); b[i] = t;", "trap", 3, "thread 9 of block 0 fails an assert"),
}
RIGHT = {
    "a barrier": "s[t] = a[i]; __syncthreads(); b[i] = s[63 - t];",
    "a warp's barrier": "s[t] = a[i]; __syncwarp(); b[i] = s[t ^ 1];",
    "a barrier in a branch of whole blocks": "if (blockIdx.x) __syncthreads(); b[i] = t;",
    "a write before an early return": "if (t > 40) { b[i] = 0; return; } __syncthreads(); a[i] = t;",
    "a store that the compiler merges": "if (t > 40) { a[i] = 0; return; } "
    "s[t] = b[i]; __syncthreads(); a[i] = s[40 - t];",
    "neighbouring bytes": "((char*)a)[i] = t;",
    "global memory within a block": "a[i] = t; __syncthreads(); b[i] = a[i ^ 63];",
    "a flag behind a fence": PUBLISH.replace("FENCE", "__threadfence()") + RECEIVE,
    "one flag from many": "if (a[i] < n) b[0] = 1;",
    "many readers": "b[i] = a[0] + a[i ^ 64];",
}


def faults_of(body):
    return trace(FRAME % body, 2, 64, (np.zeros(128, np.int32), np.zeros(128, np.int32), 64)).faults


@pytest.fixture(params=["together", "one block at a time"])
def waves(request, monkeypatch):
    if request.param != "together":
        monkeypatch.setattr(launch, "WAVE_THREADS", 1)


@pytest.mark.parametrize("name", WRONG)
def test_a_fault_is_found(name, waves):
    body, kind, line, words = WRONG[name]
    faults = faults_of(body)
    assert {fault.kind for fault in faults} == {kind}
    assert line in (None, faults[0].line)
    assert any(re.search(words, fault.message) for fault in faults), faults


@pytest.mark.parametrize("name", RIGHT)
def test_a_near_miss_is_no_fault(name, waves):
    assert faults_of(RIGHT[name]) == []


def test_nothing_outside_the_arguments_changes():
    source = "__global__ void k(char* p, long long step) { p[(threadIdx.x - 512ll) * step] = 7; }"
    for step in 1, 4096, 2**20, 2**40, 2**53:
        neighbours = [np.zeros(16, np.uint8) for _ in range(3)]
        assert [fault.kind for fault in trace(source, 1, 1024, (neighbours[1], step)).faults] == [
            "out-of-bounds"
        ]
        assert [np.count_nonzero(each) for each in neighbours] == [0, 16 if step == 1 else 1, 0]


def test_a_view_reaches_its_whole_allocation_and_no_further():
    source, whole = "__global__ void k(int* p, int at) { p[at] = 5; }", np.zeros(10, np.int32)
    for at, is_inside in {-5: False, -4: True, 5: True, 6: False}.items():
        assert bool(trace(source, 1, 1, (whole[4:6], at)).faults) != is_inside
    assert whole.tolist() == [5, 0, 0, 0, 0, 0, 0, 0, 0, 5]
    run = trace(source, 1, 1, (shifted(whole, -400), 101))
    assert (run.faults, whole[1], run.touched(whole).tolist()) == ([], 5, [4, 5, 6, 7])


def test_a_read_only_array_stays_as_it_is():
    frozen = np.frombuffer(bytes(8), np.int32)
    (fault,) = trace("__global__ void k(int* p) { p[1] = p[0] + 1; }", 1, 1, (frozen,)).faults
    assert "read-only" in fault.message and not frozen.any()


def test_two_views_of_one_array_can_race():
    line = np.arange(65, dtype=np.int32)
    source = "__global__ void k(int* to, const int* from) { to[threadIdx.x] = from[threadIdx.x]; }"
    for other in line[1:], np.frombuffer(memoryview(line), np.int32)[1:]:
        assert [fault.kind for fault in trace(source, 1, 64, (line, other)).faults] == ["race"]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("while (*(volatile int*)a == 0) {}", "line 3: thread 0 of block 0 is still running"),
        (
            "for (unsigned k = 0; k != 1; k += n) { b[i] ^= a[k & 127]; __syncthreads(); }",
            "is this loop endless",
        ),
    ],
)
def test_an_endless_kernel_stops(body, words, monkeypatch):
    monkeypatch.setattr(schedule, "MOST_WORK", schedule.MOST_WORK // 200)
    with pytest.raises(InputError, match=words):
        faults_of(body)


def test_endless_recursion_stops():
    source = """__device__ __noinline__ int f(int* p, int n) { return n ? f(p, n + 2) % n : 0; }
    __global__ void k(int* p) { p[0] = f(p, p[1]); }"""
    with pytest.raises(InputError, match="100 calls deep"):
        trace(source, 1, 1, (np.ones(2, np.int32),))
