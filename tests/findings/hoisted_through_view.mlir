// RUN: mlir-opt --affine-loop-invariant-code-motion %s
func.func @f(%m: memref<2xi32>) {
  %view = memref.cast %m : memref<2xi32> to memref<?xi32>
  affine.for %i = 0 to 2 {
    %v = affine.load %view[0] : memref<?xi32>
    %twice = arith.addi %v, %v : i32
    affine.store %twice, %m[%i] : memref<2xi32>
  }
  return
}
