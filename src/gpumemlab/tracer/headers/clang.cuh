// The everyday part of CUDA, for a clang that has no CUDA toolkit beside it.
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ __inline__ __attribute__((always_inline))
#define __align__(n) __attribute__((aligned(n)))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#define assert(holds) ((holds) ? (void)0 : __builtin_trap())
#define NULL nullptr
// With no debug information of its own, a function's code gets the line of its call.
#define BUILT_IN static __device__ __inline__ __attribute__((always_inline, nodebug))

#include <__clang_cuda_builtin_vars.h>
typedef unsigned long size_t;
extern "C" __device__ int printf(const char*, ...);
extern "C" __device__ int vprintf(const char*, const char*);

// A plain struct would be copied in halves, where NVIDIA's compiler makes one access.
#define VECTORS(name, T)                                                                   \
  struct __align__(2 * sizeof(T)) name##2 { T x, y; };                                     \
  struct name##3 { T x, y, z; };                                                           \
  struct __align__(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 {                           \
    T x, y, z, w;                                                                          \
    __device__ __attribute__((nodebug)) name##4& operator=(const name##4& from) {          \
      typedef T Whole __attribute__((ext_vector_type(4), aligned(alignof(name##4)), may_alias)); \
      *(Whole*)this = *(const Whole*)&from;                                                \
      return *this;                                                                        \
    }                                                                                      \
  };                                                                                       \
  BUILT_IN name##2 make_##name##2(T x, T y) { return {x, y}; }                             \
  BUILT_IN name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                     \
  BUILT_IN name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
VECTORS(char, signed char) VECTORS(uchar, unsigned char) VECTORS(short, short) VECTORS(ushort, unsigned short)
VECTORS(int, int) VECTORS(uint, unsigned) VECTORS(longlong, long long) VECTORS(ulonglong, unsigned long long)
VECTORS(float, float) VECTORS(double, double)

template <class A, class B> BUILT_IN auto min(A a, B b) { return a < b ? a : b; }
template <class A, class B> BUILT_IN auto max(A a, B b) { return a > b ? a : b; }
template <class T> BUILT_IN T __ldg(const T* at) { return *at; }
BUILT_IN int abs(int a) { return __builtin_abs(a); }
BUILT_IN int __popc(unsigned a) { return __builtin_popcount(a); }
BUILT_IN int __clz(unsigned a) { return a ? __builtin_clz(a) : 32; }
BUILT_IN int __ffs(int a) { return __builtin_ffs(a); }
BUILT_IN unsigned __brev(unsigned a) { return __builtin_bitreverse32(a); }
BUILT_IN unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
BUILT_IN void* memcpy(void* to, const void* from, size_t size) { return __builtin_memcpy(to, from, size); }
#define BITS(name, To, From) BUILT_IN To name(From a) { return __builtin_bit_cast(To, a); }
BITS(__float_as_int, int, float) BITS(__float_as_uint, unsigned, float) BITS(__int_as_float, float, int)
BITS(__uint_as_float, float, unsigned) BITS(__double_as_longlong, long long, double)
BITS(__longlong_as_double, double, long long)

// Only what is one instruction: exp, log and the rest are in a library that comes with the toolkit.
#define MATH(name)                                                                         \
  template <class... T> BUILT_IN float name##f(T... a) { return __builtin_##name##f(a...); } \
  template <class... T> BUILT_IN auto name(T... a) {                                       \
    if constexpr (__is_same(decltype((a + ...)), float)) return __builtin_##name##f(a...); \
    else return __builtin_##name(a...);                                                    \
  }
MATH(sqrt) MATH(fabs) MATH(floor) MATH(ceil) MATH(trunc) MATH(rint) MATH(fmin) MATH(fmax) MATH(fma) MATH(copysign)
BUILT_IN float min(float a, float b) { return fminf(a, b); }
BUILT_IN float max(float a, float b) { return fmaxf(a, b); }
BUILT_IN float rsqrtf(float a) { return __nvvm_rsqrt_approx_f(a); }
BUILT_IN float __expf(float a) { return __nvvm_ex2_approx_f(a * 1.44269504f); }

BUILT_IN void __syncwarp(unsigned mask = ~0u) { __nvvm_bar_warp_sync(mask); }
BUILT_IN int __syncthreads_count(int flag) { return __nvvm_bar0_popc(flag); }
BUILT_IN int __syncthreads_and(int flag) { return __nvvm_bar0_and(flag); }
BUILT_IN int __syncthreads_or(int flag) { return __nvvm_bar0_or(flag); }
BUILT_IN void __threadfence() { __nvvm_membar_gl(); }
BUILT_IN void __threadfence_block() { __nvvm_membar_cta(); }
BUILT_IN unsigned __activemask() { return __nvvm_activemask(); }
BUILT_IN unsigned __ballot_sync(unsigned mask, int flag) { return __nvvm_vote_ballot_sync(mask, flag); }
BUILT_IN int __all_sync(unsigned mask, int flag) { return __nvvm_vote_all_sync(mask, flag); }
BUILT_IN int __any_sync(unsigned mask, int flag) { return __nvvm_vote_any_sync(mask, flag); }
// Often only one lane has set the value. Unless told, clang would take it that all have.
#define SHUFFLE(name, mode, last_lane)                                                     \
  template <class T> BUILT_IN T name(unsigned mask, T __attribute__((maybe_undef)) value, int lane, int width = 32) { \
    int words[(sizeof(T) + 3) / 4] = {};                                                   \
    __builtin_memcpy(words, &value, sizeof(T));                                            \
    for (int& word : words) word = __nvvm_shfl_sync_##mode##_i32(mask, word, lane, (32 - width) << 8 | last_lane); \
    __builtin_memcpy(&value, words, sizeof(T));                                            \
    return value;                                                                          \
  }
SHUFFLE(__shfl_sync, idx, 31) SHUFFLE(__shfl_up_sync, up, 0)
SHUFFLE(__shfl_down_sync, down, 31) SHUFFLE(__shfl_xor_sync, bfly, 31)

#define ATOMIC(name, built_in) \
  template <class T, class U> BUILT_IN T name(T* at, U value) { return built_in(at, T(value), __ATOMIC_RELAXED); }
ATOMIC(atomicAdd, __atomic_fetch_add) ATOMIC(atomicSub, __atomic_fetch_sub) ATOMIC(atomicMin, __atomic_fetch_min)
ATOMIC(atomicMax, __atomic_fetch_max) ATOMIC(atomicAnd, __atomic_fetch_and) ATOMIC(atomicOr, __atomic_fetch_or)
ATOMIC(atomicXor, __atomic_fetch_xor) ATOMIC(atomicExch, __atomic_exchange_n)
BUILT_IN unsigned atomicInc(unsigned* at, unsigned limit) { return __nvvm_atom_inc_gen_ui(at, limit); }
BUILT_IN unsigned atomicDec(unsigned* at, unsigned limit) { return __nvvm_atom_dec_gen_ui(at, limit); }
template <class T, class U, class V> BUILT_IN T atomicCAS(T* at, U guess, V value) {
  T found = guess;
  __atomic_compare_exchange_n(at, &found, T(value), false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return found;
}

#undef BUILT_IN
#undef VECTORS
#undef BITS
#undef MATH
#undef SHUFFLE
#undef ATOMIC
