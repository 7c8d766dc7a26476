// RUN: mlir-opt --affine-loop-unroll=unroll-factor=2 %s
func.func @f(%n: index, %m: memref<i32>, %x: i32) {
  affine.for %i = 0 to %n {
    affine.store %x, %m[] : memref<i32>
  }
  return
}
