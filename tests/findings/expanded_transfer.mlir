// RUN: mlir-opt --fold-memref-alias-ops %s
// UNCHANGED ON: 19, 21
func.func @f(%m: memref<2xi32>, %pad: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %column = memref.expand_shape %m [[0, 1]] output_shape [2, 1] : memref<2xi32> into memref<2x1xi32>
  %v = vector.transfer_read %column[%c0, %c0], %pad : memref<2x1xi32>, vector<2xi32>
  %r = vector.extract %v[1] : i32 from vector<2xi32>
  return %r : i32
}
