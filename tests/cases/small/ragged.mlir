// pipeline: parallel
func.func @ragged(%in: memref<?xf32, strided<[?], offset: ?>>, %out: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %half = arith.constant 0.5 : f32
  %n = memref.dim %out, %c0 : memref<?xf32>
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %x = memref.load %in[%i] : memref<?xf32, strided<[?], offset: ?>>
    %y = arith.mulf %x, %half : f32
    memref.store %y, %out[%i] : memref<?xf32>
    scf.reduce
  }
  return
}
