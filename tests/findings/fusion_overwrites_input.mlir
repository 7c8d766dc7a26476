// RUN: mlir-opt --affine-loop-fusion %s
func.func @f(%m: memref<2xi32>, %between: memref<2xi32>) {
  affine.for %i = 0 to 2 {
    %v = affine.load %m[0] : memref<2xi32>
    %twice = arith.addi %v, %v : i32
    affine.store %twice, %between[%i] : memref<2xi32>
  }
  affine.for %i = 0 to 2 {
    %v = affine.load %between[%i] : memref<2xi32>
    affine.store %v, %m[%i] : memref<2xi32>
  }
  return
}
