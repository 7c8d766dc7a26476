// RUN: mlir-opt --scf-parallel-loop-tiling="parallel-loop-tile-sizes=2 no-min-max-bounds" %s
func.func @f(%m: memref<3xi32>, %x: i32, %n: index) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  scf.parallel (%i) = (%c0) to (%n) step (%c2) {
    memref.store %x, %m[%i] : memref<3xi32>
  }
  return
}
