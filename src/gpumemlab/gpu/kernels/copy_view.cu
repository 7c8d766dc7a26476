// Copies a 2-D view into a dense array: one block for each row, one thread for each column.
extern "C" __global__ void copy_view(float *out, const float *base, int offset, int stride0, int stride1) {
  int i = blockIdx.x, j = threadIdx.x;
  out[i * blockDim.x + j] = base[offset + i * stride0 + j * stride1];
}
