// RUN: mlir-opt --affine-super-vectorize="virtual-vector-size=4" %s
func.func @f(%buf: memref<12xi32>, %x: i32) {
  affine.for %k = 0 to 5 {
    affine.store %x, %buf[%k] : memref<12xi32>
  }
  return
}
