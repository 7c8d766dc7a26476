// pipeline: parallel
// Every iteration adds atomically to the bin of one byte.
func.func @histogram(%bytes: memref<2048xi8>, %bins: memref<256xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2048 = arith.constant 2048 : index
  %one = arith.constant 1 : i32
  scf.parallel (%i) = (%c0) to (%c2048) step (%c1) {
    %byte = memref.load %bytes[%i] : memref<2048xi8>
    %bin = arith.index_castui %byte : i8 to index
    %old = memref.atomic_rmw addi %one, %bins[%bin] : (i32, memref<256xi32>) -> i32
    scf.reduce
  }
  return
}
