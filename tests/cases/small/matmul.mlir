// pipeline: parallel
func.func @matmul(%a: memref<8x2xi32>, %b: memref<2x8xi32>, %c: memref<8x8xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  scf.parallel (%i, %j) = (%c0, %c0) to (%c8, %c8) step (%c1, %c1) {
    scf.for %k = %c0 to %c2 step %c1 {
      %x = memref.load %a[%i, %k] : memref<8x2xi32>
      %y = memref.load %b[%k, %j] : memref<2x8xi32>
      %z = memref.load %c[%i, %j] : memref<8x8xi32>
      %product = arith.muli %x, %y : i32
      %sum = arith.addi %z, %product : i32
      memref.store %sum, %c[%i, %j] : memref<8x8xi32>
    }
    scf.reduce
  }
  return
}
