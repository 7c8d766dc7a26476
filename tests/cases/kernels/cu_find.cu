#include "cuda.h"

// The first column of each row that holds the key. Negative entries are padding.
extern "C" __global__ void find(const int *table, int rows, int cols, int key, int *places) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows)
    return;
  int place = -1;
  for (int col = 0; col < cols; ++col) {
    int entry = table[row * cols + col];
    if (entry < 0)
      continue;
    if (entry == key) {
      place = col;
      break;
    }
  }
  places[row] = place;
}
