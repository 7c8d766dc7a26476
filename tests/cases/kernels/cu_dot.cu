#include "cuda.h"

static __device__ int warp_sum(int x) {
  for (int offset = 16; offset > 0; offset /= 2)
    x += __nvvm_shfl_sync_down_i32(0xffffffff, x, offset, 31);
  return x;
}

extern "C" __global__ void dot(const int *a, const int *b, int n, int *total) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int sum = warp_sum(i < n ? a[i] * b[i] : 0);
  if (threadIdx.x % 32 == 0)
    __nvvm_atom_add_gen_i(total, sum);
}
