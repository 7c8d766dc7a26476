// pipeline: convert-vector-to-scf lower-affine convert-scf-to-cf
func.func @rows(%a: memref<3x4xi32>, %b: memref<2x4xi32>, %i: index) {
  %c0 = arith.constant 0 : index
  %pad = arith.constant 9 : i32
  %v = vector.transfer_read %a[%i, %c0], %pad {in_bounds = [false, true]} : memref<3x4xi32>, vector<2x4xi32>
  vector.transfer_write %v, %b[%c0, %c0] {in_bounds = [true, true]} : vector<2x4xi32>, memref<2x4xi32>
  return
}
