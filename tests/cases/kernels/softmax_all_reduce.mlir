// pipeline: launch
// One block to a row, whose threads share its largest element and its sum.
func.func @softmax_all_reduce(%in: memref<512x128xf32>, %out: memref<512x128xf32>) {
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  %c512 = arith.constant 512 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c512, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1) {
    %x = memref.load %in[%bx, %tx] : memref<512x128xf32>
    %max = gpu.all_reduce maximumf %x {} : (f32) -> f32
    %shifted = arith.subf %x, %max : f32
    %e = math.exp %shifted : f32
    %sum = gpu.all_reduce add %e {} : (f32) -> f32
    %y = arith.divf %e, %sum : f32
    memref.store %y, %out[%bx, %tx] : memref<512x128xf32>
    gpu.terminator
  }
  return
}
