// pipeline: launch
// One thread to a row, of which there may be any number.
func.func @layernorm(%in: memref<?x96xf32>, %gamma: memref<96xf32>, %beta: memref<96xf32>, %out: memref<?x96xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %c96 = arith.constant 96 : index
  %zero = arith.constant 0.0 : f32
  %width = arith.constant 96.0 : f32
  %epsilon = arith.constant 1.0e-5 : f32
  %rows = memref.dim %in, %c0 : memref<?x96xf32>
  %blocks = arith.ceildivui %rows, %c32 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %first = arith.muli %bx, %sx : index
    %i = arith.addi %first, %tx : index
    %inside = arith.cmpi ult, %i, %rows : index
    scf.if %inside {
      %row = memref.subview %in[%i, 0] [1, 96] [1, 1] : memref<?x96xf32> to memref<96xf32, strided<[1], offset: ?>>
      %sums:2 = scf.for %j = %c0 to %c96 step %c1 iter_args(%s = %zero, %q = %zero) -> (f32, f32) {
        %x = memref.load %row[%j] : memref<96xf32, strided<[1], offset: ?>>
        %s1 = arith.addf %s, %x : f32
        %q1 = math.fma %x, %x, %q : f32
        scf.yield %s1, %q1 : f32, f32
      }
      %mean = arith.divf %sums#0, %width : f32
      %squares = arith.divf %sums#1, %width : f32
      %mean2 = arith.mulf %mean, %mean : f32
      %variance = arith.subf %squares, %mean2 : f32
      %padded = arith.addf %variance, %epsilon : f32
      %scale = math.rsqrt %padded : f32
      scf.for %j = %c0 to %c96 step %c1 {
        %x = memref.load %row[%j] : memref<96xf32, strided<[1], offset: ?>>
        %g = memref.load %gamma[%j] : memref<96xf32>
        %b = memref.load %beta[%j] : memref<96xf32>
        %centred = arith.subf %x, %mean : f32
        %normal = arith.mulf %centred, %scale : f32
        %scaled = arith.mulf %normal, %g : f32
        %y = arith.addf %scaled, %b : f32
        memref.store %y, %out[%i, %j] : memref<?x96xf32>
      }
    }
    gpu.terminator
  }
  return
}
