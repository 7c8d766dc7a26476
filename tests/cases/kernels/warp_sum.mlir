// pipeline: launch
// Each warp sums by butterfly shuffles, and its first lane adds the sum to the total.
func.func @warp_sum(%in: memref<512xf32>, %total: memref<f32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %by1 = arith.constant 1 : i32
  %by2 = arith.constant 2 : i32
  %by4 = arith.constant 4 : i32
  %by8 = arith.constant 8 : i32
  %by16 = arith.constant 16 : i32
  %width = arith.constant 32 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c8, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %i = gpu.global_id x
    %s0 = memref.load %in[%i] : memref<512xf32>
    %o0, %ok0 = gpu.shuffle xor %s0, %by16, %width : f32
    %s1 = arith.addf %s0, %o0 : f32
    %o1, %ok1 = gpu.shuffle xor %s1, %by8, %width : f32
    %s2 = arith.addf %s1, %o1 : f32
    %o2, %ok2 = gpu.shuffle xor %s2, %by4, %width : f32
    %s3 = arith.addf %s2, %o2 : f32
    %o3, %ok3 = gpu.shuffle xor %s3, %by2, %width : f32
    %s4 = arith.addf %s3, %o3 : f32
    %o4, %ok4 = gpu.shuffle xor %s4, %by1, %width : f32
    %s5 = arith.addf %s4, %o4 : f32
    %lane = arith.remui %tx, %c32 : index
    %leads = arith.cmpi eq, %lane, %c0 : index
    scf.if %leads {
      %old = memref.atomic_rmw addf %s5, %total[] : (f32, memref<f32>) -> f32
    }
    gpu.terminator
  }
  return
}
