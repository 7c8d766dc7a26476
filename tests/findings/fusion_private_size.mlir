// RUN: mlir-opt --affine-loop-fusion %s
func.func @f(%m: memref<3xi32>, %out: memref<i32>, %x: i32) {
  affine.for %j = 0 to 2 {
    affine.store %x, %m[%j] : memref<3xi32>
  }
  affine.for %i = 0 to 1 {
    affine.for %j = 0 to 3 step 2 {
      %v = affine.load %m[%j] : memref<3xi32>
      affine.store %v, %out[] : memref<i32>
    }
  }
  return
}
