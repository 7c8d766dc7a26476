// RUN: mlir-opt --buffer-loop-hoisting %s
// SHOWS: memref\.alloc.*\n +affine\.parallel
func.func @f(%m: memref<2xi32>) {
  affine.parallel (%i) = (0) to (2) {
    %own = memref.alloc() : memref<i32>
    %v = affine.load %m[%i] : memref<2xi32>
    affine.store %v, %own[] : memref<i32>
    %w = affine.load %own[] : memref<i32>
    affine.store %w, %m[%i] : memref<2xi32>
  }
  return
}
