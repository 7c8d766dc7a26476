// RUN: mlir-opt --affine-super-vectorize=virtual-vector-size=2 %s
// SHOWS: should not have broadcast dimensions
func.func @f(%m: memref<2xi32>, %x: i32) {
  affine.for %i = 0 to 1 {
    affine.store %x, %m[0] : memref<2xi32>
  }
  return
}
