// pipeline: gpu-kernel-outlining canonicalize
func.func @of_a_warp(%a: memref<64xi32>) {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %x = memref.load %a[%tx] : memref<64xi32>
    %most = gpu.subgroup_reduce maxsi %x : (i32) -> i32
    %mixed = gpu.subgroup_reduce xor %x cluster(size = 4, stride = 2) : (i32) -> i32
    %y = arith.subi %most, %mixed : i32
    memref.store %y, %a[%tx] : memref<64xi32>
    gpu.terminator
  }
  return
}
