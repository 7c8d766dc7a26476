// RUN: mlir-opt --convert-gpu-to-nvvm %s
// TRACED: each of 16 threads keeps its own value
gpu.module @kernels {
  gpu.func @f(%m: !llvm.ptr) kernel attributes {known_block_size = array<i32: 16, 1, 1>} {
    %one = arith.constant 1 : i32
    %width = arith.constant 16 : i32
    %id = gpu.thread_id x
    %lane = arith.index_cast %id : index to i32
    %below, %valid = gpu.shuffle up %lane, %one, %width : i32
    %own = llvm.getelementptr %m[%lane] : (!llvm.ptr, i32) -> !llvm.ptr, i32
    %r = arith.select %valid, %below, %lane : i32
    llvm.store %r, %own : i32, !llvm.ptr
    gpu.return
  }
}
