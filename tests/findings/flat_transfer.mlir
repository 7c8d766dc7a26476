// RUN: mlir-opt --flatten-memref %s
func.func @f(%m: memref<2x2xi32>, %pad: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %turned = memref.transpose %m (i, j) -> (j, i) : memref<2x2xi32> to memref<2x2xi32, strided<[1, 2]>>
  %v = vector.transfer_read %turned[%c0, %c0], %pad {in_bounds = [true]} : memref<2x2xi32, strided<[1, 2]>>, vector<2xi32>
  %r = vector.extract %v[1] : i32 from vector<2xi32>
  return %r : i32
}
