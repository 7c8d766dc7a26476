// RUN: mlir-opt --flatten-memref %s
// SHOWS: requires a permutation_map with result dims
func.func @f(%m: memref<2x2xi32>, %pad: i32) -> vector<2x2xi32> {
  %c0 = arith.constant 0 : index
  %v = vector.transfer_read %m[%c0, %c0], %pad {in_bounds = [true, true]} : memref<2x2xi32>, vector<2x2xi32>
  return %v : vector<2x2xi32>
}
