// pipeline: launch
// One thread to a row, which it sums with a parallel reduction.
func.func @row_sum(%in: memref<64x40xi32>, %out: memref<64xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  %c40 = arith.constant 40 : index
  %zero = arith.constant 0 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %i = affine.apply affine_map<(b, t) -> (b * 32 + t)>(%bx, %tx)
    %sum = scf.parallel (%j) = (%c0) to (%c40) step (%c1) init (%zero) -> i32 {
      %x = memref.load %in[%i, %j] : memref<64x40xi32>
      scf.reduce(%x : i32) {
      ^bb0(%left: i32, %right: i32):
        %both = arith.addi %left, %right : i32
        scf.reduce.return %both : i32
      }
    }
    memref.store %sum, %out[%i] : memref<64xi32>
    gpu.terminator
  }
  return
}
