// RUN: mlir-opt --convert-parallel-loops-to-gpu %s
// SHOWS: (?s)gpu\.launch(?!.*%arg2\b).*gpu\.all_reduce
#block = #gpu.loop_dim_map<processor = block_x, map = (d0) -> (d0), bound = (d0) -> (d0)>
#thread = #gpu.loop_dim_map<processor = thread_x, map = (d0) -> (d0), bound = (d0) -> (d0)>
func.func @f(%m: memref<2xi32>, %out: memref<i32>, %initial: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  scf.parallel (%i) = (%c0) to (%c1) step (%c1) {
    %sum = scf.parallel (%j) = (%c0) to (%c2) step (%c1) init (%initial) -> i32 {
      %v = memref.load %m[%j] : memref<2xi32>
      scf.reduce(%v : i32) {
      ^mix(%left: i32, %right: i32):
        %both = arith.addi %left, %right : i32
        scf.reduce.return %both : i32
      }
    } {mapping = [#thread]}
    memref.store %sum, %out[] : memref<i32>
  } {mapping = [#block]}
  return
}
