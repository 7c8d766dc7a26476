// pipeline: launch
func.func @softmax(%in: memref<2x3xf32>, %out: memref<2x3xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0.0 : f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %max = scf.parallel (%j) = (%c0) to (%c3) step (%c1) init (%zero) -> f32 {
      %x = memref.load %in[%bx, %j] : memref<2x3xf32>
      scf.reduce(%x : f32) {
      ^bb0(%left: f32, %right: f32):
        %larger = arith.maximumf %left, %right : f32
        scf.reduce.return %larger : f32
      }
    }
    %total = scf.for %j = %c0 to %c3 step %c1 iter_args(%sum = %zero) -> f32 {
      %x = memref.load %in[%bx, %j] : memref<2x3xf32>
      %shifted = arith.subf %x, %max : f32
      %e = math.exp %shifted : f32
      %next = arith.addf %sum, %e : f32
      %share = arith.divf %e, %next : f32
      %small = arith.cmpf olt, %share, %x : f32
      %y = arith.select %small, %share, %x : f32
      memref.store %y, %out[%bx, %j] : memref<2x3xf32>
      scf.yield %next : f32
    }
    gpu.terminator
  }
  return
}
