// RUN: mlir-opt --gpu-eliminate-barriers %s
// SHOWS: i32 \{\n +%0 = memref\.load
func.func @neighbour(%m: memref<2xi32>, %i: index) -> i32 {
  gpu.barrier
  %v = memref.load %m[%i] : memref<2xi32>
  return %v : i32
}
func.func @f(%m: memref<2xi32>, %out: memref<2xi32>, %x: i32) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c2, %sy = %c1, %sz = %c1) {
    memref.store %x, %m[%tx] : memref<2xi32>
    %other = arith.subi %c1, %tx : index
    %v = func.call @neighbour(%m, %other) : (memref<2xi32>, index) -> i32
    memref.store %v, %out[%tx] : memref<2xi32>
    gpu.terminator
  }
  return
}
