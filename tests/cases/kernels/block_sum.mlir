// pipeline: launch
// A tree of sums in shared memory, one total to a block.
!partials = memref<128xf32, #gpu.address_space<workgroup>>
func.func @block_sum(%in: memref<1024xf32>, %out: memref<8xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c8, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1) workgroup(%partials : !partials) {
    %i = affine.apply affine_map<(b, t) -> (b * 128 + t)>(%bx, %tx)
    %x = memref.load %in[%i] : memref<1024xf32>
    memref.store %x, %partials[%tx] : !partials
    gpu.barrier
    %last = scf.while (%half = %c64) : (index) -> index {
      %more = arith.cmpi ugt, %half, %c0 : index
      scf.condition(%more) %half : index
    } do {
    ^bb0(%half: index):
      %active = arith.cmpi ult, %tx, %half : index
      scf.if %active {
        %other = arith.addi %tx, %half : index
        %mine = memref.load %partials[%tx] : !partials
        %theirs = memref.load %partials[%other] : !partials
        %sum = arith.addf %mine, %theirs : f32
        memref.store %sum, %partials[%tx] : !partials
      }
      gpu.barrier
      %next = arith.shrui %half, %c1 : index
      scf.yield %next : index
    }
    %leads = arith.cmpi eq, %tx, %c0 : index
    scf.if %leads {
      %total = memref.load %partials[%c0] : !partials
      memref.store %total, %out[%bx] : memref<8xf32>
    }
    gpu.terminator
  }
  return
}
