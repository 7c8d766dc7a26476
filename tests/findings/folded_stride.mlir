// RUN: mlir-opt --canonicalize %s
// SHOWS: memref.load %arg0
func.func @f(%m: memref<2xi32, strided<[?]>>, %stride: index) -> i32 {
  %c1 = arith.constant 1 : index
  %view = memref.reinterpret_cast %m to offset: [0], sizes: [2], strides: [%stride]
    : memref<2xi32, strided<[?]>> to memref<2xi32, strided<[?]>>
  %x = memref.load %view[%c1] : memref<2xi32, strided<[?]>>
  return %x : i32
}
