// RUN: mlir-opt --affine-loop-unroll-jam=unroll-jam-factor=2 %s
func.func @f(%m: memref<3x3xi32>) {
  affine.for %i = 0 to 2 {
    affine.for %j = 0 to 2 {
      %v = affine.load %m[%i, %j + 1] : memref<3x3xi32>
      affine.store %v, %m[%i + 1, %j] : memref<3x3xi32>
    }
  }
  return
}
