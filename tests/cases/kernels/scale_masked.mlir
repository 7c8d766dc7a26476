// pipeline: launch
// Four elements to a thread, with a mask for the tail of a buffer of any length.
func.func @scale(%factor: f32, %in: memref<?xf32>, %out: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %zero = arith.constant 0.0 : f32
  %n = memref.dim %in, %c0 : memref<?xf32>
  %blocks = affine.apply affine_map<()[n] -> (n ceildiv 128)>()[%n]
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %i = affine.apply affine_map<(b, t) -> (b * 128 + t * 4)>(%bx, %tx)
    %inside = arith.cmpi slt, %i, %n : index
    scf.if %inside {
      %left = arith.subi %n, %i : index
      %mask = vector.create_mask %left : vector<4xi1>
      %x = vector.transfer_read %in[%i], %zero, %mask {in_bounds = [true]} : memref<?xf32>, vector<4xf32>
      %factors = vector.broadcast %factor : f32 to vector<4xf32>
      %y = arith.mulf %x, %factors : vector<4xf32>
      vector.transfer_write %y, %out[%i], %mask {in_bounds = [true]} : vector<4xf32>, memref<?xf32>
    }
    gpu.terminator
  }
  return
}
