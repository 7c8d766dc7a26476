// RUN: mlir-opt --affine-data-copy-generate="generate-dma=false fast-mem-space=0" %s
func.func @f(%m: memref<2xi32>, %x: i32) {
  affine.for %i = 0 to 0 {
    affine.store %x, %m[0] : memref<2xi32>
  }
  return
}
