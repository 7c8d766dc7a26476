// RUN: mlir-opt --fold-memref-alias-ops %s
func.func @f(%m: memref<4x6xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %e = memref.expand_shape %m [[0], [1, 2]] output_shape [4, 3, 2] : memref<4x6xi32> into memref<4x3x2xi32>
  %v = vector.load %e[%c0, %c0, %c0] : memref<4x3x2xi32>, vector<2x2xi32>
  %r = vector.extract %v[1, 0] : i32 from vector<2x2xi32>
  return %r : i32
}
