// RUN: mlir-opt --affine-loop-invariant-code-motion %s
func.func @f(%n: index, %m: memref<i32>, %x: i32) {
  affine.for %i = 0 to %n {
    affine.store %x, %m[] : memref<i32>
  }
  return
}
