// One warp. Each thread leaves its number in shared memory, and collects its neighbour's.
extern "C" __global__ void hand_over(int *out, int stride) {
  __shared__ int shelf[32 * 64];
  int t = threadIdx.x, neighbour = (t + 1) % 32;
  shelf[t * stride] = t;
  __syncthreads();
  out[t] = shelf[neighbour * stride];
}
