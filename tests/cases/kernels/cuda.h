// As much of CUDA as the .cu files here need. Each .mlir is its .cu after the line `// pipeline: clang`, as printed by
//   clang-22 -x cuda --cuda-device-only --cuda-gpu-arch=sm_80 -nocudainc -nocudalib -Xclang -target-feature -Xclang +ptx88 \
//     -O1 -Xclang -disable-llvm-passes -S -emit-llvm NAME.cu -o - | mlir-translate-22 --import-llvm
#include <__clang_cuda_builtin_vars.h>
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
