// RUN: mlir-opt --scf-parallel-loop-fusion %s
// SHOWS: memref\.store.*\n.*arith\.addi.*\n.*memref\.store
func.func @f(%m: memref<3xi32>, %x: i32, %y: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  scf.parallel (%i) = (%c0) to (%c2) step (%c1) {
    memref.store %x, %m[%i] : memref<3xi32>
  }
  scf.parallel (%i) = (%c0) to (%c2) step (%c1) {
    %next = arith.addi %i, %c1 : index
    memref.store %y, %m[%next] : memref<3xi32>
  }
  return
}
