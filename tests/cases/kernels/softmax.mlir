// pipeline: parallel
// One row to an iteration: its maximum, the exponentials and their sum, then the division.
func.func @softmax(%in: memref<32x64xf32>, %out: memref<32x64xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %zero = arith.constant 0.0 : f32
  %lowest = arith.constant 0xFF800000 : f32
  scf.parallel (%i) = (%c0) to (%c32) step (%c1) {
    %max = scf.for %j = %c0 to %c64 step %c1 iter_args(%m = %lowest) -> f32 {
      %x = memref.load %in[%i, %j] : memref<32x64xf32>
      %larger = arith.maximumf %m, %x : f32
      scf.yield %larger : f32
    }
    %sum = scf.for %j = %c0 to %c64 step %c1 iter_args(%s = %zero) -> f32 {
      %x = memref.load %in[%i, %j] : memref<32x64xf32>
      %shifted = arith.subf %x, %max : f32
      %e = math.exp %shifted : f32
      memref.store %e, %out[%i, %j] : memref<32x64xf32>
      %next = arith.addf %s, %e : f32
      scf.yield %next : f32
    }
    scf.for %j = %c0 to %c64 step %c1 {
      %e = memref.load %out[%i, %j] : memref<32x64xf32>
      %p = arith.divf %e, %sum : f32
      memref.store %p, %out[%i, %j] : memref<32x64xf32>
    }
    scf.reduce
  }
  return
}
