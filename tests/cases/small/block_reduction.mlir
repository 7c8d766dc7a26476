// pipeline: gpu-kernel-outlining canonicalize gpu.module(convert-gpu-to-nvvm)
func.func @of_a_block(%a: memref<32xi32>) {
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %x = memref.load %a[%tx] : memref<32xi32>
    %sum = gpu.all_reduce add %x uniform {} : (i32) -> i32
    %y = arith.subi %sum, %x : i32
    memref.store %y, %a[%tx] : memref<32xi32>
    gpu.terminator
  }
  return
}
