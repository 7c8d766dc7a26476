// RUN: mlir-opt --convert-affine-for-to-gpu="gpu-block-dims=1 gpu-thread-dims=1" %s
// SHOWS: (?s)gpu\.launch(?!.*affine\.for)
func.func @f(%m: memref<2x4xi32>, %sum: memref<2xi32>) {
  affine.for %r = 0 to 2 {
    affine.for %c = 0 to 4 {
      %v = memref.load %m[%r, %c] : memref<2x4xi32>
      %s = memref.load %sum[%r] : memref<2xi32>
      %t = arith.addi %s, %v : i32
      memref.store %t, %sum[%r] : memref<2xi32>
    }
  }
  return
}
