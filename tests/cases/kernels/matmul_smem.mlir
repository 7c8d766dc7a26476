// pipeline: launch
// C = A B, with 16x16 tiles of A and B staged in shared memory.
!tile = memref<16x16xf32, #gpu.address_space<workgroup>>
func.func @matmul_smem(%a: memref<64x32xf32>, %b: memref<32x48xf32>, %c: memref<64x48xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %zero = arith.constant 0.0 : f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c3, %gy = %c4, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c16, %sy = %c16, %sz = %c1) workgroup(%as : !tile, %bs : !tile) {
    %row = affine.apply affine_map<(b) -> (b * 16)>(%by)
    %col = affine.apply affine_map<(b) -> (b * 16)>(%bx)
    %total = scf.for %k0 = %c0 to %c32 step %c16 iter_args(%outer = %zero) -> f32 {
      %at = memref.subview %a[%row, %k0] [16, 16] [1, 1] : memref<64x32xf32> to memref<16x16xf32, strided<[32, 1], offset: ?>>
      %bt = memref.subview %b[%k0, %col] [16, 16] [1, 1] : memref<32x48xf32> to memref<16x16xf32, strided<[48, 1], offset: ?>>
      %av = memref.load %at[%ty, %tx] : memref<16x16xf32, strided<[32, 1], offset: ?>>
      %bv = memref.load %bt[%ty, %tx] : memref<16x16xf32, strided<[48, 1], offset: ?>>
      memref.store %av, %as[%ty, %tx] : !tile
      memref.store %bv, %bs[%ty, %tx] : !tile
      gpu.barrier
      %partial = scf.for %k = %c0 to %c16 step %c1 iter_args(%inner = %outer) -> f32 {
        %x = memref.load %as[%ty, %k] : !tile
        %y = memref.load %bs[%k, %tx] : !tile
        %product = arith.mulf %x, %y : f32
        %sum = arith.addf %inner, %product : f32
        scf.yield %sum : f32
      }
      gpu.barrier
      scf.yield %partial : f32
    }
    %ct = memref.subview %c[%row, %col] [16, 16] [1, 1] : memref<64x48xf32> to memref<16x16xf32, strided<[48, 1], offset: ?>>
    memref.store %total, %ct[%ty, %tx] : memref<16x16xf32, strided<[48, 1], offset: ?>>
    gpu.terminator
  }
  return
}
