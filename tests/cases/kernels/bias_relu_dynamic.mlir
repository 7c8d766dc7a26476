// pipeline: parallel
// A bias and a ReLU, on views whose sizes, offsets and row strides are known only at run time.
!view = memref<?x?xf32, strided<[?, 1], offset: ?>>
func.func @bias_relu(%in: !view, %bias: memref<?xf32>, %out: !view) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %rows = memref.dim %in, %c0 : !view
  %cols = memref.dim %in, %c1 : !view
  scf.parallel (%i, %j) = (%c0, %c0) to (%rows, %cols) step (%c1, %c1) {
    %x = memref.load %in[%i, %j] : !view
    %b = memref.load %bias[%j] : memref<?xf32>
    %sum = arith.addf %x, %b : f32
    %positive = arith.cmpf ugt, %sum, %zero : f32
    %y = arith.select %positive, %sum, %zero : f32
    memref.store %y, %out[%i, %j] : !view
    scf.reduce
  }
  return
}
