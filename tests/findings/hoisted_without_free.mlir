// RUN: mlir-opt --buffer-loop-hoisting %s
func.func @f(%x: i32) {
  affine.for %i = 0 to 2 {
    %t = memref.alloc() : memref<i32>
    memref.store %x, %t[] : memref<i32>
    memref.dealloc %t : memref<i32>
  }
  return
}
