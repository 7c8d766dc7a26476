// pipeline: gpu-kernel-outlining gpu.module(convert-gpu-to-nvvm) canonicalize
!bytes = memref<?xi8, #gpu.address_space<workgroup>>
!words = memref<4xi32, #gpu.address_space<workgroup>>
func.func @reverse(%a: memref<4xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %size = arith.constant 16 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) dynamic_shared_memory_size %size {
    %bytes = gpu.dynamic_shared_memory : !bytes
    %words = memref.view %bytes[%c0][] : !bytes to !words
    %x = memref.load %a[%tx] : memref<4xi32>
    memref.store %x, %words[%tx] : !words
    gpu.barrier
    %other = arith.subi %c3, %tx : index
    %y = memref.load %words[%other] : !words
    memref.store %y, %a[%tx] : memref<4xi32>
    gpu.terminator
  }
  return
}
