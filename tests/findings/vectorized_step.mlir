// RUN: mlir-opt --affine-super-vectorize=virtual-vector-size=2 %s
func.func @f(%m: memref<4xi32>, %x: i32) {
  affine.for %i = 0 to 4 step 2 {
    affine.store %x, %m[%i] : memref<4xi32>
  }
  return
}
