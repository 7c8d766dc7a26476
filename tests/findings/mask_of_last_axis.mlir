// RUN: mlir-opt --convert-vector-to-llvm %s
func.func @f(%m: memref<2x1xi32>, %pad: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %column = vector.transfer_read %m[%c0, %c0], %pad {permutation_map = affine_map<(i, j) -> (i)>} : memref<2x1xi32>, vector<3xi32>
  %second = vector.extract %column[1] : i32 from vector<3xi32>
  return %second : i32
}
