// RUN: mlir-opt --affine-parallelize=parallel-reductions %s
// SHOWS: result type cannot match reduction attribute
func.func @f(%m: memref<2xi32>, %x: i32) -> i32 {
  %r = affine.for %i = 0 to 2 iter_args(%most = %x) -> i32 {
    %v = affine.load %m[%i] : memref<2xi32>
    %next = arith.maxsi %most, %v : i32
    affine.yield %next : i32
  }
  return %r : i32
}
