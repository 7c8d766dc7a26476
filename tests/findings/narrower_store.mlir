// RUN: mlir-opt --affine-scalrep %s
func.func @f(%buf: memref<8xi32>) {
  %wide = arith.constant dense<7> : vector<4xi32>
  %narrow = arith.constant dense<9> : vector<2xi32>
  affine.vector_store %wide, %buf[2] : memref<8xi32>, vector<4xi32>
  affine.vector_store %narrow, %buf[2] : memref<8xi32>, vector<2xi32>
  return
}
