// passes: fold-memref-alias-ops
// expect: 22=refuted
// After llvm-project 177016. Element [1,0] of the 2x2 load was flat element 2 and is now m[1,0], flat element 6.
func.func @f(%m: memref<4x6xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %e = memref.expand_shape %m [[0], [1, 2]] output_shape [4, 3, 2] : memref<4x6xi32> into memref<4x3x2xi32>
  %v = vector.load %e[%c0, %c0, %c0] : memref<4x3x2xi32>, vector<2x2xi32>
  %r = vector.extract %v[1, 0] : i32 from vector<2x2xi32>
  return %r : i32
}
