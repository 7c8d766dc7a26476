// RUN: mlir-opt --affine-parallelize %s
// SHOWS: affine\.parallel
func.func @f(%m: memref<3xi32>, %x: i32, %y: i32) {
  %v = vector.from_elements %x, %y : vector<2xi32>
  affine.for %i = 0 to 2 {
    affine.vector_store %v, %m[%i] : memref<3xi32>, vector<2xi32>
  }
  return
}
