// pipeline: parallel
// C += A B, as convert-linalg-to-parallel-loops writes it.
func.func @matmul(%a: memref<64x32xf32>, %b: memref<32x48xf32>, %c: memref<64x48xf32>) -> memref<64x48xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %c48 = arith.constant 48 : index
  %c64 = arith.constant 64 : index
  scf.parallel (%i, %j) = (%c0, %c0) to (%c64, %c48) step (%c1, %c1) {
    scf.for %k = %c0 to %c32 step %c1 {
      %x = memref.load %a[%i, %k] : memref<64x32xf32>
      %y = memref.load %b[%k, %j] : memref<32x48xf32>
      %z = memref.load %c[%i, %j] : memref<64x48xf32>
      %product = arith.mulf %x, %y : f32
      %sum = arith.addf %z, %product : f32
      memref.store %sum, %c[%i, %j] : memref<64x48xf32>
    }
    scf.reduce
  }
  return %c : memref<64x48xf32>
}
