// pipeline: launch
// 2x2 pooling, which sees its input as 16x2x24x2 and its output as flat.
func.func @max_pool(%in: memref<32x48xf32>, %out: memref<16x24xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %c64 = arith.constant 64 : index
  %pairs = memref.expand_shape %in [[0, 1], [2, 3]] output_shape [16, 2, 24, 2] : memref<32x48xf32> into memref<16x2x24x2xf32>
  %flat = memref.collapse_shape %out [[0, 1]] : memref<16x24xf32> into memref<384xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c6, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %n = affine.linearize_index disjoint [%bx, %tx] by (6, 64) : index
    %i, %j = affine.delinearize_index %n into (16, 24) : index, index
    %a = memref.load %pairs[%i, %c0, %j, %c0] : memref<16x2x24x2xf32>
    %b = memref.load %pairs[%i, %c0, %j, %c1] : memref<16x2x24x2xf32>
    %c = memref.load %pairs[%i, %c1, %j, %c0] : memref<16x2x24x2xf32>
    %d = memref.load %pairs[%i, %c1, %j, %c1] : memref<16x2x24x2xf32>
    %upper = arith.maximumf %a, %b : f32
    %lower = arith.maximumf %c, %d : f32
    %max = arith.maximumf %upper, %lower : f32
    memref.store %max, %flat[%n] : memref<384xf32>
    gpu.terminator
  }
  return
}
