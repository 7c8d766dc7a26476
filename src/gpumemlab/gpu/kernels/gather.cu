// Each thread fetches one float. Neighbouring threads are `stride` floats apart in the source.
extern "C" __global__ void gather(float *out, const float *source, int stride) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = source[i * stride];
}
