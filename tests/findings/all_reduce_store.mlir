// RUN: mlir-opt --convert-gpu-to-nvvm %s
// TRACED: 96 threads race
// MAY BE UNKNOWN
gpu.module @kernels {
  gpu.func @f(%m: !llvm.ptr) kernel attributes {known_block_size = array<i32: 96, 1, 1>} {
    %one = arith.constant 1 : i32
    %id = gpu.thread_id x
    %thread = arith.index_cast %id : index to i32
    %count = gpu.all_reduce add %one uniform {} : (i32) -> i32
    %own = llvm.getelementptr %m[%thread] : (!llvm.ptr, i32) -> !llvm.ptr, i32
    llvm.store %count, %own : i32, !llvm.ptr
    gpu.return
  }
}
