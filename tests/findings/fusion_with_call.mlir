// RUN: mlir-opt --affine-loop-fusion %s
func.func @f(%between: memref<2xi32>, %out: memref<2xi32>, %x: i32) {
  affine.for %i = 0 to 2 {
    affine.store %x, %between[%i] : memref<2xi32>
    func.call @double_first(%between) : (memref<2xi32>) -> ()
  }
  affine.for %i = 0 to 2 {
    %v = affine.load %between[%i] : memref<2xi32>
    affine.store %v, %out[%i] : memref<2xi32>
  }
  return
}
func.func @double_first(%m: memref<2xi32>) {
  %v = affine.load %m[0] : memref<2xi32>
  %twice = arith.addi %v, %v : i32
  affine.store %twice, %m[0] : memref<2xi32>
  return
}
