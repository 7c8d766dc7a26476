// RUN: mlir-opt --optimize-allocation-liveness %s
// SHOWS: memref\.dealloc.*\n.*async\.await
func.func @f(%x: i32) -> i32 {
  %cell = memref.alloc() : memref<i32>
  memref.store %x, %cell[] : memref<i32>
  %token, %later = async.execute -> !async.value<i32> {
    %v = memref.load %cell[] : memref<i32>
    async.yield %v : i32
  }
  %r = async.await %later : !async.value<i32>
  memref.dealloc %cell : memref<i32>
  return %r : i32
}
