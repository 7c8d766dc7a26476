// pipeline: parallel
// Three-bit codes are looked up in a constant table, and scaled by row.
memref.global "private" constant @levels : memref<8xf32> = dense<[-1.0, -0.5, -0.25, 0.0, 0.125, 0.25, 0.5, 1.0]>
func.func @dequantize(%codes: memref<16x64xi8>, %scales: memref<16xf32>, %out: memref<16x64xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c64 = arith.constant 64 : index
  %mask = arith.constant 7 : i8
  %levels = memref.get_global @levels : memref<8xf32>
  scf.parallel (%i, %j) = (%c0, %c0) to (%c16, %c64) step (%c1, %c1) {
    %byte = memref.load %codes[%i, %j] : memref<16x64xi8>
    %code = arith.andi %byte, %mask : i8
    %k = arith.index_cast %code : i8 to index
    %level = memref.load %levels[%k] : memref<8xf32>
    %scale = memref.load %scales[%i] : memref<16xf32>
    %y = arith.mulf %level, %scale : f32
    memref.store %y, %out[%i, %j] : memref<16x64xf32>
    scf.reduce
  }
  return
}
