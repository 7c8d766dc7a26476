// RUN: mlir-opt --affine-loop-unroll-jam=unroll-jam-factor=2 %s
func.func @f(%m: memref<2xi32>, %x: i32) -> i32 {
  %r = affine.for %i = 0 to 2 iter_args(%sum = %x) -> i32 {
    %v = affine.load %m[%i] : memref<2xi32>
    %next = arith.addi %sum, %v : i32
    affine.yield %next : i32
  }
  return %r : i32
}
