// RUN: mlir-opt --fold-memref-alias-ops %s
func.func @f(%m: memref<2x2x1xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %plane = memref.subview %m[0, 0, 0] [2, 1, 1] [1, 1, 1] : memref<2x2x1xi32> to memref<2x1xi32, strided<[2, 1]>>
  %v = vector.load %plane[%c0, %c0] : memref<2x1xi32, strided<[2, 1]>>, vector<2x1xi32>
  %r = vector.extract %v[1, 0] : i32 from vector<2x1xi32>
  return %r : i32
}
