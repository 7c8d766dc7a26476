// pipeline: launch
!partials = memref<4xi32, #gpu.address_space<workgroup>>
func.func @tree_sum(%in: memref<8xi32>, %total: memref<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) workgroup(%partials : !partials) {
    %i = gpu.global_id x
    %x = memref.load %in[%i] : memref<8xi32>
    memref.store %x, %partials[%tx] : !partials
    gpu.barrier
    %last = scf.while (%half = %c2) : (index) -> index {
      %more = arith.cmpi ugt, %half, %c0 : index
      scf.condition(%more) %half : index
    } do {
    ^bb0(%half: index):
      %active = arith.cmpi ult, %tx, %half : index
      scf.if %active {
        %other = arith.addi %tx, %half : index
        %mine = memref.load %partials[%tx] : !partials
        %theirs = memref.load %partials[%other] : !partials
        %sum = arith.addi %mine, %theirs : i32
        memref.store %sum, %partials[%tx] : !partials
      }
      gpu.barrier
      %next = arith.shrui %half, %c1 : index
      scf.yield %next : index
    }
    %leads = arith.cmpi eq, %tx, %c0 : index
    scf.if %leads {
      %sum = memref.load %partials[%c0] : !partials
      %old = memref.atomic_rmw addi %sum, %total[] : (i32, memref<i32>) -> i32
    }
    gpu.terminator
  }
  return
}
