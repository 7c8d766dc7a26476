// RUN: mlir-opt --expand-strided-metadata %s
// SHOWS: strides: \[1\]
!whole = memref<2x?xi32, strided<[?, ?]>>
!flat = memref<?xi32, strided<[?]>>
func.func @f(%m: memref<2x4xi32>, %n: index) -> i32 {
  %c1 = arith.constant 1 : index
  %column = memref.subview %m[0, 0] [2, %n] [1, 1] : memref<2x4xi32> to memref<2x?xi32, strided<[4, 1]>>
  %flat = memref.collapse_shape %column [[0, 1]] : memref<2x?xi32, strided<[4, 1]>> into !flat
  %v = memref.load %flat[%c1] : !flat
  return %v : i32
}
