// RUN: mlir-opt --affine-data-copy-generate="generate-dma=false fast-mem-space=0" %s
func.func @f(%m: memref<2xi32>, %x: i32) {
  %c1 = arith.constant 1 : index
  affine.for %i = 0 to 1 {
    memref.store %x, %m[%c1] : memref<2xi32>
    %v = affine.load %m[0] : memref<2xi32>
    %twice = arith.addi %v, %v : i32
    affine.store %twice, %m[0] : memref<2xi32>
  }
  return
}
