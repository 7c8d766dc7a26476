// RUN: mlir-opt --affine-loop-tile=tile-size=2 %s
func.func @f(%m: memref<4xi32>) {
  affine.for %i = 0 to 2 {
    affine.for %j = 0 to 3 {
      %v = affine.load %m[%j + 1] : memref<4xi32>
      affine.store %v, %m[%j] : memref<4xi32>
    }
  }
  return
}
