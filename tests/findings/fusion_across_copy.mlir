// RUN: mlir-opt --affine-loop-fusion %s
// UNCHANGED ON: 19
func.func @f(%src: memref<4xi32>, %dst: memref<6xi32>) {
  %z = arith.constant 0 : i32
  %pad = memref.alloc() : memref<6xi32>
  affine.for %k = 0 to 6 {
    affine.store %z, %pad[%k] : memref<6xi32>
  }
  %in = memref.subview %pad[1] [4] [1] : memref<6xi32> to memref<4xi32, strided<[1], offset: 1>>
  memref.copy %src, %in : memref<4xi32> to memref<4xi32, strided<[1], offset: 1>>
  affine.for %k = 0 to 6 {
    %v = affine.load %pad[%k] : memref<6xi32>
    affine.store %v, %dst[%k] : memref<6xi32>
  }
  return
}
