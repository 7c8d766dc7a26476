// RUN: mlir-opt --affine-loop-coalescing %s
func.func @f(%m: memref<i32>, %x: i32, %n: i8) {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  scf.for %i = %c0 to %n step %c1 : i8 {
    scf.for %j = %c0 to %n step %c1 : i8 {
      memref.store %x, %m[] : memref<i32>
    }
  }
  return
}
