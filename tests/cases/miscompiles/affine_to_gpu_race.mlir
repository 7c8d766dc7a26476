// passes: convert-affine-for-to-gpu{gpu-block-dims=1 gpu-thread-dims=1}
// expect: 22=refuted
// After llvm-project 139221. The inner reduction loop became thread x, so four threads do a plain load/add/store on sum[r].
func.func @f(%m: memref<2x4xi32>, %sum: memref<2xi32>) {
  affine.for %r = 0 to 2 {
    affine.for %c = 0 to 4 {
      %v = memref.load %m[%r, %c] : memref<2x4xi32>
      %s = memref.load %sum[%r] : memref<2xi32>
      %t = arith.addi %s, %v : i32
      memref.store %t, %sum[%r] : memref<2xi32>
    }
  }
  return
}
