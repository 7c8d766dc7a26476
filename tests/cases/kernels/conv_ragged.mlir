// pipeline: parallel
// A 3x3 convolution whose output, 30x21, is no multiple of the tile.
#shift = affine_map<(i, k) -> (i + k)>
func.func @conv(%in: memref<32x23xf32>, %filter: memref<3x3xf32>, %out: memref<30x21xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c21 = arith.constant 21 : index
  %c30 = arith.constant 30 : index
  scf.parallel (%i, %j) = (%c0, %c0) to (%c30, %c21) step (%c1, %c1) {
    scf.for %p = %c0 to %c3 step %c1 {
      scf.for %q = %c0 to %c3 step %c1 {
        %y = affine.apply #shift(%i, %p)
        %x = affine.apply #shift(%j, %q)
        %pixel = memref.load %in[%y, %x] : memref<32x23xf32>
        %weight = memref.load %filter[%p, %q] : memref<3x3xf32>
        %old = memref.load %out[%i, %j] : memref<30x21xf32>
        %product = arith.mulf %pixel, %weight : f32
        %sum = arith.addf %old, %product : f32
        memref.store %sum, %out[%i, %j] : memref<30x21xf32>
      }
    }
    scf.reduce
  }
  return
}
