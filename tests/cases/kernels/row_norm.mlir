// pipeline: parallel
// The length of each row. The inner loop becomes a reduction across a block.
func.func @row_norm(%in: memref<200x48xf32>, %out: memref<200xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c48 = arith.constant 48 : index
  %c200 = arith.constant 200 : index
  %zero = arith.constant 0.0 : f32
  scf.parallel (%i) = (%c0) to (%c200) step (%c1) {
    %sum = scf.parallel (%j) = (%c0) to (%c48) step (%c1) init (%zero) -> f32 {
      %x = memref.load %in[%i, %j] : memref<200x48xf32>
      %square = arith.mulf %x, %x : f32
      scf.reduce(%square : f32) {
      ^bb0(%left: f32, %right: f32):
        %both = arith.addf %left, %right : f32
        scf.reduce.return %both : f32
      }
    }
    %norm = math.sqrt %sum : f32
    memref.store %norm, %out[%i] : memref<200xf32>
  }
  return
}
