// pipeline: launch
!tile = memref<2x3xf32, #gpu.address_space<workgroup>>
!part = memref<2x2xf32, strided<[4, 1], offset: ?>>
func.func @transpose(%in: memref<4x4xf32>, %out: memref<16xf32>) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %square = memref.expand_shape %out [[0, 1]] output_shape [4, 4] : memref<16xf32> into memref<4x4xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c2, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c2, %sy = %c2, %sz = %c1) workgroup(%tile : !tile) {
    %x = arith.muli %bx, %sx : index
    %y = arith.muli %by, %sy : index
    %from = memref.subview %in[%y, %x] [2, 2] [1, 1] : memref<4x4xf32> to !part
    %to = memref.subview %square[%x, %y] [2, 2] [1, 1] : memref<4x4xf32> to !part
    %v = memref.load %from[%ty, %tx] : !part
    memref.store %v, %tile[%ty, %tx] : !tile
    gpu.barrier
    %w = memref.load %tile[%tx, %ty] : !tile
    memref.store %w, %to[%ty, %tx] : !part
    gpu.terminator
  }
  return
}
