// pipeline: parallel
// Two loops with a temporary between them, and a result that the function allocates, as bufferization leaves it.
func.func @two_stage(%a: memref<32x16xf32>, %b: memref<16x32xf32>) -> memref<16x32xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %transposed = memref.alloc() {alignment = 64 : i64} : memref<16x32xf32>
  scf.parallel (%i, %j) = (%c0, %c0) to (%c16, %c32) step (%c1, %c1) {
    %x = memref.load %a[%j, %i] : memref<32x16xf32>
    memref.store %x, %transposed[%i, %j] : memref<16x32xf32>
    scf.reduce
  }
  %out = memref.alloc() : memref<16x32xf32>
  memref.copy %b, %out : memref<16x32xf32> to memref<16x32xf32>
  scf.parallel (%i, %j) = (%c0, %c0) to (%c16, %c32) step (%c1, %c1) {
    %x = memref.load %transposed[%i, %j] : memref<16x32xf32>
    %y = memref.load %out[%i, %j] : memref<16x32xf32>
    %sum = arith.addf %x, %y : f32
    memref.store %sum, %out[%i, %j] : memref<16x32xf32>
    scf.reduce
  }
  memref.dealloc %transposed : memref<16x32xf32>
  return %out : memref<16x32xf32>
}
