// RUN: mlir-opt --affine-loop-fusion %s
func.func @f(%m: memref<3xi32>, %out: memref<2xi32>) {
  affine.for %i = 0 to 3 {
    %v = affine.load %m[%i] : memref<3xi32>
    %twice = arith.addi %v, %v : i32
    affine.store %twice, %m[%i] : memref<3xi32>
  }
  affine.for %i = 0 to 2 {
    %v = affine.load %m[%i] : memref<3xi32>
    affine.store %v, %out[%i] : memref<2xi32>
  }
  return
}
