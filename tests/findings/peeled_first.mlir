// RUN: mlir-opt --scf-for-loop-peeling=peel-front %s
func.func @f(%m: memref<i32>, %x: i32, %from: index, %to: index) {
  %step = arith.constant 2 : index
  scf.for %i = %from to %to step %step {
    memref.store %x, %m[] : memref<i32>
  }
  return
}
