// pipeline: launch
func.func @ids(%out: memref<2x1x2x1x2x3xindex>) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c2) threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c2, %sz = %c3) private(%own : memref<1xindex, #gpu.address_space<private>>) {
    %sizes = affine.apply affine_map<(a, b, c, d, e, f) -> (a + b * 4 + c * 16 + d * 64 + e * 256 + f * 1024)>(%gx, %gy, %gz, %sx, %sy, %sz)
    %ids = affine.linearize_index [%bx, %bz, %ty, %tz, %sizes] by (2, 2, 2, 3, 4096) : index
    memref.store %ids, %own[%tx] : memref<1xindex, #gpu.address_space<private>>
    %kept = memref.load %own[%by] : memref<1xindex, #gpu.address_space<private>>
    memref.store %kept, %out[%bx, %by, %bz, %tx, %ty, %tz] : memref<2x1x2x1x2x3xindex>
    gpu.terminator
  }
  return
}
