// Right kernels of the kinds that people write. Each takes 1,000 small whole numbers, as floats, and an
// output of 1,000 zeros, and is launched with 4 blocks of 256 threads.
#define KERNEL(name) extern "C" __global__ void name(const float* in, float* out)
#define THREAD const int t = threadIdx.x, i = blockIdx.x * blockDim.x + t
constexpr int N = 1000;
constexpr unsigned ALL = 0xffffffff;

KERNEL(sum_by_tree) {
  THREAD;
  extern __shared__ float partial[];
  partial[t] = i < N ? in[i] : 0;
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    if (half >= 16) __syncthreads(); else __syncwarp();
    if (t < half) partial[t] += partial[t + half];
  }
  if (t == 0) atomicAdd(out, partial[0]);
}

KERNEL(sum_by_shuffles) {
  THREAD;
  __shared__ double of_warp[8];
  double sum = i < N ? in[i] : 0;
  for (int far = 16; far; far /= 2) sum += __shfl_down_sync(ALL, sum, far);
  if (t % 32 == 0) of_warp[t / 32] = sum;
  __syncthreads();
  if (t < 8) {
    sum = of_warp[t];
    for (int far = 4; far; far /= 2) sum += __shfl_xor_sync(0xff, sum, far, 8);
    if (t == 0) atomicAdd(out, (float)sum);
  }
}

__device__ unsigned finished;
__device__ float of_block[4];
KERNEL(sum_in_the_last_block) {
  __shared__ bool is_last;
  if (threadIdx.x == 5) {
    float sum = 0;
    for (int k = blockIdx.x; k < N; k += 4) sum += in[k];
    of_block[blockIdx.x] = sum;
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    is_last = atomicInc(&finished, 4) == 3;
  }
  __syncthreads();
  if (is_last && threadIdx.x < 4) atomicAdd(out, of_block[threadIdx.x]);
  if (is_last && threadIdx.x == 9) finished = 0;
}

__device__ int lock;
KERNEL(sum_under_a_lock) {
  if (threadIdx.x % 16) return;
  float sum = 0;
  for (int k = blockIdx.x * 16 + threadIdx.x / 16; k < N; k += 64) sum += in[k];
  while (atomicCAS(&lock, 0, 1)) {}
  __threadfence();
  out[0] += sum;
  __threadfence();
  atomicExch(&lock, 0);
}

__device__ volatile int turn;
KERNEL(sum_from_the_last_block_down) {
  if (threadIdx.x) return;
  while (turn != 3 - blockIdx.x) {}
  __threadfence();
  for (int k = blockIdx.x; k < N; k += 4) out[0] += in[k];
  __threadfence();
  turn = (4 - blockIdx.x) % 4;
}

KERNEL(largest_by_swapping) {
  THREAD;
  if (i >= N) return;
  int found = *(int*)out, guess;
  do {
    guess = found;
    found = atomicCAS((int*)out, guess, __float_as_int(fmaxf(in[i], __int_as_float(guess))));
  } while (found != guess);
}

KERNEL(histogram) {
  THREAD;
  __shared__ unsigned bins[100];
  if (t < 100) bins[t] = 0;
  __syncthreads();
  if (i < N) atomicAdd(&bins[(int)in[i]], 1);
  __syncthreads();
  if (t < 100) atomicAdd(out + t, (float)bins[t]);
}

__device__ int taken;
KERNEL(sum_by_tickets) {
  THREAD;
  int first;
  if (t % 32 == 0) first = atomicAdd(&taken, 32);
  const int ticket = __shfl_sync(ALL, first, 0) + t % 32;
  if (ticket < N) atomicAdd(out, in[ticket]);
}

KERNEL(seen) {
  THREAD;
  if (i < N) out[(int)in[i]] = 1;
}

KERNEL(swap_pairs_after_an_early_return) {
  THREAD;
  __shared__ float tile[256];
  if (i >= N) return;
  tile[t] = in[i];
  __syncthreads();
  out[i] = tile[t ^ 1];
}

KERNEL(swap_pairs_in_two_branches) {
  THREAD;
  __shared__ float tile[256];
  const float mine = i < N ? in[i] : 0;
  float theirs;
  if (t % 2) { tile[t] = mine; __syncwarp(); theirs = tile[t - 1]; }
  else { tile[t] = mine + 1; __syncwarp(); theirs = tile[t + 1] + 1; }
  if (i < N) out[i] = theirs - 1;
}

KERNEL(swap_pairs_at_named_barriers) {
  THREAD;
  __shared__ float tile[256];
  tile[t ^ 33] = i < N ? in[i] : 0;
  asm volatile("bar.sync %0, 64;" ::"r"(1 + t / 64) : "memory");
  if (i < N) out[i] = tile[t ^ 32];
}

struct Padded { char tag; double value; short unused[9]; };
__device__ __attribute__((noinline)) Padded next(Padded from, int by) { from.value += by; return from; }
KERNEL(swap_pairs_in_padded_structs) {
  THREAD;
  __shared__ Padded tile[256];
  Padded mine;
  mine.tag = 1;
  mine.value = i < N ? in[i] : 0;
  mine.unused[t % 9] = 3;
  tile[t] = next(mine, 1);
  __syncthreads();
  if (i < N) out[i] = tile[t ^ 1].value - tile[t ^ 1].tag;
}

KERNEL(sums_within_eights) {
  THREAD;
  float sum = i < N ? in[i] : 0;
  for (int far = 1; far < 8; far *= 2) {
    const float below = __shfl_up_sync(ALL, sum, far, 8);
    if (t % 8 >= far) sum += below;
  }
  sum += __shfl_sync(ALL, sum, 7, 8);
  if (i < N) out[i] = sum;
}

KERNEL(votes) {
  THREAD;
  const bool is_large = i < N && in[i] > 97;
  const int in_block = __syncthreads_count(is_large);
  const unsigned ballot = __ballot_sync(ALL, is_large);
  const int code = in_block + 100 * __popc(ballot) + 10000 * __any_sync(ALL, is_large) + 20000 * __all_sync(ALL, i < N);
  if (i < N) out[i] = code;
}

__device__ __attribute__((noinline)) int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__device__ __attribute__((noinline)) int negated(int n) { return -n; }
__device__ int (*choices[2])(int) = {fibonacci, negated};
KERNEL(calls) {
  THREAD;
  if (i < N) out[i] = choices[i % 2]((int)in[i] % 7);
}

KERNEL(any_space_through_one_pointer) {
  THREAD;
  __shared__ float tile[256];
  float own[4] = {};
  if (i >= N) return;
  float* volatile place = i % 3 == 0 ? tile + t : i % 3 == 1 ? own + t % 4 : out + i;
  *place = in[i];
  out[i] = *place * 2;
}

KERNEL(wide_products) {
  THREAD;
  if (i >= N) return;
  unsigned low = (unsigned)in[i] * 0x02000000u, high = 5;
  asm("add.cc.u32 %0, %0, 0x90000000; addc.u32 %1, %1, 0;" : "+r"(low), "+r"(high));
  asm("sub.cc.u32 %0, %0, 0x40000000; subc.u32 %1, %1, 1;" : "+r"(low), "+r"(high));
  asm("mad.lo.cc.u32 %0, 0x4000, 0x20000, %0; madc.hi.u32 %1, 0x10000, 0x30000, %1;" : "+r"(low), "+r"(high));
  asm("lop3.b32 %0, %0, 0xff00, 0xf0, 0xfe;" : "+r"(high));
  out[i] = high * 128 + (low >> 25);
}

#ifdef __CUDACC_RTC__
#include <cooperative_groups.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

KERNEL(library_functions) {
  THREAD;
  if (i >= N) return;
  const float x = in[i] / 10 + 0.5f;
  out[i] = expf(-x) + logf(x) + sinf(x * 1e6f) + powf(x, 1.5f) + atan2f(x, 2) + tanhf(x) + fmodf(x, 3) +
           exp(-(double)x) + log((double)x) + cos(x * 1e12) + pow((double)x, 0.3) + cbrt((double)x);
}

KERNEL(halves) {
  THREAD;
  if (i >= N) return;
  const half2 pair = __floats2half2_rn(in[i], 3);
  const half2 doubled = __hfma2(pair, __float2half2_rn(2), pair);
  atomicAdd((half*)(out + i) + 1, __float2half(0));
  out[i] = __low2float(doubled) + __high2float(doubled) + (float)(__float2bfloat16(in[i]) * __nv_bfloat16(2));
}

KERNEL(sum_by_groups) {
  THREAD;
  auto tile = cooperative_groups::tiled_partition<16>(cooperative_groups::this_thread_block());
  float sum = i < N ? in[i] : 0;
  for (int far = 8; far; far /= 2) sum += tile.shfl_down(sum, far);
  cooperative_groups::this_thread_block().sync();
  if (tile.thread_rank() == 0) atomicAdd(out, sum);
}

KERNEL(peers) {
  THREAD;
  const int mine = i < N ? in[i] : -1;
  const int code = __popc(__match_any_sync(ALL, mine)) + 100 * __reduce_max_sync(ALL, mine);
  if (i < N) out[i] = code;
}
#endif
